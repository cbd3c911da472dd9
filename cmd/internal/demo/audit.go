package demo

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

// Result is what the closing audit found. A demo whose replicas disagree is an error.
type Result struct {
	Replicas []Replica `json:"replicas"`
}

// Replica is the audit of one.
type Replica struct {
	Name   string         `json:"name"`
	Events uint64         `json:"events"`
	Heads  []journal.Hash `json:"heads"`
	Files  int            `json:"files"`

	files map[string]string
}

func (s *stage) audit() (result Result) {
	s.say("\n11. The audit (awp-replay) verifies each journal, and rebuilds each folder from its events alone.")
	for _, machine := range s.machines {
		if s.err != nil {
			return result
		}
		r, err := s.auditOne(machine)
		s.check(err)
		result.Replicas = append(result.Replicas, r)
		s.say("  %-7s   %d events verified; all %d files come back byte for byte", machine, r.Events, r.Files)
	}
	if s.err == nil {
		s.check(agree(result.Replicas[0], result.Replicas[1], result.Replicas[2]))
	}
	s.say("\nThe three replicas hold the same events. The planner's two folders are identical.\n" +
		"The reviewer has the shared file and the planner's identity, but none of its memory.\n" +
		"To start your own: awp init")
	return result
}

func (s *stage) auditOne(machine string) (r Replica, err error) {
	w, err := workspace.At(s.path(machine))
	if err != nil {
		return r, err
	}
	replay, err := w.Audit(s.ctx)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, replay.Close()) }()
	report, err := replay.Report()
	if err != nil || !report.Intact {
		return r, errors.Join(err, fmt.Errorf("the %s's journal has faults: %v", machine, report.Faults))
	}
	rebuilt := machine + "-rebuilt"
	paths, err := replay.Rebuild(s.path(rebuilt))
	r = Replica{machine, report.Events, report.Heads, len(paths), map[string]string{}}
	slices.SortFunc(r.Heads, func(a, b journal.Hash) int { return slices.Compare(a[:], b[:]) })
	for _, path := range paths {
		if r.files[path] = s.read(rebuilt, path); r.files[path] != s.read(machine, path) {
			return r, fmt.Errorf("%s on the %s differs from its replay", path, machine)
		}
	}
	return r, err
}

// knew says what awp-replay knew finds for an agent's last event.
func (s *stage) knew(machine, agent, words string) (text string) {
	w, err := workspace.At(s.path(machine))
	if s.check(err); s.err != nil {
		return ""
	}
	last, err := w.Events(s.ctx, workspace.EventsRequest{Filter: audit.Filter{Author: agent, Kind: "file"}, Limit: 1})
	replay, auditErr := w.Audit(s.ctx)
	if s.check(errors.Join(err, auditErr)); auditErr != nil {
		return ""
	}
	defer func() { s.check(replay.Close()) }()
	for _, e := range last.Entries {
		s.say("  %-7s $ awp-replay knew %s --search %s", machine, e.Event.Short(), words)
		k, err := replay.Knew(e.Event.String(), words, 1)
		s.check(err)
		for _, p := range k.Arrived.Passages {
			text += fmt.Sprintf("Had reached its replica:  %s: %s\n", p.Path, p.Text)
		}
		for _, p := range k.Elsewhere.Passages {
			text += fmt.Sprintf("Had not yet arrived:      %s: %s\n", p.Path, p.Text)
		}
	}
	return text
}

func agree(planner, second, reviewer Replica) error {
	switch {
	case !slices.Equal(planner.Heads, second.Heads) || !slices.Equal(planner.Heads, reviewer.Heads):
		return errors.New("the replicas hold different events")
	case !maps.Equal(planner.files, second.files):
		return errors.New("the planner's two folders differ")
	case reviewer.files[sharedFile] != planner.files[sharedFile], reviewer.files["agents/planner/IDENTITY.md"] != planner.files["IDENTITY.md"]:
		return errors.New("the reviewer lacks a file that it should have")
	case !strings.Contains(planner.files[staleFile], staleNote), !strings.Contains(planner.files[staleFile], "status: completed"):
		return errors.New("the stale save has lost its note, or has reopened the task")
	case !strings.Contains(planner.files[sharedFile], firstStep), !strings.Contains(planner.files[sharedFile], laterStep):
		return errors.New("the revert has not brought the step back, or has lost the planner's")
	case strings.Contains(fmt.Sprint(reviewer.files), leakedText):
		return errors.New("the secret is still in the reviewer's history")
	case strings.Contains(fmt.Sprint(reviewer.files), privateText):
		return errors.New("the reviewer can read the planner's memory")
	}
	return nil
}
