package attempts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/once"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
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

var placeStep = replica.Query("wap.place", func(tx *replica.Txn, s Setting) (p placed, err error) {
	if s.Task != "" {
		p.Task = project.Resolve("", s.Task)
		if err := tasks.MustExist(tx, p.Task); err != nil {
			return p, err
		}
	}
	if s.Sequence != "" {
		p.Link = &wap.Link{ID: s.Sequence}
		err = eachAttempt(tx, AttemptsRequest{Sequence: s.Sequence, Agent: tx.DID(), Shared: true},
			func(a attempt, _ Attempt, _ bool) {
				if a.last().Type == wap.TypeExperience {
					p.Link.Previous = a.last().Integrity.Digest
				}
			})
	}
	return p, err
})

// Place returns an intent with its model, its task, and its link to the acting agent's last shared attempt in its
// sequence.
func Place(ctx context.Context, w *op.Handle, intent wap.Intent, s Setting) (wap.Intent, error) {
	if intent.Actor.Model = cmp.Or(s.Model, intent.Actor.Model); s.Sequence+s.Task == "" {
		return intent, nil
	}
	p, err := placeStep.Call(ctx, w, s)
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

var keepReceiptsStep = replica.Define("wap.receipts", op.Writes,
	func(j *replica.Job, order filingOrder) (op.None, error) {
		order.Watch.Origin = j.Replica.Origin
		batch := j.Replica.Store.NewBatch()
		batch.Set(watchTable(j.Replica), watchKey(j.Actor, order.Filing.Path), codec.Encode(order.Watch))
		return op.None{}, batch.Commit(true)
	})

// CommitPredictionOp records a prediction about an action that the caller then does itself. The commitment stays open
// until [Workspace.ResolveCommitment], or its deadline. If it fails, the action should not run.
var CommitPredictionOp = op.Declare("wap.commit", op.Writes,
	func(ctx context.Context, w *op.Handle, req CommitRequest) (c wap.Signed[wap.Commitment], err error) {
		if req.Intent.Deadline.IsZero() {
			req.Intent.Deadline = w.Now().Add(24 * time.Hour).Truncate(time.Second)
		} else if req.Intent.Deadline.Before(w.Now()) {
			return c, op.Invalidf("the deadline has passed; give one like 2h")
		}
		intent, err := Place(ctx, w, req.Intent, req.Setting)
		if err != nil {
			return c, err
		}
		r, err := RecorderOp.Call(ctx, w, req.RecordOptions)
		if err != nil {
			return c, err
		}
		defer func() { err = errors.Join(err, r.Close()) }()
		a := r.Attempt(intent)
		if c, err = wap.Commit(a.Intent, a.Key); err != nil {
			return c, op.Invalid(err)
		} else if c, err = asFirstSigned(ctx, w, c); err != nil {
			return c, err
		} else if err := a.PersistCommitment(ctx, c); err != nil || a.Witness == nil {
			return c, err
		}
		receipts, err := a.Witness(ctx, c)
		if err != nil {
			_, _ = ResolveCommitmentOp.Call(context.WithoutCancel(ctx), w,
				ResolveCommitmentRequest{
					ID: c.ID, Status: wap.Cancelled, Result: wap.JSON(map[string]string{"error": err.Error()}),
				})
			return c, err
		}
		order := filingOrder{
			Filing: experience.Filing{Path: experience.Path(c.Record, false)},
			Watch:  &watch{Deadline: intent.Deadline.UnixMilli()},
		}
		for _, receipt := range receipts {
			order.Watch.Receipts = append(order.Watch.Receipts, receipt.Bytes())
		}
		_, err = keepReceiptsStep.Call(ctx, w, order)
		return c, err
	}).
	Is(op.Daily).
	Tool("wap_commit",
		"Before you act, commit your prediction of the outcome. If this fails, do not act. Afterwards call wap_resolve.")

// asFirstSigned returns a record or, if the request has been tried before, the one that was signed then.
func asFirstSigned[T wap.Body](ctx context.Context, w *op.Handle, record wap.Signed[T]) (first wap.Signed[T], err error) {
	data, err := once.Choose(ctx, w, record.Bytes())
	if err != nil || bytes.Equal(data, record.Bytes()) {
		return record, err
	}
	err = first.UnmarshalJSON(data)
	return first, err
}

// ResolveCommitmentRequest is the request of [Workspace.ResolveCommitment].
type ResolveCommitmentRequest struct {
	// ID names the commitment, as for [Workspace.Attempt].
	ID     string          `json:"id"`
	Status wap.Status      `json:"status" jsonschema:"how the action ended: succeeded, failed, cancelled or unknown" flag:"required"`
	Result json.RawMessage `json:"result,omitempty" flag:"-"`
	// Observed is the value of its only prediction, and Values are by the predictions' ids.
	Observed json.RawMessage `json:"observed,omitempty" jsonschema:"whether the expected thing happened: true or false; or the label or number" flag:"-"`
	Values   wap.Values      `json:"values,omitempty" jsonschema:"with several predictions, the observed value for each prediction's id" flag:"-"`
}

var endings = protocol.Choice{Name: "status", Values: []string{"succeeded", "failed", "cancelled", "unknown"}}

func (req ResolveCommitmentRequest) valuesFor(predictions []wap.Prediction) (wap.Values, error) {
	values := wap.Values{}
	if slices.ContainsFunc(predictions, func(p wap.Prediction) bool {
		return p.ID == Succeeds && p.Kind == wap.Binary
	}) && (req.Status == wap.Succeeded || req.Status == wap.Failed) {
		values[Succeeds] = wap.JSON(req.Status == wap.Succeeded)
	}
	if isGiven := len(req.Observed) > 0 && string(req.Observed) != "null"; isGiven && len(predictions) > 1 {
		return nil, op.Invalidf("the commitment has %d predictions; give each value with its id", len(predictions))
	} else if isGiven {
		values[predictions[0].ID] = req.Observed
	}
	maps.Copy(values, req.Values)
	for _, p := range predictions { // models write true and 3 as texts, which only a label can be
		var text string
		if p.Kind != wap.Categorical && json.Unmarshal(values[p.ID], &text) == nil && json.Valid([]byte(strings.ToLower(text))) {
			values[p.ID] = json.RawMessage(strings.ToLower(strings.TrimSpace(text)))
		}
	}
	return values, nil
}

// ResolveCommitmentOp records what came of one of the acting agent's commitments, even after that was closed as
// unknown.
var ResolveCommitmentOp = op.Declare("wap.resolve", op.Writes,
	func(ctx context.Context, w *op.Handle, req ResolveCommitmentRequest) (e wap.Signed[wap.Experience], err error) {
		status, err := endings.Parse(cmp.Or(string(req.Status), "(none)"))
		if err != nil {
			return e, op.Invalid(err)
		}
		view, err := AttemptOp.Call(ctx, w, req.ID)
		if err != nil {
			return e, err
		}
		record, _ := wap.Parse(view.Record)
		c, isAttempt := record.Commitment()
		if req.Status = wap.Status(status); !isAttempt {
			return e, op.Invalidf("%s cannot be resolved: %s", view.Path, cmp.Or(view.Problem, "the file holds no commitment"))
		} else if view.Running {
			return e, op.Failf(op.CodeBusy,
				"the action of %s is still running, and its process will record the outcome; to resolve it yourself, end that process first", view.ID)
		}
		r, err := RecorderOp.Call(ctx, w, RecordOptions{Private: view.Private})
		if err != nil {
			return e, err
		}
		defer func() { err = errors.Join(err, r.Close()) }()
		now := w.Now().UTC().Truncate(time.Millisecond)
		body := wap.Experience{
			Commitment: c, Execution: wap.Execution{
				Outcome: wap.Outcome{Status: req.Status, Result: req.Result}, StartedAt: c.Body.CommittedAt, EndedAt: now,
			},
		}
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
			return e, op.Invalidf("say what was observed for %.200q: true or false, or a label or number; if nobody can tell, give the status unknown", c.Body.Predictions[0].Statement)
		}
		if e, err = wap.Conclude(body, r.key); err != nil {
			return e, op.Invalid(err)
		} else if e, err = asFirstSigned(ctx, w, e); err != nil {
			return e, err
		}
		_, err = submitStep.Call(ctx, w, submission{e.Bytes(), view.Private})
		return e, err
	}).
	Command("wap resolve ID", "Record the outcome of a commitment",
		`"$ID" --status succeeded --observed false --result 'two alerts'`).
	Is(op.Daily).
	Tool("wap_resolve", "Record the outcome of an action that you predicted, failures as faithfully as successes.")

// SequenceRequest is the request of [Workspace.RecordSequence].
type SequenceRequest struct {
	Name string `json:"name"`
	Goal string `json:"goal,omitempty" help:"the sequence's goal (default: its name)"`
}

var sequenceStep = replica.Mutation("wap.sequence",
	func(tx *replica.Txn, req SequenceRequest) (replica.Changes, error) {
		var earlier wap.Signed[wap.Sequence]
		s, private := wap.Sequence{Name: req.Name}, false
		err := eachAttempt(tx, AttemptsRequest{Sequence: cmp.Or(req.Name, " ")}, func(a attempt, b Attempt, _ bool) {
			if recorded, is := wap.As[wap.Sequence](a.last()); is && recorded.Integrity.Signer == tx.Actor.ID().String() {
				earlier = recorded
			} else if a.last().Type == wap.TypeExperience && b.Actor == tx.DID() {
				s.Experiences, s.Outcome, private = append(s.Experiences, b.Digest), wap.JSON(b.Status), private || b.Private
			}
		})
		if err != nil {
			return nil, err
		}
		if s.Goal = cmp.Or(req.Goal, earlier.Body.Goal, req.Name); len(s.Experiences) == 0 {
			return nil, op.Failf(op.CodeNotFound,
				"the sequence %.100q has no experiences; add one with awp wap run --sequence", req.Name)
		} else if s.Goal == earlier.Body.Goal && slices.Equal(s.Experiences, earlier.Body.Experiences) {
			return replica.Changes{
				replica.Unchanged{Change: experience.Filing{Path: experience.Path(earlier.Record, private)}},
			}, nil
		}
		signed, err := wap.Sign(s, tx.Actor.Key)
		return replica.Changes{
			experience.Filing{Path: experience.Path(signed.Record, private), Record: signed.Bytes()},
		}, op.Invalid(err)
	}, func(tx *replica.Txn, made replica.Applied) ([]byte, error) {
		return attemptIn(tx.Roster, made.File).last().Bytes(), nil
	})

// RecordSequenceOp signs and stores the list of the acting agent's experiences in a sequence so far. Its outcome is the
// last one's status.
var RecordSequenceOp = op.Declare("wap.sequence", op.Writes,
	func(ctx context.Context, w *op.Handle, req SequenceRequest) (s wap.Signed[wap.Sequence], err error) {
		data, err := sequenceStep.Call(ctx, w, req)
		if err != nil {
			return s, err
		}
		err = s.UnmarshalJSON(data)
		return s, err
	}).
	Command("wap sequence NAME", "Sign a record that lists a sequence's experiences so far",
		"fix-build --goal 'the build passes'")
