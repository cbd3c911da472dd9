package cli

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/awp/awp/journal/authority"
)

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (c *console) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version and the journal format", Args: cobra.NoArgs,
		Example: "  " + c.program + " version",
		RunE: action(func(context.Context, []string) error {
			result := struct {
				Version       string `json:"version"`
				JournalFormat int    `json:"journalFormat"`
			}{version(), authority.Format}
			return respond(c, result, nil, func() { c.line("%s %s, journal format %d", c.program, result.Version, result.JournalFormat) })
		}),
	}
}
