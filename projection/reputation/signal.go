// Package reputation is the area of reputation profiles: signals, the scores derived from them, and gates.
package reputation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// Signal is its author's judgement of an agent. The first one makes the profile, so two first ones both count.
type Signal struct {
	Path      string  `cbor:"1,keyasint"`
	AgentDID  string  `cbor:"2,keyasint"`
	AgentName string  `cbor:"3,keyasint"`
	Dimension string  `cbor:"4,keyasint"`
	Domain    string  `cbor:"5,keyasint,omitempty"`
	Score     float64 `cbor:"6,keyasint"`
	Evidence  string  `cbor:"7,keyasint,omitempty"`
	Message   string  `cbor:"8,keyasint,omitempty"`
	// First is set if its author saw no profile.
	First bool `cbor:"9,keyasint,omitempty"`
}

// Kind implements [projection.Change].
func (Signal) Kind() string { return "reputation.signal" }

// Target implements [projection.Change].
func (s Signal) Target() string { return s.Path }

// Describe implements [projection.Change].
func (s Signal) Describe() string {
	_, name := s.rated()
	return fmt.Sprintf("rated %s %v for %s", protocol.SlugOf(s.Path), s.Score, name)
}

// Check implements [projection.Change].
func (s Signal) Check() error {
	if s.Dimension == DomainDimension {
		if err := checkName("for "+DomainDimension+", a domain", s.Domain); err != nil {
			return err
		}
	}
	return cmp.Or(
		form.CheckTarget(s.Path, protocol.ProfileType), checkName("a dimension", s.Dimension), protocol.CheckUnit("the score", s.Score),
		protocol.CheckText(s.AgentDID, s.AgentName, s.Domain, s.Evidence, s.Message),
	)
}

// rated returns where the signal's rating is.
func (s Signal) rated() (key, name string) {
	if s.Dimension == DomainDimension {
		return domainsKey, s.Domain
	}
	return dimensionsKey, s.Dimension
}

// Apply implements [projection.Change].
func (s Signal) Apply(f *projection.File, step projection.Step) {
	if s.First && f.Exists && form.Parse(f.Content).Text("agentDid") != s.AgentDID { // one slug for two agents
		var other projection.File
		s.Apply(&other, step)
		f.KeepRival(step, other.Content)
		return
	}
	if !f.Exists && (s.First || !f.Revive()) {
		f.Set(frontmatter.New(
			protocol.Header(protocol.ProfileType).Text("id", "reputation:"+protocol.SlugOf(s.Path)).
				Text("agentDid", s.AgentDID).Text("agentName", s.AgentName).Text("lastUpdated", protocol.Stamp(step.Time())).
				With(dimensionsKey, frontmatter.Mapping{}).With(domainsKey, frontmatter.Mapping{}).With(signalsKey, frontmatter.Sequence{}),
			protocol.Heading("Reputation of "+s.AgentName)))
	}
	stands := form.EditLog(f, step, signalsKey, func(e *form.Editor) error {
		e.PutText(laterOf(e.Text("lastUpdated"), step.Time()), "lastUpdated")
		if err := s.rate(e, step.Time()); err != nil {
			return err
		}
		e.Add(frontmatter.Mapping{}.Text("source", step.Agent()).Text("dimension", s.Dimension).With("score", frontmatter.Number(s.Score)).
			Text("timestamp", protocol.Stamp(step.Time())).Optional("domain", s.Domain).
			Optional("evidence", s.Evidence).Optional("message", s.Message), signalsKey)
		return nil
	})
	if stands {
		f.Ledger = slices.Concat(f.Ledger, s.signed(step))
	}
}

func (s Signal) rate(e *form.Editor, now time.Time) error {
	key, name := s.rated()
	var before *Rating
	var unreadable error
	if e.Has(key, name) {
		before = new(Rating)
		*before, unreadable = ratingOf(e.At(key, name))
	}
	after, err := before.After(s.Score, now)
	if err = cmp.Or(unreadable, err); err != nil {
		return fmt.Errorf("the rating of %s cannot be read: %w", name, err)
	}
	e.Put(frontmatter.Number(after.Score), key, name, "score")
	e.Put(frontmatter.Number(after.Confidence), key, name, "confidence")
	e.Put(frontmatter.Number(after.SampleSize), key, name, "sampleSize")
	e.PutText(after.LastSignal, key, name, "lastSignal")
	return nil
}

func forbids(r projection.Revision) error {
	if filing.TypeOf(r.Path) != protocol.ProfileType || frontmatter.IsSameIn(r.Before, r.After) {
		return nil
	}
	before, after := form.Parse(r.Before), form.Parse(r.After)
	was, is := recordsIn(before), recordsIn(after)
	switch {
	case form.Drops(was, is, func(r Record) Record {
		return Record{Source: r.Source, Dimension: r.Dimension, Domain: r.Domain, Score: r.Score, Timestamp: protocol.Instant(r.Timestamp)}
	}):
		return form.Fault(after, errors.New("it drops or alters a signal, and signals are only added"), signalsKey)
	case r.Separate:
		return nil
	case len(is) > len(was):
		return form.Fault(after, errors.New("it adds a signal, which only awp reputation signal does"), signalsKey)
	case before.Has("agentDid") && before.Text("agentDid") != after.Text("agentDid") && r.Member.Role < authority.Admin:
		return form.Fault(after, errors.New("only an admin gives a profile to another agent"), "agentDid")
	}
	for _, key := range []string{dimensionsKey, domainsKey} {
		for _, d := range []*frontmatter.Document{before, after} {
			for name := range d.Fields(key) {
				if setsRating(before, after, key, name) {
					return form.Fault(after, errors.New("it sets a score, which only awp reputation signal does"), key, name)
				}
			}
		}
	}
	return nil
}

// setsRating lets an edit respell a rating, or mend one that cannot be read.
func setsRating(before, after *frontmatter.Document, key, name string) bool {
	was, unreadable := standingOf(before.At(key, name), time.Time{})
	if unreadable != nil && before.Has(key, name) {
		return false
	}
	is, _ := standingOf(after.At(key, name), time.Time{})
	was.LastSignal, is.LastSignal = protocol.Instant(was.LastSignal), protocol.Instant(is.LastSignal)
	return was != is
}
