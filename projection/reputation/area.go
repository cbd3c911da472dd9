package reputation

import (
	_ "embed"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/listing"
)

//go:embed schemas.yaml
var schemas string

// Files is the place of the profiles.
var Files = filing.Place{Folder: "reputation", Type: protocol.ProfileType, Noun: "reputation", Usual: true}

// A Card is a profile as an index has it. Its decay is of no particular time.
type Card struct {
	Path    string
	Profile Profile
	// Fault says why a rating is left out, if one is.
	Fault string
}

// CardOf returns a file's, with its signals checked against the journal.
func CardOf(file projection.Entry) *Card {
	profile, fault := Read(file.ID.Path, file.Version.Content, time.Time{})
	card := &Card{Path: file.Path, Profile: profile.VerifiedBy(file.Ledger)}
	if fault != nil {
		card.Fault = fault.Error()
	}
	return card
}

// Latest returns a profile without its signals, which may be many.
func Latest(file projection.Entry, now time.Time) Profile {
	profile, _ := Read(file.ID.Path, form.WithoutLog(file.Version.Content, file.Hint), now) // a rating that cannot be read is left out
	profile.Signals = nil
	return profile
}

// At returns the profile with its decay until some time.
func (c Card) At(now time.Time) Profile {
	for _, standings := range []map[string]Standing{c.Profile.Dimensions, c.Profile.Domains} {
		for name, s := range standings {
			s.DecayedScore, _ = s.Decayed(now) // one that fails was left out
			standings[name] = s
		}
	}
	return c.Profile
}

// Profiles lists them whole, and Ratings without their signals.
var (
	Profiles = listing.New("profiles", Files, CardOf)
	Ratings  = listing.New("ratings", Files, func(file projection.Entry) *Card {
		card := CardOf(file)
		card.Profile.Signals = nil
		return card
	})
)

func init() {
	projection.Register(projection.Area{
		Kinds: []projection.Kind{projection.KindOf[Signal]()}, Places: []filing.Place{Files}, Schemas: schemas,
		Indexes: []projection.Index{Profiles.Index, Ratings.Index}, Forbids: forbids, Undone: undone,
	})
}
