package replica

import (
	"crypto/ed25519"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
)

// An Actor is a member whose key is on this replica.
type Actor struct {
	Key    ed25519.PrivateKey
	Author *projection.Author
}

// ID returns its member's key.
func (a Actor) ID() journal.Key { return journal.KeyOf(a.Key) }

// host lets a further agent act on the replica.
func (r *Replica) host(s home.Agent) error {
	author, err := projection.NewAuthor(s.Key(), journal.SealingSecret(s.Secret).Key())
	if err != nil {
		return err
	}
	r.further.Store(new(append(slices.Clip(*r.further.Load()), Actor{s.Key(), author})))
	r.folder.AddAuthor(author)
	return nil
}

// AddActor lets an agent act whose key is in the settings, and whose admission is in the journal.
func (tx *Txn) AddActor(s home.Agent) error {
	fold := tx.Replica.Settings().FoldConfig()
	tx.State.SetMembers(fold.Members, fold.Secrets)
	return tx.Replica.host(s)
}

// Holds reports whether a member's key is on this replica.
func (r *Replica) Holds(member journal.Key) bool {
	s := r.Settings()
	return member == s.Member || slices.ContainsFunc(s.Agents, func(a home.Agent) bool { return a.Member() == member })
}

// ActorNamed returns the local agent with a name, a folder or a DID.
func (r *Replica) ActorNamed(name string) (Actor, error) {
	roster, err := r.Roster()
	if err != nil {
		return Actor{}, err
	}
	var names []string
	folders := roster.Folders()
	for _, a := range r.Actors() {
		m := roster.Member(a.ID())
		if m == nil {
			continue
		}
		if strings.EqualFold(name, m.Agent.Name) || name == path.Base(folders[m.Agent.ID]) || name == m.Agent.ID.String() ||
			name == m.Key.String() {
			return a, nil
		}
		names = append(names, m.Agent.Name)
	}
	return Actor{}, op.Failf(op.CodeNotFound, "this replica has no agent %.100q, only %s; add one with awp agent add",
		name, strings.Join(names, ", "))
}

// Actors returns the first one, and then the further ones.
func (r *Replica) Actors() []Actor { return append([]Actor{r.First}, *r.further.Load()...) }
