package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/wap"
)

// Setting places an intent among the workspace's work.
type Setting struct {
	Model    string `json:"model,omitempty" jsonschema:"the model that predicts"`
	Sequence string `json:"sequence,omitempty" jsonschema:"a name that links the attempts at one goal"`
	Task     string `json:"task,omitempty" jsonschema:"PROJECT/SLUG"`
}

type placed struct {
	Link *wap.Link
	Task string
}

var placeOperation = query("wap.place", func(d *desk, s Setting) (p placed, err error) {
	if s.Task != "" {
		p.Task = project.FullIDs("", []string{s.Task})[0]
		if err := d.mustHaveTask(p.Task); err != nil {
			return p, err
		}
	}
	if s.Sequence != "" {
		p.Link = &wap.Link{ID: s.Sequence}
		err = d.attempts(AttemptsRequest{Sequence: s.Sequence, Agent: d.did(), Shared: true}, func(a attempt, _ Attempt, _ bool) {
			if a.last().Type == wap.TypeExperience {
				p.Link.Previous = a.last().Integrity.Digest
			}
		})
	}
	return p, err
})

// Place returns an intent with its model, its task, and its link to the acting agent's last shared attempt in its sequence.
func (w *Workspace) Place(ctx context.Context, intent wap.Intent, s Setting) (wap.Intent, error) {
	if intent.Actor.Model = cmp.Or(s.Model, intent.Actor.Model); s.Sequence+s.Task == "" {
		return intent, nil
	}
	p, err := placeOperation.call(ctx, w, s)
	intent.Sequence, intent.Task = cmp.Or(p.Link, intent.Sequence), cmp.Or(p.Task, intent.Task)
	return intent, err
}

// Succeeds is the id of a prediction that the action succeeds, which its status is enough to resolve.
const Succeeds = "succeeds"

// Expectation returns the prediction that a statement will be true or, without one, that the action succeeds.
func Expectation(statement string, probability float64) wap.Prediction {
	if statement == "" {
		return wap.Chance(Succeeds, "the action succeeds", probability)
	}
	return wap.Chance("expected", statement, probability)
}

// CommitRequest is the request of [Workspace.CommitPrediction].
type CommitRequest struct {
	// Intent's deadline is by default in 24 hours.
	Intent wap.Intent
	Setting
	RecordOptions
}

var keepReceiptsOperation = define("wap.receipts", needsReplica, func(j *job, order filingOrder) (none, error) {
	order.Watch.Origin = j.origin
	batch := j.store.NewBatch()
	batch.Set(j.watches(), watchKey(j.actor, order.Filing.Path), codec.Encode(order.Watch))
	return none{}, batch.Commit(true)
})

// CommitPrediction records a prediction about an action that the caller then does itself. The commitment stays open until
// [Workspace.ResolveCommitment], or its deadline. If it fails, the action should not run.
func (w *Workspace) CommitPrediction(ctx context.Context, req CommitRequest) (c wap.Signed[wap.Commitment], err error) {
	defer classify(&err)
	if req.Intent.Deadline.IsZero() {
		req.Intent.Deadline = time.Now().Add(24 * time.Hour).Truncate(time.Second)
	} else if req.Intent.Deadline.Before(time.Now()) {
		return c, failf(CodeInvalid, "the deadline has passed; give one like 2h")
	}
	intent, err := w.Place(ctx, req.Intent, req.Setting)
	if err != nil {
		return c, err
	}
	r, err := w.Recorder(ctx, req.RecordOptions)
	if err != nil {
		return c, err
	}
	defer func() { err = cmp.Or(err, r.Close()) }()
	a := r.Attempt(intent)
	if c, err = wap.Commit(a.Intent, a.Key); err != nil {
		return c, invalid(err)
	} else if err := a.PersistCommitment(ctx, c); err != nil || a.Witness == nil {
		return c, err
	}
	receipts, err := a.Witness(ctx, c)
	if err != nil {
		_, _ = w.ResolveCommitment(context.WithoutCancel(ctx), ResolveCommitmentRequest{ID: c.ID, Status: wap.Cancelled, Result: wap.JSON(map[string]string{"error": err.Error()})})
		return c, err
	}
	order := filingOrder{Filing: experience.Filing{Path: experience.Path(c.Record, false)}, Watch: &watch{Deadline: intent.Deadline.UnixMilli()}}
	for _, receipt := range receipts {
		order.Watch.Receipts = append(order.Watch.Receipts, receipt.Bytes())
	}
	_, err = keepReceiptsOperation.call(ctx, w, order)
	return c, err
}

// ResolveCommitmentRequest is the request of [Workspace.ResolveCommitment].
type ResolveCommitmentRequest struct {
	// ID names the commitment, as for [Workspace.Attempt].
	ID     string          `json:"id"`
	Status wap.Status      `json:"status" jsonschema:"how the action ended: succeeded, failed or cancelled"`
	Result json.RawMessage `json:"result,omitempty"`
	// Observed is the value of its only prediction, and Values are by the predictions' ids.
	Observed json.RawMessage `json:"observed,omitempty" jsonschema:"whether the expected thing happened: true or false; or the label or number"`
	Values   wap.Values      `json:"values,omitempty" jsonschema:"for several predictions, what was observed by their ids"`
}

var endings = protocol.Choice{Name: "status", Values: []string{"succeeded", "failed", "cancelled", "unknown"}}

func (req ResolveCommitmentRequest) valuesFor(predictions []wap.Prediction) (wap.Values, error) {
	values := wap.Values{}
	if slices.ContainsFunc(predictions, func(p wap.Prediction) bool { return p.ID == Succeeds && p.Kind == wap.Binary }) && (req.Status == wap.Succeeded || req.Status == wap.Failed) {
		values[Succeeds] = wap.JSON(req.Status == wap.Succeeded)
	}
	if isGiven := len(req.Observed) > 0 && string(req.Observed) != "null"; isGiven && len(predictions) > 1 {
		return nil, failf(CodeInvalid, "the commitment has %d predictions; give each value with its id", len(predictions))
	} else if isGiven {
		values[predictions[0].ID] = req.Observed
	}
	maps.Copy(values, req.Values)
	return values, nil
}

// ResolveCommitment records what came of one of the acting agent's commitments, even after that was closed as unknown.
func (w *Workspace) ResolveCommitment(ctx context.Context, req ResolveCommitmentRequest) (e wap.Signed[wap.Experience], err error) {
	defer classify(&err)
	status, fault := endings.Parse(cmp.Or(string(req.Status), "(none)"))
	view, err := w.Attempt(ctx, req.ID)
	if err = cmp.Or(invalid(fault), err); err != nil {
		return e, err
	}
	record, _ := wap.Parse(view.Record)
	c, isAttempt := record.Commitment()
	if req.Status = wap.Status(status); !isAttempt {
		return e, failf(CodeInvalid, "%s cannot be resolved: %s", view.Path, cmp.Or(view.Problem, "it holds no commitment"))
	} else if view.Running {
		return e, failf(CodeBusy, "the action of %s is still running, and its process will record the outcome; end that first", view.ID)
	}
	r, err := w.Recorder(ctx, RecordOptions{Private: view.Private})
	if err != nil {
		return e, err
	}
	defer func() { err = cmp.Or(err, r.Close()) }()
	now := time.Now().UTC().Truncate(time.Millisecond)
	body := wap.Experience{Commitment: c, Execution: wap.Execution{Outcome: wap.Outcome{Status: req.Status, Result: req.Result}, StartedAt: c.Body.CommittedAt, EndedAt: now}}
	orphan, _ := wap.As[wap.Experience](record)
	body.Receipts = orphan.Body.Receipts
	for _, receipt := range view.Receipts {
		body.Receipts = append(body.Receipts, parseAll[wap.Receipt]([][]byte{receipt})...)
	}
	values, err := req.valuesFor(c.Body.Predictions)
	if err != nil {
		return e, err
	}
	if len(values) > 0 {
		body.Observation = &wap.Observation{Values: values, ObservedAt: now}
	} else if req.Status != wap.Cancelled && req.Status != wap.Unknown {
		return e, failf(CodeInvalid, "say what was observed of %.200q, as true or false, or its label or number; if nobody can tell, give the status unknown", c.Body.Predictions[0].Statement)
	}
	if e, err = wap.Conclude(body, r.key); err != nil {
		return e, invalid(err)
	}
	_, err = submitOperation.call(ctx, w, submission{e.Bytes(), view.Private})
	return e, err
}

// SequenceRequest is the request of [Workspace.RecordSequence].
type SequenceRequest struct {
	Name string `json:"name"`
	// Goal is by default the name.
	Goal string `json:"goal,omitempty"`
}

var sequenceOperation = mutation("wap.sequence", func(d *desk, req SequenceRequest) (changes, error) {
	var earlier wap.Signed[wap.Sequence]
	s, private := wap.Sequence{Name: req.Name}, false
	err := d.attempts(AttemptsRequest{Sequence: cmp.Or(req.Name, " ")}, func(a attempt, b Attempt, _ bool) {
		if recorded, is := wap.As[wap.Sequence](a.last()); is && recorded.Integrity.Signer == d.actor.id().String() {
			earlier = recorded
		} else if a.last().Type == wap.TypeExperience && b.Actor == d.did() {
			s.Experiences, s.Outcome, private = append(s.Experiences, b.Digest), wap.JSON(b.Status), private || b.Private
		}
	})
	if s.Goal = cmp.Or(req.Goal, earlier.Body.Goal, req.Name); err != nil || len(s.Experiences) == 0 {
		return nil, cmp.Or[error](err, failf(CodeNotFound, "no experience is in the sequence %.100q; awp wap run --sequence puts one there", req.Name))
	} else if s.Goal == earlier.Body.Goal && slices.Equal(s.Experiences, earlier.Body.Experiences) {
		return changes{unchanged{experience.Filing{Path: experience.Path(earlier.Record, private)}}}, nil
	}
	signed, err := wap.Sign(s, d.actor.key)
	return changes{experience.Filing{Path: experience.Path(signed.Record, private), Record: signed.Bytes()}}, invalid(err)
}, func(d *desk, made done) ([]byte, error) { return attemptIn(d.roster, made.file).last().Bytes(), nil })

// RecordSequence signs and stores the list of the acting agent's experiences in a sequence so far. Its outcome is the last one's status.
func (w *Workspace) RecordSequence(ctx context.Context, req SequenceRequest) (s wap.Signed[wap.Sequence], err error) {
	defer classify(&err)
	data, err := sequenceOperation.call(ctx, w, req)
	if err == nil {
		err = s.UnmarshalJSON(data)
	}
	return s, err
}
