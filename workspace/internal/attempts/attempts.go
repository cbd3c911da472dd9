// Package attempts has the operations on WAP records.
package attempts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// An attempt is one file of records.
type attempt struct {
	entry projection.Entry
	// records are the valid ones, oldest first, and fault says why any other is not.
	records []wap.Record
	fault   error
}

// attemptIn checks the records again, as a file may have been adopted, created by hand or redacted.
func attemptIn(roster *authority.Roster, entry projection.Entry) attempt {
	a := attempt{entry: entry}
	for _, line := range experience.Lines(entry.Version.Content) {
		r, err := wap.Parse(line)
		if err == nil {
			err = experience.CheckSigners(r, func(member journal.Key) journal.Key { return replica.AgentIn(roster, member) })
		}
		if err == nil && experience.Path(r, experience.IsPrivate(entry.ID.Path)) != entry.ID.Path {
			err = errors.New("it is a copy of another file's record")
		}
		if a.fault = cmp.Or(a.fault, err); err == nil {
			a.records = append(a.records, r)
		}
	}
	if a.fault != nil && entry.Redacted {
		a.fault = errors.New("it was redacted, and no longer verifies")
	}
	return a
}

// last returns the record that stands, or the zero one.
func (a attempt) last() (r wap.Record) {
	if len(a.records) > 0 {
		r = a.records[len(a.records)-1]
	}
	return r
}

// eachRecordFile visits, oldest first, the shared files of records and, if asked, the acting agent's private ones.
func eachRecordFile(tx *replica.Txn, withPrivate bool, visit func(projection.Entry)) error {
	var entries []projection.Entry
	collect := func(entry projection.Entry) { entries = append(entries, entry) }
	if err := tx.EachFile(experience.IsShared, collect); err != nil {
		return err
	}
	if withPrivate {
		if err := tx.EachOwnFile(experience.IsPrivate, collect); err != nil {
			return err
		}
	}
	slices.SortStableFunc(entries, func(a, b projection.Entry) int {
		return strings.Compare(path.Base(a.Path), path.Base(b.Path))
	})
	for _, entry := range entries {
		visit(entry)
	}
	return nil
}

// AttemptsRequest is the request of [Workspace.Attempts] and [Workspace.ExportRecords].
type AttemptsRequest struct {
	Status   string `json:"status,omitempty" jsonschema:"only commitments that are open, succeeded, failed, cancelled, unknown or invalid"`
	Agent    string `json:"agent,omitempty" jsonschema:"only commitments by the agent with this name or DID"`
	Action   string `json:"action,omitempty" flag:"NAME" help:"only commitments for this action"`
	Sequence string `json:"sequence,omitempty" flag:"NAME" help:"only commitments in this sequence"`
	Task     string `json:"task,omitempty" flag:"PROJECT/SLUG" help:"only commitments for this task"`
	// Shared leaves out the acting agent's private ones.
	Shared bool `json:"shared,omitempty" flag:"-"`
}

// Attempt is a commitment, and what came of it, in brief.
type Attempt struct {
	// ID is the commitment's, and Digest that of its newest record.
	ID     string `json:"id"`
	Digest string `json:"digest"`
	Path   string `json:"path"`
	// Status is an execution's, "open", or "invalid" if a record does not verify. Problem then says why.
	Status  string `json:"status"`
	Problem string `json:"problem,omitempty"`
	Actor   string `json:"actor"`
	// Agent is the actor's name, if it is a member.
	Agent       string           `json:"agent,omitempty"`
	Model       string           `json:"model,omitempty"`
	Action      string           `json:"action"`
	Sequence    string           `json:"sequence,omitempty"`
	Task        string           `json:"task,omitempty"`
	CommittedAt time.Time        `json:"committedAt,omitzero"`
	Predictions []wap.Prediction `json:"predictions"`
	Scores      []wap.Score      `json:"scores"`
	Witnesses   int              `json:"witnesses"`
	Private     bool             `json:"private,omitempty"`
}

var attemptStatus = protocol.Choice{
	Name: "status", Values: []string{experience.Open, "succeeded", "failed", "cancelled", "unknown", "invalid"},
}

func (a attempt) brief(roster *authority.Roster) (b Attempt, isAttempt bool) {
	c, isAttempt := a.last().Commitment()
	b = Attempt{
		ID: strings.ToUpper(protocol.SlugOf(a.entry.Path)), Digest: a.last().Integrity.Digest, Path: a.entry.Path,
		Status: experience.Open,
		Actor:  c.Body.Actor.DID, Agent: replica.NameIn(roster, c.Body.Actor.DID), Model: c.Body.Actor.Model,
		Action:   c.Body.Action.Name,
		Sequence: cmp.Or(c.Body.Sequence, new(wap.Link)).ID, Task: c.Body.Task, CommittedAt: c.Body.CommittedAt,
		Predictions: c.Body.Predictions, Private: experience.IsPrivate(a.entry.ID.Path),
	}
	if e, isClosed := wap.As[wap.Experience](a.last()); isClosed {
		b.Status, b.Scores, b.Witnesses = string(e.Body.Execution.Status), e.Body.Scores, len(e.Body.Receipts)
	}
	if a.fault != nil {
		b.Status, b.Problem = "invalid", a.fault.Error()
		// A redacted attempt must still count against someone.
		if lines := experience.Lines(a.entry.Version.Content); !isAttempt && a.entry.Redacted && len(lines) > 0 {
			b.Actor = cmp.Or(gjson.GetBytes(lines[0], "actor.did").Str, gjson.GetBytes(lines[0], "commitment.actor.did").Str)
			b.Agent = replica.NameIn(roster, b.Actor)
		}
	}
	return b, isAttempt || a.fault != nil
}

// Summarise returns the attempt in a file, or nil, and its forecasts that count towards calibration.
func Summarise(roster *authority.Roster, entry projection.Entry) (*Attempt, []wap.Forecast) {
	a := attemptIn(roster, entry)
	b, isAttempt := a.brief(roster)
	if !isAttempt {
		return nil, nil
	}
	e, _ := wap.As[wap.Experience](a.last())
	return &b, e.Body.Forecasts()
}

// eachAttempt visits the files that a request chooses. One without a filter also has the sequences and lone receipts.
func eachAttempt(tx *replica.Txn, req AttemptsRequest, visit func(attempt, Attempt, bool)) error {
	if err := input.Tidy(&req.Status, attemptStatus.Parse); err != nil {
		return err
	}
	if req.Task != "" {
		req.Task = project.Resolve("", req.Task)
	}
	is := func(wanted string, have ...string) bool {
		return wanted == "" || slices.ContainsFunc(have, func(text string) bool { return strings.EqualFold(text, wanted) })
	}
	return eachRecordFile(tx, !req.Shared, func(entry projection.Entry) {
		if !mayHold(entry, req.Sequence) || !mayHold(entry, req.Action) {
			return
		}
		a := attemptIn(tx.Roster, entry)
		b, isAttempt := a.brief(tx.Roster)
		if s, isSequence := wap.As[wap.Sequence](a.last()); isSequence {
			b.Sequence = s.Body.Name
		}
		if (isAttempt || req.Status == "") && is(req.Status, b.Status) && is(req.Agent, b.Agent, b.Actor) &&
			is(req.Task, b.Task) &&
			cmp.Or(req.Action, b.Action) == b.Action && cmp.Or(req.Sequence, b.Sequence) == b.Sequence {
			visit(a, b, isAttempt)
		}
	})
}

// mayHold spares verifying the records of a file that lacks a string.
func mayHold(entry projection.Entry, text string) bool {
	return text == "" || bytes.Contains(entry.Version.Content, wap.JSON(text))
}

// AttemptsResult is the result of [Workspace.Attempts], oldest first.
type AttemptsResult struct {
	Attempts []Attempt `json:"attempts"`
}

// AttemptsOp lists the commitments, with what came of each.
var AttemptsOp = replica.Query("wap.list",
	func(tx *replica.Txn, req AttemptsRequest) (result AttemptsResult, err error) {
		err = eachAttempt(tx, req, func(_ attempt, b Attempt, isAttempt bool) {
			if isAttempt {
				result.Attempts = append(result.Attempts, b)
			}
		})
		return result, err
	}).
	Command("wap list", "List the commitments and their outcomes, oldest first", "--sequence fix-build").
	Tool("wap_list", "List commitments and their outcomes, oldest first.", "attempts")

// An Outcome is how one attempt at an action ended.
type Outcome struct {
	Action string
	Status wap.Status
}

// OutcomesOp returns those of the actions whose names start so. It verifies no record, as it is for base rates.
var OutcomesOp = replica.Query("wap.outcomes", func(tx *replica.Txn, prefix string) (outcomes []Outcome, err error) {
	err = eachRecordFile(tx, true, func(entry projection.Entry) {
		if lines := experience.Lines(entry.Version.Content); len(lines) > 0 {
			if fields := gjson.GetManyBytes(lines[len(lines)-1], "commitment.action.name",
				"execution.status"); strings.HasPrefix(fields[0].Str, prefix) {
				outcomes = append(outcomes, Outcome{fields[0].Str, wap.Status(fields[1].Str)})
			}
		}
	})
	return outcomes, err
})

// RecordsResult is the result of [Workspace.ExportRecords].
type RecordsResult struct {
	Records []json.RawMessage `json:"records"`
}

// ExportRecordsOp returns the record that stands in each file: an experience, an open commitment, a sequence or a
// receipt.
var ExportRecordsOp = replica.Query("wap.export",
	func(tx *replica.Txn, req AttemptsRequest) (result RecordsResult, err error) {
		err = eachAttempt(tx, req, func(a attempt, _ Attempt, _ bool) {
			if a.fault != nil {
				tx.Notify("Left out: %s: %v", a.entry.Path, a.fault)
			} else if len(a.records) > 0 {
				result.Records = append(result.Records, a.last().Bytes())
			}
		})
		return result, err
	}).
	Command("wap export", "Print the records, one per line; with --json, as one array",
		"--sequence fix-build > records.ndjson")

// AttemptView is the result of [Workspace.Attempt].
type AttemptView struct {
	Attempt
	// Record is the one that was named or else, of a commitment, the newest. It is null if that does not verify.
	Record json.RawMessage `json:"record"`
	// Receipts are those that an open commitment of this replica's has gathered.
	Receipts []json.RawMessage `json:"-" cbor:"receipts"`
	// Output is the whole result of an experience that has only its digest. Only the agent that acted has it.
	Output json.RawMessage `json:"output,omitempty"`
	// Running is set while a process of this replica's is still acting on it.
	Running bool `json:"running,omitempty"`
}

// findRecord returns the file with a record whose id or digest is, starts with or ends with some text.
func findRecord(tx *replica.Txn, name string) (a attempt, named wap.Record, err error) {
	const shortest = 6
	if name = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "sha256:"); len(name) < shortest {
		return a, named, op.Invalidf("give a record's id or digest, or at least its first or last %d characters",
			shortest)
	}
	matches := func(text string) bool {
		text = strings.TrimPrefix(strings.ToLower(text), "sha256:")
		return strings.HasPrefix(text, name) || strings.HasSuffix(text, name)
	}
	var found []projection.Entry
	search := func(visit func(projection.Entry)) error { return eachRecordFile(tx, true, visit) }
	if _, err := ulid.ParseStrict(name); err == nil {
		if err := closeOrphans(tx); err != nil {
			return a, named, err
		}
		entry, err := tx.File(experience.PathOf(name, false))
		if err != nil {
			return a, named, err
		}
		if entry.Exists { // which spares a look at all the others
			search = func(visit func(projection.Entry)) error {
				visit(entry)
				return tx.Flush()
			}
		}
	}
	err = search(func(entry projection.Entry) {
		if matches(protocol.SlugOf(entry.Path)) ||
			slices.ContainsFunc(experience.Lines(entry.Version.Content), func(line []byte) bool {
				return matches(gjson.GetBytes(line, "id").Str) || matches(gjson.GetBytes(line, "integrity.digest").Str)
			}) {
			found = append(found, entry)
		}
	})
	switch {
	case err != nil:
		return a, named, err
	case len(found) == 0:
		return a, named, op.Failf(op.CodeNotFound, "there is no record %.80s; awp wap list shows them", name)
	case len(found) > 1:
		return a, named, op.Invalidf("%d records match %.80s; give more of the id or digest", len(found), name)
	}
	a = attemptIn(tx.Roster, found[0])
	if at := slices.IndexFunc(a.records, func(r wap.Record) bool { return matches(r.Integrity.Digest) }); at >= 0 {
		return a, a.records[at], nil
	} else if a.fault != nil {
		return a, named, nil
	}
	return a, a.last(), nil
}

// AttemptOp returns a record by its id or its digest, or by either end of one.
var AttemptOp = replica.Query("wap.show", func(tx *replica.Txn, name string) (view AttemptView, err error) {
	a, named, err := findRecord(tx, name)
	view.Attempt, _ = a.brief(tx.Roster)
	view.Record, _ = named.MarshalJSON()
	data, _ := watchTable(tx.Replica).Get(watchKey(tx.Actor, a.entry.ID.Path))
	w, _ := codec.Decode[watch](data)
	view.Running = w.Producer != "" && w.Deadline <= 0 && view.Status == experience.Open && orphaned(tx.Replica, w) == nil
	for _, receipt := range w.Receipts {
		view.Receipts = append(view.Receipts, receipt)
	}
	if err != nil {
		return view, err
	}
	view.Output, err = outputOf(tx, a.entry, named)
	return view, err
}).
	Command("wap show ID|DIGEST", "Print a commitment and its outcome; with --json, print its record", "9ZQ4TB")
