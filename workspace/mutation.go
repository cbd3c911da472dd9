package workspace

import (
	"errors"
	"fmt"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Receipt is the part of a result that says what an operation wrote.
type Receipt struct {
	Path string `json:"path"`
	// Event is zero if nothing needed to change.
	Event journal.Hash `json:"event,omitzero"`
	// Warnings are about what was done all the same.
	Warnings []string `json:"warnings,omitempty"`
}

// changes are the parts of one event. The first names its kind, and its file is the one that the operation is about.
type changes []projection.Change

// done is an operation that is in the journal, or that changes nothing.
type done struct {
	Receipt
	changes changes
	file    projection.Entry
}

// mutation defines an operation that makes at most one event. A retry that finds its event does not plan again,
// since the plan would trip over its own result.
func mutation[In, Out any](name string, plan func(*desk, In) (changes, error), result func(*desk, done) (Out, error)) operation[In, Out] {
	return query(name, func(d *desk, in In) (out Out, err error) {
		made, err := d.once(func() (changes, error) { return plan(d, in) })
		if err != nil {
			return out, err
		}
		return result(d, made)
	})
}

// unchanged stands for a change that would do nothing, and is not journaled.
type unchanged struct{ projection.Change }

func (d *desk) once(plan func() (changes, error)) (made done, err error) {
	event, err := d.store.Retried(d.actor.id(), d.id)
	switch {
	case err != nil:
	case event != nil:
		made.changes, err = d.changesIn(event)
	default:
		if made.changes, err = plan(); err == nil {
			event, err = d.commit(made.changes, d.id)
		}
	}
	if err != nil {
		return made, err
	}
	findings, err := d.directory.Write()
	var paths []string
	for _, c := range made.changes {
		paths = append(paths, d.pathOf(c.Target()))
	}
	if event != nil {
		made.Event = event.Hash
		d.warnUnwritten(findings, err, paths...)
	}
	made.Path, made.Warnings = paths[0], d.warnings
	made.file, err = d.state.File(d.idOf(made.changes[0].Target()))
	return made, err
}

func (d *desk) changesIn(event *journal.Event) (found changes, err error) {
	verdict, err := d.state.Judge(event)
	if err == nil && len(verdict.Changes) == 0 {
		err = fmt.Errorf("event %s is void: %w", event.Hash.Short(), verdict.Void)
	}
	for _, placed := range verdict.Changes {
		found = append(found, placed.Change)
	}
	return found, err
}

func (d *desk) commit(parts changes, id ulid.ULID) (*journal.Event, error) {
	member, err := d.member()
	if _, isUnchanged := parts[0].(unchanged); isUnchanged || err != nil {
		return nil, err
	}
	if len(parts) > journal.MaxParts {
		return nil, failf(CodeInvalid, "one operation is past the limit of %d changes", journal.MaxParts)
	}
	for _, c := range parts {
		if err := d.screenChange(c); err != nil {
			return nil, err
		} else if err := d.state.Try(member, c, d.now); err != nil {
			return nil, refusal(err)
		}
	}
	draft := d.actor.author.Event(parts[0], parts[1:]...)
	draft.ID = id
	events, err := d.store.Append(draft)
	if err != nil {
		return nil, err
	}
	return events[0], nil
}

// refusal returns why a change would be void as an error with a code, or nil.
func refusal(reason error) error {
	if errors.Is(reason, projection.ErrForbidden) {
		return failf(CodeForbidden, "%v", reason)
	}
	return invalid(reason)
}
