package wrap

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/awp/awp/wap"
)

// Environment describes this machine. It has no variable's value.
func Environment() json.RawMessage {
	return wap.JSON(struct {
		OS   string `json:"os"`
		Arch string `json:"arch"`
	}{runtime.GOOS, runtime.GOARCH})
}

type gitState struct {
	Commit string `json:"commit,omitzero"`
	Branch string `json:"branch,omitzero"`
	// Changed counts the paths that differ from the commit, or are untracked.
	Changed int `json:"changed"`
}

// State describes the working directory and, if git knows it, its checkout.
func State(ctx context.Context) json.RawMessage {
	dir, _ := os.Getwd()
	return wap.JSON(struct {
		Directory string    `json:"directory"`
		Git       *gitState `json:"git,omitzero"`
	}{dir, checkout(ctx)})
}

func checkout(ctx context.Context) *gitState {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "git", "--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch").Output()
	if err != nil {
		return nil
	}
	var g gitState
	for line := range strings.Lines(string(out)) {
		switch words := strings.Fields(line); {
		case words[0] != "#":
			g.Changed++
		case words[1] == "branch.oid" && words[2] != "(initial)":
			g.Commit = words[2]
		case words[1] == "branch.head" && words[2] != "(detached)":
			g.Branch = words[2]
		}
	}
	return &g
}
