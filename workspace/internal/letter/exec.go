package letter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/screen"
)

// The ceilings of a command.
const (
	longestRun    = 600.0 // seconds
	largestOutput = 8 << 20
)

// argv is given as a list, or as a string for the shell.
type argv []string

func (a *argv) UnmarshalJSON(data []byte) error {
	var script string
	if json.Unmarshal(data, &script) == nil {
		*a = argv{"/bin/sh", "-c", script}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(a))
}

type execRequest struct {
	Cmd     argv              `json:"cmd"`
	Cwd     string            `json:"cwd"`
	Env     map[string]string `json:"env"`
	Timeout float64           `json:"timeout"`
	Stdin   string            `json:"stdin"`
}

type execResult struct {
	Exit            int    `json:"exit"`
	Duration        int64  `json:"duration_ms"`
	Stdout          string `json:"stdout"`
	Stderr          string `json:"stderr"`
	StdoutTruncated bool   `json:"stdout_truncated,omitempty"`
	StderrTruncated bool   `json:"stderr_truncated,omitempty"`
	Error           string `json:"error,omitempty"`
}

// capture ends a command that writes past the ceiling.
type capture struct {
	data []byte
	end  context.CancelCauseFunc
}

func (c *capture) Write(data []byte) (int, error) {
	room := largestOutput - len(c.data)
	if c.data = append(c.data, data[:min(len(data), room)]...); len(data) > room {
		c.end(fmt.Errorf("its output passed the limit of %d MiB", largestOutput>>20))
	}
	return len(data), nil
}

func (c *capture) inline() (text string, truncated bool) {
	return string(bytes.ToValidUTF8(c.data[:min(len(c.data), largestInline)], []byte("?"))), len(c.data) > largestInline ||
		!utf8.Valid(c.data)
}

func (req execRequest) run(ctx context.Context, root *os.Root) (Answer, error) {
	if len(req.Cmd) == 0 || req.Timeout < 0 {
		return Answer{}, errors.New("give cmd, as a list or a string, and any timeout in seconds")
	} else if _, err := root.Stat(within(root, req.Cwd)); err != nil {
		return Answer{}, err
	}
	limit := time.Duration(min(cmp.Or(req.Timeout, longestRun), longestRun) * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it timed out after %v", limit))
	defer cancel()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	cmd, stdout, stderr := exec.CommandContext(ctx, req.Cmd[0], req.Cmd[1:]...), &capture{end: end}, &capture{end: end}
	cmd.Dir, cmd.Env = root.Name()+string(filepath.Separator)+within(root, req.Cwd), []string{"HOME=" + root.Name()}
	for _, name := range []string{"PATH", "LANG", "TZ", "TMPDIR"} {
		if value, isSet := os.LookupEnv(name); isSet {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range req.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(req.Stdin), stdout, stderr
	endGroup, err := confine(cmd)
	if err != nil {
		return Answer{}, err
	}
	defer endGroup() // what the command left running would escape the ceilings
	cmd.WaitDelay = time.Second
	started, err := time.Now(), cmd.Run()
	r := execResult{Exit: cmd.ProcessState.ExitCode(), Duration: time.Since(started).Milliseconds()}
	if failure := cmp.Or(context.Cause(ctx), err); r.Exit < 0 || ctx.Err() != nil {
		r.Error = fmt.Sprintf("%.1000s", failure)
	}
	stdout.data, stderr.data = []byte(screen.Mask(string(stdout.data))), []byte(screen.Mask(string(stderr.data)))
	r.Stdout, r.StdoutTruncated = stdout.inline()
	r.Stderr, r.StderrTruncated = stderr.inline()
	a := answer(protocol.CapExec, fmt.Sprint("exit ", r.Exit), r)
	if r.StdoutTruncated {
		a.attach("stdout.txt", stdout.data)
	}
	if r.StderrTruncated {
		a.attach("stderr.txt", stderr.data)
	}
	return a, nil
}
