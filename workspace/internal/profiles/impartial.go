package profiles

import (
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace/internal/replica"
)

type signalsBySubject map[string][]reputation.Record

// signedSignals returns all that were ever signed, those of deleted profiles too. It leaves out
// the signals of agents that are gone, so that an admin can undo what one of those has done.
func signedSignals(tx *replica.Txn) (signalsBySubject, error) {
	ledgers, err := tx.State.LedgersWithin(projection.FileID{Path: reputation.Files.Top()})
	bySubject, seen := signalsBySubject{}, map[reputation.Signed]bool{}
	for _, ledger := range ledgers {
		for _, s := range reputation.SignedIn(ledger) {
			if !seen[s] && !tx.IsGone(s.Source) {
				seen[s], bySubject[s.Subject] = true, append(bySubject[s.Subject], s.Record())
			}
		}
	}
	return bySubject, err
}

// Impartial returns an agent's ratings as gates see them.
func Impartial(tx *replica.Txn, profiles []reputation.Profile, did string) (_ reputation.Profile, err error) {
	signals, err := replica.Memo(tx, signedSignals)
	self := did
	if key, notKey := keys.ParseDID(did); notKey == nil && tx.Roster.Member(key) != nil { // it may be a further machine's
		self = tx.Roster.Member(key).Agent.ID.String()
	}
	return reputation.Impartial(profiles, signals[did], did, self, tx.Now), err
}

// AllImpartial returns each profile as gates see it.
func AllImpartial(tx *replica.Txn) ([]reputation.Profile, error) {
	known, err := Whole(tx)
	byDID := map[string][]reputation.Profile{}
	for _, p := range known {
		byDID[p.AgentDID] = append(byDID[p.AgentDID], p)
	}
	for i, p := range known {
		seen, err := Impartial(tx, byDID[p.AgentDID], p.AgentDID)
		if err != nil {
			return nil, err
		}
		known[i].Dimensions, known[i].Domains = seen.Dimensions, seen.Domains
	}
	return known, err
}
