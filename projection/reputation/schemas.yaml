reputation-profile:
  $schema: *draft
  title: What is known of an agent's work
  description: reputation/SLUG.md
  type: object
  required: [awp, rdp, type, id, agentDid, agentName, lastUpdated, signals]
  properties:
    awp: *awp
    rdp: *sub
    type: {const: reputation-profile}
    id: {type: string, pattern: '^reputation:[a-z0-9][a-z0-9-]*$', examples: ['reputation:research-bot']}
    agentDid: *text
    agentName: *text
    lastUpdated: *time
    dimensions: *ratings
    domainCompetence: *ratings
    signals:
      type: array
      description: only added to
      items:
        type: object
        required: [source, dimension, score, timestamp]
        properties: {source: *text, dimension: *text, domain: *text, score: *unit, timestamp: *time, evidence: *text, message: *text}
