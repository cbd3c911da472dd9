package overview

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// Health lists what needs attention, each with its cure.
type Health struct {
	// Status is "healthy" or "warnings".
	Status   string   `json:"status"`
	Warnings []string `json:"warnings"`
}

func (h *Health) warn(format string, args ...any) {
	h.Status, h.Warnings = "warnings", append(h.Warnings, fmt.Sprintf(format, args...))
}

// tolerableSkew is well below the shortest lease that makes sense across machines.
const tolerableSkew = 5 * time.Second

func (h *Health) checkClocks(members []cluster.Member) {
	for _, m := range members {
		if m.Presence != nil {
			if skew := time.Duration(m.Presence.SkewMillis) * time.Millisecond; skew.Abs() > tolerableSkew {
				h.warn("the clock of %s differs from the hub's by %v; correct that clock, because the later of two changes wins",
					m.Name, skew.Abs().Round(time.Second))
			}
		}
	}
}

func (h *Health) checkHubs(members []cluster.Member) {
	for _, m := range members {
		if m.Hub == "active" && m.Presence != nil && !m.Presence.Online {
			h.warn("the hub of %s does not answer, and claims need two of the three hubs; "+
				"run awp up on that machine or, if the hubs have changed meanwhile, run awp hub address there and awp join TOKEN here", m.Name)
		}
	}
}

func (h *Health) checkPeers(peers []mail.Peer) {
	for _, p := range peers {
		if p.Refusal != "" && p.Outbox > 0 {
			h.warn("%s refuses your letters: %s", letter.Inline(p.Label()), p.Refusal)
		}
		if p.OutOfAllowance {
			h.warn("letters from %s are refused, as it has used up its allowance; "+
				"run awp unblock %s to allow more, or awp block %[2]s to refuse them all", letter.Inline(p.Label()), p.Short)
		}
	}
}

func (h *Health) checkTasks(stuck []tasks.Stuck) {
	const most = 30
	stuck = slices.DeleteFunc(slices.Clone(stuck), func(s tasks.Stuck) bool { return s.Expected })
	for _, s := range stuck[:min(len(stuck), most)] {
		h.warn("%s", s)
	}
	if len(stuck) > most {
		h.warn("%d more tasks are stuck; awp status --json lists them under stuck", len(stuck)-most)
	}
}

func checkEvents(tx *replica.Txn, h *Health) error {
	for _, head := range tx.Store.Heads() {
		e, err := tx.Store.Get(head)
		if err != nil {
			return err
		}
		if made := replica.TimeOf(e); made.Sub(tx.Now) > 10*time.Minute {
			h.warn("event %s is dated %s; the clock is wrong on its author's machine or on this machine", head.Short(), made.Format(time.RFC3339))
		}
	}
	incomplete, err := tx.Replica.ForSync().Missing()
	if err != nil {
		return err
	}
	if len(incomplete) > 0 {
		h.warn("%s", cluster.ExplainIncomplete(tx.Replica, incomplete))
	}
	kinds, err := tx.State.UnknownKinds()
	if len(kinds) > 0 {
		h.warn("events of the kinds %s need a newer release of awp", strings.Join(kinds, ", "))
	}
	return err
}
