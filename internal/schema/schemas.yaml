# JSON Schemas (2020-12), written as YAML so that they can share their parts. Each is whole once the aliases are expanded.
# Each area adds its own types to those here.
parts:
  - &draft https://json-schema.org/draft/2020-12/schema
  - &text {type: string}
  - &name {type: string, minLength: 1}
  - &texts {type: array, items: *text}
  - &flag {type: boolean}
  - &time {type: string, format: date-time}
  - &unit {type: number, minimum: 0, maximum: 1}
  - &units {type: object, additionalProperties: *unit}
  - &count {type: integer, minimum: 0}
  - &positive {type: integer, minimum: 1}
  - &awp {type: string, pattern: '^\d+\.\d+\.\d+$', description: the protocol's version, examples: [0.4.0]}
  - &sub {type: string, pattern: '^\d+\.\d+$', description: the sub-protocol's version, examples: ['1.0']}
  - &did {type: string, pattern: '^did:', examples: ['did:key:z6Mk…']}
  - &slug {type: string, pattern: '^[a-z0-9][a-z0-9-]*$', examples: [research-bot]}
  - &projectId {type: string, pattern: '^project:[a-z0-9][a-z0-9-]*$', examples: ['project:launch']}
  - &gates {type: object, additionalProperties: *unit, description: 'the lowest scores, by dimension or domain-competence:DOMAIN'}
  - &ratings
    type: object
    description: derived from the signals
    additionalProperties:
      type: object
      required: [score, confidence, sampleSize, lastSignal]
      properties: {score: *unit, confidence: *unit, sampleSize: *count, lastSignal: *time}

types:
  identity:
    $schema: *draft
    title: Who the agent is
    description: IDENTITY.md
    type: object
    required: [awp, type, name, created]
    properties:
      awp: *awp
      type: {const: identity}
      name: *name
      did: *did
      creature: *text
      vibe: *text
      emoji: *text
      avatar: *text
      capabilities: {type: array, items: *text, description: the skills in its Agent Card}
      created: *time
      lastModified: *time
      modifiedBy: *text

  soul:
    $schema: *draft
    title: How the agent behaves
    description: SOUL.md
    type: object
    required: [awp, type]
    properties:
      awp: *awp
      type: {const: soul}
      vibe: *text
      values:
        type: array
        items: {type: object, required: [id, description], properties: {id: *text, priority: *positive, description: *text}}
      boundaries:
        type: array
        items: {type: object, required: [id, rule, severity], properties: {id: *text, rule: *text, severity: {enum: [hard, soft]}}}
      governance: {type: object, properties: {humanApprovalRequired: *texts, autonomouslyAllowed: *texts}}
      lastModified: *time
      modifiedBy: *text

  user:
    $schema: *draft
    title: The person whom the agent works for
    description: USER.md
    type: object
    required: [awp, type]
    properties: {awp: *awp, type: {const: user}, name: *text, callSign: *text, pronouns: *text, timezone: *text, lastModified: *time}

  operations:
    $schema: *draft
    title: How the agent runs its sessions
    description: AGENTS.md
    type: object
    required: [awp, type]
    properties:
      awp: *awp
      type: {const: operations}
      sessionStartup: *texts
      heartbeat: {type: object, properties: {enabled: *flag, intervalMinutes: *positive, checks: *texts}}
      memoryPolicy:
        type: object
        properties: {dailyLogs: *flag, longTermCompaction: *flag, compactionInterval: {enum: [daily, weekly, monthly]}}
      lastModified: *time

  tools:
    $schema: *draft
    title: Notes on the agent's environment
    description: TOOLS.md
    type: object
    required: [awp, type]
    properties: {awp: *awp, type: {const: tools}, lastModified: *time}

  heartbeat:
    $schema: *draft
    title: What the agent does periodically
    description: HEARTBEAT.md
    type: object
    required: [awp, type]
    properties:
      awp: *awp
      type: {const: heartbeat}
      tasks:
        type: array
        items: {type: object, required: [id, description], properties: {id: *text, description: *text, intervalMinutes: *positive, enabled: *flag}}
      lastModified: *time

  workspace:
    $schema: *draft
    title: The manifest, which marks a workspace's folder
    description: .awp/workspace.json
    type: object
    required: [awp, id, name, created, agent]
    additionalProperties: false
    properties:
      $schema: *text
      awp: *awp
      id: {type: string, pattern: '^urn:awp:workspace:', examples: ['urn:awp:workspace:5f0c21d9a47be368']}
      name: *name
      created: *time
      agent: {type: object, required: [identityFile], properties: {identityFile: *text, did: *did}}
      capabilities: *texts
      protocols: {type: object, properties: {a2a: *flag, mcp: *flag}}
