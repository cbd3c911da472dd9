package reputation

import (
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
)

// Impartial returns an agent's ratings as a gate reads them: from the verified signals in every profile with its DID,
// but for its own. agentOf returns the agent of a machine's DID, and any other DID as it is.
func Impartial(profiles []Profile, did string, agentOf func(did string) string, now time.Time) Profile {
	var signals []Record
	for _, p := range profiles {
		if p.AgentDID == did {
			signals = append(signals, p.Signals...)
		}
	}
	subject := agentOf(did)
	signals = slices.DeleteFunc(signals, func(r Record) bool { return !r.Verified || r.Source == subject })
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
		if s, rated := standings[name]; rated {
			before = &s.Rating
		}
		after, _ := before.After(signal.Score, at) // both fail only for a time that cannot be read
		decayed, _ := after.Decayed(now)
		standings[name] = Standing{after, decayed}
	}
	return result
}
