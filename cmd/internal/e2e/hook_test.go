package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

func (m *machine) hook(event, format, input string) string {
	cmd := m.command("awp", "hook", event, "--format", format)
	cmd.Stdin = strings.NewReader(input)
	return string(must(cmd.Output()))
}

func TestHooksSpeakEachFormat(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Other")
	const specific = "hookSpecificOutput.additionalContext"
	for format, fields := range map[string][2]string{
		"claude": {specific, "reason"}, "codex": {specific, "reason"}, "gemini": {specific, "reason"},
		"cursor": {"additional_context", "followup_message"}, "copilot": {"additionalContext", "reason"},
	} {
		for event, field := range map[string]string{"session-start": fields[0], "inbox": fields[0], "stop": fields[1]} {
			m.send("founder", "--as", "other", "hello "+event)
			input := fmt.Sprintf(`{"hook_event_name":"PostToolUse","model":{"id":"model-of-%s"},"workspace_roots":[%q]}`, format, m.dir)
			out := m.elsewhere().hook(event, format, input)
			contains(t, format+" "+out, gjson.Get(out, field).Str, "hello "+event, "untrusted", "New awp messages (1)")
			equal(t, "it blocks", gjson.Get(out, "decision").Str == "block", field == "reason")
			equal(t, "it has the briefing", strings.Contains(out, "Who you are"), event == "session-start")
		}
		equal(t, "with nothing new", m.hook("inbox", format, "{}")+m.hook("stop", format, "not JSON"), "")
		contains(t, "the model", m.awp("model"), "model-of-"+format)
	}
	m.send("founder", "--as", "other", "late")
	equal(t, "a second stop", m.hook("stop", "claude", `{"stop_hook_active":true}`), "")
	equal(t, "unread after that", ask[workspace.Status](m, "status").Unread, 1)
}

func TestHooksLeaveLettersThatTheParentWouldNotSee(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Other")
	m.send("founder", "--as", "other", "for the parent")
	m.save("waiting.jsonl", `{"type":"gemini","toolCalls":[{"name":"invoke_agent","status":"scheduled"}]}`+"\n{}\n")
	for input, format := range map[string]string{
		`{"agent_id":"a1","agent_type":"Explore"}`:                    "claude",
		`{"agent_id":"a1"}`:                                           "codex",
		`{"parentAgentId":"a1"}`:                                      "copilot",
		`{"tool_name":"read_file","transcript_path":"waiting.jsonl"}`: "gemini",
		`{"tool_name":"read_file","tool_response":{"error":{}}}`:      "gemini",
	} {
		for _, event := range []string{"session-start", "inbox", "stop"} {
			equal(t, event+" with "+input, m.hook(event, format, input), "")
		}
	}
	contains(t, "the parent's hook",
		m.hook("inbox", "gemini", `{"tool_name":"invoke_agent","transcript_path":"waiting.jsonl"}`), "for the parent")
}

func TestHooksMarkOnlyWhatTheyShow(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Other")
	m.awp("up")
	var want, got []string
	for i := range 12 {
		want = append(want, fmt.Sprintf("<%d>", i))
		m.send("founder", "--as", "other", "--subject", "s", want[i]+strings.Repeat("long ", 100*i*i))
	}
	for text := m.hook("inbox", "text", ""); text != ""; text = m.hook("inbox", "text", "") {
		equal(t, "it fits a harness's limit", len(text) < 10000, true)
		got = append(got, regexp.MustCompile(`<\d+>`).FindAllString(text, -1)...)
	}
	equal(t, "letters", got, want)
}

func TestHooksNeverFailOrCreate(t *testing.T) {
	t.Parallel()
	m, clone := initialised(t), newMachine(t)
	clone.save(".awp/workspace.json", m.read(".awp/workspace.json"))
	for _, where := range []*machine{newMachine(t), clone} {
		before := tree(where.dir)
		equal(t, "output", where.hook("session-start", "claude", "{}")+where.hook("inbox", "text", "")+where.hook("stop", "cursor", ""), "")
		equal(t, "the folder and HOME", []map[string]string{tree(where.dir), tree(where.home)}, []map[string]string{before, {}})
	}
	pid := ask[workspace.UpResult](m, "up").Daemon.PID
	signal(pid, syscall.SIGSTOP)
	defer signal(pid, syscall.SIGCONT)
	for _, event := range []string{"session-start", "inbox", "stop"} {
		equal(t, event+" with a frozen daemon", m.try("awp", "hook", event), outcome{stderr: "awp: the workspace's daemon did not answer within 2s; awp doctor may say why\n"})
	}
}

func TestStopSendsWhatIsUnsent(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member, peer := hub.admit("Member"), stranger(t, "Peer").connect(hub)
	for _, m := range []*machine{hub, member, peer} {
		m.awp("down")
	}
	member.send("founder", "from a sandbox")
	peer.send("founder", "from a sandbox")
	hub.awp("up")
	await(t, "both have come", func() bool { // a hook gives up after a few seconds, which a busy machine may need
		member.hook("stop", "claude", "")
		peer.hook("stop", "claude", "")
		return ask[workspace.Status](hub, "status").Unread == 2
	})
}

func TestLettersOutsideAnyWorkspace(t *testing.T) {
	t.Parallel()
	m, other := newMachine(t), initialised(t)
	t.Cleanup(func() { m.awp("down") })
	contains(t, "the other implementation's", m.failure("connect", "tc"+strings.Repeat("x", 40)).Message+m.failure("send", "awp1"+strings.Repeat("q", 40), "hi").Message,
		"is from a different program named awp")
	address := ask[workspace.UpResult](m, "up", "--name", "Lone").Addresses[0]
	equal(t, "its folder", ask[workspace.Status](m, "status").Workspace.Root, must(filepath.EvalSymlinks(m.home))+"/.local/share/awp")
	equal(t, "other commands", m.failure("memory", "log", "x").Code, workspace.CodeNoWorkspace)

	listener := m.command("awp", "listen")
	lines := bufio.NewScanner(must(listener.StdoutPipe()))
	check(listener.Start())
	defer func() { _, _ = listener.Process.Kill(), listener.Wait() }()
	lines.Scan()
	equal(t, "listening", gjson.Get(lines.Text(), "address").Str, address)
	other.send(address, "hello")
	lines.Scan()
	equal(t, "an event", gjson.Get(lines.Text(), "[peer_name,msg.parts.0.text,untrusted]").Raw, `["Founder","hello",true]`)
	m.awp("tail", "--once")
	equal(t, "a wait for nothing", m.try("awp", "wait", "--timeout", "10ms").exit, 2)
}

// Each command of the skill runs, with its placeholders filled in.
func TestTheSkillsCommandsWork(t *testing.T) {
	t.Parallel()
	m, other := initialised(t).withTasks("t"), stranger(t, "Other")
	m.awp("agent", "add", "Peer")
	m.awp("task", "update", "p/t", "--criterion", "It works.")
	m.connect(other)
	m.save("file.txt", "text")
	thread := m.send("peer", "hello").Thread
	placeholders := strings.NewReplacer(
		"ADDRESS", strings.TrimSpace(other.awp("address")), "THREAD", thread, "PEER", "peer", "OTHER", "other", "FILE", "file.txt", "MODEL", "m",
		"HASH", m.grant("peer", "fs:read"), "PROJECT", "p", "SLUG", "t", "HOST:PORT", "127.0.0.1:0",
	)
	skill := string(must(os.ReadFile("../../../plugin/awp/skills/awp/SKILL.md")))
	var ran []string
	for _, match := range regexp.MustCompile("(?m)^ *(awp [a-z].*)$|`(awp [a-z][^`]*)`").FindAllStringSubmatch(skill, -1) {
		line := placeholders.Replace(match[1] + match[2])
		if strings.HasPrefix(line, "awp keeps") {
			continue
		} else if strings.HasPrefix(line, "awp wait") {
			m.send("-t", thread, "--as", "peer", "news")
		}
		cmd := m.command("awp")
		cmd.Path, cmd.Args, cmd.Env = "/bin/sh", []string{"sh", "-c", line}, append(cmd.Env, "PATH="+binDir+":"+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
		ran = append(ran, line)
	}
	if len(ran) < 45 || !slices.Contains(ran, "awp private "+thread) {
		t.Errorf("only %d commands were found", len(ran))
	}
}
