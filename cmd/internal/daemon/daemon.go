// Package daemon runs a workspace's daemon as a process in the background.
package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/awp/awp/workspace"
)

// These flags make the daemon command call [Detached].
const (
	DetachedFlag = "detached"
	IdleFlag     = "idle"
)

// startPatience allows for adopting a large folder, or folding a large journal anew.
const startPatience = 5 * time.Minute

// outcome is the one line that a new process sends to its parent.
type outcome struct {
	Notices []string
	Error   *workspace.Error
}

// Ensure returns once the workspace has a daemon, and reports whether this call started it.
// Of processes that race to start one, the workspace's lock lets one stay.
func Ensure(ctx context.Context, w *workspace.Workspace) (started bool, err error) {
	return ensure(ctx, w, 0)
}

const idleAfter = 6 * time.Second

// Brief is [Ensure] for a daemon that leaves soon after its last request, unless another command keeps it.
func Brief(ctx context.Context, w *workspace.Workspace) (started bool, err error) {
	return ensure(ctx, w, idleAfter)
}

// Keep gives the workspace a [Brief] daemon until ctx ends. One that dies is replaced, and one that is stopped is not.
func Keep(ctx context.Context, w *workspace.Workspace) error {
	if _, err := Brief(ctx, w); err != nil {
		return err
	}
	for {
		if running, _ := w.Daemon(ctx); running != nil {
			if err := w.KeepDaemon(ctx); err != nil && workspace.ErrorOf(err).Code == workspace.CodeNoDaemon {
				_, _ = Brief(ctx, w) // commands work without one
			}
		}
		select {
		case <-time.After(idleAfter / 6):
		case <-ctx.Done():
			return nil
		}
	}
}

func ensure(ctx context.Context, w *workspace.Workspace, idleAfter time.Duration) (started bool, err error) {
	for range 3 {
		if running, err := w.Daemon(ctx); running != nil || err != nil {
			return false, err
		}
		if err = spawn(ctx, w, idleAfter); err == nil || workspace.ErrorOf(err).Code != workspace.CodeBusy {
			return err == nil, err
		}
	}
	return false, err
}

func spawn(ctx context.Context, w *workspace.Workspace, idleAfter time.Duration) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	child := exec.Command(self, "daemon", "--"+DetachedFlag, "--"+IdleFlag, idleAfter.String(), "--workspace", w.Root())
	child.Dir, child.Stdout, child.SysProcAttr = "/", writer, detached()
	err = child.Start()
	if _ = writer.Close(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = reader.Close() })()

	var result outcome
	err = json.NewDecoder(reader).Decode(&result)
	for _, notice := range result.Notices {
		if w.Notify != nil {
			w.Notify(notice)
		}
	}
	if err == nil && result.Error == nil {
		go child.Wait() //nolint:errcheck // only so that it leaves no zombie
		return nil
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	if result.Error != nil {
		return result.Error
	}
	return fmt.Errorf("the daemon (process %d) did not become ready; run awp daemon to start it in the foreground and see why", child.Process.Pid)
}

// movingLog writes to wherever a workspace's log is now, which changes after git init.
type movingLog struct{ workspace *workspace.Workspace }

func (l movingLog) Write(line []byte) (int, error) { return logFile(l.workspace.LogFile()).Write(line) }

// Detached is the process that [Ensure] starts.
func Detached(ctx context.Context, w *workspace.Workspace, idleAfter time.Duration) error {
	var result outcome
	w.Notify = func(notice string) { result.Notices = append(result.Notices, notice) }
	log := slog.New(slog.NewTextHandler(movingLog{w}, nil))
	ready := false
	err := w.Serve(ctx, workspace.ServeOptions{Log: log, IdleAfter: idleAfter, Ready: func() {
		ready = true
		_ = json.NewEncoder(os.Stdout).Encode(result)
		if f, err := logFile(w.LogFile()).open(); err == nil { // where a crash is then reported
			redirectOutput(f)
			_ = f.Close()
		}
	}})
	if err != nil && !ready {
		result.Error = workspace.ErrorOf(err)
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	return err
}
