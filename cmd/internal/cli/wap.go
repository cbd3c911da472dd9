package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/wrap"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/wap/secrets"
	"github.com/awp/awp/workspace"
)

func wapCommand(c *console.Console) *cobra.Command {
	return c.Group("wap", "Commit a prediction, then act, and keep the score",
		runCommand(c), commitCommand(c), resolveCommitmentCommand(c), attemptsCommand(c), attemptCommand(c),
		sequenceCommand(c), calibrationCommand(c),
		exportRecordsCommand(c), verifyRecordsCommand(c), proxyCommand(c), serveCommand(c), conformCommand(c),
		producerCommand(),
		&cobra.Command{
			Use: "schema", Short: "Print the JSON Schema of a record", Args: cobra.NoArgs, Example: "  awp wap schema",
			RunE: console.Action(func(context.Context, []string) error {
				return console.WriteJSON(c, json.RawMessage(wap.Schema()))
			}),
		})
}

// recording is what the commands that make commitments have in common.
type recording struct {
	workspace.Setting
	workspace.RecordOptions
	probability *float64
	expect      string
	shareOutput bool
}

func (r *recording) outputFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.shareOutput, "share-output", false,
		"let every member read the command's output (by default only this agent can)")
	cmd.MarkFlagsMutuallyExclusive("share-output", "private")
}

// executor seals what summary leaves out of each result, unless that is to be shared.
func (r *recording) executor(recorder *workspace.Recorder, summary func(json.RawMessage) json.RawMessage) wap.Executor {
	if r.shareOutput {
		return recorder
	}
	return recorder.SealingResults(summary)
}

func (r *recording) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.Model, "model", os.Getenv("AWP_MODEL"), "the `MODEL` that predicts (default: $AWP_MODEL)")
	cmd.Flags().Lookup("model").DefValue = ""
	cmd.Flags().StringVar(&r.Task, "task", "", "the task that the action is for, as `PROJECT/SLUG`")
	console.AddFlags(cmd, &r.RecordOptions)
}

func (r *recording) predictionFlags(cmd *cobra.Command) {
	cmd.Flags().Func("predict", "the `PROBABILITY`, as 0.75 or 75%", func(text string) error {
		digits, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
		p, err := console.ParseNumber(digits)
		if isPercent {
			p /= 100
		}
		if r.probability = &p; err != nil || !(p >= 0 && p <= 1) {
			return errors.New("give a probability from 0 to 1, like 0.75, or 75%")
		}
		return nil
	})
	cmd.Flags().StringVar(&r.expect, "expect",
		"", "the `STATEMENT` that you are predicting (default: that the action succeeds)")
	cmd.Flags().StringVar(&r.Sequence, "sequence", "", "link this attempt to the earlier attempts in the sequence `NAME`")
	r.flags(cmd)
}

func runCommand(c *console.Console) *cobra.Command {
	var r recording
	command := wrap.Command{Stdout: os.Stdout}
	cmd := &cobra.Command{
		Use: "run --predict P [flags] -- COMMAND…", Short: "Commit a prediction, run a command once, and record the outcome",
		Args: cobra.MinimumNArgs(1),
		Example: "  awp wap run --predict 0.75 --sequence fix-build -- make build\n" +
			"  awp wap run --predict 90% --expect 'the site is up' --observe 'curl -fs localhost:8080' -- ./deploy.sh",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, args []string) (err error) {
			if command.Args, command.Secrets = args, secrets.In(os.Environ()); c.JSON {
				command.Stdout = os.Stderr
			}
			if _, err := exec.LookPath(args[0]); err != nil {
				return &workspace.Error{Code: workspace.CodeNotFound, Message: fmt.Sprintf("nothing was committed or run: %v", err)}
			}
			statement := cmp.Or(r.expect, "the command exits 0")
			prediction := wap.Chance(workspace.Succeeds, command.Secrets.Mask(statement), *r.probability)
			if command.Observe != "" {
				prediction = workspace.Expectation(command.Secrets.Mask(cmp.Or(r.expect, command.Observe+" exits 0")),
					*r.probability)
			}
			intent, err := w.Place(ctx, wap.Intent{
				Environment: wrap.Environment(), State: wrap.State(), Action: command.Action(),
				Predictions: []wap.Prediction{prediction},
			}, r.Setting)
			if err != nil {
				return err
			}
			recorder, err := w.Recorder(ctx, r.RecordOptions)
			if err != nil {
				return err
			}
			command.Screen = r.shareOutput && !c.AllowSecret
			e, err := r.executor(recorder, wrap.Summary).Execute(ctx, intent, command.Act, command.Observer(prediction.ID))
			if closeErr := recorder.Close(); closeErr != nil && err == nil {
				c.Notice("Recorded in the journal, but the file is not yet written: " + closeErr.Error())
			}
			if stands, _ := w.Attempt(context.WithoutCancel(ctx), e.Body.Commitment.ID); err == nil && stands.Digest != "" &&
				stands.Digest != e.Integrity.Digest {
				err = fmt.Errorf("another of this agent's machines had already resolved the commitment as %s, and that outcome is kept", stands.Status)
			}
			return reportRun(c, e, err, command.ExitCode())
		}),
	}
	r.predictionFlags(cmd)
	r.outputFlag(cmd)
	cmd.Flags().StringVar(&command.Observe, "observe",
		"", "a shell `COMMAND`, run afterwards, that exits 0 if the prediction came true")
	cmd.Flags().DurationVar(&command.Timeout, "timeout", 0, "end the command after this long")
	cmd.Flags().SetInterspersed(false)
	console.Require(cmd, "predict")
	return cmd
}

func reportRun(c *console.Console, e wap.Signed[wap.Experience], err error, exitCode int) error {
	switch {
	case errors.Is(err, wap.ErrNotDispatched):
		failure := *workspace.ErrorOf(err)
		failure.Message = "the command was not run: " + strings.TrimPrefix(failure.Message, wap.ErrNotDispatched.Error()+": ")
		return &failure
	case err != nil:
		c.Notice(fmt.Sprintf("awp: the command ran, but %v. Keep its record:\n%s", err, e.Bytes()))
		exitCode = cmp.Or(exitCode, 1)
	case !c.JSON:
		c.Notice("awp: " + describeExperience(e))
	}
	if c.JSON {
		c.Answered = true
		_, _ = c.Out.Write(append(e.Bytes(), '\n'))
	}
	if exitCode != 0 {
		return console.ExitStatus(exitCode)
	}
	return nil
}

func describeExperience(e wap.Signed[wap.Experience]) string {
	text := fmt.Sprintf("%s %s; %s", e.Body.Commitment.ID, e.Body.Execution.Status, describeScores(e.Body.Scores))
	if e.Body.ObservationError != "" {
		text += ", as " + e.Body.ObservationError
	}
	return text
}

func describeScores(scores []wap.Score) string {
	var parts []string
	for _, s := range scores {
		switch {
		case s.Brier != nil:
			parts = append(parts, fmt.Sprintf("Brier %.4g", *s.Brier))
		case s.IntervalScore != nil:
			parts = append(parts, fmt.Sprintf("interval score %.4g", *s.IntervalScore))
		default:
			parts = append(parts, "unresolved")
		}
	}
	return strings.Join(parts, ", ")
}

// jsonOrText reads a flag's value as JSON if it is that, and otherwise as a string.
func jsonOrText(text string) json.RawMessage {
	if text == "" || json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return wap.JSON(text)
}

func commitCommand(c *console.Console) *cobra.Command {
	var r recording
	var file, input string
	var deadline time.Duration
	cmd := &cobra.Command{
		Use: "commit [ACTION]", Short: "Commit a prediction about an action that you then take yourself, and print the commitment's id",
		Args:    cobra.MaximumNArgs(1),
		Example: "  awp wap commit deploy --predict 0.9 --expect 'no alert within the hour'\n  awp wap commit --file intent.json",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, args []string) (err error) {
			intent := wap.Intent{
				Environment: wrap.Environment(), State: wrap.State(), Action: wap.Action{Input: jsonOrText(input)},
			}
			if file != "" {
				text, err := console.TextFrom(file, wap.MaxCommitmentSize)
				if err != nil {
					return err
				} else if intent, err = wap.ParseIntent([]byte(text)); err != nil {
					return console.Invalid(fmt.Errorf("%s is not a valid intent: %w; run awp wap schema to see an intent's fields", file, err))
				}
			}
			if intent.Action.Name = cmp.Or(console.Optional(args, 0), intent.Action.Name); r.probability != nil {
				intent.Predictions = append(intent.Predictions, workspace.Expectation(r.expect, *r.probability))
			} else if file == "" || r.expect != "" {
				return console.Invalid(errors.New("give the probability with --predict, or a whole intent with --file"))
			}
			intent = secrets.In(os.Environ()).MaskIntent(intent)
			if deadline != 0 {
				intent.Deadline = time.Now().Add(deadline).Truncate(time.Millisecond)
			}
			made, err := w.CommitPrediction(ctx,
				workspace.CommitRequest{Intent: intent, Setting: r.Setting, RecordOptions: r.RecordOptions})
			return console.Respond(c, made, err, func() {
				c.Line("%s", made.ID)
				c.Notice("Now act, and run awp wap resolve with this id before " + console.LocalTime(made.Body.Deadline) + ".")
			})
		}),
	}
	r.predictionFlags(cmd)
	cmd.Flags().StringVar(&input, "input", "", "the action's details, as `JSON` or text")
	cmd.Flags().StringVar(&file, "file",
		"", "read the intent, with predictions of any kind, from a JSON `FILE`, or - for stdin")
	cmd.Flags().DurationVar(&deadline, "deadline", 0, "if the commitment is still unresolved after this long, its outcome counts as unknown (default 24h)")
	return cmd
}

func resolveCommitmentCommand(c *console.Console) *cobra.Command {
	var result, observed string
	var values map[string]string
	cmd := console.Handled(c,
		"wap resolve", func(ctx context.Context, w *ws, req workspace.ResolveCommitmentRequest) error {
			truths := map[string]string{"true": "true", "yes": "true", "false": "false", "no": "false"}
			req.Observed = jsonOrText(cmp.Or(truths[strings.ToLower(observed)], observed))
			req.Result, req.Values = secrets.In(os.Environ()).MaskJSON(jsonOrText(result)), wap.Values{}
			for id, value := range values {
				req.Values[id] = jsonOrText(value)
			}
			e, err := w.ResolveCommitment(ctx, req)
			return console.Respond(c, e, err, func() { c.Line("%s", describeExperience(e)) })
		})
	cmd.Flags().StringVar(&observed, "observed", "",
		"whether the expected thing happened (true or false), or the observed `VALUE` for another kind of prediction")
	cmd.Flags().StringToStringVar(&values, "value", nil, "with several predictions, what was observed for each, as `ID=VALUE`")
	cmd.Flags().StringVar(&result, "result", "", "the action's result, as `JSON` or text")
	return cmd
}
