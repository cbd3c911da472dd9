package authority

import (
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/awp/awp/journal"
)

// Format is the latest set of kinds that this release knows. The bytes around them have a version of their own, [journal.Format].
const Format = 2

type upgrade struct {
	Format int `cbor:"1,keyasint"`
}

// Upgrade returns an event that says the journal has this release's format. A replica of an earlier release
// goes on storing and relaying events, but folds no more, since its files would be wrong.
func Upgrade(signer ed25519.PrivateKey) journal.Draft {
	return draft(signer, kindUpgrade, upgrade{Format})
}

func (u upgrade) apply(r *Roster, e *journal.Event) error {
	m, err := r.standing(e.Author, horizon{e})
	if err != nil {
		return err
	} else if m.Role < Admin {
		return errors.New("only an admin or an owner upgrades the journal")
	}
	r.format = max(r.format, u.Format)
	return nil
}

func (u upgrade) describe(*Roster) string { return fmt.Sprint("gave the journal format ", u.Format) }

// Format returns the latest that the journal has been upgraded to.
func (r *Roster) Format() int { return max(r.format, 1) }
