// Package wrap makes a program into the action of a WAP attempt, and changes as little as it can of how that runs.
package wrap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/sjson"

	"github.com/awp/awp/internal/child"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/wap/secrets"
)

// Command is a program to run once.
type Command struct {
	Args []string
	// Observe, if set, is a shell command that exits 0 if the prediction came true.
	Observe string
	// Timeout, if set, bounds the program, and then Observe.
	Timeout time.Duration
	Stdout  io.Writer
	Secrets secrets.Set
	// Screen also masks, in the output that is recorded, whatever looks like a credential.
	Screen bool

	ended Result
}

// Result is how a program ended.
type Result struct {
	// ExitCode is as a shell gives it: for a signal, 128 more than its number.
	ExitCode int    `json:"exitCode"`
	Signal   string `json:"signal,omitzero"`
	TimedOut bool   `json:"timedOut,omitzero"`
	// Interrupted is set if we were told to stop while it ran.
	Interrupted bool `json:"interrupted,omitzero"`
	// Error says why it did not start, or why its output was lost.
	Error  string `json:"error,omitzero"`
	Stdout Output `json:"stdout"`
	Stderr Output `json:"stderr"`
}

// The exit codes that timeout(1) and shells give.
const (
	exitTimedOut   = 124
	exitNotStarted = 126
)

// Action returns the command as a commitment holds it.
func (c *Command) Action() wap.Action {
	input := struct {
		Argv    []string `json:"argv"`
		Observe string   `json:"observe,omitzero"`
		Timeout float64  `json:"timeoutSeconds,omitzero"`
	}{c.Args, c.Observe, c.Timeout.Seconds()}
	return wap.Action{Name: c.Secrets.Mask(filepath.Base(c.Args[0])), Input: wap.Bounded(c.Secrets.MaskJSON(wap.JSON(input)), wap.MaxCommitmentSize/4)}
}

// ExitCode returns that of the program, once it has run.
func (c *Command) ExitCode() int { return c.ended.ExitCode }

// Summary returns a [Result] without its output.
func Summary(result json.RawMessage) json.RawMessage {
	for _, field := range []string{"stdout.tail", "stderr.tail"} {
		result, _ = sjson.DeleteBytes(result, field) // fails only for a malformed path
	}
	return result
}

// Act is a [wap.Act]. It ignores its context: the signal that cancels that is passed on, and the program decides.
func (c *Command) Act(context.Context, wap.Signed[wap.Commitment]) (wap.Outcome, error) {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Stdin = os.Stdin
	c.ended = c.run(cmd, c.Stdout)
	outcome := wap.Outcome{Status: wap.Failed, Result: wap.JSON(c.ended)}
	if c.ended.ExitCode == 0 {
		outcome.Status = wap.Succeeded
	} else if c.ended.TimedOut || c.ended.Interrupted {
		outcome.Status = wap.Cancelled
	}
	return outcome, nil
}

// Observer observes a binary prediction. A program that ran out of time did not exit 0; one that was interrupted never got to say.
func (c *Command) Observer(prediction string) wap.Observer {
	return func(_ context.Context, e wap.Execution) (wap.Values, error) {
		if c.ended.Interrupted && (e.Status == wap.Cancelled || c.Observe != "") {
			return nil, errors.New("the command was interrupted")
		} else if c.Observe == "" {
			return wap.Values{prediction: wap.JSON(e.Status == wap.Succeeded)}, nil
		}
		cmd := child.Shell(c.Observe)
		cmd.Env = append(os.Environ(), fmt.Sprint("AWP_EXIT_CODE=", c.ended.ExitCode))
		seen := c.run(cmd, os.Stderr)
		if seen.TimedOut || seen.Interrupted || seen.ExitCode >= exitNotStarted {
			return nil, fmt.Errorf("the observer could not tell: it ended with %s", strings.TrimSpace(fmt.Sprint(seen.ExitCode, " ", seen.Error)))
		}
		return wap.Values{prediction: wap.JSON(seen.ExitCode == 0)}, nil
	}
}

func (c *Command) run(cmd *exec.Cmd, stdout io.Writer) (r Result) {
	signals := make(chan os.Signal, len(child.Relayed))
	signal.Notify(signals, child.Relayed...)
	defer signal.Stop(signals)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // which would end us before the record is made
	out, err := newStream(stdout, c.Secrets)
	errs, otherErr := newStream(os.Stderr, c.Secrets)
	if err = cmp.Or(err, otherErr); err != nil {
		return Result{ExitCode: exitNotStarted, Error: err.Error()}
	}
	if cmd.Stdout, cmd.Stderr = out.writer, errs.writer; isStderr(stdout) {
		cmd.Stderr = out.writer
	}
	if p, err := child.Start(cmd, c.Timeout > 0); err != nil {
		r = Result{ExitCode: exitNotStarted, Error: c.Secrets.Mask(err.Error())}
	} else {
		r = c.await(p, signals)
	}
	r.Stdout, r.Stderr = out.finish(c.Screen), errs.finish(c.Screen)
	if lost := cmp.Or(out.lost, errs.lost); lost != nil {
		r.ExitCode, r.Error = cmp.Or(r.ExitCode, 1), "its output was lost: "+lost.Error()
		fmt.Fprintln(os.Stderr, "awp:", r.Error)
	}
	return r
}

func (c *Command) await(p child.Process, signals <-chan os.Signal) (r Result) {
	const grace = 5 * time.Second
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = p.Wait() // its state says more
	}()
	var timeout, graceOver <-chan time.Time
	if c.Timeout > 0 {
		timeout = time.After(c.Timeout)
	}
	note := func(sig os.Signal) {
		r.Interrupted = r.Interrupted || sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGHUP || sig == syscall.SIGQUIT
	}
	for {
		select {
		case sig := <-signals:
			note(sig)
			p.Relay(sig)
		case <-timeout:
			r.TimedOut, graceOver = true, time.After(grace)
			p.Signal(syscall.SIGTERM)
		case <-graceOver:
			p.Signal(os.Kill)
		case <-exited:
			for len(signals) > 0 { // a terminal signals both of us at once
				note(<-signals)
			}
			r.ExitCode = child.ExitCode(p.ProcessState)
			if status, _ := p.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				r.Signal = status.Signal().String()
			}
			if r.TimedOut {
				r.ExitCode = exitTimedOut
				p.Signal(os.Kill) // for what is left of its group
			}
			return r
		}
	}
}
