knowledge-artifact:
  $schema: *draft
  title: A document with versions and provenance
  description: artifacts/SLUG.md
  type: object
  required: [awp, smp, type, id, title, authors, version, created, provenance]
  properties:
    awp: *awp
    smp: *sub
    type: {const: knowledge-artifact}
    id: {type: string, pattern: '^artifact:[a-z0-9][a-z0-9-]*$', examples: ['artifact:notes']}
    title: *name
    authors: {type: array, items: *text, minItems: 1}
    version: *positive
    confidence: *unit
    tags: *texts
    created: *time
    lastModified: *time
    modifiedBy: *text
    provenance:
      type: array
      description: only added to
      minItems: 1
      items:
        type: object
        required: [agent, action, timestamp]
        properties:
          agent: *text
          action: {enum: [created, updated, merged, synced]}
          timestamp: *time
          message: *text
          confidence: *unit
          strategy: *text
          syncSource: *text
