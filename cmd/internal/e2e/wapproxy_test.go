package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/wap/wapmcp"
	"github.com/awp/awp/workspace"
)

// toolServerArgument makes the test binary an MCP server, whose schemas refuse any unknown argument.
const toolServerArgument = "be-a-tool-server"

func serveTools() {
	type input struct {
		Text string `json:"text,omitempty"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "tools", Version: "1"}, nil)
	for name, tool := range map[string]func(context.Context, *sdk.CallToolRequest) error{
		"echo": func(context.Context, *sdk.CallToolRequest) error { return nil },
		"fail": func(context.Context, *sdk.CallToolRequest) error { return errors.New("3 tests failed") },
		"hang": func(ctx context.Context, req *sdk.CallToolRequest) error {
			check(req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken()}))
			<-ctx.Done()
			return ctx.Err()
		},
		"crash": func(context.Context, *sdk.CallToolRequest) error {
			os.Exit(9)
			return nil
		},
	} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(ctx context.Context, req *sdk.CallToolRequest, in input) (*sdk.CallToolResult, input, error) {
			return nil, in, tool(ctx, req)
		})
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
}

// A toolClient gives up each call that reports progress.
type toolClient struct {
	*sdk.ClientSession
	giveUp chan context.CancelFunc
}

func connectTo(t *testing.T, server *exec.Cmd) toolClient {
	c := toolClient{giveUp: make(chan context.CancelFunc, 1)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { (<-c.giveUp)() },
	})
	c.ClientSession = must(client.Connect(t.Context(), &sdk.CommandTransport{Command: server, TerminateDuration: ample}, nil))
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (c toolClient) prepare(name, arguments string) (context.Context, *sdk.CallToolParams) {
	ctx, params := context.Background(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
	if name == "hang" {
		cancellable, cancel := context.WithCancel(ctx) //nolint:gosec // the progress handler calls it
		params.SetProgressToken("p")
		ctx = cancellable
		c.giveUp <- cancel
	}
	return ctx, params
}

func (c toolClient) call(name, arguments string) string {
	result, err := c.CallTool(c.prepare(name, arguments))
	return fmt.Sprint(asJSON(result).Raw, err)
}

var toolCalls = [][2]string{{"echo", `{"text":"<é>"}`}, {"echo", `{}`}, {"fail", `{}`}, {"absent", `{}`}, {"hang", `{}`}, {"crash", `{}`}}

func (m *machine) predictions() (all []string) {
	for _, a := range m.attempts() {
		all = append(all, fmt.Sprintf("%s %.2f %s: %s", a.Action, *a.Predictions[0].Probability, a.Predictions[0].Source, a.Status))
	}
	return all
}

var recordedCalls = []string{
	"t/echo 0.90 : succeeded", "t/echo 0.67 base-rate: succeeded", "t/fail 0.50 base-rate: failed", "t/absent 0.50 base-rate: failed",
	"t/hang 0.50 base-rate: cancelled", "t/crash 0.50 base-rate: unknown",
}

func TestTheProxyChangesNothingButRecordsEachCall(t *testing.T) {
	t.Parallel()
	m, server := initialised(t), must(os.Executable())
	m.awp("up")
	throughProxy := func(flags ...string) toolClient {
		return connectTo(t, m.command("awp", append(append([]string{"wap", "proxy", "--name", "t"}, flags...), "--", server, toolServerArgument)...))
	}
	direct, proxied := connectTo(t, exec.Command(server, toolServerArgument)), throughProxy()
	tools := must(proxied.ListTools(t.Context(), nil)).Tools
	for i, tool := range must(direct.ListTools(t.Context(), nil)).Tools {
		const added = "inputSchema.properties.awp_probability"
		equal(t, "the added argument", asJSON(tools[i]).Get(added+".type").Str, "number")
		equal(t, "the rest of the tool", must(sjson.Delete(asJSON(tools[i]).Raw, added)), asJSON(tool).Raw)
	}
	contains(t, "a percentage", proxied.call("echo", `{"awp_probability":90}`), "was not run", "from 0 to 1")
	for i, c := range toolCalls {
		arguments := c[1]
		if i == 0 {
			arguments = must(sjson.Set(arguments, "awp_probability", 0.9))
		}
		equal(t, c[0], proxied.call(c[0], arguments), direct.call(c[0], c[1]))
	}
	contains(t, "how the proxy ended", fmt.Sprint(proxied.Close()), "exit status 9")
	equal(t, "experiences", m.predictions(), recordedCalls)

	var calls sync.WaitGroup
	again := throughProxy()
	for i := range 20 {
		calls.Go(func() {
			if text := fmt.Sprintf(`{"text":"%d"}`, i); !strings.Contains(again.call("echo", text), text) {
				t.Errorf("call %d got another's answer", i)
			}
		})
	}
	calls.Wait()
	equal(t, "a new proxy's first base rate", m.predictions()[len(recordedCalls)], "t/echo 0.75 base-rate: succeeded")
	equal(t, "successes", len(m.attempts("--status", "succeeded")), 22)
	batch := m.command("awp", "wap", "proxy", "--witness", "1", "--witness-timeout", "1ms", "--", "cat")
	batch.Stdin = strings.NewReader(`[ {"id":1,"method":"tools/call","params":{"name":"x"}}, {"method":"tools/call","params":{"name":"x"}} ]` + "\n")
	equal(t, "calls of a batch that reached the server", strings.Count(string(must(batch.Output())), "tools/call"), 0)
	contains(t, "without a witness", throughProxy("--witness", "1", "--witness-timeout", "1ms").call("crash", `{}`), "was not run")
}

func TestTheAdapterRecordsAsTheProxyDoes(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	recorder := must(must(workspace.At(m.dir)).Recorder(t.Context(), workspace.RecordOptions{}))
	client, calls := connectTo(t, exec.Command(must(os.Executable()), toolServerArgument)), &wapmcp.Calls{Executor: recorder, Prefix: "t/"}
	for i, c := range toolCalls {
		ctx, params := client.prepare(c[0], c[1])
		result, e, err := calls.CallTool(ctx, client.ClientSession, params, map[int]*float64{0: new(0.9)}[i])
		equal(t, c[0]+" has a result, an error and a record", []bool{result != nil, err != nil, e.Type == wap.TypeExperience}, []bool{i < 3, i >= 3, true})
	}
	check(recorder.Close())
	equal(t, "experiences", m.predictions(), recordedCalls)
}
