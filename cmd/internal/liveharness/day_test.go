package liveharness

import (
	"fmt"
	"strings"
	"testing"
)

// withProject returns a user whose workspace is in git, and has the project p, these tasks and a second agent.
func withProject(t *testing.T, tasks ...string) user {
	u := newUser(t)
	u.run("git", "init", "-q")
	u.awp("init", "--agent-name", "Builder")
	u.awp("agent", "add", "Lead")
	u.awp("memory", "log", briefing, "--pin")
	u.awp("project", "create", "p")
	for _, slug := range tasks {
		u.awp("task", "create", "p", slug, "--description", "The brief of "+slug+".")
	}
	return u
}

func (u user) getsLetter(text string) { u.awp("send", "builder", text, "--as", "lead") }

func (u user) expect(what string, got any, want string) {
	u.t.Helper()
	if fmt.Sprint(got) != want {
		u.t.Fatalf("%s: got %v, want %s", what, got, want)
	}
}

func (u user) status(slug string) string { return u.awp("task", "show", "p", slug).Get("status").Str }

func (u user) unread() int64 { return u.awp("status").Get("unread").Int() }

const briefing = "The staging key rotates on Fridays."

func TestADay(t *testing.T) {
	for _, h := range harnesses {
		t.Run(h.id, func(t *testing.T) {
			u := withProject(t, "parser")
			s := u.start(h)
			if s.all().has(briefing); h.script == "" {
				s.all().has("Work in an awp workspace")
			} else { // which lists skills without their descriptions
				s.all().has("awp/SKILL.md")
			}
			s.call("awp_task_next", `{}`).has("The brief of parser.")
			s.call("awp_write_memory", `{"content":"Commas nest.","tags":["parser"]}`).has("Logged to memory/")

			u.getsLetter("Mind the tabs.")
			s.call("awp_search", `{"query":"commas"}`).has("Commas nest.", "Mind the tabs.", "untrusted")
			u.getsLetter("And the quotes.")
			s.shell("awp task renew p parser && false").has("And the quotes.").lacks("Mind the tabs.")
			u.getsLetter("And the colons.")
			failed := s.call("awp_task_claim", `{"projectSlug":"p","taskSlug":"absent"}`).has("no task")
			if h.showsAfterFailure {
				failed.has("And the colons.")
			} else {
				s.shell("true").has("And the colons.")
			}

			s.call("awp_tools", `{"tool":"artifact_write"}`).has("confidence")
			s.call("awp_call", `{"tool":"artifact_write","arguments":{"slug":"a","content":"x","tags":"[\"b\"]"}}`).
				has("Created artifacts/a.md")
			s.call("awp_task_update", `{"projectSlug":"p","taskSlug":"parser","status":"done"}`).has("completed")
			if h.id != "opencode" { // whose run command cannot be kept going
				u.getsLetter("One more thing.")
				s.take(step{text: "That is all."}).has("One more thing.")
			}
			s.finish()
			u.expect("the task", u.status("parser"), "completed")
			u.expect("unread letters", u.unread(), "0")
		})
	}
}

// Its terminal interface works through the same server.
func TestOpencodesServerGoesOnForALetter(t *testing.T) {
	u, h := withProject(t), opencode
	h.argv = []string{"sh", "-c",
		`opencode serve --port 4096 & until opencode run --attach http://127.0.0.1:4096 "$0"; do :; done; wait`}
	s := u.start(h)
	u.getsLetter("One more thing.")
	s.take(step{text: "That is all."}).has("One more thing.", "not from your user")
}

func TestASubagentLeavesTheLetters(t *testing.T) {
	for _, h := range harnesses {
		if h.subagent == "" {
			continue
		}
		t.Run(h.id, func(t *testing.T) {
			u := withProject(t)
			s := u.start(h)
			s.call(h.subagent, fmt.Sprintf(h.subagentArguments, quote("Count to three.")))
			var parent request
			if h.script != "" { // whose parent goes on meanwhile
				parent = s.asked
				if s.awaitRequest(); strings.Contains(s.conversation(), "Do today's work.") {
					parent, s.asked = s.asked, parent
				}
			}
			s.all().has("Count to three.").lacks("Do today's work.")
			u.getsLetter("For the parent.")
			s.shell("echo $((1+2)) counted").has("3 counted").lacks("For the parent.")
			u.expect("unread letters", u.unread(), "1")
			switch {
			case parent.reply != nil:
				s.asked.reply <- step{text: "Three."}
				s.asked = parent
				s.call("wait_agent", `{}`)
			case offered(s.asked.body, "complete_task").name != "":
				s.call("complete_task", `{"result":{"response":"Three."}}`)
			default:
				s.take(step{text: "Three."})
			}
			s.all().has("Do today's work.", "For the parent.")
			s.finish()
		})
	}
}

func TestCommandsInASandbox(t *testing.T) {
	for _, h := range []harness{sandboxedClaude(), codexIn("workspace-write")} {
		t.Run(h.id, func(t *testing.T) {
			u := withProject(t, "parser")
			s := u.start(h)
			s.all().has(briefing)
			s.shell("touch ~/outside").has("Read-only file system")
			s.shell("awp invite").has("sandbox that denies sockets", "network_access")
			s.shell("awp task next").has("The brief of parser.")
			s.shell("awp memory log 'Commas nest.'").has("Logged to memory/")
			u.getsLetter("Mind the tabs.")
			s.shell("awp search commas").has("Commas nest.", "Mind the tabs.")
			s.shell("awp send lead Noted.").has("thr_")
			s.shell("awp wap run --predict 0.75 -- expr 40 + 2").has("42")
			s.shell("awp task update p parser --status done").has("completed")
			s.finish()
			u.expect("the task", u.status("parser"), "completed")
			u.expect("the outcome", u.awp("wap", "list").Get("attempts.#.status"), `["succeeded"]`)
		})
	}
}

func TestCodexInItsReadOnlySandbox(t *testing.T) {
	u := withProject(t, "parser")
	s := u.start(codexIn("read-only"))
	s.shell("awp search staging").has("Fridays")
	s.shell("awp task next").has("sandbox_workspace_write")
	s.call("awp_task_next", `{}`).has("The brief of parser.")
	s.call("awp_send", `{"peer":"lead","text":"Noted."}`).has("approval")
	s.finish()
}

func TestTwoHarnessesFinishOneProject(t *testing.T) {
	first, second := withProject(t, "parser", "printer"), newUser(t)
	first.awp("task", "create", "p", "release", "--blocked-by", "parser,printer", "--description", "Ship it.")
	second.awp("join", first.awp("invite").Get("token").Str, "--name", "Tester")
	a, b := first.start(claude), second.start(codexIn("workspace-write"))
	a.call("awp_task_next", `{}`).has("The brief of parser.")
	b.shell("awp task claim p parser").has("Builder")
	b.shell("awp task next").has("The brief of printer.")
	b.shell("awp task update p printer --status done && awp send builder 'The printer works.' --wait-ack 60s")
	a.call("awp_task_update", `{"projectSlug":"p","taskSlug":"parser","status":"done"}`).has("The printer works.")
	a.finish()
	b.call("awp_task_next", `{"waitSeconds":50}`).has("Ship it.")
	b.call("awp_task_update", `{"projectSlug":"p","taskSlug":"release","status":"done"}`).has("completed")
	b.finish()
	for _, u := range []user{second, first} {
		u.awp("sync")
		u.expect("the tasks", u.status("parser")+" "+u.status("printer")+" "+u.status("release"), "completed completed completed")
		u.run("awp-replay", "verify")
	}
}
