package cli

import (
	"context"
	"fmt"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

func validateCommand(c *console.Console) *cobra.Command {
	var fix bool
	cmd := console.Handled(c, "validate", func(ctx context.Context, w *ws, req workspace.ValidateRequest) (err error) {
		var result struct {
			workspace.Validation
			Fixed []string         `json:"fixed,omitempty"`
			Error *workspace.Error `json:"error,omitempty"`
		}
		if fix {
			fixed, err := w.Fix(ctx, req)
			if result.Fixed = fixed.Paths; err != nil {
				return err
			}
		}
		if result.Validation, err = w.Validate(ctx, req); err == nil && !result.Valid {
			result.Error = &workspace.Error{Code: workspace.CodeInvalid, Message: "the workspace is not valid"}
		}
		err = console.Respond(c, result, err, func() {
			c.List("Fixed:", result.Fixed)
			printValidation(c, result.Validation)
		})
		if err == nil && result.Error != nil {
			return result.Error
		}
		return err
	})
	cmd.Flags().BoolVar(&fix, "fix", false, "first add missing frontmatter, and any missing fields that have an obvious value")
	return cmd
}

func printValidation(c *console.Console, v workspace.Validation) {
	colours := map[workspace.Verdict]color.Attribute{
		workspace.Pass: color.FgGreen, workspace.Warn: color.FgYellow, workspace.Fail: color.FgRed,
	}
	counts := map[workspace.Verdict]int{}
	for _, file := range v.Files {
		counts[file.Verdict]++
		c.Coloured(colours[file.Verdict], "["+string(file.Verdict)+"]", " "+file.Path)
		for _, f := range file.Faults {
			c.Line("  %s: %s (%s:%d); %s", f.Pointer, f.Problem, file.Path, f.Line, f.Cure)
		}
	}
	c.Line("Passed: %d. With warnings: %d. Failed: %d. Skipped: %d.",
		counts[workspace.Pass], counts[workspace.Warn], counts[workspace.Fail], counts[workspace.Skip])
}

func doctorCommand(c *console.Console) *cobra.Command {
	return c.Anywhere(console.UsePersonal,
		console.Handled(c, "doctor", func(ctx context.Context, w *ws, _ table.None) error {
			d, err := w.Doctor(ctx)
			err = console.Respond(c, d, err, func() {
				for _, p := range d.Problems {
					c.Coloured(color.FgRed, "["+p.Check+"]", " "+p.Problem)
					c.Line("  Cure: %s", p.Cure)
				}
				if d.Healthy {
					c.Line("Nothing is wrong with the daemon, the keys, the files or the MCP entries.")
				}
			})
			if err == nil && !d.Healthy {
				return fmt.Errorf("found %s", console.Count(len(d.Problems), "problem"))
			}
			return err
		}))
}
