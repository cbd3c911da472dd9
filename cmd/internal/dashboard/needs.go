package dashboard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// A need is something that waits for a person. It is about one of a task, a conflict, a file and a thread, or else is only Text.
type need struct {
	ID, Kind, Text string
	Task           *task
	Conflict       *workspace.Conflict
	File           *projection.Finding
	Asked          *unanswered
}

// FileVersion is what an action on its file names.
func (n need) FileVersion() string { return versionOfFinding(*n.File) }

// needs returns them all. Each warning of awp status is among them.
func (v *visit) needs() (all []need) {
	warnings := slices.Clone(v.status.Health.Warnings)
	take := func(start string) (warning string) {
		if at := slices.IndexFunc(warnings, func(w string) bool { return strings.HasPrefix(w, start) }); at >= 0 {
			warning = warnings[at]
			warnings = slices.Delete(warnings, at, at+1)
		}
		return warning
	}
	for i, c := range v.conflicts.Conflicts {
		all = append(all, need{ID: c.ID, Kind: "conflict", Conflict: &v.conflicts.Conflicts[i]})
	}
	take("open conflicts: ")
	for i, f := range v.status.Problems {
		all = append(all, need{ID: f.Path, Kind: "file", Text: take(f.Path + " "), File: &v.status.Problems[i]})
	}
	var late []need
	isListed := map[*task]bool{}
	for _, s := range v.status.Stuck {
		if t := v.taskNamed(s.Task); t != nil && !isListed[t] && (!s.Expected || t.Status == "review") {
			take(s.String())
			n := need{ID: t.ID(), Kind: "stuck", Text: s.Why + "; " + s.Cure, Task: t}
			if s.Expected {
				n.Kind = "review"
			}
			isListed[t], all = true, append(all, n)
		}
	}
	all = append(all, v.workersNeeds(isListed)...)
	for _, t := range v.tasks.sorted {
		if t.Deadline != "" && t.IsOpen() && stamp(t.Deadline).Before(time.Now()) && take(fmt.Sprintf("Task %q is past deadline", t.Slug)) != "" {
			late = append(late, need{ID: t.ID(), Kind: "late", Text: "is past deadline", Task: t})
		}
	}
	for _, asked := range v.unanswered {
		all = append(all, need{ID: asked.Thread.Path, Kind: "letter", Asked: &asked})
	}
	var others []need
	for _, warning := range warnings {
		others = append(others, need{ID: warning, Kind: "warning", Text: warning})
	}
	return slices.Concat(others, all, late)
}

// workersNeeds returns the tasks that have failed and wait for a retry, and those whose holders are silent.
func (v *visit) workersNeeds(isListed map[*task]bool) (all []need) {
	isOnline, isKnown := map[journal.Key]bool{}, false
	for _, m := range v.status.Members {
		isOnline[m.Agent] = isOnline[m.Agent] || m.Here || m.Presence != nil && m.Presence.Online
		isKnown = isKnown || m.Presence != nil
	}
	for _, t := range v.tasks.sorted {
		n := need{ID: t.ID(), Kind: "silent", Task: t}
		switch {
		case isListed[t] || !t.IsOpen():
			continue
		case t.Lease != nil && t.Status == "in-progress" && t.Lease.Expires.Before(time.Now()):
			n.Text = "was with " + t.Lease.Name + ", whose lease ran out " + ago(t.Lease.Expires)
		case t.Lease != nil && t.Lease.Expires.After(time.Now()) && isKnown && !isOnline[t.Lease.Agent]:
			n.Text = "is held by " + t.Lease.Name + ", who is offline"
		case t.Lease == nil && stamp(t.RetryAfter).After(time.Now()):
			n.Kind, n.Text = "failed", "has failed, and is offered again from "+local(stamp(t.RetryAfter))
		case t.Lease == nil && t.RetryAfter != "":
			n.Kind, n.Text = "failed", "has failed, and waits for its next attempt"
		default:
			continue
		}
		all = append(all, n)
	}
	return all
}
