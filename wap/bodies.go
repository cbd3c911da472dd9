package wap

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/lazy"
)

// Actor is who acts.
type Actor struct {
	DID   string `json:"did"`
	Model string `json:"model,omitzero"`
}

// Action is what is to be done.
type Action struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// Link places an attempt in a sequence.
type Link struct {
	ID string `json:"id"`
	// Previous is the digest of the experience before it, if there is one.
	Previous string `json:"previous,omitzero"`
}

// Intent is what an actor sees, means to do, and expects of that. An empty value is null.
type Intent struct {
	Actor       Actor           `json:"actor"`
	Environment json.RawMessage `json:"environment"`
	State       json.RawMessage `json:"state"`
	Action      Action          `json:"action"`
	Predictions []Prediction    `json:"predictions"`
	Sequence    *Link           `json:"sequence,omitzero"`
	// Task is the id of the one that it is for.
	Task string `json:"task,omitzero"`
	// Deadline, if set, is when its outcome counts as unknown unless it has been told.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Commitment is an intent, fixed before its action.
type Commitment struct {
	Intent
	CommittedAt time.Time `json:"committedAt"`
}

func (Commitment) kind() Type { return TypeCommitment }

// maxPredictions keeps an experience's scores within its limit.
const maxPredictions = 256

func (c Commitment) check() error {
	switch {
	case !strings.HasPrefix(c.Actor.DID, "did:"):
		return errors.New("its actor needs a DID")
	case strings.TrimSpace(c.Action.Name) == "":
		return errors.New("its action needs a name")
	case len(c.Predictions) == 0 || len(c.Predictions) > maxPredictions:
		return fmt.Errorf("it needs from 1 to %d predictions", maxPredictions)
	case c.Sequence != nil && (c.Sequence.ID == "" || c.Sequence.Previous != "" && !digestPattern().MatchString(c.Sequence.Previous)):
		return errors.New("its sequence needs an id, and any previous attempt is named by its digest")
	}
	for i, p := range c.Predictions {
		if slices.ContainsFunc(c.Predictions[:i], func(other Prediction) bool { return other.ID == p.ID }) {
			return fmt.Errorf("two predictions have the id %.40q", p.ID)
		} else if err := p.check(); err != nil {
			return fmt.Errorf("the prediction %.40q: %w", p.ID, err)
		}
	}
	return checkTimes(c.CommittedAt, cmp.Or(c.Deadline, c.CommittedAt))
}

var digestPattern = lazy.Regexp(`^sha256:[0-9a-f]{64}$`)

func checkTimes(times ...time.Time) error {
	for _, t := range times {
		if _, offset := t.Zone(); t.IsZero() || offset != 0 {
			return errors.New("one of its times is missing, or is not in UTC")
		}
	}
	return nil
}

// Status is how an action ended.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	// Unknown means that the producer died, or lost contact, after committing: the action may or may not have run.
	Unknown Status = "unknown"
)

func (s Status) isValid() bool {
	return s == Succeeded || s == Failed || s == Cancelled || s == Unknown
}

// Outcome is what an action reports.
type Outcome struct {
	Status Status          `json:"status"`
	Result json.RawMessage `json:"result"`
}

// Execution is an outcome with its times.
type Execution struct {
	Outcome
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt"`
}

// Values are what was observed, by prediction id: a boolean, a label or a number, by its kind.
type Values map[string]json.RawMessage

// Observation is what was measured after an action.
type Observation struct {
	Values     Values    `json:"values"`
	ObservedAt time.Time `json:"observedAt"`
}

// Experience is a commitment with what came of it.
type Experience struct {
	Commitment  Signed[Commitment] `json:"commitment"`
	Execution   Execution          `json:"execution"`
	Observation *Observation       `json:"observation,omitzero"`
	// ObservationError says why values are lacking, if observing failed.
	ObservationError string            `json:"observationError,omitzero"`
	Scores           []Score           `json:"scores"`
	Receipts         []Signed[Receipt] `json:"receipts,omitempty"`
}

func (Experience) kind() Type { return TypeExperience }

func (e Experience) check() error {
	c, observed := e.Commitment, cmp.Or(e.Observation, &Observation{ObservedAt: e.Execution.EndedAt})
	if c.Type != TypeCommitment {
		return errors.New("it needs its commitment")
	} else if !e.Execution.Status.isValid() {
		return fmt.Errorf("its status %.40q is not succeeded, failed, cancelled or unknown", e.Execution.Status)
	}
	for _, r := range e.Receipts {
		if by := r.Integrity.Signer; r.Body.Commitment != c.Integrity.Digest || by == c.Integrity.Signer || by == c.Body.Actor.DID {
			return errors.New("a receipt is not another's, for this commitment")
		}
	}
	scores, err := ScoresOf(c.Body.Predictions, observed.Values)
	if err == nil && !slices.EqualFunc(scores, e.Scores, Score.agrees) {
		err = fmt.Errorf("its scores are not those of its predictions and observation, which are %.400s", JSON(scores))
	}
	return cmp.Or(err, checkTimes(e.Execution.StartedAt, e.Execution.EndedAt, observed.ObservedAt))
}

// Sequence is some attempts at one goal.
type Sequence struct {
	// Name is the id in their commitments' [Link].
	Name string `json:"name,omitzero"`
	Goal string `json:"goal"`
	// Experiences are digests, in order.
	Experiences []string        `json:"experiences"`
	Outcome     json.RawMessage `json:"outcome"`
}

func (Sequence) kind() Type { return TypeSequence }

func (s Sequence) check() error {
	if s.Goal == "" || len(s.Experiences) == 0 || slices.ContainsFunc(s.Experiences, func(d string) bool { return !digestPattern().MatchString(d) }) {
		return errors.New("it needs a goal, and the digests of one or more experiences")
	}
	return nil
}

// Receipt is a witness's word that it held a commitment.
type Receipt struct {
	// Commitment is its digest.
	Commitment  string    `json:"commitment"`
	WitnessedAt time.Time `json:"witnessedAt"`
}

func (Receipt) kind() Type { return TypeReceipt }

func (r Receipt) check() error {
	if !digestPattern().MatchString(r.Commitment) {
		return errors.New("it needs the digest of a commitment")
	}
	return checkTimes(r.WitnessedAt)
}
