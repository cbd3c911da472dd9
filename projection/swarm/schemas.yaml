swarm:
  $schema: *draft
  title: A team whose roles are filled by reputation
  description: swarms/SLUG.md
  type: object
  required: [awp, cdp, type, id, name, goal, status, created, roles]
  properties:
    awp: *awp
    cdp: *sub
    type: {const: swarm}
    id: {type: string, pattern: '^swarm:[a-z0-9][a-z0-9-]*$', examples: ['swarm:launch-team']}
    name: *text
    goal: *text
    status: {enum: [recruiting, active, completed, disbanded]}
    created: *time
    roles:
      type: array
      items:
        type: object
        required: [name, count, assigned]
        properties: {name: *text, count: *positive, assigned: *texts, assignedSlugs: *texts, minReputation: *gates}
    projectId: *projectId
    tags: *texts
    governance: {type: object, properties: {humanLead: *text, vetoPower: *flag, escalationThreshold: *unit}}
    lastModified: *time
