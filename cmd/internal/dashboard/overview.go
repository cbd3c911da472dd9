package dashboard

import (
	"cmp"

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
	identity := v.ownFile(workspace.IdentityFile).fields
	data := struct {
		Name, Creature, Emoji, Vibe string
		Capabilities                []string
		Metrics                     []metric
		Warnings                    paged[string]
		Active                      paged[*task]
		Boards                      []*board
		Latest                      audit.Page
	}{
		Name: cmp.Or(identity.Text("name"), v.Me().Agent), Creature: identity.Text("creature"), Emoji: identity.Text("emoji"),
		Vibe: cmp.Or(v.ownFile(workspace.SoulFile).fields.Text("vibe"), identity.Text("vibe")), Capabilities: identity.Texts("capabilities"),
		Warnings: pageOf(v, "warnings", v.status.Health.Warnings, 5), Active: pageOf(v, "page", v.active, 10), Boards: v.boards[:min(len(v.boards), 5)],
		Metrics: []metric{
			{"Tasks done", "projects", v.completed, v.counted},
			{"Contracts evaluated", "contracts", len(v.contractsByStatus["evaluated"]), len(v.contracts.sorted)},
			{"Artifacts", "artifacts", len(v.artifacts.sorted), 0},
			{"Memory logs", "memory", len(v.days.sorted), 0},
			{"Profiles", "reputation", len(v.profiles.sorted), 0},
			{"Predictions", "experiences", len(v.attempts.sorted), 0},
		},
	}
	if v.IsLive() {
		data.Metrics = append(data.Metrics, metric{"Members online", "swarm", online(v.status.Members), v.status.Journal.Members})
	}
	if v.Then == nil {
		data.Latest, err = v.w.Events(v.r.Context(), workspace.EventsRequest{Limit: 8})
	}
	return view{template: "overview", Data: data}, err
}

func online(members []workspace.Member) (n int) {
	for _, m := range members {
		if m.Presence != nil && m.Presence.Online || m.Presence == nil && m.Here {
			n++
		}
	}
	return n
}
