package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func describePrediction(p wap.Prediction) string {
	switch p.Kind {
	case wap.Binary:
		return strings.TrimSpace(fmt.Sprintf("%.4g%% %s", 100**p.Probability, p.Source))
	case wap.Interval:
		return fmt.Sprintf("%v to %v, at %.4g%%", *p.Lower, *p.Upper, 100**p.Coverage)
	}
	return fmt.Sprintf("%.60s", wap.JSON(p.Distribution))
}

func attemptsCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "wap list", func(r workspace.AttemptsResult) {
		const none = "No commitments; make one with awp wap run."
		console.Listing(c, r.Attempts, none, "ID AGENT ACTION PREDICTED STATUS SCORE SEQUENCE",
			func(a workspace.Attempt) []string {
				var predicted []string
				for _, p := range a.Predictions {
					predicted = append(predicted, describePrediction(p))
				}
				return []string{
					a.ID, cmp.Or(a.Agent, a.Actor), fmt.Sprintf("%.40s", a.Action),
					fmt.Sprintf("%.60s", strings.Join(predicted, "; ")),
					a.Status, cmp.Or(a.Problem, fmt.Sprintf("%.60s", describeScores(a.Scores))), a.Sequence,
				}
			})
	})
}

func attemptCommand(c *console.Console) *cobra.Command {
	return console.Handled(c, "wap show", func(ctx context.Context, w *ws, name string) error {
		view, err := w.Attempt(ctx, name)
		if err != nil {
			return err
		}
		record, err := wap.Parse(view.Record)
		if err != nil {
			return &workspace.Error{
				Code: workspace.CodeCorrupt, Message: view.Path + ": " + cmp.Or(view.Problem, "the file holds no record"),
			}
		}
		return console.Respond(c, record, nil, func() { printRecord(c, view, record) })
	})
}

func printRecord(c *console.Console, a workspace.AttemptView, record wap.Record) {
	commitment, isAttempt := record.Commitment()
	if !isAttempt {
		_ = console.WriteJSON(c, record)
		return
	}
	e, isClosed := wap.As[wap.Experience](record)
	pairs := []string{
		"Commitment", a.ID, "File", a.Path, "Actor", strings.TrimSpace(a.Agent + " " + a.Actor), "Model", a.Model,
		"Committed", console.LocalTime(a.CommittedAt),
		"Action", fmt.Sprintf("%s %.300s", a.Action, commitment.Body.Action.Input), "Sequence", a.Sequence, "Task", a.Task,
		"Status", cmp.Or(string(e.Body.Execution.Status), "open"), "Digest", record.Integrity.Digest,
	}
	for i, p := range a.Predictions {
		text := fmt.Sprintf("%s (%s)", p.Statement, describePrediction(p))
		if isClosed && e.Body.Scores[i].Resolved {
			text += fmt.Sprintf(": %s, %s", e.Body.Observation.Values[p.ID], describeScores(e.Body.Scores[i:i+1]))
		}
		pairs = append(pairs, "Predicted", text)
	}
	for _, receipt := range e.Body.Receipts {
		pairs = append(pairs, "Witness", receipt.Integrity.Signer)
	}
	c.Fields(append(pairs, "Not observed", e.Body.ObservationError,
		"Result", fmt.Sprintf("%.600s", e.Body.Execution.Result), "Sealed output", fmt.Sprintf("%.9000s", a.Output))...)
}

func sequenceCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "wap sequence", func(s wap.Signed[wap.Sequence]) {
		c.Line("%s lists %s at the goal %q. The last attempt's status is %s.",
			s.ID, console.Count(len(s.Body.Experiences), "attempt"), s.Body.Goal, s.Body.Outcome)
	})
}

func exportRecordsCommand(c *console.Console) *cobra.Command {
	var private bool
	cmd := console.Handled(c, "wap export", func(ctx context.Context, w *ws, req workspace.AttemptsRequest) error {
		req.Shared = !private
		result, err := w.ExportRecords(ctx, req)
		return console.Respond(c, append([]json.RawMessage{}, result.Records...), err, func() {
			for _, record := range result.Records {
				_, _ = c.Out.Write(append(record, '\n'))
			}
		})
	})
	cmd.Flags().BoolVar(&private, "private", false, "also export this agent's private records")
	return cmd
}

func verifyRecordsCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use: "verify FILE", Short: "Check records' digests, signatures and scores; no workspace is needed",
		Args:    cobra.ExactArgs(1),
		Example: "  awp wap verify records.ndjson\n  awp wap export | awp wap verify -",
		RunE: console.Action(func(ctx context.Context, args []string) error {
			const largest = 1 << 30
			text, err := console.TextFrom(args[0], largest)
			if err != nil {
				return err
			}
			if len(text) > largest {
				return console.Invalid(errors.New("the file is past the limit of 1 GiB; split it by lines"))
			}
			var agents map[string]string
			if w, absent := c.Open(); absent == nil {
				agents, _ = w.Agents(ctx) // without them it says less
			}
			result := struct {
				Valid   bool             `json:"valid"`
				Records []wap.Verdict    `json:"records"`
				Error   *workspace.Error `json:"error,omitempty"`
			}{Records: wap.Verify(recordsIn(args[0], text), agents)}
			failed := slices.DeleteFunc(slices.Clone(result.Records), func(v wap.Verdict) bool { return v.Problem == "" })
			if result.Valid = len(failed) == 0 && len(result.Records) > 0; !result.Valid {
				result.Error = &workspace.Error{
					Code:    workspace.CodeInvalid,
					Message: fmt.Sprintf("%d of %s do not verify", len(failed), console.Count(len(result.Records), "record")),
				}
			}
			if len(result.Records) == 0 {
				result.Error.Message = args[0] + " holds no record; get records with awp wap export"
			}
			if err := console.Respond(c, result, nil, func() { printVerdicts(c, result.Records) }); err != nil || result.Valid {
				return err
			}
			return result.Error
		}),
	}
}

// recordsIn takes the records out of a workspace's Markdown file, each on its own line still.
func recordsIn(name, text string) []byte {
	if !strings.HasSuffix(strings.ToLower(name), ".md") {
		return []byte(text)
	}
	var kept []byte
	records := experience.Lines([]byte(text))
	for line := range bytes.Lines([]byte(text)) {
		if len(records) > 0 && bytes.Equal(bytes.TrimSpace(line), records[0]) {
			kept, records = append(kept, records[0]...), records[1:]
		}
		kept = append(kept, '\n')
	}
	return kept
}

var signers = map[wap.Signer]string{
	wap.ByActor:    ", signed by its actor",
	wap.ByMachine:  ", signed by a machine of its actor, according to this workspace's journal",
	wap.ByOtherKey: ", signed by a key other than its actor's; only the actor's journal can show whether the key belongs to the actor",
}

func printVerdicts(c *console.Console, verdicts []wap.Verdict) {
	for _, v := range verdicts {
		if v.Problem != "" {
			c.Coloured(color.FgRed, "FAIL", fmt.Sprintf(" line %d: %s", v.Line, v.Problem))
		} else {
			c.Coloured(color.FgGreen, "ok  ", fmt.Sprintf(" line %d: %s %s%s", v.Line, v.Type, v.ID, signers[v.Signer]))
		}
	}
}
