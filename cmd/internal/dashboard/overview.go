package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

type metric struct {
	Label, Address string
	Value          int
	// Of is the whole that it is a part of, if there is one.
	Of int
}

func overview(v *visit) (_ view, err error) {
	identity := v.ownFile(workspace.IdentityFile).says
	data := struct {
		Name, Creature, Emoji, Vibe string
		Capabilities                []string
		Metrics                     []metric
		Needs                       paged[need]
		Digest                      *digest
		Active                      paged[*task]
		Boards                      []*board
		Latest                      audit.Page
	}{
		Name: cmp.Or(identity.Name, v.Me().Agent), Creature: identity.Creature, Emoji: identity.Emoji,
		Vibe: cmp.Or(v.ownFile(workspace.SoulFile).says.Vibe, identity.Vibe), Capabilities: identity.Capabilities,
		Active: pageOf(v, "page", v.active, 10), Boards: v.boards[:min(len(v.boards), 5)],
		Metrics: []metric{
			{"Tasks done", "projects", v.completed, v.counted},
			{"Contracts evaluated", "contracts", len(v.contractsByStatus["evaluated"]), len(v.contracts.sorted)},
			{"Artifacts", "artifacts", len(v.artifacts.sorted), 0},
			{"Memory logs", "memory", len(v.daysByReader["own"]), 0},
			{"Profiles", "reputation", len(v.profiles.sorted), 0},
			{"Predictions", "experiences", len(v.attempts.sorted), 0},
		},
	}
	if v.IsLive() {
		if data.Digest, err = digestOf(v); err != nil {
			return view{}, err
		}
	}
	if v.IsLive() && v.HubTrouble() == "" {
		data.Metrics = append(data.Metrics, metric{"Members online", "swarm", online(v.status.Members), v.status.Journal.Members})
	}
	if v.Then == nil {
		data.Needs = pageOf(v, "needs", v.needs(), 10)
	}
	if v.IsLive() {
		data.Latest, err = v.w.Events(v.r.Context(), workspace.EventsRequest{Limit: 8})
	}
	return view{template: "overview", Data: data}, err
}

type digest struct {
	workspace.Digest
	// IsFirst is set if there was no earlier visit. Until is how far it goes.
	IsFirst bool
	Until   string
	Ended   paged[workspace.EndedAttempt]
}

func digestOf(v *visit) (*digest, error) {
	since := cmp.Or(v.lastVisit, time.Now().Add(-24*time.Hour).Truncate(time.Hour))
	d := &digest{IsFirst: v.lastVisit.IsZero(), Until: time.Now().Format(time.RFC3339Nano)}
	var err error
	d.Digest, err = v.visits.digestSince(v, since)
	d.Ended = pageOf(v, "ended", slices.SortedStableFunc(slices.Values(slices.Concat(d.Done, d.Failed)), func(a, b workspace.EndedAttempt) int {
		return b.Ended.Compare(a.Ended)
	}), 8)
	return d, err
}

// TaskAddress returns that of a task, by PROJECT/SLUG.
func (*visit) TaskAddress(name string) string {
	return "projects/" + strings.Replace(escapedPath(strings.TrimPrefix(name, "task:")), "/", "/tasks/", 1)
}

func online(members []workspace.Member) (n int) {
	for _, m := range members {
		if m.Presence != nil && m.Presence.Online || m.Presence == nil && m.Here {
			n++
		}
	}
	return n
}
