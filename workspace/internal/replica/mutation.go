package replica

import (
	"errors"
	"fmt"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
)

// Receipt is the part of a result that says what an operation wrote.
type Receipt struct {
	Path string `json:"path"`
	// Event is zero if nothing needed to change.
	Event journal.Hash `json:"event,omitzero"`
	// Warnings are about what was done all the same.
	Warnings []string `json:"warnings,omitempty"`
}

// Changes are the parts of one event. The first names its kind, and its file is the one that the operation is about.
type Changes []projection.Change

// Applied is an operation that is in the journal, or that changes nothing.
type Applied struct {
	Receipt
	Changes Changes
	File    projection.Entry
}

// Mutation defines an operation that makes at most one event. A retry that finds its event does not plan again,
// since the plan would trip over its own result.
func Mutation[In, Out any](
	name string, plan func(*Txn, In) (Changes, error), result func(*Txn, Applied) (Out, error),
) *op.Operation[In, Out] {
	return Write(name, func(tx *Txn, in In) (out Out, err error) {
		made, err := tx.ApplyOnce(func() (Changes, error) { return plan(tx, in) })
		if err != nil {
			return out, err
		}
		return result(tx, made)
	})
}

// Unchanged stands for a change that would do nothing, and is not journaled.
type Unchanged struct{ projection.Change }

// ApplyOnce journals what plan returns and writes the files, unless an earlier try of the job has.
func (tx *Txn) ApplyOnce(plan func() (Changes, error)) (made Applied, err error) {
	event, err := tx.Store.Retried(tx.Actor.ID(), tx.Job.ID)
	switch {
	case err != nil:
	case event != nil:
		made.Changes, err = tx.changesIn(event)
	default:
		if made.Changes, err = plan(); err == nil {
			event, err = tx.Commit(made.Changes, tx.Job.ID)
		}
	}
	if err != nil {
		return made, err
	}
	var paths []string
	for _, c := range made.Changes {
		paths = append(paths, tx.PathOf(c.Target()))
	}
	findings, err := tx.Folder.WriteAtLeast(paths...)
	if event != nil {
		made.Event = event.Hash
		tx.Job.WarnUnwritten(findings, err, paths...)
	}
	made.Path, made.Warnings = paths[0], tx.Warnings
	made.File, err = tx.State.File(tx.IDOf(made.Changes[0].Target()))
	return made, err
}

func (tx *Txn) changesIn(event *journal.Event) (found Changes, err error) {
	verdict, err := tx.State.Judge(event)
	if err == nil && len(verdict.Changes) == 0 {
		err = fmt.Errorf("event %s breaks a rule, so it has no effect: %w", event.Hash.Short(), verdict.Void)
	}
	for _, placed := range verdict.Changes {
		found = append(found, placed.Change)
	}
	return found, err
}

// Commit journals changes as one event, unless they change nothing, have a secret or would be void.
func (tx *Txn) Commit(parts Changes, id ulid.ULID) (*journal.Event, error) {
	member, err := tx.Job.Member()
	if _, isUnchanged := parts[0].(Unchanged); isUnchanged || err != nil {
		return nil, err
	}
	if len(parts) > journal.MaxParts {
		return nil, op.Invalidf("one operation is past the limit of %d changes", journal.MaxParts)
	}
	for _, c := range parts {
		if err := tx.ScreenChange(c); err != nil {
			return nil, err
		} else if err := tx.State.Try(member, c, tx.Now); err != nil {
			return nil, Refusal(err)
		}
	}
	draft := tx.Actor.Author.Event(parts[0], parts[1:]...)
	draft.ID = id
	events, err := tx.Append(draft)
	if err != nil {
		return nil, err
	}
	return events[0], nil
}

// Refusal returns why a change would be void as an error with a code, or nil.
func Refusal(reason error) error {
	if errors.Is(reason, projection.ErrForbidden) {
		return op.Failf(op.CodeForbidden, "%v", reason)
	}
	return op.Invalid(reason)
}
