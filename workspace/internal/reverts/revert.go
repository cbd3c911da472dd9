// Package reverts takes back one agent's changes, and keeps everyone else's.
package reverts

import (
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/revert"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RevertRequest is the request of [Workspace.Revert]. It has Agent and Since, or else Events.
type RevertRequest struct {
	Agent string `json:"agent,omitempty" flag:"NAME" help:"the agent whose changes to take back, even if it has been removed"`
	// Since and Until are moments, or durations before now.
	Since     string   `json:"since,omitempty" flag:"TIME" help:"from when: a moment such as 14:00, or a duration such as 1h"`
	Until     string   `json:"until,omitempty" flag:"TIME" help:"up to when (default: now)"`
	Events    []string `json:"events,omitempty" flag:"--event EVENT" help:"single events from awp-replay log, instead of an agent and a time"`
	Path      string   `json:"path,omitempty" flag:"PATH" help:"only in this file or folder"`
	HandEdits bool     `json:"handEdits,omitempty" help:"also what was saved by hand on a machine that several agents share"`
	// Apply has it done. Without that, the result only says what would be.
	Apply bool `json:"apply,omitempty" flag:"--yes -y" help:"apply the revert; without this flag, only show the plan"`
	// Plan, if set, is that of an earlier result. The revert is refused if it would now do something else.
	Plan string `json:"plan,omitempty" flag:"ID" help:"apply the revert only if its plan is still the one that was shown with this id"`
}

// RevertResult is its result.
type RevertResult struct {
	Applied bool `json:"applied"`
	// Plan names what it does to the files.
	Plan string `json:"plan"`
	// Reverted are the events that it takes back, and Events those that it has made to do so.
	Reverted []audit.Entry  `json:"reverted"`
	Events   []journal.Hash `json:"events"`
	// By is the agent that made those, all at one Time.
	By    journal.Key    `json:"by,omitzero"`
	Time  time.Time      `json:"time,omitzero"`
	Files []RevertedFile `json:"files"`
	Left  []Leftover     `json:"left"`
}

// A RevertedFile is what becomes of one. If it only moves, How is "moved".
type RevertedFile struct {
	audit.FileDiff
	MovesTo string `json:"movesTo,omitempty"`
	// Conflicts counts those that it gains, where another's work builds on what is taken back.
	Conflicts int `json:"conflicts,omitempty"`
}

// RevertOp takes back some changes by new events, under the acting agent's role. What others did since stays in its
// file or, where it builds on what is taken back, in a conflict. To run it again does only what is left.
var RevertOp = replica.Define("revert", op.Writes, func(j *replica.Job, req RevertRequest) (RevertResult, error) {
	if cluster.DescribeHub(j).Mode == cluster.Client && cluster.Exchange(j, cluster.HubPatience) != nil {
		j.Notify("No hub answered, so the revert covers only the changes that have reached this replica. Run it again after awp sync.")
	}
	return replica.Update(j, func(tx *replica.Txn) (RevertResult, error) { return run(tx, req) })
}).
	Command("revert", "Take back an agent's changes, and keep everyone else's; shows the plan first",
		"--agent Builder --since 1h", "--agent Builder --since 02:00 --path projects --yes", "--event 3fa2c19b --yes")

func run(tx *replica.Txn, req RevertRequest) (RevertResult, error) {
	if err := tx.ScanAndWait(); err != nil {
		return RevertResult{}, err
	}
	chosen, err := choose(tx, req)
	if err != nil {
		return RevertResult{}, err
	}
	plans, err := plansFor(tx, chosen)
	if err != nil {
		return RevertResult{}, err
	}
	s := script{tx: tx, result: RevertResult{Left: chosen.left}, used: map[journal.Hash]bool{}}
	s.write(plans)
	r := s.result
	r.Reverted = slices.DeleteFunc(chosen.entries, func(e audit.Entry) bool { return !s.used[e.Event] })
	slices.SortStableFunc(r.Files, func(a, b RevertedFile) int { return strings.Compare(a.Path, b.Path) })
	r.Plan = journal.Hash(projection.DigestOf(codec.Encode(r.Files))).Short()
	if !req.Apply || len(r.Files) == 0 {
		return r, nil
	} else if req.Plan != "" && req.Plan != r.Plan {
		return RevertResult{}, op.Failf(op.CodeSuperseded, "the files have changed since that plan was shown; look at the new plan first")
	}
	events, err := s.journal()
	for _, e := range events {
		r.Applied, r.Events, r.By, r.Time = true, append(r.Events, e.Hash), tx.Me.Agent.ID, replica.TimeOf(e)
	}
	return r, err
}

func plansFor(tx *replica.Txn, chosen *choice) (all []revert.Plan, err error) {
	isDone := map[projection.FileID]bool{}
	for _, id := range chosen.files {
		if isDone[id] {
			continue
		}
		plans, paths, err := revert.Plans(tx.State, id, chosen.has)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			isDone[projection.FileID{Owner: id.Owner, Path: path}] = true
		}
		all = append(all, plans...)
	}
	return withDependants(tx, all)
}
