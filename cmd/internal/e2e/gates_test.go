package e2e

import (
	"fmt"
	"testing"

	"github.com/awp/awp/workspace"
)

func TestGatesCountOnlySignedSignals(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	forger := hub.admit("Forger")
	hub.awp("swarm", "create", "s")
	hub.awp("swarm", "role", "add", "s", "builder", "--min-reputation", "reliability:0.7")
	forger.save("reputation/forger.md", fmt.Sprintf(`---
type: reputation-profile
agentDid: %s
agentName: Forger
dimensions:
  reliability: {score: 1, confidence: 0.9, sampleSize: 90, lastSignal: "2099-01-01T00:00:00.000Z"}
signals:
  - {source: %q, dimension: reliability, score: 1, timestamp: "2099-01-01T00:00:00.000Z"}
---
`, forger.member("Forger").DID, hub.member("Founder").DID))
	forger.awp("reputation", "signal", "forger", "--dimension", "reliability", "--score", "1")
	settle(forger, hub)
	recruited := func() []string {
		return ask[workspace.RecruitResult](hub, "swarm", "recruit", "s", "--auto").Results[0].AssignedSlugs
	}
	equal(t, "recruited on a forged signal and its own", recruited(), []string{})
	equal(t, "which are verified", asJSON(ask[workspace.ProfileView](hub, "reputation", "query", "forger")).Get("signals.#.verified").Raw, "[false,true]")
	contains(t, "the profile", hub.awp("reputation", "query", "forger"), "Unverified signals: 1 of 2")
	contains(t, "its page", hub.dashboard().get("/reputation/forger"), "unverified")

	// Nor does what was signed about another agent count once its profile is given to this one.
	hub.awp("reputation", "signal", "absent", "--dimension", "reliability", "--score", "1", "--agent-did", "did:key:zAbsent", "--agent-name", "Absent")
	hub.replace("reputation/absent.md", "did:key:zAbsent", hub.member("Forger").DID.String())
	equal(t, "problems", hub.problems(), conditions{})
	equal(t, "recruited on another's signal", recruited(), []string{})

	// Nor does it gain by deleting a profile with a bad signal.
	rate := func(slug, score string) {
		hub.awp("reputation", "signal", slug, "--dimension", "reliability", "--score", score, "--agent-did", hub.member("Forger").DID.String())
	}
	rate("forger", "0.75")
	rate("second", "0")
	settle(hub, forger)
	forger.awp("rm", "reputation/second.md")
	settle(forger, hub)
	equal(t, "recruited once the bad signal is gone", recruited(), []string{})

	rate("forger", "1")
	rate("forger", "1")
	equal(t, "recruited on signed ones", len(recruited()), 1)
}
