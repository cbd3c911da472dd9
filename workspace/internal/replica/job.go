package replica

import (
	"context"
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/socket"
)

// A Job is one operation at work.
type Job struct {
	Replica *Replica
	Ctx     context.Context
	ID      ulid.ULID
	Actor   Actor
	notices []string
	// input is its request, as it was encoded. AllowSecret lets a secret in that leave the agent.
	input       []byte
	AllowSecret bool
	// IsSandboxed is set if its caller is denied sockets. It must not get around that by asking the daemon.
	IsSandboxed bool
	// IsRemote is set if its caller has only a token, and so may know nothing of this machine's other agents.
	IsRemote bool
	expects  op.Expectation
}

// NewJob returns one of the replica's first agent.
func (r *Replica) NewJob(ctx context.Context) *Job { return &Job{Replica: r, Ctx: ctx, Actor: r.First} }

// As returns a job of another of the replica's agents.
func (j *Job) As(a Actor) *Job {
	return &Job{Replica: j.Replica, Ctx: j.Ctx, Actor: a, IsSandboxed: j.IsSandboxed}
}

// Run answers a request.
func (j *Job) Run(req socket.Request) socket.Response {
	res := socket.Response{Done: true}
	run, known := handlers[req.Operation]
	if !known {
		res.Error = socket.ErrOlderDaemon
		return res
	}
	var err error
	j.ID, j.input, j.AllowSecret, j.IsRemote, j.expects = req.ID, req.Input, req.AllowSecret, req.Remote, req.Expects
	if res.Output, err = run(j, req); err != nil {
		res.Error = op.ErrorOf(err)
	}
	res.Notices = j.notices
	return res
}

// Notify tells the caller something besides its result, once.
func (j *Job) Notify(format string, args ...any) {
	if notice := fmt.Sprintf(format, args...); !slices.Contains(j.notices, notice) {
		j.notices = append(j.notices, notice)
	}
}

func (j *Job) actAs(name string) (err error) {
	if j.Actor = j.Replica.First; name != "" {
		j.Actor, err = j.Replica.ActorNamed(name)
	}
	if err == nil && j.IsRemote && name != "" { // a token ends with its agent's membership
		if _, err = j.Member(); op.HasCode(err, op.CodeForbidden) {
			return op.Failf(op.CodeUnauthorized, "this token is no longer valid, as its agent is no longer a member; ask for another agent's token")
		}
	}
	return err
}

// Member returns the acting member, if it may still act.
func (j *Job) Member() (*authority.Member, error) { return j.Replica.MemberFor(j.Actor) }

// IDFor returns the id of one of the job's events, which is the same again if the job is retried.
func (j *Job) IDFor(about string) ulid.ULID { return DerivedID(j.ID, about) }

// DerivedID returns another id that is always the same for the same one and text.
func DerivedID(id ulid.ULID, about string) ulid.ULID {
	sum := blake3.Sum256(append(id[:], about...))
	_ = id.SetEntropy(sum[:10]) // fails only for another length
	return id
}

// Identify gives a draft the id of [Job.IDFor].
func (j *Job) Identify(draft journal.Draft, about string) journal.Draft {
	draft.ID = j.IDFor(about)
	return draft
}

// AppendChanges journals changes, or none of them if one would be void.
func (j *Job) AppendChanges(changes ...projection.Change) ([]*journal.Event, error) {
	member, err := j.Member()
	if err != nil {
		return nil, err
	}
	drafts := make([]journal.Draft, len(changes))
	for i, change := range changes {
		if err := Permit(member, change); err != nil {
			return nil, err
		}
		drafts[i] = j.Identify(j.Actor.Author.Event(change), change.Describe())
	}
	return j.Replica.Store.Append(drafts...)
}

// Permit refuses a change that its member may not make.
func Permit(member *authority.Member, change projection.Change) error {
	_, err := projection.Permit(member, change)
	if err == nil {
		return nil
	} else if err := change.Check(); err != nil {
		return op.Invalid(err)
	}
	return op.Failf(op.CodeForbidden, "%s: %v", change.Target(), err)
}

// WarnUnwritten tells of the job's files that are behind. The job has succeeded, as its events are durable.
func (j *Job) WarnUnwritten(findings []projection.Finding, err error, paths ...string) {
	if err != nil {
		j.Notify("Recorded in the journal, but the files are not yet written: %v", err)
	}
	for _, f := range findings {
		if slices.Contains(paths, f.Path) {
			j.Notify("Recorded in the journal, but %s is not written: %s", f.Path, f.Detail)
		}
	}
}

// AfterAppend is [Txn.WriteFiles] for a job that has journaled its events outside any transaction.
func (j *Job) AfterAppend(paths ...string) {
	_ = j.hold(false, func(tx *Txn) error {
		tx.WriteFiles(paths...)
		return nil
	})
}
