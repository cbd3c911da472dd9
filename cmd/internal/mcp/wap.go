package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/wap/secrets"
	"github.com/awp/awp/workspace"
)

type commitRequest struct {
	Action      string           `json:"action" jsonschema:"a short name for what you are about to do, the same each time"`
	Input       json.RawMessage  `json:"input,omitempty" jsonschema:"the action's details"`
	State       json.RawMessage  `json:"state,omitempty" jsonschema:"what you see now"`
	Probability *float64         `json:"probability,omitempty" jsonschema:"0 to 1: the chance of success or, if given, that expect is true"`
	Expect      string           `json:"expect,omitempty" jsonschema:"a statement that will be true or false"`
	Predictions []wap.Prediction `json:"predictions,omitempty" jsonschema:"more predictions, each binary, categorical or interval"`
	workspace.Setting
	DeadlineSeconds int  `json:"deadlineSeconds,omitempty" jsonschema:"if still unresolved after this long, the outcome counts as unknown; by default a day"`
	Private         bool `json:"private,omitempty"`
	Witnesses       int  `json:"witnesses,omitempty" jsonschema:"how many other agents must store the commitment before you act"`
}

func commit(ctx context.Context, w *ws, req commitRequest) (wap.Signed[wap.Commitment], error) {
	intent := wap.Intent{
		State: req.State, Action: wap.Action{Name: req.Action, Input: req.Input}, Predictions: req.Predictions,
	}
	if req.Probability != nil {
		intent.Predictions = append([]wap.Prediction{workspace.Expectation(req.Expect, *req.Probability)},
			intent.Predictions...)
	} else if req.Expect != "" || len(req.Predictions) == 0 {
		return wap.Signed[wap.Commitment]{}, invalidArguments(errors.New("give a probability"))
	}
	if req.DeadlineSeconds != 0 {
		intent.Deadline = time.Now().Add(seconds(req.DeadlineSeconds)).Truncate(time.Millisecond)
	}
	return w.CommitPrediction(ctx, workspace.CommitRequest{
		Intent: secrets.In(os.Environ()).MaskIntent(intent), Setting: req.Setting,
		RecordOptions: workspace.RecordOptions{Private: req.Private, Witnesses: req.Witnesses},
	})
}

func resolveCommitment(
	ctx context.Context, w *ws, req workspace.ResolveCommitmentRequest,
) (wap.Signed[wap.Experience], error) {
	req.Result = secrets.In(os.Environ()).MaskJSON(req.Result)
	return w.ResolveCommitment(ctx, req)
}

// signedRecord describes the members that the JSON of every WAP record has.
type signedRecord struct {
	Type      wap.Type      `json:"type"`
	ID        string        `json:"id"`
	Integrity wap.Integrity `json:"integrity"`
}

// wapTools are for a model that acts with tools of its own.
func wapTools() []tool {
	all := []tool{
		adapted("wap_commit", commit,
			func(_ commitRequest, c wap.Signed[wap.Commitment]) string {
				return fmt.Sprintf("Committed %s. Act once, and then call wap_resolve with this id, before %s.",
					c.ID, c.Body.Deadline.Format(time.RFC3339))
			}),
		adapted("wap_resolve", resolveCommitment,
			func(_ workspace.ResolveCommitmentRequest, e wap.Signed[wap.Experience]) string {
				return fmt.Sprintf("Recorded as %s. Scores (lower is better): %s",
					e.Body.Execution.Status, wap.JSON(e.Body.Scores))
			}),
	}
	for i := range all {
		all[i].isSigned, all[i].result = true, reflect.TypeFor[signedRecord]()
	}
	return all
}
