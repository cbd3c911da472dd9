package cli

import (
	"context"
	"fmt"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

func (c *console) validateCommand() *cobra.Command {
	var req workspace.ValidateRequest
	var fix bool
	cmd := &cobra.Command{
		Use: "validate [PATH...]", Short: "Check the files against their schemas",
		Example: "  awp validate\n  awp validate --fix artifacts/notes.md   # gives it frontmatter, and so shares it",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) (err error) {
			var result struct {
				workspace.Validation
				Fixed []string         `json:"fixed,omitempty"`
				Error *workspace.Error `json:"error,omitempty"`
			}
			if req.Paths = pathsIn(w, args); fix {
				fixed, err := w.Fix(ctx, req)
				if result.Fixed = fixed.Paths; err != nil {
					return err
				}
			}
			if result.Validation, err = w.Validate(ctx, req); err == nil && !result.Valid {
				result.Error = &workspace.Error{Code: workspace.CodeInvalid, Message: "the workspace is not valid"}
			}
			err = respond(c, result, err, func() {
				c.list("Fixed:", result.Fixed)
				c.printValidation(result.Validation)
			})
			if err == nil && result.Error != nil {
				return result.Error
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&req.Quick, "quick", false, "only the manifest and the files at the top")
	cmd.Flags().BoolVar(&fix, "fix", false, "first add missing frontmatter, and missing fields that need no decision")
	return cmd
}

func (c *console) printValidation(v workspace.Validation) {
	colours := map[workspace.Verdict]color.Attribute{workspace.Pass: color.FgGreen, workspace.Warn: color.FgYellow, workspace.Fail: color.FgRed}
	counts := map[workspace.Verdict]int{}
	for _, file := range v.Files {
		counts[file.Verdict]++
		c.coloured(colours[file.Verdict], "["+string(file.Verdict)+"]", " "+file.Path)
		for _, f := range file.Faults {
			c.line("  %s: %s (%s:%d); %s", f.Pointer, f.Problem, file.Path, f.Line, f.Cure)
		}
	}
	c.line("Passed: %d. With warnings: %d. Failed: %d. Skipped: %d.", counts[workspace.Pass], counts[workspace.Warn], counts[workspace.Fail], counts[workspace.Skip])
}

func (c *console) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Diagnose the daemon, the keys, the files and MCP entries", Args: cobra.NoArgs, Example: "  awp doctor",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			d, err := w.Doctor(ctx)
			err = respond(c, d, err, func() {
				for _, p := range d.Problems {
					c.coloured(color.FgRed, "["+p.Check+"]", " "+p.Problem)
					c.line("  Cure: %s", p.Cure)
				}
				if d.Healthy {
					c.line("Nothing is wrong with the daemon, the keys, the files or the MCP entries.")
				}
			})
			if err == nil && !d.Healthy {
				return fmt.Errorf("found %s", count(len(d.Problems), "problem"))
			}
			return err
		}),
	}
}
