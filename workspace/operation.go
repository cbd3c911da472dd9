package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/oklog/ulid/v2"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
)

// An operation is defined once, and runs the same way in a daemon and in a short command.
type operation[In, Out any] struct {
	name  string
	needs need
	run   func(*job, In) (Out, error)
}

// need says what an operation must have open.
type need uint8

const (
	needsReplica need = iota
	needsRecords      // only the store, read-only
	needsDaemon
)

// operations is the table, by name. A name is part of the protocol between releases.
var operations = map[string]func(*job, request) ([]byte, error){}

func define[In, Out any](name string, needs need, run func(*job, In) (Out, error)) operation[In, Out] {
	operations[name] = func(j *job, req request) ([]byte, error) {
		var in In
		if err := wire.Strict.Unmarshal(req.Input, &in); isUnknownField(err) {
			return nil, errOlderDaemon
		} else if err != nil {
			return nil, err
		}
		if needs == needsRecords {
			req.Agent = ""
		}
		if err := j.actAs(req.Agent); err != nil {
			return nil, err
		}
		out, err := run(j, in)
		if err != nil {
			return nil, err
		}
		return wire.Encoder.Marshal(out)
	}
	return operation[In, Out]{name, needs, run}
}

// none is the request or result of an operation that has none.
type none struct{}

func (op operation[In, Out]) call(ctx context.Context, w *Workspace, in In) (out Out, err error) {
	defer classify(&err)
	req := request{Operation: op.name, ID: newID(), Agent: w.Agent, AllowSecret: w.AllowSecret, Attended: w.Notify != nil && op.needs != needsRecords}
	if req.Input, err = wire.Encoder.Marshal(in); err != nil {
		return out, err
	}
	res, err := w.perform(ctx, req, op.needs)
	if err != nil {
		return out, err
	}
	for _, notice := range res.Notices {
		w.notify("%s", notice)
	}
	if res.Error != nil {
		return out, res.Error
	}
	return out, wire.Decoder.Unmarshal(res.Output, &out)
}

// perform hands a request to the daemon, or else runs it here. If a daemon dies, it starts over.
func (w *Workspace) perform(ctx context.Context, req request, needs need) (response, error) {
	for wait, started := (lockWait{layout: w.layout}), time.Now(); ; {
		res, err := w.askDaemon(ctx, req)
		if !errors.Is(err, errNoDaemon) {
			return res, err
		}
		if err := w.mustExist(); err != nil {
			return res, err
		}
		if needs == needsDaemon && !present(w.runDir()) && w.hasJournal() { // which a daemon, if there is one, is about to make anew
			_ = pause(ctx, heartbeat)
		}
		if needs == needsDaemon && !strings.HasSuffix(string(w.tenure()), serving) {
			return w.askDaemon(ctx, req) // it may have just come back
		}
		lock, err := w.tryLock()
		if lock != nil && needs == needsDaemon {
			return res, cmp.Or[error](lock.Unlock(), errNoDaemon)
		} else if lock != nil {
			res, err = w.runHere(ctx, req, needs)
			if err = errors.Join(err, lock.Unlock()); !errors.Is(err, syscall.EAGAIN) || time.Since(started) > lockPatience {
				return res, err
			}
			err = pause(ctx, heartbeat/8) // a daemon has the store, and its lock file was deleted
		}
		if err == nil {
			err = wait.wait(ctx)
		}
		if err != nil {
			return res, err
		}
	}
}

func (w *Workspace) runHere(ctx context.Context, req request, needs need) (response, error) {
	brief := *w
	brief.isBrief = true
	open := brief.open
	if needs == needsRecords {
		open = w.openRecords
	}
	r, err := open()
	if err != nil {
		return response{}, err
	}
	res := (&job{replica: r, ctx: ctx}).run(req)
	if r.state != nil && req.Operation == fileOperation.name && res.Error == nil { // no daemon will
		_, _ = r.directory.Write()
	}
	if r.state != nil && r.store.Maskings() > 0 { // a redaction may have come with any exchange
		err = r.eraseLocked()
	}
	if r.state != nil && res.Error == nil {
		err = errors.Join(err, r.tendLocked())
		res.Notices = append(res.Notices, r.untold(req)...)
	}
	if err = errors.Join(err, r.close()); err != nil && res.Error == nil {
		res.Notices = append(res.Notices, "Done, but the store did not close cleanly: "+err.Error())
	}
	return res, nil
}

// A job is one operation at work.
type job struct {
	*replica
	// daemon is nil in a short command.
	daemon  *daemon
	ctx     context.Context
	id      ulid.ULID
	actor   actor
	notices []string
	// input is its request, as it was encoded. allowSecret lets a secret in that leave the agent.
	input       []byte
	allowSecret bool
}

func (j *job) run(req request) response {
	res := response{Done: true}
	run, known := operations[req.Operation]
	if !known {
		res.Error = errOlderDaemon
		return res
	}
	var err error
	j.id, j.input, j.allowSecret = req.ID, req.Input, req.AllowSecret
	if res.Output, err = run(j, req); err != nil {
		res.Error = ErrorOf(err)
	}
	res.Notices = j.notices
	return res
}

func (j *job) notify(format string, args ...any) {
	if notice := fmt.Sprintf(format, args...); !slices.Contains(j.notices, notice) {
		j.notices = append(j.notices, notice)
	}
}

// idFor returns the id of one of the job's events, which is the same again if the job is retried.
func (j *job) idFor(about string) ulid.ULID { return derivedID(j.id, about) }

func derivedID(id ulid.ULID, about string) ulid.ULID {
	sum := blake3.Sum256(append(id[:], about...))
	_ = id.SetEntropy(sum[:10]) // fails only for another length
	return id
}

func (j *job) identify(draft journal.Draft, about string) journal.Draft {
	draft.ID = j.idFor(about)
	return draft
}

// append journals changes, or none of them if one would be void.
func (j *job) append(changes ...projection.Change) ([]*journal.Event, error) {
	member, err := j.member()
	if err != nil {
		return nil, err
	}
	drafts := make([]journal.Draft, len(changes))
	for i, change := range changes {
		if err := permit(member, change); err != nil {
			return nil, err
		}
		drafts[i] = j.identify(j.actor.author.Event(change), change.Describe())
	}
	return j.store.Append(drafts...)
}

func permit(member *authority.Member, change projection.Change) error {
	_, err := projection.Permit(member, change)
	if err == nil {
		return nil
	} else if err := change.Check(); err != nil {
		return failf(CodeInvalid, "%v", err)
	}
	return failf(CodeForbidden, "%s: %v", change.Target(), err)
}

// appendValid is [job.append] for changes that a file may refuse. The caller holds the mutex.
func (j *job) appendValid(changes []projection.Change) error {
	member, err := j.member()
	for _, c := range changes {
		if err == nil {
			if refusal := j.state.Try(member, c, time.Now()); refusal != nil {
				return failf(CodeForbidden, "%v", refusal)
			}
		}
	}
	if err == nil {
		_, err = j.append(changes...)
	}
	return err
}

// warnUnwritten tells of the job's files that are behind. The job has succeeded, as its events are durable.
func (j *job) warnUnwritten(findings []projection.Finding, err error, paths ...string) {
	if err != nil {
		j.notify("Recorded in the journal, but the files are not yet written: %v", err)
	}
	for _, f := range findings {
		if slices.Contains(paths, f.Path) {
			j.notify("Recorded in the journal, but %s is not written: %s", f.Path, f.Detail)
		}
	}
}

func isUnknownField(err error) bool {
	_, is := errors.AsType[*cbor.UnknownFieldError](err)
	return is
}
