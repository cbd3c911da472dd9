project:
  $schema: *draft
  title: A set of tasks, and who works on them
  description: projects/SLUG.md
  type: object
  required: [awp, cdp, type, id, title, status, owner, created, members, taskCount, completedCount]
  properties:
    awp: *awp
    cdp: *sub
    type: {const: project}
    id: *projectId
    title: *text
    status: {enum: [draft, active, paused, completed, archived]}
    owner: *text
    created: *time
    deadline: *time
    members:
      type: array
      minItems: 1
      items: {type: object, required: [did, role, slug], properties: {did: *text, role: *text, slug: *slug, minReputation: *gates}}
    tags: *texts
    taskCount: *count
    completedCount: *count
    lastModified: *time

task:
  $schema: *draft
  title: One piece of a project's work
  description: projects/PROJECT/tasks/SLUG.md
  type: object
  required: [awp, cdp, type, id, projectId, title, status, priority, created, blockedBy, blocks]
  properties:
    awp: *awp
    cdp: *sub
    type: {const: task}
    id: {type: string, pattern: '^task:[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9-]*$', examples: ['task:launch/research']}
    projectId: *projectId
    title: *text
    status: {enum: [pending, in-progress, blocked, review, completed, cancelled]}
    priority: {enum: [low, medium, high, critical]}
    created: *time
    deadline: *time
    blockedBy: {type: array, items: *text, description: the ids of the tasks that it waits for}
    blocks: {type: array, items: *text, description: the ids of the tasks that wait for it}
    assignee: *text
    assigneeSlug: *slug
    outputArtifact: *text
    contractSlug: *text
    tags: *texts
    parent: {type: string, description: the id of the task that it is a part of}
    discoveredFrom: {type: string, description: the id of the task during which it was found}
    deferUntil: *time
    maxAttempts: {type: integer, minimum: 1, description: how many failures make it blocked}
    blockedReason: *text
    summary: {type: string, description: what came of it}
    externalId: {type: string, description: its id in the tracker that it was imported from}
    check: {type: string, description: a command that must pass before it is completed}
    confirm: {type: boolean, description: whether a second agent must run the check too}
    proofs:
      type: array
      items: {type: object, properties: {at: *time, by: *text, verdict: *text, commit: *text, record: *text, reason: *text}}
    failures:
      type: array
      items: {type: object, required: [reason], properties: {at: *time, by: *text, reason: *text, retryAfter: *time}}
    lastModified: *time
    modifiedBy: *text
