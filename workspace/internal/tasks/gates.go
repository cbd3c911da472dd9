package tasks

import (
	"fmt"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
)

// shortfallsOf says how an agent falls short of the gates that a project has for it. It goes by the agent's DID,
// whatever its profiles are called.
func shortfallsOf(tx *replica.Txn, member project.Member) (shortfalls []string, err error) {
	if len(member.MinReputation) == 0 {
		return nil, nil
	}
	known, err := profiles.OfAgent(tx, member.DID)
	if err != nil {
		return nil, err
	}
	profile, err := profiles.Impartial(tx, known, member.DID)
	if err != nil {
		return nil, err
	}
	for _, gate := range profile.Gaps(member.MinReputation) {
		needed, _ := member.MinReputation.Get(gate)
		has := "no reputation"
		if score, rated := profile.Gated(gate); rated {
			has = protocol.TwoDecimals(score)
		}
		shortfalls = append(shortfalls,
			fmt.Sprintf("%s has %s for %s, and the project asks for %v", member.Slug, has, gate, needed))
	}
	return shortfalls, nil
}

// shortfallsIn is [shortfallsOf] for each of a project's members that has this DID or this slug.
func shortfallsIn(tx *replica.Txn, p project.Project, did, slug string) (all []string, err error) {
	for _, member := range p.Members {
		if did != "" && member.DID == did || slug != "" && member.Slug == slug {
			shortfalls, err := shortfallsOf(tx, member)
			if err != nil {
				return nil, err
			}
			all = append(all, shortfalls...)
		}
	}
	return all, nil
}

// checkGates warns of each gate that a task's new assignee fails.
func checkGates(tx *replica.Txn, projectSlug, did, slug string) error {
	parent, err := tx.File(project.Path(projectSlug))
	if err != nil {
		return err
	}
	shortfalls, err := shortfallsIn(tx, projects.Parse(parent), did, slug)
	if err != nil {
		return err
	}
	tx.Warnings = append(tx.Warnings, shortfalls...)
	return nil
}
