// Package demo runs a small swarm of real processes on loopback, and narrates it.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/awp/awp/workspace"
)

// stage is the temporary folder. After its first failure it does nothing more, so the story reads straight through.
type stage struct {
	ctx      context.Context
	dir      string
	narrate  func(string)
	machines []string
	err      error
}

// Run plays the demo with the running program as awp, and leaves nothing behind.
func Run(ctx context.Context, narrate func(line string)) (Result, error) {
	dir, err := os.MkdirTemp("", "awp-demo-")
	if err != nil {
		return Result{}, err
	}
	s := &stage{ctx: ctx, dir: dir, narrate: narrate, machines: []string{laptop, desktop, server}}
	for _, machine := range s.machines {
		s.check(os.Mkdir(s.path(machine), 0o700))
	}
	s.play()
	result := s.audit()
	return result, errors.Join(s.err, s.strike())
}

func (s *stage) strike() error {
	for _, machine := range s.machines {
		if w, err := workspace.At(s.path(machine)); err == nil {
			_, _ = w.Down(context.WithoutCancel(s.ctx)) // one that misses this exits when its folder goes
		}
	}
	return os.RemoveAll(s.dir)
}

func (s *stage) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *stage) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

func (s *stage) say(format string, args ...any) {
	if s.err == nil {
		for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
			s.narrate(line)
		}
	}
}

func (s *stage) quote(text string) {
	for line := range strings.Lines(strings.ReplaceAll(text, s.dir+"/", "")) {
		s.say("%12s%s", "", strings.TrimSuffix(line, "\n"))
	}
}

// awp shows and runs a command, and returns its output.
func (s *stage) awp(machine string, args ...string) string {
	shown := make([]string, len(args))
	for i, arg := range args {
		if shown[i] = arg; strings.Contains(arg, " ") {
			shown[i] = strconv.Quote(arg)
		} else if len(arg) > 60 {
			shown[i] = arg[:18] + "…"
		}
	}
	s.say("  %-7s $ awp %s", machine, strings.Join(shown, " "))
	return s.quietly(machine, args...)
}

func (s *stage) quietly(machine string, args ...string) string {
	self, err := os.Executable()
	if s.check(err); s.err != nil {
		return ""
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.ctx, self, append(args, "--workspace", s.path(machine))...)
	cmd.Stderr, cmd.Env = &stderr, append(os.Environ(), "AWP_AGENT=")
	out, err := cmd.Output()
	if err != nil {
		s.check(errors.Join(s.ctx.Err(), fmt.Errorf("awp %s on the %s: %w: %s", args[0], machine, err, &stderr)))
	}
	return strings.TrimSpace(string(out))
}

// refused shows a command that must exit with 3, and returns what it says.
func (s *stage) refused(machine string, args ...string) string {
	if s.err != nil {
		return ""
	}
	s.awp(machine, args...)
	if exit, exited := errors.AsType[*exec.ExitError](s.err); !exited || exit.ExitCode() != 3 {
		s.check(fmt.Errorf("awp %s on the %s was not refused", strings.Join(args, " "), machine))
		return ""
	}
	_, said, _ := strings.Cut(s.err.Error(), "awp: ")
	s.err = nil
	return said
}

func (s *stage) read(machine, name string) string {
	content, err := os.ReadFile(s.path(machine, name))
	s.check(err)
	return string(content)
}

func (s *stage) save(machine, name, content, what string) {
	if s.say("  %-7s > %s: %s", machine, name, what); s.err == nil {
		s.check(os.WriteFile(s.path(machine, name), []byte(content), 0o600))
	}
}

func (s *stage) show(machine, name string) {
	s.say("  %-7s $ cat %s", machine, name)
	s.quote(s.read(machine, name))
}
