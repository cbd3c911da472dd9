package replica

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/op"
)

// A Txn is a job's hold on the state and the files, and the only way to them. It sees every hand edit of those
// that it reads. Other transactions run only before it, after it, and in the pauses of its long work.
type Txn struct {
	Job     *Job
	Replica *Replica
	Store   *journal.Store
	State   *projection.State
	Folder  *folder.Folder
	Actor   Actor
	isView  bool
	Roster  *authority.Roster
	Me      *authority.Member
	slug    string // see OwnSlug
	Now     time.Time
	// Report is set once the whole folder has been scanned.
	Report *folder.Report
	// scanned are the entries at its top that have been scanned before that.
	scanned []string
	// Findings are by path, for the files that have been looked at.
	Findings map[string]projection.Finding
	Warnings []string
	// parts holds what [Memo] has worked out, by its type.
	parts map[reflect.Type]any
	// mentions counts the damaged files that the caller has been told of.
	mentions int
}

// hold runs work under the replica's lock.
func (j *Job) hold(isView bool, work func(*Txn) error) error {
	r := j.Replica
	r.lock()
	defer r.unlock()
	return work(&Txn{
		Job: j, Replica: r, Store: r.Store, State: r.state, Folder: r.folder, Actor: j.Actor,
		isView: isView, Now: r.Now(), Findings: map[string]projection.Finding{},
	})
}

// Maintain runs the replica's own upkeep, which goes on whether or not it is a member. The transaction has no Roster
// and no Me, and its state may be behind the journal.
func (r *Replica) Maintain(work func(*Txn) error) error {
	return r.NewJob(context.Background()).hold(false, work)
}

// View runs work that only reads, on a state that has every event.
func View[Out any](j *Job, work func(*Txn) (Out, error)) (Out, error) {
	return transact(j, true, work)
}

// Update is [View] for work that may journal changes.
func Update[Out any](j *Job, work func(*Txn) (Out, error)) (Out, error) {
	return transact(j, false, work)
}

func transact[Out any](j *Job, isView bool, work func(*Txn) (Out, error)) (out Out, err error) {
	err = j.hold(isView, func(tx *Txn) error {
		if tx.Roster, err = j.Replica.Roster(); err != nil {
			return err
		}
		if tx.Me = tx.Roster.Member(j.Actor.ID()); tx.Me == nil {
			return errNotAdmitted
		}
		if err := tx.State.Advance(); err != nil {
			return err
		} else if err := tx.checkExpectation(); err != nil {
			return err
		}
		out, err = work(tx)
		return err
	})
	return out, err
}

// VersionOf names a file's content.
func VersionOf(file projection.Entry) string {
	return journal.Hash(projection.DigestOf(file.Version.Content)).Short()
}

func (tx *Txn) checkExpectation() error {
	expected := tx.Job.expects
	if tx.Job.expects = (op.Expectation{}); expected.Path == "" {
		return nil
	}
	file, err := tx.File(expected.Path)
	if err == nil && VersionOf(file) != expected.Version {
		return ErrChanged(expected.Path)
	}
	return err
}

// ErrChanged refuses what was meant for an earlier version of a file.
func ErrChanged(path string) error {
	return op.Failf(op.CodeSuperseded, "%s has changed since you saw it, so nothing was done; look at it again", path)
}

// Memo works out a value when a transaction first needs it. Each caller has a type of its own.
func Memo[T any](tx *Txn, work func(*Txn) (T, error)) (T, error) {
	if known, has := tx.parts[reflect.TypeFor[T]()].(T); has {
		return known, nil
	}
	value, err := work(tx)
	if err != nil {
		return value, err
	} else if tx.parts == nil {
		tx.parts = map[reflect.Type]any{}
	}
	tx.parts[reflect.TypeFor[T]()] = value
	return value, nil
}

// Append journals events together.
func (tx *Txn) Append(drafts ...journal.Draft) ([]*journal.Event, error) {
	if tx.isView {
		return nil, errors.New("an operation that is declared to read has tried to write")
	}
	return tx.Store.Append(drafts...)
}

// WriteFiles writes the given files, and tells of those that stay behind. Without any, it writes all that are behind.
func (tx *Txn) WriteFiles(paths ...string) {
	if len(paths) == 0 {
		tx.Job.WarnUnwritten(nil, tx.Flush())
		return
	}
	findings, err := tx.Folder.WriteAtLeast(paths...)
	tx.Job.WarnUnwritten(findings, err, paths...)
}

// Query defines an operation that is one [View].
func Query[In, Out any](name string, run func(*Txn, In) (Out, error)) *op.Operation[In, Out] {
	return Define(name, op.Reads, func(j *Job, in In) (Out, error) {
		return View(j, func(tx *Txn) (Out, error) { return run(tx, in) })
	})
}

// Write defines an operation that is one [Update].
func Write[In, Out any](name string, run func(*Txn, In) (Out, error)) *op.Operation[In, Out] {
	return Define(name, op.Writes, func(j *Job, in In) (Out, error) {
		return Update(j, func(tx *Txn) (Out, error) { return run(tx, in) })
	})
}

// Warn adds to the warnings of the operation's [Receipt].
func (tx *Txn) Warn(format string, args ...any) {
	tx.Warnings = append(tx.Warnings, fmt.Sprintf(format, args...))
}

// DID returns the acting agent's.
func (tx *Txn) DID() string { return tx.Me.Agent.ID.String() }

// Flush writes the files that are behind, for a caller that has none of its own to tell of.
func (tx *Txn) Flush() error {
	_, err := tx.Folder.Write()
	return err
}

// AppendValid is [Job.AppendChanges] for changes that a file may refuse.
func (tx *Txn) AppendValid(changes []projection.Change) error {
	member, err := tx.Job.Member()
	if err != nil {
		return err
	}
	for _, c := range changes {
		if refusal := tx.State.Try(member, c, tx.Now); refusal != nil {
			return op.Failf(op.CodeForbidden, "%v", refusal)
		}
	}
	_, err = tx.Job.AppendChanges(changes...)
	return err
}

// Notify tells the caller something besides its result.
func (tx *Txn) Notify(format string, args ...any) { tx.Job.Notify(format, args...) }
