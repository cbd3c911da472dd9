// Relays requests, one on each line of stdin, through the official TypeScript SDK to the MCP server that its arguments
// start. It exits at the first thing that the SDK rejects.
const readline = require("node:readline")
const { Client } = require("@modelcontextprotocol/sdk/client/index.js")
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js")
const { AjvJsonSchemaValidator } = require("@modelcontextprotocol/sdk/validation/ajv")

async function main() {
  const [command, ...args] = process.argv.slice(2)
  const client = new Client({ name: "test", version: "1" })
  await client.connect(new StdioClientTransport({ command, args, env: process.env }))
  const { tools } = await client.listTools()
  for (const tool of tools) new AjvJsonSchemaValidator().getValidator(tool.inputSchema)
  console.log(JSON.stringify(tools))
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await client.callTool(JSON.parse(line))))
  }
  await client.close()
}

main()
