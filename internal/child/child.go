// Package child runs a user's program, and stops it with all that it has started.
package child

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Run waits for a program that may go on only as long as ctx and this process do. When ctx ends it is asked to stop,
// and killed after a grace. It returns its state, or why it did not start.
// One that is attended shares the terminal, if there is one, and its children are then out of reach.
func Run(ctx context.Context, cmd *exec.Cmd, isAttended bool, grace time.Duration) (*os.ProcessState, error) {
	cmd.WaitDelay = time.Second // for output that a program it left running holds open
	p, release, err := startGuarded(cmd, isAttended)
	if err != nil {
		return nil, err
	}
	defer release()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = p.Wait() // its state says more
	}()
	select {
	case <-exited:
		if !isAttended {
			p.Signal(os.Kill) // what it has left running would outlive its lease
		}
		return p.ProcessState, nil
	case <-ctx.Done():
	}
	p.Signal(syscall.SIGTERM)
	select {
	case <-exited:
	case <-time.After(grace):
	}
	p.Signal(os.Kill) // also for what is left of its group
	<-exited
	return p.ProcessState, nil
}

// ExitCode returns one as a shell gives it: for a signal, 128 more than its number.
func ExitCode(state *os.ProcessState) int {
	if status, _ := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
