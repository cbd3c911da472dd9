package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/conformance"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func conformCommand(c *console.Console) *cobra.Command {
	var o conformance.Options
	var junit string
	cmd := &cobra.Command{
		Use: "conform [flags] -- PRODUCER…", Short: "Test a WAP producer, written in any language, against each of a producer's duties",
		Args:    cobra.MinimumNArgs(1),
		Example: "  awp wap conform -- python3 producer.py\n  awp wap conform --junit report.xml -- awp wap producer",
		RunE: console.Action(func(ctx context.Context, args []string) error {
			o.Command = args
			r, err := conformance.Run(ctx, o)
			if err == nil && junit == "-" {
				_, err = c.Out.Write(r.JUnit())
			} else if err = console.Respond(c, r, err, func() { printConformance(c, r) }); err == nil && junit != "" {
				err = os.WriteFile(junit, r.JUnit(), 0o666)
			}
			if err == nil && !r.Passed {
				return console.ExitStatus(1)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&junit, "junit", "", "also write JUnit XML to `FILE`; with -, print only the XML to stdout")
	cmd.Flags().IntSliceVar(&o.Duties, "duty", nil, "only the duties with these `NUMBERS`")
	cmd.Flags().DurationVar(&o.Patience, "timeout", 0, "how long to wait for each line from the producer (default 30s)")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func printConformance(c *console.Console, r conformance.Report) {
	for _, d := range r.Duties {
		if title := fmt.Sprintf(" %d. %s", d.Number, d.Title); d.Passed {
			c.Coloured(color.FgGreen, "PASS", title)
		} else {
			c.Coloured(color.FgRed, "FAIL", title)
		}
		for _, check := range d.Checks {
			if check.Failure != "" {
				c.Block("     "+check.Name+": ", "       ", check.Failure)
			}
		}
	}
	c.List("A test from outside cannot show:", r.NotShown)
}

// producer is a workspace as the conformance suite drives it.
type producer struct {
	*workspace.Recorder
	w *ws
}

// Recover has nothing of its own to do: any look at a workspace closes its orphans.
func (p producer) Recover(ctx context.Context) error {
	_, err := p.w.Attempts(ctx, workspace.AttemptsRequest{})
	return err
}

func (p producer) Resolve(ctx context.Context, id string, outcome wap.Outcome, values wap.Values) error {
	_, err := p.w.ResolveCommitment(ctx,
		workspace.ResolveCommitmentRequest{ID: id, Status: outcome.Status, Result: outcome.Result, Values: values})
	return err
}

func (p producer) Records(ctx context.Context) ([]json.RawMessage, error) {
	result, err := p.w.ExportRecords(ctx, workspace.AttemptsRequest{})
	return result.Records, err
}

func producerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "producer", Short: "Act as a producer, for awp wap conform to test", Args: cobra.NoArgs,
		Example: "  awp wap conform -- awp wap producer\n  awp wap producer   # only as the suite starts it",
		RunE: console.Action(func(ctx context.Context, _ []string) error {
			store := os.Getenv(conformance.StoreVariable)
			if store == "" {
				return console.Invalid(errors.New("this command is only for the conformance suite to start; run awp wap conform -- awp wap producer"))
			}
			w, err := workspace.At(store)
			if err != nil {
				return err
			}
			_, err = w.Init(ctx, workspace.InitRequest{})
			if err != nil {
				return err
			}
			recorder, err := w.Recorder(ctx, workspace.RecordOptions{})
			if err != nil {
				return err
			}
			return errors.Join(conformance.Serve(ctx, producer{recorder, w}, os.Stdin, os.Stdout), recorder.Close())
		}),
	}
}
