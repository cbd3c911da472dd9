// Package lock is the area of leased locks on anything that has a name. A lock has a path, but never a file: all that
// is known of it is in that path's ledger.
package lock

import (
	"errors"
	"fmt"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
)

// Folder starts the path of each lock.
const Folder = ".locks"

// MaxName is the most bytes in a name.
const MaxName = 1024

// PathOf returns that of the lock with a name.
func PathOf(name string) string { return Folder + "/" + lease.Digest(name).String() }

// IsPath reports whether a path is a lock's.
func IsPath(path string) bool { return strings.HasPrefix(path, Folder+"/") }

// State is a lock's last lease.
type State struct {
	Name  string
	Lease lease.Lease
}

// StateOf reads a ledger.
func StateOf(ledger []byte) State {
	s, _ := codec.Decode[State](ledger) // a lock that was never taken has none
	return s
}

// Turn records that a lock was granted or renewed or, without a grant, that it was released.
type Turn struct {
	Path     string       `cbor:"1,keyasint"`
	Name     string       `cbor:"2,keyasint"`
	Grant    *lease.Grant `cbor:"3,keyasint,omitzero"`
	Released lease.Token  `cbor:"4,keyasint,omitzero"`
}

// Kind implements [projection.Change].
func (Turn) Kind() string { return "lock.turn" }

// Target implements [projection.Change].
func (t Turn) Target() string { return t.Path }

// StatedScope implements [projection.Scoped].
func (Turn) StatedScope() filing.Scope { return filing.Shared }

// Describe implements [projection.Change].
func (t Turn) Describe() string {
	switch {
	case t.Grant == nil:
		return fmt.Sprintf("released the lock %.80q", t.Name)
	case t.Grant.Lease.Renewals > 0:
		return fmt.Sprintf("renewed the lock %.80q", t.Name)
	}
	return fmt.Sprintf("took the lock %.80q, with the token %s", t.Name, t.Grant.Lease.Token)
}

// Check implements [projection.Change].
func (t Turn) Check() error {
	if !IsPath(t.Path) || len(t.Name) > MaxName {
		return errors.New("that is no lock")
	}
	return nil
}

// Apply implements [projection.Change].
func (t Turn) Apply(f *projection.File, step projection.Step) {
	s, author := StateOf(f.Ledger), step.Member.Agent.ID
	switch g := t.Grant; {
	case g == nil && t.Released != s.Lease.Token: // it is over already
		return
	case g == nil && s.Lease.Agent != author && step.Member.Role < authority.Admin:
		f.Refuse(step, fmt.Errorf("%w: only its holder or an admin releases a lock", projection.ErrForbidden))
		return
	case g == nil:
		s.Lease.Released = true
	case g.Lease.Agent != author || step.RoleOf(g.Arbiter) < authority.Admin || !g.Verify(step.Event.Journal, t.Path):
		f.Refuse(step, errors.New("no hub granted its author this lock"))
		return
	default:
		s.Name, s.Lease = t.Name, s.Lease.Merge(g.Lease)
	}
	f.Ledger = codec.Encode(s)
}

func init() {
	projection.Register(projection.Area{Kinds: []projection.Kind{projection.KindOf[Turn]().Since(2)}})
}
