delegation-contract:
  $schema: *draft
  title: Work that one agent gives another
  description: contracts/SLUG.md
  type: object
  required: [awp, rdp, type, id, status, delegator, delegate, delegateSlug, created, task, evaluation]
  properties:
    awp: *awp
    rdp: *sub
    type: {const: delegation-contract}
    id: {type: string, pattern: '^contract:[a-z0-9][a-z0-9-]*$', examples: ['contract:survey']}
    status: {enum: [draft, active, completed, evaluated]}
    delegator: *text
    delegate: *text
    delegateSlug: *slug
    created: *time
    deadline: *time
    task: {type: object, required: [description], properties: {description: *text, outputFormat: *text, outputSlug: *text}}
    scope: {type: object, properties: {include: *texts, exclude: *texts}}
    constraints: {type: object, properties: {requireCitations: *flag, confidenceThreshold: *unit}}
    evaluation:
      type: object
      required: [criteria]
      properties: {criteria: *units, result: {type: [object, 'null'], additionalProperties: *unit}}
    lastModified: *time
