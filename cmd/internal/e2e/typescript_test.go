package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// A caller calls a tool, by its name without the prefix.
type caller func(name, arguments string) *sdk.CallToolResult

// typeScriptClient connects through the official TypeScript SDK, on which most harnesses are built. Where NODE_PATH
// does not lead to that, the Go SDK stands in, but never in CI.
func (m *machine) typeScriptClient(flags ...string) (tools gjson.Result, call caller) {
	m.t.Helper()
	if out, err := exec.Command("node", "-e", `require("@modelcontextprotocol/sdk/client")`).CombinedOutput(); err != nil {
		if os.Getenv("CI") == "true" {
			m.t.Fatalf("the TypeScript SDK: %v\n%s", err, out)
		}
		m.t.Log("the TypeScript SDK is not installed, so the Go SDK stands in")
		standIn := m.model(flags...)
		return standIn.tools(), standIn.call
	}
	cmd := m.command("awp", append([]string{"mcp"}, flags...)...)
	cmd.Args = append([]string{"node", must(os.Getwd()) + "/testdata/client.cjs"}, cmd.Args...)
	cmd.Path, cmd.Stderr = must(exec.LookPath("node")), os.Stderr
	cmd.Env = append(cmd.Env, "NODE_PATH="+os.Getenv("NODE_PATH"))
	requests, replies := must(cmd.StdinPipe()), json.NewDecoder(must(cmd.StdoutPipe()))
	check(cmd.Start())
	m.t.Cleanup(func() { _, _ = requests.Close(), cmd.Wait() })
	var listing json.RawMessage
	if err := replies.Decode(&listing); err != nil {
		m.t.Fatalf("the SDK did not take the list of tools: %v", err)
	}
	return gjson.ParseBytes(listing), func(name, arguments string) (result *sdk.CallToolResult) {
		m.t.Helper()
		must(fmt.Fprintf(requests, `{"name":"awp_%s","arguments":%s}`+"\n", name, arguments))
		if err := replies.Decode(&result); err != nil {
			m.t.Fatalf("the SDK did not take the result of %s: %v", name, err)
		}
		return result
	}
}
