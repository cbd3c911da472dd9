package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

// fallback is what a command does outside any workspace.
type fallback uint8

const (
	refuse      fallback = iota
	usePersonal          // if that exists
	makePersonal
)

func (c *console) anywhere(f fallback, commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.PreRun = func(*cobra.Command, []string) { c.outside = f }
	}
	return commands
}

func personal(outside fallback, otherwise error) (*ws, error) {
	w, err := workspace.Personal()
	switch {
	case err == nil && w.HasJournal():
		return w, nil
	case outside == usePersonal:
		return nil, otherwise
	case err != nil:
		return nil, err
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if _, err = w.Init(context.Background(), workspace.InitRequest{Name: "personal", AgentName: "awp@" + cmp.Or(host, "localhost")}); err == nil {
		toStderr("This folder is in no workspace, so letters use your own, which is new: " + w.Root())
	}
	return w, err
}
