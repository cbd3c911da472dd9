package harness

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Detected reports whether its executable is on PATH or its folder exists.
func (h Harness) Detected() bool { return h.executable() != "" || isDir(h.dir) || isDir(h.trace) }

// Sought says what [Harness.Detected] looks for.
func (h Harness) Sought() string {
	return strings.Join(h.executables, " or ") + " on PATH, or the folder " + h.dir
}

func (h Harness) executable() string {
	for _, name := range h.executables {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Status is what a harness can get, and what it has.
type Status struct {
	ID        string                           `json:"id"`
	Name      string                           `json:"name"`
	Exe       string                           `json:"exe"`
	Version   string                           `json:"version"`
	Gets      []Part                           `json:"gets"`
	Installed struct{ Skill, MCP, Hooks bool } `json:"installed"`
}

// Status reads a harness's files and asks it for its version. A file that cannot be read counts as lacking our entries.
func (s *Setup) Status(ctx context.Context, h Harness) Status {
	status := Status{ID: h.ID, Name: h.Name, Exe: h.executable()}
	var has []Part
	for _, piece := range h.pieces {
		status.Gets, has = append(status.Gets, piece.parts()...), append(has, piece.installed(s.plan(h))...)
	}
	status.Installed.Skill, status.Installed.MCP, status.Installed.Hooks = slices.Contains(has, Skill), slices.Contains(has, MCP), slices.Contains(has, Hooks)
	if status.Exe != "" {
		status.Version = versionOf(ctx, status.Exe)
	}
	return status
}

func versionOf(ctx context.Context, executable string) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, executable, "--version")
	cmd.WaitDelay = time.Second // a child of its own may keep the pipe open
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return strings.TrimSpace(line)
}
