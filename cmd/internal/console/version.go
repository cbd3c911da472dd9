package console

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/awp/awp/journal/authority"
)

// Version returns the program's.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (c *Console) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version and the journal format", Args: cobra.NoArgs,
		Example: "  " + c.program + " version",
		RunE: Action(func(context.Context, []string) error {
			result := struct {
				Version       string `json:"version"`
				JournalFormat int    `json:"journalFormat"`
			}{Version(), authority.Format}
			return Respond(c, result, nil, func() {
				c.Line("%s %s, journal format %d", c.program, result.Version, result.JournalFormat)
			})
		}),
	}
}
