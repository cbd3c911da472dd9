memory-longterm:
  $schema: *draft
  title: Long-term memory
  description: MEMORY.md
  type: object
  required: [awp, type]
  properties: {awp: *awp, type: {const: memory-longterm}, lastCompacted: *time, entryCount: *count, pinnedCount: *count, lastModified: *time}

memory-daily:
  $schema: *draft
  title: One day's log
  description: memory/YYYY-MM-DD.md
  type: object
  required: [awp, type, date]
  properties:
    awp: *awp
    type: {const: memory-daily}
    date: {type: string, format: date}
    entries:
      type: array
      items:
        type: object
        required: [content]
        properties: {time: {type: string, pattern: '^\d\d:\d\d$', examples: ['09:30']}, content: *text, tags: *texts, pinned: *flag}
