package reputation

import (
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
)

// Impartial returns an agent's ratings as a gate reads them: from the verified signals in every profile with its DID, but for
// those whose source is self. No rating is above what all the signals that were ever signed about it give, so that removing some gains nothing.
func Impartial(profiles []Profile, ever []Record, did, self string, now time.Time) Profile {
	var listed []Record
	for _, p := range profiles {
		if p.AgentDID == did {
			listed = append(listed, p.Signals...)
		}
	}
	isPartial := func(r Record) bool { return !r.Verified || r.Source == self }
	result := rated(did, slices.DeleteFunc(listed, isPartial), now)
	ceiling := rated(did, slices.DeleteFunc(slices.Clone(ever), isPartial), now)
	lower(result.Dimensions, ceiling.Dimensions)
	lower(result.Domains, ceiling.Domains)
	return result
}

func lower(standings, ceilings map[string]Standing) {
	for name, s := range standings {
		if ceiling, has := ceilings[name]; has && ceiling.DecayedScore < s.DecayedScore {
			standings[name] = ceiling
		}
	}
}

func rated(did string, signals []Record, now time.Time) Profile {
	slices.SortStableFunc(signals, func(a, b Record) int {
		return strings.Compare(protocol.Instant(a.Timestamp), protocol.Instant(b.Timestamp))
	})
	result := Profile{AgentDID: did, Dimensions: map[string]Standing{}, Domains: map[string]Standing{}, Signals: signals}
	for _, signal := range signals {
		standings, name := result.Dimensions, signal.Dimension
		if name == DomainDimension {
			standings, name = result.Domains, signal.Domain
		}
		at, err := protocol.ParseStamp(signal.Timestamp)
		if err != nil || protocol.CheckUnit("", signal.Score) != nil {
			continue
		}
		var before *Rating
		if s, has := standings[name]; has {
			before = &s.Rating
		}
		after, _ := before.After(signal.Score, at) // both fail only for a time that cannot be read
		decayed, _ := after.Decayed(now)
		standings[name] = Standing{after, decayed}
	}
	return result
}
