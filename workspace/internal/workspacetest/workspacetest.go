// Package workspacetest makes workspaces for the tests of the packages beside it.
package workspacetest

import (
	"context"
	"testing"
	"time"

	"github.com/awp/awp/workspace/internal/daemon"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/setup"
)

// Succeed ends a test that has met an error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// New returns a new workspace.
func New(t testing.TB) *op.Handle { return newAt(t, nil) }

func newAt(t testing.TB, clock func() time.Time) *op.Handle {
	w, err := op.At(t.TempDir())
	Succeed(t, err)
	w.Clock = clock
	_, err = setup.InitOp.Call(t.Context(), w, setup.InitRequest{AgentName: "Owner"})
	Succeed(t, err)
	return w
}

// Serve runs the daemon in this process, and returns what stops it.
func Serve(t testing.TB, w *op.Handle) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := daemon.ServeOp.Call(ctx, w, daemon.ServeOptions{Ready: func() { close(ready) }})
		ended <- err
	}()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	return func() {
		cancel()
		Succeed(t, <-ended)
	}
}
