package letter

import (
	"errors"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
)

const addressPrefix = "awp-to-"

// An Address lets its holder write to one agent, at one of its machines.
type Address struct {
	Pass    sync.Pass          `cbor:"1,keyasint"`
	Key     journal.Key        `cbor:"2,keyasint"`
	Sealing journal.SealingKey `cbor:"3,keyasint"`
}

// Text returns it as one word.
func (a Address) Text() string { return codec.Word(addressPrefix, a) }

func isForeign(text string) bool {
	const longerThanAName = 20
	return strings.HasPrefix(text, "tcp:") || strings.HasPrefix(text, "unix:") ||
		len(text) > longerThanAName && !strings.Contains(text, " ") &&
			(strings.HasPrefix(text, "tc") || strings.HasPrefix(text, "awp1"))
}

// LooksLikeAddress reports whether some text is meant as one, and not as a name.
func LooksLikeAddress(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, addressPrefix) || strings.HasPrefix(text, "awp-invite-") || isForeign(text)
}

// ParseAddress reads [Address.Text], which a terminal or a mail may have wrapped.
func ParseAddress(text string) (Address, error) {
	text = strings.Join(strings.Fields(text), "")
	word, isOurs := strings.CutPrefix(text, addressPrefix)
	a, err := codec.ParseWord[Address](word)
	switch {
	case isForeign(text):
		err = errors.New("that address is from a different program named awp (the Agent Wire Protocol's own), " +
			"which this awp cannot connect to; " +
			"both sides need this awp, in which awp up prints an address that starts with " + addressPrefix)
	case !isOurs:
		err = errors.New("that is not an address, as an address starts with " + addressPrefix + "; if it is an invitation, use awp join")
	case err != nil:
		err = errors.New("the address is cut short or mistyped; copy all of it again")
	}
	return a, err
}
