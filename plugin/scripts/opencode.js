export const AwpPlugin = async ({ client, directory }) => {
  const sessions = new Map()

  // Returns nothing for a subagent's session, since the letters are meant for its parent.
  async function mainSession(id) {
    if (!sessions.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => null)
      if (found?.data) sessions.set(id, found.data.parentID ? null : {})
    }
    return sessions.get(id)
  }

  function news(session) {
    const event = session.isBriefed ? "inbox" : "session-start"
    session.isBriefed = true
    return hook(directory, event, session.model?.modelID)
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = await mainSession(sessionID)
      if (!session || parts.every((part) => part.synthetic)) return
      Object.assign(session, { agent: message.agent, model: message.model, mayRest: false })
      const text = await news(session)
      const id = `${parts.at(-1).id}awp` // parts are ordered by their ids
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ sessionID }, result) => {
      const isText = typeof result?.output === "string" // an MCP tool's result has content instead
      const session = (isText || Array.isArray(result?.content)) && (await mainSession(sessionID))
      const text = session && (await news(session))
      if (text && isText) result.output += `\n\n${text}`
      else if (text) result.content.push({ type: "text", text })
    },

    event: async ({ event }) => {
      const id = event.properties?.sessionID
      const session = sessions.get(id)
      if (!session) return
      if (event.type === "session.compacted") session.isBriefed = false
      if (event.type === "session.error") session.mayRest = true // such as the user's interruption
      // "opencode run" ends with its turn, and would not show the letters.
      if (event.type !== "session.idle" || session.mayRest || process.argv.includes("run")) return
      session.mayRest = true
      const text = await hook(directory, "stop", session.model?.modelID)
      const body = { agent: session.agent, model: session.model, parts: [{ type: "text", text, synthetic: true }] }
      if (text) await client.session.promptAsync({ path: { id }, body }).catch(() => {})
    },
  }
}
