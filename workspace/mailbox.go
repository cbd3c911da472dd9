package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/letter"
)

// A mailbox is a desk with the acting agent's letters, all of which have been taken.
type mailbox struct {
	*desk
	*letter.Box
}

func (r *replica) boxOf(agent journal.Key) *letter.Box {
	return &letter.Box{Agent: agent, Index: r.state.Derived(), Marks: r.store.Table("read")}
}

func (r *replica) actors() []actor { return append([]actor{r.first}, r.further...) }

// takeLetters brings each local agent's box up to date. The caller holds the mutex.
func (r *replica) takeLetters() error {
	if err := r.state.Advance(); err != nil {
		return err
	}
	return r.state.TakeDeliveries(func(batch *journal.Batch, d projection.Delivery) error {
		r.ring()
		return r.boxOf(d.Reader).Take(batch, d)
	})
}

// ring wakes those who wait for letters. The caller holds the mutex, as it does to take the bell.
func (r *replica) ring() {
	if r.bell != nil {
		close(r.bell)
		r.bell = nil
	}
}

func (r *replica) nextRing() <-chan struct{} {
	if r.bell == nil {
		r.bell = make(chan struct{})
	}
	return r.bell
}

func atMailbox[Out any](j *job, work func(mailbox) (Out, error)) (Out, error) {
	return atDesk(j, func(d *desk) (out Out, err error) {
		m := mailbox{d, d.boxOf(d.me.Agent.ID)}
		if err = d.takeLetters(); err == nil && d.daemon == nil {
			_ = m.doDuties(nil) // they keep, and a full disk must not stop a read
		}
		if err == nil {
			out, err = work(m)
		}
		return out, cmp.Or(m.Err(), err)
	})
}

// postal defines an operation that works at a mailbox.
func postal[In, Out any](name string, run func(mailbox, In) (Out, error)) operation[In, Out] {
	return define(name, needsReplica, func(j *job, in In) (Out, error) {
		return atMailbox(j, func(m mailbox) (Out, error) { return run(m, in) })
	})
}

// awaitMail looks again at each new letter, until holds does or time is up. With no daemon none can come, so it looks once.
func (j *job) awaitMail(patience time.Duration, holds func(mailbox) (bool, error)) (bool, error) {
	ctx, cancel := context.WithTimeout(j.ctx, patience)
	defer cancel()
	for {
		var ring <-chan struct{}
		held, err := atMailbox(j, func(m mailbox) (bool, error) {
			ring = m.nextRing()
			return holds(m)
		})
		if held || err != nil || j.daemon == nil {
			return held, err
		}
		select {
		case <-ring:
		case <-ctx.Done():
			return false, j.ctx.Err()
		}
	}
}

// as returns a job of another of the replica's agents.
func (j *job) as(a actor) *job {
	return &job{replica: j.replica, daemon: j.daemon, ctx: j.ctx, actor: a}
}

// fellow returns the agent of the swarm with a DID, if it still has a machine.
func (m mailbox) fellow(key journal.Key) *authority.Agent {
	for _, member := range m.roster.Members() {
		if member.Agent.ID == key && !m.roster.Removed(member.Key) {
			return member.Agent
		}
	}
	return nil
}

// principal returns the agent of a present member's key, and any other key as it is.
func (m mailbox) principal(key journal.Key) journal.Key {
	if member, err := m.roster.Present(key); err == nil {
		return member.Agent.ID
	}
	return key
}

// correspondents returns the swarm's other agents, and the peers.
func (m mailbox) correspondents() (all []letter.Peer) {
	all = m.Peers()
	for _, member := range m.roster.Members() {
		if key := member.Agent.ID; key != m.Agent && !m.roster.Removed(member.Key) && !slices.ContainsFunc(all, func(p letter.Peer) bool { return p.Key == key }) {
			all = append(all, letter.Peer{Card: letter.Card{Key: key}})
		}
	}
	return all
}

func (m mailbox) announcedName(p letter.Peer) string {
	if member := m.roster.Member(p.Key); member != nil {
		return member.Agent.Name
	}
	return p.Name
}

// label returns what to call someone.
func (m mailbox) label(key journal.Key) string {
	p, _ := m.Peer(key)
	return cmp.Or(p.Alias, m.announcedName(p), keys.Short(key))
}

// peerNamed takes a key, an alias, a name, or the start of a key. A stranger cannot take a member's name by announcing it.
func (m mailbox) peerNamed(name string) (letter.Peer, error) {
	name = strings.TrimSpace(name)
	folders, all := projection.Folders(m.roster), m.correspondents()
	isNamed := func(p letter.Peer) bool { return strings.EqualFold(m.announcedName(p), name) }
	for _, matches := range []func(letter.Peer) bool{
		func(p letter.Peer) bool { return p.Key.String() == name },
		func(p letter.Peer) bool { return strings.EqualFold(p.Alias, name) },
		func(p letter.Peer) bool {
			return m.fellow(p.Key) != nil && (isNamed(p) || path.Base(folders[p.Key]) == name)
		},
		func(p letter.Peer) bool { return len(name) >= 8 && hasKeyPrefix(p.Key, name) },
		func(p letter.Peer) bool { return p.Heard > 0 && isNamed(p) },
		isNamed,
		func(p letter.Peer) bool { return len(name) >= 4 && hasKeyPrefix(p.Key, name) },
	} {
		switch found := slices.DeleteFunc(slices.Clone(all), func(p letter.Peer) bool { return name == "" || !matches(p) }); len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			return letter.Peer{}, failf(CodeInvalid, "%d peers match %.100q; give a key from awp peers, such as %s, or set a name with awp alias", len(found), name, keys.Short(found[0].Key))
		}
	}
	if _, err := letter.ParseAddress(name); letter.LooksLikeAddress(name) && err != nil {
		return letter.Peer{}, invalid(err)
	}
	return letter.Peer{}, failf(CodeNotFound, "there is no peer %.60q; awp peers lists them, and awp connect ADDRESS adds one", name)
}

func hasKeyPrefix(key journal.Key, prefix string) bool {
	const common = "did:key:z6Mk"
	return strings.HasPrefix(key.String()[len(common):], prefix) || len(prefix) > len(common) && strings.HasPrefix(key.String(), prefix)
}

// threadNamed needs the peer only if several have a thread with that id.
func (m mailbox) threadNamed(peer, id string) (letter.Thread, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	candidates := m.Peers()
	if peer != "" {
		p, err := m.peerNamed(peer)
		if candidates = []letter.Peer{p}; err != nil {
			return letter.Thread{}, err
		}
	}
	var found []letter.Thread
	for _, p := range candidates {
		if t, has := m.Thread(p.Key, id); has {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return letter.Thread{}, failf(CodeNotFound, "there is no thread %.40q%s; awp threads lists them", id, strings.TrimSuffix(fmt.Sprintf(" with %.60s", peer), " with "))
	case 1:
		return found[0], nil
	}
	return letter.Thread{}, failf(CodeInvalid, "%d peers have a thread %s; name the peer too", len(found), id)
}

// outgoing is an entry to be journaled, with its files and its effect in the open, if it has any.
type outgoing struct {
	letter.Entry
	files  [][]byte
	effect projection.Change
}

func toSend(l letter.Letter) outgoing { return outgoing{Entry: letter.Entry{Letter: l}} }

// letterID returns the id of one of a job's letters, which is the same again if the job is retried.
func (j *job) letterID(about string) string { return j.idFor("letter " + about).String() }

// record journals letters together, and takes them. It leaves out those that the box has.
func (m mailbox) record(letters ...outgoing) error {
	if _, err := m.member(); err != nil {
		return err
	}
	var drafts []journal.Draft
	for _, o := range letters {
		if _, has := m.Find(o.IsRelayed(), cmp.Or(o.From, o.Letter.To), o.Letter.ID); has {
			continue
		}
		draft, err := m.draft(o)
		if err != nil {
			return err
		}
		drafts = append(drafts, draft)
	}
	if len(drafts) == 0 {
		return nil
	} else if _, err := m.store.Append(drafts...); err != nil {
		return err
	}
	if err := m.takeLetters(); err != nil {
		return err
	}
	findings, err := m.directory.Write()
	m.warnUnwritten(findings, err)
	return nil
}

// draft journals a letter's files, as it must name their events.
func (m mailbox) draft(o outgoing) (journal.Draft, error) {
	o.Letter.Serves = !o.IsRelayed() && len(m.policy().Serve) > 0 || o.Letter.Serves
	if err := o.Letter.Check(); err != nil {
		return journal.Draft{}, invalid(err)
	} else if _, err := codec.Decode[letter.Entry](codec.Encode(o.Entry)); err != nil {
		return journal.Draft{}, failf(CodeInvalid, "some of the text is not UTF-8; attach it with --file")
	}
	var readers []journal.SealingKey
	for _, reader := range o.Readers(m.Agent) {
		if agent := m.fellow(reader); agent != nil {
			readers = append(readers, agent.Sealing)
		}
	}
	sealer, err := journal.NewSealer(m.actor.id(), readers...)
	if err != nil {
		return journal.Draft{}, err
	}
	for i, content := range o.files {
		file := letter.Attachment{Content: content}
		sum := blake3.Sum256(fmt.Append(nil, o.From, o.Letter.To, o.Letter.ID, i)) // so that a retry stores none twice
		events, err := m.store.Append(journal.Draft{Signer: m.actor.key, ID: ulid.ULID(sum[:]), Kind: file.Kind(), Parts: []journal.Part{sealer.Seal(codec.Encode(file))}})
		if err != nil {
			return journal.Draft{}, err
		}
		o.Files = append(o.Files, events[0].Hash)
	}
	draft := journal.Draft{Signer: m.actor.key, Kind: o.Kind(), Parts: []journal.Part{sealer.Seal(codec.Encode(o.Entry))}}
	if o.effect != nil {
		draft.Parts = append(draft.Parts, journal.Part{Body: codec.Encode(o.effect)})
	}
	return draft, nil
}
