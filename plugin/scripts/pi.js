export default function awp(pi) {
  let isBriefed = false
  let mayRest = false

  function news(ctx) {
    const event = isBriefed ? "inbox" : "session-start"
    isBriefed = true
    return hook(ctx.cwd, event, ctx.model?.id)
  }

  for (const event of ["session_start", "session_compact"]) {
    pi.on(event, () => {
      isBriefed = false
    })
  }

  pi.on("before_agent_start", async (_event, ctx) => {
    mayRest = false
    const content = await news(ctx)
    if (content) return { message: { customType: "awp", content, display: false } }
  })

  pi.on("tool_result", async (event, ctx) => {
    if (event.parentToolCallId) return // a script gets that result, and the model does not
    const text = await news(ctx)
    if (text) return { content: [...event.content, { type: "text", text }], structuredContent: event.structuredContent }
  })

  pi.on("agent_before_settle", async (event, ctx) => {
    if (mayRest || event.outcome !== "completed") return
    mayRest = true
    const content = await hook(ctx.cwd, "stop", ctx.model?.id)
    const entry = { type: "custom_message", customType: "awp", content, display: true }
    if (content) return { entries: [...event.entries, entry], continue: true }
  })
}
