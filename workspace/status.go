package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// Status is the result of [Workspace.Status].
type Status struct {
	Workspace Summary `json:"workspace"`
	Work
	Journal JournalInfo `json:"journal"`
	// Daemon is nil if none is running.
	Daemon *DaemonInfo `json:"daemon,omitempty"`
	Hub    HubInfo     `json:"hub"`
	// Members have their presence only if the daemon is connected.
	Members []Member `json:"members"`
	// Conflicts counts those that are open, and Problems are the files that need attention.
	Conflicts int                  `json:"conflicts"`
	Problems  []projection.Finding `json:"problems"`
	Health    Health               `json:"health"`
	Self
	Peers []Peer `json:"peers"`
}

// Summary says which workspace this is, and who acts in it.
type Summary struct {
	Name string `json:"name"`
	// AWP is the version of the protocol.
	AWP   string         `json:"awp"`
	DID   journal.Key    `json:"did"`
	Root  string         `json:"root"`
	Agent string         `json:"agent"`
	Role  authority.Role `json:"role,omitempty"`
}

// JournalInfo describes a replica's copy of its journal.
type JournalInfo struct {
	ID      journal.Hash   `json:"id"`
	Events  uint64         `json:"events"`
	Heads   []journal.Hash `json:"heads"`
	Files   int            `json:"files"`
	Members int            `json:"members"`
}

// Health lists what needs attention, each with its cure.
type Health struct {
	// Status is "healthy" or "warnings".
	Status   string   `json:"status"`
	Warnings []string `json:"warnings"`
}

func (h *Health) warn(format string, args ...any) {
	h.Status, h.Warnings = "warnings", append(h.Warnings, fmt.Sprintf(format, args...))
}

// OwnStatus is [Workspace.Status] without the private files of the replica's other agents.
func (w *Workspace) OwnStatus(ctx context.Context) (Status, error) {
	s, err := w.Status(ctx)
	if err != nil {
		return s, err
	}
	from, err := viewpointOperation.call(ctx, w, none{})
	s.Problems = slices.DeleteFunc(s.Problems, func(f projection.Finding) bool {
		isOthers := !from.covers(f.Path)
		if isOthers {
			s.Health.Warnings = slices.DeleteFunc(s.Health.Warnings, func(warning string) bool { return warning == Explain(f) })
		}
		return isOthers
	})
	if len(s.Health.Warnings) == 0 {
		s.Health.Status = "healthy"
	}
	return s, err
}

var statusOperation = define("status", needsReplica, (*job).status)

// Status describes the workspace.
func (w *Workspace) Status(ctx context.Context) (Status, error) {
	return statusOperation.call(ctx, w, none{})
}

func (j *job) status(none) (Status, error) {
	s := Status{Hub: j.hubInfo(), Health: Health{Status: "healthy"}}
	if j.daemon != nil {
		s.Daemon = &j.daemon.info
	}
	m, err := readJSON[manifest](j.manifestFile())
	if errors.Is(err, fs.ErrNotExist) && j.home() != j.ownHome() {
		s.Health.warn("%s is missing; awp restore brings it back", manifestPath)
	} else if err != nil {
		s.Health.warn("%v", err)
	}
	if j.home() != j.properHome() {
		s.Health.warn("git clean -x would delete the keys and the journal, which cannot be moved to %s; keep the workspace on that file system", j.properHome())
	}
	s.Workspace = Summary{Name: m.Name, AWP: protocol.Version, DID: j.actor.id(), Root: j.root}
	if member, err := j.member(); err != nil {
		s.Health.warn("%v", err)
	} else {
		s.Workspace.DID, s.Workspace.Agent, s.Workspace.Role = member.Agent.ID, member.Agent.Name, member.Role
	}
	if s.Members, err = j.members(); err != nil {
		return s, err
	}
	switch copied := j.currentSettings().Copied; {
	case copied != "" && s.Hub.Problem != "":
		s.Health.warn("this folder is a copy of the hub, which does not answer; if that is gone, run awp up%s", copied)
	case s.Hub.Problem != "":
		s.Health.warn("not connected: %s", s.Hub.Problem)
	case j.isAbsentHub():
		s.Health.warn("%v", errAbsentHub)
	case s.Hub.Connected && j.markPresence(s.Members) == nil:
		s.Health.checkClocks(s.Members)
		s.Health.checkHubs(s.Members)
	}
	if s.Peers, err = j.peers(none{}); err != nil {
		return s, err
	}
	s.Health.checkPeers(s.Peers)
	return atDesk(j, func(d *desk) (Status, error) {
		s.Self = mailbox{d, d.boxOf(d.me.Agent.ID)}.self()
		v, err := d.inventory()
		if err != nil {
			return s, err
		}
		if missing := v.missing(); len(missing) > 0 {
			s.Health.warn("Required files missing or invalid: %s", strings.Join(missing, ", "))
		}
		waits, err := d.waitsInVain(v.liveTasks()...)
		if err != nil {
			return s, err
		}
		for _, warning := range append(v.lapses(d.now), waits...) {
			s.Health.warn("%s", warning)
		}
		s.Work, s.Problems = v.work(), problemsIn(*d.report)
		for _, f := range s.Problems {
			s.Health.warn("%s", Explain(f))
		}
		if err := j.describeJournal(&s, v.total); err != nil {
			return s, err
		}
		return s, j.checkEvents(&s.Health)
	})
}

func problemsIn(report folder.Report) (problems []projection.Finding) {
	for _, f := range report.Findings {
		if f.Condition.IsProblem() {
			problems = append(problems, f)
		}
	}
	return problems
}

// Explain says, in a line, what is wrong with a file and how to mend it.
func Explain(f projection.Finding) string {
	switch {
	case f.Secret:
		return fmt.Sprintf("%s is held back: %s, which every member would read; take it out, or share it with awp add --allow-secret %s", f.Path, f.Detail, shellescape.Quote(f.Path))
	case f.Condition == projection.Missing:
		return fmt.Sprintf("%s is missing; awp restore brings it back, and awp rm deletes it on purpose (%s)", f.Path, f.Detail)
	case f.Condition.IsDamage():
		return fmt.Sprintf("%s looks damaged: %s; awp restore mends it, and awp add takes it as it is", f.Path, f.Detail)
	case f.Condition == projection.Held && strings.Contains("/"+f.Path, "/threads/thr_"):
		return f.Path + " is a view, so an edit to it goes nowhere; reply with awp send, and mend it with awp restore"
	case f.Condition == projection.Held && f.Draft != journal.Hash{}:
		return fmt.Sprintf("%s is held back: %s; mend it, or give it up with awp restore (event %s keeps your text)", f.Path, f.Detail, f.Draft.Short())
	case f.Restorable:
		return fmt.Sprintf("%s is held back: %s; awp add takes it as it is, and awp restore gives it up for the journal's version", f.Path, f.Detail)
	case f.Condition == projection.Unwritten:
		return fmt.Sprintf("%s is out of date, as it cannot be written: %s", f.Path, f.Detail)
	}
	return fmt.Sprintf("%s is not journaled: %s", f.Path, f.Detail)
}

func (j *job) describeJournal(s *Status, files int) error {
	roster, err := j.state.Roster()
	if err != nil {
		return err
	}
	s.Journal = JournalInfo{ID: j.store.ID(), Events: j.store.Count(), Heads: j.store.Heads(), Files: files}
	for _, m := range roster.Members() {
		if !roster.Removed(m.Key) {
			s.Journal.Members++
		}
	}
	conflicts, err := j.openConflicts()
	if s.Conflicts = len(conflicts); s.Conflicts > 0 {
		s.Health.warn("open conflicts: %d; awp conflicts shows them", s.Conflicts)
	}
	return err
}

func (j *job) checkEvents(h *Health) error {
	for _, head := range j.store.Heads() {
		e, err := j.store.Get(head)
		if err != nil {
			return err
		}
		if made := timeOf(e); time.Until(made) > 10*time.Minute {
			h.warn("event %s is dated %s; its machine's clock or this one's is wrong", head.Short(), made.Format(time.RFC3339))
		}
	}
	incomplete, err := j.forSync().Missing()
	if err != nil {
		return err
	}
	if len(incomplete) > 0 {
		h.warn("%s", j.explainIncomplete(incomplete))
	}
	kinds, err := j.state.UnknownKinds()
	if len(kinds) > 0 {
		h.warn("events of the kinds %s need a newer release of awp", strings.Join(kinds, ", "))
	}
	return err
}

func timeOf(e *journal.Event) time.Time { return time.UnixMilli(int64(e.Time)).UTC() }
