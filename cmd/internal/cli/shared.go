package cli

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// saved reports a write, with its warnings.
func saved(c *console.Console, r workspace.Receipt, format string, args ...any) {
	if r.Event == (journal.Hash{}) {
		c.Line("Nothing to change in %s.", r.Path)
	} else {
		c.Line(format, args...)
	}
	c.Warn(r.Warnings...)
}

// written reports a write to a file that has a status.
func written(c *console.Console, verb string, r workspace.Receipt, status string) {
	saved(c, r, "%s %s (status: %s)", verb, r.Path, status)
}

// shortTime leaves out of a file's time what says nothing.
func shortTime(stamp string) string {
	t, err := protocol.ParseStamp(stamp)
	if err != nil {
		return stamp
	}
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04Z"), " 00:00Z")
}

func scoresText(scores reputation.Scores) string {
	var parts []string
	for _, s := range scores {
		parts = append(parts, fmt.Sprintf("%s %v", s.Name, s.Value))
	}
	return strings.Join(parts, ", ")
}

// forLetters gives commands the user's own workspace outside any other.
func forLetters(c *console.Console, commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		c.Anywhere(console.MakePersonal, cmd)
	}
	return commands
}

// listenAt opens a port, or says which flags choose another.
func listenAt(address, flags string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EPERM) {
		return nil, table.Sandboxed("open a port")
	} else if err != nil {
		return nil, console.Invalid(fmt.Errorf("%w; choose another address with %s", err, flags))
	}
	return listener, nil
}
