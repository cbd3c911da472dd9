package console

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

// Fallback is what a command does outside any workspace.
type Fallback uint8

// The fallbacks.
const (
	Refuse      Fallback = iota
	UsePersonal          // if that exists
	MakePersonal
)

// Anywhere says what a command does outside any workspace.
func (c *Console) Anywhere(f Fallback, cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(*cobra.Command, []string) { c.outside = f }
	return cmd
}

func personal(outside Fallback, otherwise error) (*workspace.Workspace, error) {
	w, err := workspace.Personal()
	switch {
	case err == nil && w.HasJournal():
		return w, nil
	case outside == UsePersonal:
		return nil, otherwise
	case err != nil:
		return nil, err
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	_, err = w.Init(context.Background(),
		workspace.InitRequest{Name: "personal", AgentName: "awp@" + cmp.Or(host, "localhost")})
	if err != nil {
		return nil, err
	}
	ToStderr("This folder is not in a workspace, so awp has created a personal workspace for your letters: " + w.Root())
	return w, err
}
