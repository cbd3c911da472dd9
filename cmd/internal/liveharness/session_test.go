package liveharness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// patience bounds one step of a harness. Its first takes the longest.
const patience = 3 * time.Minute

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A user has a home, and a folder for a workspace.
type user struct {
	t         *testing.T
	home, dir string
}

func newUser(t *testing.T) user {
	if os.Getenv("AWP_LIVE_HARNESSES") == "" {
		t.Skip(".ci/harnesses installs the harnesses, and runs this where they reach nothing")
	}
	home := must(os.MkdirTemp(os.Getenv("HOME"), "user")) // not below /tmp, which sandboxes leave writable
	u := user{t, home, filepath.Join(home, "work")}
	check(os.Mkdir(u.dir, 0o777))
	t.Cleanup(func() { u.awp("down") })
	return u
}

func (u user) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = u.dir, []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash", "LANG=C.UTF-8"}
	return cmd
}

func (u user) run(argv ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := u.command(argv...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%q: %v\n%s%s", argv, err, out, &stderr)
	}
	return string(out)
}

func (u user) awp(args ...string) gjson.Result {
	u.t.Helper()
	return gjson.Parse(u.run(slices.Concat([]string{"awp", "--json"}, args)...))
}

// A session is a harness's turn, in which the test takes the model's part.
type session struct {
	user
	harness  harness
	requests <-chan request
	// asked is the request that waits for the next step.
	asked  request
	exited chan error
}

// start installs awp into a harness, and returns once that asks the model for its first step.
func (u user) start(h harness) *session {
	u.t.Helper()
	url, requests := scriptedModel(u.t, cmp.Or(h.script, h.shell))
	for name, text := range h.files {
		check(os.MkdirAll(filepath.Dir(filepath.Join(u.home, name)), 0o777))
		check(os.WriteFile(filepath.Join(u.home, name), []byte(strings.ReplaceAll(text, "$URL", url)), 0o600))
	}
	u.awp("bootstrap", "--harness", h.id)
	cmd := u.command(append(slices.Clone(h.argv), "Do today's work.")...)
	for _, setting := range h.env {
		cmd.Env = append(cmd.Env, strings.ReplaceAll(setting, "$URL", url))
	}
	output := must(os.CreateTemp(u.home, "output"))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setpgid: true}
	check(cmd.Start())
	s := &session{user: u, harness: h, requests: requests, exited: make(chan error, 1)}
	go func() { s.exited <- cmd.Wait() }()
	u.t.Cleanup(func() {
		if _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); u.t.Failed() {
			u.t.Logf("%s printed:\n%s", h.id, tail(string(must(os.ReadFile(output.Name())))))
		}
	})
	s.awaitRequest()
	return s
}

func tail(text string) string { return text[max(0, len(text)-3000):] }

func (s *session) awaitRequest() {
	s.t.Helper()
	select {
	case s.asked = <-s.requests:
	case err := <-s.exited:
		s.t.Fatalf("%s ended too soon: %v", s.harness.id, err)
	case <-time.After(patience):
		s.t.Fatalf("%s did not ask the model within %v", s.harness.id, patience)
	}
}

// conversation is what the model is shown, besides its tools.
func (s *session) conversation() string {
	return textIn(s.asked.body.Get("[system,instructions,systemInstruction,messages,input,contents]"))
}

// seen is a part of a conversation.
type seen struct {
	t    *testing.T
	text string
}

func (s *session) all() seen { return seen{s.t, s.conversation()} }

func (v seen) has(parts ...string) seen {
	v.t.Helper()
	for _, part := range parts {
		if !strings.Contains(v.text, part) {
			v.t.Fatalf("the model was not shown %q, but:\n%s", part, tail(v.text))
		}
	}
	return v
}

func (v seen) lacks(part string) {
	v.t.Helper()
	if strings.Contains(v.text, part) {
		v.t.Fatalf("the model was shown %q:\n%s", part, tail(v.text))
	}
}

// take returns the lines that the next request has and the last one had not.
func (s *session) take(next step) seen {
	s.t.Helper()
	before := map[string]int{}
	for line := range strings.Lines(s.conversation()) {
		before[line]++
	}
	s.asked.reply <- next
	s.awaitRequest()
	var added strings.Builder
	for line := range strings.Lines(s.conversation()) {
		if before[line]--; before[line] < 0 {
			added.WriteString(line)
		}
	}
	return seen{s.t, added.String()}
}

func (s *session) call(name, arguments string) seen {
	s.t.Helper()
	found := offered(s.asked.body, name)
	if found.name == "" && s.harness.script != "" {
		found = offered(s.asked.body, s.harness.script)
		arguments = fmt.Sprintf(`text(await tools[ALL_TOOLS.find((t) => t.name.endsWith(%q)).name](%s))`, name, arguments)
	} else if found.name == "" {
		s.t.Fatalf("%s offers no %s, but %v", s.harness.id, name, offeredTools(s.asked.body))
	}
	return s.take(step{tool: found, arguments: arguments})
}

func (s *session) shell(command string) seen {
	s.t.Helper()
	return s.call(s.harness.shell, fmt.Sprintf(s.harness.shellArguments, quote(command)))
}

// finish ends the turn, and waits for the harness to exit.
func (s *session) finish() {
	s.t.Helper()
	s.asked.reply <- step{text: "The work is done."}
	select {
	case err := <-s.exited:
		if err != nil {
			s.t.Fatalf("%s: %v", s.harness.id, err)
		}
	case s.asked = <-s.requests:
		s.t.Fatalf("%s went on:\n%s", s.harness.id, tail(s.conversation()))
	case <-time.After(patience):
		s.t.Fatalf("%s did not end within %v", s.harness.id, patience)
	}
}
