package workspace

import (
	"cmp"
	"fmt"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
)

// shortfalls says how an agent falls short of the gates that a project has for it. It goes by the agent's DID,
// whatever its profiles are called.
func (d *desk) shortfalls(member project.Member) (shortfalls []string, err error) {
	if len(member.MinReputation) == 0 {
		return nil, nil
	}
	known, err := d.profilesOf(member.DID)
	profile, signalsErr := d.impartial(known, member.DID)
	for _, gate := range profile.Gaps(member.MinReputation) {
		needed, _ := member.MinReputation.Get(gate)
		has := "no reputation"
		if score, rated := profile.Gated(gate); rated {
			has = protocol.TwoDecimals(score)
		}
		shortfalls = append(shortfalls, fmt.Sprintf("%s has %s for %s, and the project asks for %v", member.Slug, has, gate, needed))
	}
	return shortfalls, cmp.Or(err, signalsErr)
}

// shortfallsIn is [desk.shortfalls] for each of a project's members that has this DID or this slug.
func (d *desk) shortfallsIn(p project.Project, did, slug string) (all []string, err error) {
	for _, member := range p.Members {
		if did != "" && member.DID == did || slug != "" && member.Slug == slug {
			shortfalls, listErr := d.shortfalls(member)
			all, err = append(all, shortfalls...), cmp.Or(err, listErr)
		}
	}
	return all, err
}

// checkGates warns of each gate that a task's new assignee fails.
func (d *desk) checkGates(projectSlug, did, slug string) error {
	parent, err := d.look(project.Path(projectSlug))
	shortfalls, listErr := d.shortfallsIn(projects.of(parent), did, slug)
	d.warnings = append(d.warnings, shortfalls...)
	return cmp.Or(err, listErr)
}

// signedSignals returns, by their subjects, all that were ever signed, those of deleted profiles too. It leaves out
// the signals of agents that are gone, so that an admin can undo what one of those has done.
func (d *desk) signedSignals() (map[string][]reputation.Record, error) {
	ledgers, err := d.state.LedgersWithin(projection.FileID{Path: reputation.Files.Top()})
	bySubject, seen := map[string][]reputation.Record{}, map[reputation.Signed]bool{}
	for _, ledger := range ledgers {
		for _, s := range reputation.SignedIn(ledger) {
			if !seen[s] && !d.isGone(s.Source) {
				seen[s], bySubject[s.Subject] = true, append(bySubject[s.Subject], s.Record())
			}
		}
	}
	return bySubject, err
}

// impartial returns an agent's ratings as gates see them.
func (d *desk) impartial(profiles []reputation.Profile, did string) (_ reputation.Profile, err error) {
	if d.signals == nil {
		d.signals, err = d.signedSignals()
	}
	self := did
	if key, notKey := keys.ParseDID(did); notKey == nil && d.roster.Member(key) != nil { // it may be a further machine's
		self = d.roster.Member(key).Agent.ID.String()
	}
	return reputation.Impartial(profiles, d.signals[did], did, self, d.now), err
}

// impartialProfiles returns each profile as gates see it.
func (d *desk) impartialProfiles() ([]reputation.Profile, error) {
	known, err := d.wholeProfiles()
	byDID := map[string][]reputation.Profile{}
	for _, p := range known {
		byDID[p.AgentDID] = append(byDID[p.AgentDID], p)
	}
	for i, p := range known {
		seen, signalsErr := d.impartial(byDID[p.AgentDID], p.AgentDID)
		known[i].Dimensions, known[i].Domains, err = seen.Dimensions, seen.Domains, cmp.Or(err, signalsErr)
	}
	return known, err
}
