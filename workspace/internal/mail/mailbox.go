// Package mail carries letters between agents.
package mail

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// A mailbox is a transaction with the acting agent's letters, all of which have been taken.
type mailbox struct {
	tx   *replica.Txn
	box  *letter.Box
	live *mailState
}

func boxOf(tx *replica.Txn, agent journal.Key) *letter.Box {
	return &letter.Box{Agent: agent, Index: projection.Delivered(tx.Store), Marks: tx.Store.Table("read")}
}

// TakeLetters brings each local agent's box up to date.
func TakeLetters(tx *replica.Txn) error {
	if err := tx.State.Advance(); err != nil {
		return err
	}
	return tx.State.TakeDeliveries(func(batch *journal.Batch, delivery projection.Delivery) error {
		mailStateOf(tx).announceChange()
		return boxOf(tx, delivery.Reader).Take(batch, delivery)
	})
}

// mailState is what an open replica knows of its mail besides the journal. Only a transaction may use it.
type mailState struct {
	// mailChanged closes when a letter is next taken.
	mailChanged chan struct{}
	// links, and answering, which marks the peers whose requests are running, are by our key and then theirs.
	links     map[[2]journal.Key]*link
	answering map[[2]journal.Key]bool
}

func mailStateOf(tx *replica.Txn) *mailState {
	s := replica.PartOf[mailState](tx.Replica)
	if s.mailChanged == nil {
		*s = mailState{make(chan struct{}), map[[2]journal.Key]*link{}, map[[2]journal.Key]bool{}}
	}
	return s
}

// announceChange wakes those who wait for letters.
func (s *mailState) announceChange() {
	close(s.mailChanged)
	s.mailChanged = make(chan struct{})
}

func mailboxOf(tx *replica.Txn) mailbox {
	return mailbox{tx, boxOf(tx, tx.Me.Agent.ID), mailStateOf(tx)}
}

func atMailbox[Out any](j *replica.Job, work func(mailbox) (Out, error)) (Out, error) {
	return replica.Update(j, func(tx *replica.Txn) (out Out, err error) {
		m := mailboxOf(tx)
		if err := TakeLetters(tx); err != nil {
			return out, err
		}
		if tx.Replica.Daemon == nil {
			_ = m.doDuties(nil) // they keep, and a full disk must not stop a read
		}
		out, err = work(m)
		return out, errors.Join(m.box.Err(), err)
	})
}

// mailOperation defines an operation that works at a mailbox.
func mailOperation[In, Out any](name string, t op.Traits, run func(mailbox, In) (Out, error)) *op.Operation[In, Out] {
	return replica.Define(name, t|op.Letters, func(j *replica.Job, in In) (Out, error) {
		return atMailbox(j, func(m mailbox) (Out, error) { return run(m, in) })
	})
}

// awaitMail looks again at each new letter, until holds does or time is up. With no daemon none can come, so it looks
// once.
func awaitMail(j *replica.Job, patience time.Duration, holds func(mailbox) (bool, error)) (bool, error) {
	ctx, cancel := context.WithTimeout(j.Ctx, patience)
	defer cancel()
	for {
		var changed <-chan struct{}
		held, err := atMailbox(j, func(m mailbox) (bool, error) {
			changed = m.live.mailChanged
			return holds(m)
		})
		if held || err != nil || j.Replica.Daemon == nil {
			return held, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false, j.Ctx.Err()
		}
	}
}

// fellow returns the agent of the swarm with a DID, if it still has a machine.
func (m mailbox) fellow(key journal.Key) *authority.Agent {
	for _, member := range m.tx.Roster.Members() {
		if member.Agent.ID == key && !m.tx.Roster.Removed(member.Key) {
			return member.Agent
		}
	}
	return nil
}

// principal returns the agent of a present member's key, and any other key as it is.
func (m mailbox) principal(key journal.Key) journal.Key {
	if member, err := m.tx.Roster.Present(key); err == nil {
		return member.Agent.ID
	}
	return key
}

// correspondents returns the swarm's other agents, and the peers.
func (m mailbox) correspondents() (all []letter.Peer) {
	all = m.box.Peers()
	for _, member := range m.tx.Roster.Members() {
		if key := member.Agent.ID; key != m.box.Agent && !m.tx.Roster.Removed(member.Key) &&
			!slices.ContainsFunc(all, func(p letter.Peer) bool { return p.Key == key }) {
			all = append(all, letter.Peer{Card: letter.Card{Key: key}})
		}
	}
	return all
}

func (m mailbox) announcedName(p letter.Peer) string {
	if member := m.tx.Roster.Member(p.Key); member != nil {
		return member.Agent.Name
	}
	return p.Name
}

// label returns what to call someone.
func (m mailbox) label(key journal.Key) string {
	p, _ := m.box.Peer(key)
	return cmp.Or(p.Alias, m.announcedName(p), keys.Short(key))
}

// peerNamed takes a key, an alias, a name, or the start of a key. A stranger cannot take a member's name by announcing
// it.
func (m mailbox) peerNamed(name string) (letter.Peer, error) {
	name = strings.TrimSpace(name)
	folders, all := m.tx.Roster.Folders(), m.correspondents()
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
		switch found := slices.DeleteFunc(slices.Clone(all), func(p letter.Peer) bool {
			return name == "" || !matches(p)
		}); len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			return letter.Peer{}, op.Invalidf(
				"%d peers match %.100q; give a key from awp peers, such as %s, or set a name with awp alias",
				len(found), name, keys.Short(found[0].Key))
		}
	}
	if _, err := letter.ParseAddress(name); letter.LooksLikeAddress(name) && err != nil {
		return letter.Peer{}, op.Invalid(err)
	}
	return letter.Peer{}, op.Failf(op.CodeNotFound,
		"there is no peer %.60q; awp peers lists them, and awp connect ADDRESS adds one", name)
}

func hasKeyPrefix(key journal.Key, prefix string) bool {
	const common = "did:key:z6Mk"
	return strings.HasPrefix(key.String()[len(common):], prefix) ||
		len(prefix) > len(common) && strings.HasPrefix(key.String(), prefix)
}

// threadNamed needs the peer only if several have a thread with that id.
func (m mailbox) threadNamed(peer, id string) (letter.Thread, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	candidates := m.box.Peers()
	if peer != "" {
		p, err := m.peerNamed(peer)
		if candidates = []letter.Peer{p}; err != nil {
			return letter.Thread{}, err
		}
	}
	var found []letter.Thread
	for _, p := range candidates {
		if t, has := m.box.Thread(p.Key, id); has {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return letter.Thread{}, op.Failf(op.CodeNotFound, "there is no thread %.40q%s; awp threads lists them",
			id, strings.TrimSuffix(fmt.Sprintf(" with %.60s", peer), " with "))
	case 1:
		return found[0], nil
	}
	return letter.Thread{}, op.Invalidf("%d peers have a thread %s; name the peer too", len(found), id)
}

// outgoing is an entry to be journaled, with its files and its effect in the open, if it has any.
type outgoing struct {
	letter.Entry
	files  [][]byte
	effect projection.Change
}

func toSend(l letter.Letter) outgoing { return outgoing{Entry: letter.Entry{Letter: l}} }

// letterID returns the id of one of a job's letters, which is the same again if the job is retried.
func letterID(j *replica.Job, about string) string { return j.IDFor("letter " + about).String() }

// record journals letters together, and takes them. It leaves out those that the box has.
func (m mailbox) record(letters ...outgoing) error {
	if _, err := m.tx.Job.Member(); err != nil {
		return err
	}
	var drafts []journal.Draft
	for _, o := range letters {
		if _, has := m.box.Find(o.IsRelayed(), cmp.Or(o.From, o.Letter.To), o.Letter.ID); has {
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
	} else if _, err := m.tx.Append(drafts...); err != nil {
		return err
	}
	if err := TakeLetters(m.tx); err != nil {
		return err
	}
	m.tx.WriteFiles()
	return nil
}

// draft journals a letter's files, as it must name their events.
func (m mailbox) draft(o outgoing) (journal.Draft, error) {
	o.Letter.Serves = !o.IsRelayed() && len(m.policy().Serve) > 0 || o.Letter.Serves
	if err := o.Letter.Check(); err != nil {
		return journal.Draft{}, op.Invalid(err)
	} else if _, err := codec.Decode[letter.Entry](codec.Encode(o.Entry)); err != nil {
		return journal.Draft{}, op.Invalidf("some of the text is not UTF-8; attach it with --file")
	}
	var readers []journal.SealingKey
	for _, reader := range o.Readers(m.box.Agent) {
		if agent := m.fellow(reader); agent != nil {
			readers = append(readers, agent.Sealing)
		}
	}
	sealer, err := journal.NewSealer(m.tx.Actor.ID(), readers...)
	if err != nil {
		return journal.Draft{}, err
	}
	for i, content := range o.files {
		file := letter.Attachment{Content: content}
		sum := blake3.Sum256(fmt.Append(nil, o.From, o.Letter.To, o.Letter.ID, i)) // so that a retry stores none twice
		events, err := m.tx.Append(journal.Draft{
			Signer: m.tx.Actor.Key, ID: ulid.ULID(sum[:]), Kind: file.Kind(),
			Parts: []journal.Part{sealer.Seal(codec.Encode(file))},
		})
		if err != nil {
			return journal.Draft{}, err
		}
		o.Files = append(o.Files, events[0].Hash)
	}
	draft := journal.Draft{
		Signer: m.tx.Actor.Key, Kind: o.Kind(), Parts: []journal.Part{sealer.Seal(codec.Encode(o.Entry))},
	}
	if o.effect != nil {
		draft.Parts = append(draft.Parts, journal.Part{Body: codec.Encode(o.effect)})
	}
	return draft, nil
}
