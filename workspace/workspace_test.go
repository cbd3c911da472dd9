package workspace_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/awp/awp/workspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T, w *workspace.Workspace) {
	ready, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- w.Serve(t.Context(), workspace.ServeOptions{Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Ready: func() { close(ready) }})
	}()
	select {
	case <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestAnEntryJoinsItsDayInAnyLetterCase(t *testing.T) {
	dir, day := t.TempDir(), "Memory/"+time.Now().Format(time.DateOnly)+".md"
	w := must(workspace.At(dir))
	must(w.Init(t.Context(), workspace.InitRequest{}))
	must(0, os.CopyFS(dir, fstest.MapFS{day: {Data: []byte("walrus\n")}}))
	logged := must(w.LogMemory(t.Context(), workspace.LogRequest{Content: "hello"}))
	if !strings.Contains(day, logged.Date) {
		t.Skip("the day has just changed")
	}
	if content := string(must(os.ReadFile(filepath.Join(dir, day)))); logged.Path != day || !strings.HasSuffix(content, "hello\n") {
		t.Errorf("logged to %s, and the day's file has %q", logged.Path, content)
	}
}

// Everything that a daemon does, at once and in this process, where the race detector sees it.
func TestOperationsOverlap(t *testing.T) {
	ctx := t.Context()
	hub, client := must(workspace.At(t.TempDir())), must(workspace.At(t.TempDir()))
	must(hub.Init(ctx, workspace.InitRequest{}))
	serve(t, hub)
	must(client.Join(ctx, workspace.JoinRequest{Token: must(hub.Invite(ctx, workspace.InviteRequest{Self: true})).Token, Timeout: time.Minute}))
	serve(t, client)

	replicas, patient := []*workspace.Workspace{hub, client}, workspace.SyncRequest{Timeout: time.Minute}
	var group sync.WaitGroup
	for i := range 16 {
		w := replicas[i%2]
		group.Go(func() {
			must(0, os.WriteFile(filepath.Join(w.Root(), "memory", fmt.Sprint(i, ".md")), []byte("marked by hand\n"), 0o600))
			must(w.LogMemory(ctx, workspace.LogRequest{Content: fmt.Sprint("marked ", i)}))
			must(w.Status(ctx))
			must(w.Sync(ctx, patient))
			must(w.Up(ctx, workspace.UpRequest{}))
		})
	}
	group.Go(func() { must(0, must(hub.Audit(ctx)).Close()) })
	group.Wait()
	for _, w := range []*workspace.Workspace{client, hub, client} {
		must(w.Sync(ctx, patient))
	}
	for _, w := range replicas {
		if matches := must(w.SearchMemory(ctx, workspace.MemoryQuery{Query: "marked"})).Matches; len(matches) != 32 {
			t.Errorf("%d matches, want 32", len(matches))
		}
	}
}

func TestEveryFailureHasACode(t *testing.T) {
	_, err := must(workspace.At(t.TempDir())).Status(t.Context())
	if failure, ok := errors.AsType[*workspace.Error](err); !ok || failure.Code != workspace.CodeNoWorkspace {
		t.Errorf("got %#v", err)
	}
}
