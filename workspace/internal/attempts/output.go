package attempts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/replica"
)

// outputDigestField names, in a shared result, the hash of the private file that has the whole one.
const outputDigestField = "outputDigest"

// sealedOutput is that file. Its salt keeps other members from testing guesses against the hash.
type sealedOutput struct {
	Salt   string          `json:"salt"`
	Result json.RawMessage `json:"result"`
}

func outputDigest(file []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(file)) }

// SealingResults returns an executor whose experiences are shared, but whose results only the acting agent can read.
// In a result's place, the experience has its digest, and the JSON object that summary makes of it. summary may be nil.
func (r *Recorder) SealingResults(summary func(result json.RawMessage) json.RawMessage) wap.Executor {
	if r.options.Private {
		return r
	}
	return resultSealer{r, summary}
}

type resultSealer struct {
	recorder *Recorder
	summary  func(json.RawMessage) json.RawMessage
}

func (s resultSealer) Execute(
	ctx context.Context, intent wap.Intent, act wap.Act, observe wap.Observer,
) (wap.Signed[wap.Experience], error) {
	var output []byte
	a := s.recorder.attempt(intent, &output)
	a.Observe = observe
	a.Execute = func(ctx context.Context, c wap.Signed[wap.Commitment]) (wap.Outcome, error) {
		outcome, err := act(ctx, c)
		if err != nil || len(outcome.Result) == 0 {
			return outcome, err
		}
		var shared json.RawMessage
		if s.summary != nil {
			shared = s.summary(outcome.Result)
		}
		output = append(wap.JSON(sealedOutput{rand.Text(), wap.Bounded(outcome.Result, wap.MaxSize)}), '\n')
		outcome.Result, err = sjson.SetBytes(shared, outputDigestField, outputDigest(output))
		return outcome, err
	}
	return wap.Execute(ctx, a)
}

// outputOf returns the sealed result of a record, if the acting agent has that.
func outputOf(tx *replica.Txn, file projection.Entry, record wap.Record) (json.RawMessage, error) {
	digest := gjson.GetBytes(record.Bytes(), "execution.result."+outputDigestField).Str
	if digest == "" {
		return nil, nil
	}
	output, err := tx.State.File(tx.IDOf(experience.OutputPath(file.ID.Path)))
	if err != nil || !output.Exists {
		return nil, err
	}
	if outputDigest(output.Version.Content) != digest {
		tx.Notify("%s has been edited or redacted, so it no longer matches the record's digest.", output.Path)
		return nil, nil
	}
	return json.RawMessage(gjson.GetBytes(output.Version.Content, "result").Raw), nil
}
