package overview

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/feed"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// Status is the result of [Workspace.Status].
type Status struct {
	Workspace Summary `json:"workspace"`
	Work
	Journal JournalInfo `json:"journal"`
	// Daemon is nil if none is running.
	Daemon *replica.DaemonInfo `json:"daemon,omitempty"`
	Hub    cluster.HubInfo     `json:"hub"`
	// Members have their presence only if the daemon is connected.
	Members []cluster.Member `json:"members"`
	// Conflicts counts those that are open, and Problems are the files that need attention.
	Conflicts int                  `json:"conflicts"`
	Problems  []projection.Finding `json:"problems"`
	// Followed are the paths whose plain files are journaled, and Unjournaled is what lies outside the journal.
	Followed    []FollowedPath     `json:"followed,omitempty"`
	Unjournaled folder.Unjournaled `json:"unjournaled,omitzero"`
	Health      Health             `json:"health"`
	mail.Self
	Peers []mail.Peer `json:"peers"`
}

// FollowedPath is a file or a folder that [Workspace.Add] was given.
type FollowedPath struct {
	Path   string `json:"path"`
	Shared bool   `json:"shared"`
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

// OwnStatusOp is [Workspace.Status] without the private files of the replica's other agents.
var OwnStatusOp = op.Declare("status.own", op.Reads,
	func(ctx context.Context, w *op.Handle, _ op.None) (Status, error) {
		s, err := StatusOp.Call(ctx, w, op.None{})
		if err != nil {
			return s, err
		}
		from, err := feed.ViewpointStep.Call(ctx, w, op.None{})
		count := len(s.Problems)
		s.Problems = slices.DeleteFunc(s.Problems, func(f projection.Finding) bool {
			isOthers := !from.Covers(f.Path)
			if isOthers {
				s.Health.Warnings = slices.DeleteFunc(s.Health.Warnings, func(warning string) bool {
					return warning == replica.Explain(f)
				})
			}
			return isOthers
		})
		s.Followed = slices.DeleteFunc(s.Followed, func(f FollowedPath) bool { return !f.Shared && !from.Covers(f.Path+"/") })
		s.Unjournaled.Named = slices.DeleteFunc(s.Unjournaled.Named, func(f projection.Finding) bool { return !from.Covers(f.Path) })
		if count > len(s.Problems) {
			s.Health.warn("files of this replica's other agents that need attention: %d; awp status names them", count-len(s.Problems))
		}
		return s, err
	})

// StatusOp describes the workspace.
var StatusOp = replica.Define("status", op.Reads, describeStatus).
	Command("status", "Describe the workspace, and what needs attention", "--json")

func describeStatus(j *replica.Job, _ op.None) (Status, error) {
	s := Status{Hub: cluster.DescribeHub(j), Health: Health{Status: "healthy"}}
	if j.Replica.Daemon != nil {
		s.Daemon = new(j.Replica.Daemon.Info())
	}
	m, err := home.ReadJSON[home.Manifest](j.Replica.Layout.ManifestFile())
	if errors.Is(err, fs.ErrNotExist) && j.Replica.Layout.Home() != j.Replica.Layout.OwnHome() {
		s.Health.warn("%s is missing; run awp restore to get it back", home.ManifestPath)
	} else if err != nil {
		s.Health.warn("%v", err)
	}
	if j.Replica.Layout.Home() != j.Replica.Layout.ProperHome() {
		s.Health.warn("git clean -x would delete the keys and the journal, as they cannot be moved to %s; "+
			"keep the workspace on the same file system as that folder", j.Replica.Layout.ProperHome())
	}
	s.Workspace = Summary{Name: m.Name, AWP: protocol.Version, DID: j.Actor.ID(), Root: j.Replica.Layout.Root}
	if member, err := j.Member(); err != nil {
		s.Health.warn("%v", err)
	} else {
		s.Workspace.DID, s.Workspace.Agent, s.Workspace.Role = member.Agent.ID, member.Agent.Name, member.Role
	}
	if s.Members, err = cluster.ListMembers(j.Replica); err != nil {
		return s, err
	}
	switch copied := j.Replica.Settings().Copied; {
	case copied != "" && s.Hub.Problem != "":
		s.Health.warn("this folder is a copy of the hub, and the original does not answer; if the original is gone, run awp up%s", copied)
	case s.Hub.Problem != "":
		s.Health.warn("not connected: %s", s.Hub.Problem)
	case cluster.IsAbsentHub(j):
		s.Health.warn("%v", cluster.ErrAbsentHub)
	case s.Hub.Connected && cluster.MarkPresence(j, s.Members) == nil:
		s.Health.checkClocks(s.Members)
		s.Health.checkHubs(s.Members)
	}
	if s.Peers, err = mail.ListPeers(j, op.None{}); err != nil {
		return s, err
	}
	s.Health.checkPeers(s.Peers)
	if s.Self, err = mail.SelfOf(j); err != nil {
		return s, err
	}
	return replica.View(j, func(tx *replica.Txn) (Status, error) {
		v, err := takeInventory(tx)
		if err != nil {
			return s, err
		}
		if missing := v.missing(); len(missing) > 0 {
			s.Health.warn("Required files missing or invalid: %s", strings.Join(missing, ", "))
		}
		for _, warning := range v.lapses(tx.Now) {
			s.Health.warn("%s", warning)
		}
		s.Work, s.Problems = v.work(), replica.ProblemsIn(*tx.Report)
		if s.Stuck, err = tasks.StuckTasks(tx); err != nil {
			return s, err
		}
		s.Health.checkTasks(s.Stuck)
		for _, f := range s.Problems {
			s.Health.warn("%s", replica.Explain(f))
		}
		if err := describeJournal(tx, &s, v.total); err != nil {
			return s, err
		}
		return s, checkEvents(tx, &s.Health)
	})
}

func describeJournal(tx *replica.Txn, s *Status, total int) error {
	roster, err := tx.State.Roster()
	if err != nil {
		return err
	}
	s.Journal = JournalInfo{ID: tx.Store.ID(), Events: tx.Store.Count(), Heads: tx.Store.Heads(), Files: total}
	for _, m := range roster.Members() {
		if !roster.Removed(m.Key) {
			s.Journal.Members++
		}
	}
	for _, f := range tx.State.Followed() {
		s.Followed = append(s.Followed, FollowedPath{f.Root, f.Share != nil})
	}
	s.Unjournaled = tx.Report.Unjournaled()
	if s.Conflicts, err = files.CountConflicts(tx); s.Conflicts > 0 {
		s.Health.warn("open conflicts: %d; awp conflicts shows them", s.Conflicts)
	}
	return err
}
