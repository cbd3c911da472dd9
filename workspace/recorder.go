package workspace

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
)

// RecordOptions say how attempts are recorded.
type RecordOptions struct {
	// Private seals the records to the acting agent.
	Private bool `json:"private,omitempty"`
	// Witnesses is how many other agents' machines must hold a commitment before its action runs.
	// Patience is how long to wait for them; by default, 10 seconds.
	Witnesses int           `json:"witnesses,omitempty"`
	Patience  time.Duration `json:"patience,omitempty"`
}

// A Recorder is the durable store of a WAP producer, which acts as the workspace's agent. It holds no lock on the
// workspace, and is safe for concurrent use. Once it is closed or its process has died, the commitments that it left
// open are closed as unknown.
type Recorder struct {
	w       *Workspace
	options RecordOptions
	key     ed25519.PrivateKey
	agent   journal.Key
	// name is that of the file whose lock shows that it is alive.
	name  string
	alive *flock.Flock
}

var _ wap.Executor = (*Recorder)(nil)

type signer struct{ Member, Agent journal.Key }

var signerOperation = define("wap.signer", needsReplica, func(j *job, o RecordOptions) (signer, error) {
	member, err := j.member()
	switch {
	case err != nil:
		return signer{}, err
	case member.Role < authority.Writer && !o.Private:
		return signer{}, failf(CodeForbidden, "a reader writes no shared records; add --private")
	case o.Witnesses < 0 || o.Witnesses > 0 && o.Private:
		return signer{}, failf(CodeInvalid, "a witness must read the commitment, so that cannot be private; give a number above 0 without --private")
	}
	return signer{member.Key, member.Agent.ID}, nil
})

// Recorder returns a recorder, which the caller closes.
func (w *Workspace) Recorder(ctx context.Context, options RecordOptions) (_ *Recorder, err error) {
	defer classify(&err)
	me, err := signerOperation.call(ctx, w, options)
	if err != nil {
		return nil, err
	}
	s, err := w.replicaDir().load()
	if err != nil {
		return nil, err
	}
	r := &Recorder{w: w, options: options, agent: me.Agent, name: rand.Text()}
	if at := slices.IndexFunc(s.Agents, func(a storedAgent) bool { return a.member() == me.Member }); at >= 0 {
		r.key = s.Agents[at].key()
	} else if r.key, err = s.key(w.keyFile()); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(w.producersDir(), 0o700); err != nil {
		return nil, err
	}
	r.alive = flock.New(filepath.Join(w.producersDir(), r.name))
	return r, r.alive.Lock()
}

func (l layout) producersDir() string { return filepath.Join(l.runDir(), "producers") }

var flushOperation = define("wap.flush", needsReplica, func(j *job, _ none) (none, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.closeOrphans()
	_, writeErr := j.directory.Write()
	return none{}, cmp.Or(err, writeErr)
})

// Close returns once the files of its records are written.
func (r *Recorder) Close() (err error) {
	defer classify(&err)
	err = errors.Join(os.Remove(r.alive.Path()), r.alive.Close())
	_, flushErr := flushOperation.call(context.Background(), r.w, none{})
	return cmp.Or(err, flushErr)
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

// Execute is [wap.Execute] on [Recorder.Attempt]. Both records are in the journal when it returns; their file may follow.
func (r *Recorder) Execute(ctx context.Context, intent wap.Intent, act wap.Act, observe wap.Observer) (wap.Signed[wap.Experience], error) {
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

// fileOperation takes no desk and waits for no file, as it stands between an agent and each of its actions.
var fileOperation = define("wap.file", needsReplica, func(j *job, order filingOrder) (journal.Hash, error) {
	if j.daemon != nil {
		j.daemon.lastFiled.Store(time.Now().UnixNano())
	}
	member, err := j.member()
	if err == nil {
		err = cmp.Or(permit(member, order.Filing), j.screenTexts("the record", projection.OpenTexts(order.Filing)))
	}
	if err != nil {
		return journal.Hash{}, err
	}
	key, batch := watchKey(j.actor, order.Filing.Path), j.store.NewBatch()
	if order.Watch != nil {
		order.Watch.Origin = j.origin
		batch.Set(j.watches(), key, codec.Encode(order.Watch))
	} else {
		batch.Delete(j.watches(), key)
	}
	drafts := []journal.Draft{j.identify(j.actor.author.Event(order.Filing), order.Filing.Path)}
	if len(order.Output) > 0 {
		output := projection.NewFile(experience.OutputPath(order.Filing.Path), order.Output)
		drafts = append(drafts, j.identify(j.actor.author.Event(output), output.Path))
	}
	events, err := j.store.AppendWith(batch, drafts...)
	if err != nil {
		return journal.Hash{}, err
	}
	return events[0].Hash, nil
})

func (r *Recorder) persist(ctx context.Context, record wap.Record, w *watch, output []byte) (journal.Hash, error) {
	return fileOperation.callDirectly(ctx, r.w, filingOrder{experience.Filing{Path: experience.Path(record, r.options.Private), Record: record.Bytes()}, w, output})
}
