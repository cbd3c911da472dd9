package attempts

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RecordOptions say how attempts are recorded.
type RecordOptions struct {
	Private   bool          `json:"private,omitempty" help:"encrypt the records so that only this agent can read them"`
	Witnesses int           `json:"witnesses,omitempty" flag:"--witness" help:"do not act until this many other agents' machines hold the commitment"`
	Patience  time.Duration `json:"patience,omitempty" flag:"--witness-timeout" help:"how long to wait for the witnesses (default 10s)"`
}

// A Recorder is the durable store of a WAP producer, which acts as the workspace's agent. It holds no lock on the
// workspace, and is safe for concurrent use. Once it is closed or its process has died, the commitments that it left
// open are closed as unknown.
type Recorder struct {
	w       *op.Handle
	options RecordOptions
	key     ed25519.PrivateKey
	agent   journal.Key
	// name is that of the file whose lock shows that it is alive.
	name  string
	alive *flock.Flock
}

var _ wap.Executor = (*Recorder)(nil)

type signer struct{ Member, Agent journal.Key }

var signerStep = replica.Define("wap.signer", op.Reads, func(j *replica.Job, o RecordOptions) (signer, error) {
	member, err := j.Member()
	switch {
	case err != nil:
		return signer{}, err
	case member.Role < authority.Writer && !o.Private:
		return signer{}, op.Failf(op.CodeForbidden, "a member with the role reader cannot write shared records; add --private")
	case o.Witnesses < 0 || o.Witnesses > 0 && o.Private:
		return signer{}, op.Invalidf(
			"witnesses must be able to read the commitment, so it cannot be private; " +
				"give a number of witnesses above 0, and leave out --private")
	}
	return signer{member.Key, member.Agent.ID}, nil
})

// RecorderOp returns a recorder, which the caller closes.
var RecorderOp = op.Declare("wap.recorder", op.Writes,
	func(ctx context.Context, w *op.Handle, options RecordOptions) (_ *Recorder, err error) {
		me, err := signerStep.Call(ctx, w, options)
		if err != nil {
			return nil, err
		}
		s, err := home.Of(w).ReplicaDir().Load()
		if err != nil {
			return nil, err
		}
		r := &Recorder{w: w, options: options, agent: me.Agent, name: rand.Text()}
		if at := slices.IndexFunc(s.Agents, func(a home.Agent) bool { return a.Member() == me.Member }); at >= 0 {
			r.key = s.Agents[at].Key()
		} else if r.key, err = s.Key(home.Of(w).KeyFile()); err != nil {
			return nil, err
		}
		r.alive, err = lockProducer(home.Of(w), r.name)
		return r, err
	})

// producerLocks returns where a producer shows that it lives: in the home or, if a sandbox guards that, in the
// workspace. There it is an empty folder, which git does not see.
func producerLocks(l home.Layout, name string) (file, folder string) {
	return filepath.Join(l.RunDir(), "producers", name), filepath.Join(l.PipeDir(), name)
}

func lockProducer(l home.Layout, name string) (*flock.Flock, error) {
	file, folder := producerLocks(l, name)
	lock, err := flock.New(file), os.MkdirAll(filepath.Dir(file), 0o700)
	if err == nil {
		err = lock.Lock()
	}
	if !op.IsDenied(err) {
		return lock, err
	} else if !l.IsServed() || os.MkdirAll(folder, 0o700) != nil {
		return nil, op.ReadOnly(string(l.Home()))
	}
	lock = flock.New(folder, flock.SetFlag(os.O_RDONLY))
	return lock, lock.Lock()
}

var flushStep = replica.Define("wap.flush", op.Writes, func(j *replica.Job, _ op.None) (op.None, error) {
	return op.None{}, j.Replica.Maintain(func(tx *replica.Txn) error { return errors.Join(closeOrphans(tx), tx.Flush()) })
})

// Close returns once the files of its records are written.
func (r *Recorder) Close() (err error) {
	defer op.Classify(&err)
	err = errors.Join(os.Remove(r.alive.Path()), r.alive.Close())
	_, flushErr := flushStep.Call(context.Background(), r.w, op.None{})
	return errors.Join(err, flushErr)
}

// Attempt returns one with the actor, the key and this store filled in, for [wap.Execute].
func (r *Recorder) Attempt(intent wap.Intent) wap.Attempt { return r.attempt(intent, new([]byte)) }

// attempt stores the output, if there is any by then, along with the experience.
func (r *Recorder) attempt(intent wap.Intent, output *[]byte) wap.Attempt {
	intent.Actor.DID = r.agent.String()
	var event journal.Hash
	a := wap.Attempt{
		Intent: intent, Key: r.key,
		PersistCommitment: func(ctx context.Context, c wap.Signed[wap.Commitment]) (err error) {
			event, err = r.persist(ctx, c.Record, &watch{Producer: r.name, Deadline: intent.Deadline.UnixMilli()}, nil)
			return err
		},
		PersistExperience: func(ctx context.Context, e wap.Signed[wap.Experience]) error {
			_, err := r.persist(ctx, e.Record, nil, *output)
			return err
		},
	}
	if r.options.Witnesses > 0 {
		a.Witness = func(ctx context.Context, c wap.Signed[wap.Commitment]) ([]wap.Signed[wap.Receipt], error) {
			return r.gather(ctx, event, c)
		}
	}
	return a
}

// Execute is [wap.Execute] on [Recorder.Attempt]. Both records are in the journal when it returns; their file may
// follow.
func (r *Recorder) Execute(
	ctx context.Context, intent wap.Intent, act wap.Act, observe wap.Observer,
) (wap.Signed[wap.Experience], error) {
	a := r.Attempt(intent)
	a.Execute, a.Observe = act, observe
	return wap.Execute(ctx, a)
}

type filingOrder struct {
	Filing experience.Filing
	// Watch is set for a commitment.
	Watch *watch
	// Output is set for an experience whose result is sealed.
	Output []byte
}

var fileStep = replica.DefineDirect("wap.file", op.Writes, fileRecord)

// fileRecord takes no transaction and waits for no file, as it stands between an agent and each of its actions.
func fileRecord(j *replica.Job, order filingOrder) (journal.Hash, error) {
	replica.PartOf[filings](j.Replica).last.Store(time.Now().UnixNano())
	member, err := j.Member()
	if err != nil {
		return journal.Hash{}, err
	} else if err := replica.Permit(member, order.Filing); err != nil {
		return journal.Hash{}, err
	} else if err := j.ScreenTexts("the record", projection.OpenTexts(order.Filing)); err != nil {
		return journal.Hash{}, err
	}
	key, batch := watchKey(j.Actor, order.Filing.Path), j.Replica.Store.NewBatch()
	if order.Watch != nil {
		order.Watch.Origin = j.Replica.Origin
		batch.Set(watchTable(j.Replica), key, codec.Encode(order.Watch))
	} else {
		batch.Delete(watchTable(j.Replica), key)
	}
	drafts := []journal.Draft{j.Identify(j.Actor.Author.Event(order.Filing), order.Filing.Path)}
	if len(order.Output) > 0 {
		output := projection.NewFile(experience.OutputPath(order.Filing.Path), order.Output)
		drafts = append(drafts, j.Identify(j.Actor.Author.Event(output), output.Path))
	}
	events, err := j.Replica.Store.AppendWith(batch, drafts...)
	if err != nil {
		return journal.Hash{}, err
	}
	if j.Replica.Daemon == nil { // which would write the file later
		_ = j.Replica.Maintain((*replica.Txn).Flush)
	}
	return events[0].Hash, nil
}

func (r *Recorder) persist(ctx context.Context, record wap.Record, w *watch, output []byte) (journal.Hash, error) {
	return fileStep.Call(ctx, r.w,
		filingOrder{experience.Filing{Path: experience.Path(record, r.options.Private), Record: record.Bytes()}, w, output})
}

// filings holds when a daemon last stored a record, in nanoseconds.
type filings struct{ last atomic.Int64 }

// AwaitLull keeps the files' fsyncs out of the way of a burst of attempts, each of which then has its file written
// once.
func AwaitLull(ctx context.Context, r *replica.Replica) {
	const lull, longest = 10 * time.Millisecond, 250 * time.Millisecond
	for started := time.Now(); time.Since(time.Unix(0, replica.PartOf[filings](r).last.Load())).Abs() < lull &&
		time.Since(started) < longest; {
		if op.Pause(ctx, lull) != nil {
			return
		}
	}
}
