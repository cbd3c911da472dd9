import { execFile } from "node:child_process"

const binary = "awp"

// Resolves to what the model should be told, or to "". It never rejects, which would fail the model's turn.
// The hook marks what it prints as read, so run it only where its text will be shown.
function hook(cwd, event, model) {
  return new Promise((resolve) => {
    const args = ["hook", event, "--format", "text"]
    const child = execFile(binary, args, { cwd, timeout: 10_000 }, (_error, stdout) => resolve(stdout.trimEnd()))
    child.stdin.on("error", () => {}).end(JSON.stringify({ model }))
  }).catch(() => "")
}
