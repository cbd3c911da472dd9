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

	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func attemptFlags(cmd *cobra.Command, req *workspace.AttemptsRequest) {
	cmd.Flags().StringVar(&req.Status, "status", "", "only those with this `STATUS`: open, succeeded, failed, cancelled, unknown or invalid")
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only those of this `NAME` or DID")
	cmd.Flags().StringVar(&req.Action, "action", "", "only those of the action with this `NAME`")
	cmd.Flags().StringVar(&req.Sequence, "sequence", "", "only those of the sequence with this `NAME`")
	cmd.Flags().StringVar(&req.Task, "task", "", "only those for `PROJECT/SLUG`")
}

func describePrediction(p wap.Prediction) string {
	switch p.Kind {
	case wap.Binary:
		return strings.TrimSpace(fmt.Sprintf("%.4g%% %s", 100**p.Probability, p.Source))
	case wap.Interval:
		return fmt.Sprintf("%v to %v, at %.4g%%", *p.Lower, *p.Upper, 100**p.Coverage)
	}
	return fmt.Sprintf("%.60s", wap.JSON(p.Distribution))
}

func (c *console) attemptsCommand() *cobra.Command {
	var req workspace.AttemptsRequest
	cmd := &cobra.Command{
		Use: "list", Short: "List the commitments and what came of them, oldest first", Args: cobra.NoArgs, Example: "  awp wap list --sequence fix-build",
		RunE: operate(c, (*ws).Attempts, with(&req), func(r workspace.AttemptsResult) {
			listing(c, r.Attempts, "No commitments; awp wap run makes one.", "ID AGENT ACTION PREDICTED STATUS SCORE SEQUENCE", func(a workspace.Attempt) []string {
				var predicted []string
				for _, p := range a.Predictions {
					predicted = append(predicted, describePrediction(p))
				}
				return []string{
					a.ID, cmp.Or(a.Agent, a.Actor), fmt.Sprintf("%.40s", a.Action), fmt.Sprintf("%.60s", strings.Join(predicted, "; ")), a.Status,
					cmp.Or(a.Problem, fmt.Sprintf("%.60s", describeScores(a.Scores))), a.Sequence,
				}
			})
		}),
	}
	attemptFlags(cmd, &req)
	return cmd
}

func (c *console) attemptCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show ID|DIGEST", Short: "Print one; with --json, its record", Args: cobra.ExactArgs(1), Example: "  awp wap show 9ZQ4TB",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			view, err := w.Attempt(ctx, args[0])
			record, invalid := wap.Parse(view.Record)
			if err == nil && invalid != nil {
				err = &workspace.Error{Code: workspace.CodeCorrupt, Message: view.Path + ": " + cmp.Or(view.Problem, "it holds no record")}
			}
			return respond(c, record, err, func() { c.printRecord(view, record) })
		}),
	}
}

func (c *console) printRecord(a workspace.AttemptView, record wap.Record) {
	commitment, isAttempt := record.Commitment()
	if !isAttempt {
		_ = writeJSON(c, record)
		return
	}
	e, isClosed := wap.As[wap.Experience](record)
	pairs := []string{
		"Commitment", a.ID, "File", a.Path, "Actor", strings.TrimSpace(a.Agent + " " + a.Actor), "Model", a.Model, "Committed", localTime(a.CommittedAt),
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
	c.fields(append(pairs, "Not observed", e.Body.ObservationError, "Result", fmt.Sprintf("%.600s", e.Body.Execution.Result), "Sealed output", fmt.Sprintf("%.9000s", a.Output))...)
}

func (c *console) sequenceCommand() *cobra.Command {
	var req workspace.SequenceRequest
	cmd := &cobra.Command{
		Use: "sequence NAME", Short: "Sign a record that lists a sequence's experiences so far", Args: cobra.ExactArgs(1),
		Example: "  awp wap sequence fix-build --goal 'the build passes'",
		RunE: operate(c, (*ws).RecordSequence, with(&req, &req.Name), func(s wap.Signed[wap.Sequence]) {
			c.line("%s holds %s at %q, of which the last is %s.", s.ID, count(len(s.Body.Experiences), "attempt"), s.Body.Goal, s.Body.Outcome)
		}),
	}
	cmd.Flags().StringVar(&req.Goal, "goal", "", "its `GOAL` (default: its name)")
	return cmd
}

func (c *console) exportRecordsCommand() *cobra.Command {
	var req workspace.AttemptsRequest
	var private bool
	cmd := &cobra.Command{
		Use: "export", Short: "Print the records, one a line; with --json, as one array", Args: cobra.NoArgs, Example: "  awp wap export --sequence fix-build > records.ndjson",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			req.Shared = !private
			result, err := w.ExportRecords(ctx, req)
			return respond(c, append([]json.RawMessage{}, result.Records...), err, func() {
				for _, record := range result.Records {
					_, _ = c.out.Write(append(record, '\n'))
				}
			})
		}),
	}
	attemptFlags(cmd, &req)
	cmd.Flags().BoolVar(&private, "private", false, "also this agent's private ones")
	return cmd
}

func (c *console) verifyRecordsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify FILE", Short: "Check records' digests, signatures and scores; it needs no workspace", Args: cobra.ExactArgs(1),
		Example: "  awp wap verify records.ndjson\n  awp wap export | awp wap verify -",
		RunE: action(func(ctx context.Context, args []string) error {
			const largest = 1 << 30
			text, err := textFrom(args[0], largest)
			if err != nil || len(text) > largest {
				return cmp.Or(err, invalid(errors.New("the file is past the limit of 1 GiB; split it by lines")))
			}
			var agents map[string]string
			if w, absent := c.open(); absent == nil {
				agents, _ = w.Agents(ctx) // without them it says less
			}
			result := struct {
				Valid   bool             `json:"valid"`
				Records []wap.Verdict    `json:"records"`
				Error   *workspace.Error `json:"error,omitempty"`
			}{Records: wap.Verify(recordsIn(args[0], text), agents)}
			failed := slices.DeleteFunc(slices.Clone(result.Records), func(v wap.Verdict) bool { return v.Problem == "" })
			if result.Valid = len(failed) == 0 && len(result.Records) > 0; !result.Valid {
				result.Error = &workspace.Error{Code: workspace.CodeInvalid, Message: fmt.Sprintf("%d of %s do not verify", len(failed), count(len(result.Records), "record"))}
			}
			if len(result.Records) == 0 {
				result.Error.Message = args[0] + " holds no record; awp wap export prints some"
			}
			if err := respond(c, result, nil, func() { c.printVerdicts(result.Records) }); err != nil || result.Valid {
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
	wap.ByMachine:  ", signed by a machine of its actor, by this workspace's journal",
	wap.ByOtherKey: ", signed by a key other than its actor's; only their journal can show that it is a machine of theirs",
}

func (c *console) printVerdicts(verdicts []wap.Verdict) {
	for _, v := range verdicts {
		if v.Problem != "" {
			c.coloured(color.FgRed, "FAIL", fmt.Sprintf(" line %d: %s", v.Line, v.Problem))
		} else {
			c.coloured(color.FgGreen, "ok  ", fmt.Sprintf(" line %d: %s %s%s", v.Line, v.Type, v.ID, signers[v.Signer]))
		}
	}
}
