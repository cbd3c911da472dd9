package files

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reference"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// MoveRequest is the request of [Workspace.Move]. Its paths are inside the workspace.
type MoveRequest struct {
	// From is a file or a folder. To is its new path, or a folder that exists.
	From string `json:"from" flag:"path"`
	To   string `json:"to" flag:"path"`
}

// MoveResult is its result.
type MoveResult struct {
	Moved []MoveRequest `json:"moved"`
}

// MoveOp renames files on every replica. Their history, their leases, the fields that refer to them and
// concurrent changes follow. A project takes its tasks with it.
var MoveOp = replica.Write("mv", moveFiles).
	Command("mv FROM TO", "Rename a file or a folder on every replica, keeping its history, lease and references",
		"projects/launch/tasks/research.md projects/launch/tasks/market-research.md")

func moveFiles(tx *replica.Txn, req MoveRequest) (result MoveResult, err error) {
	if err := input.CheckInside([]string{req.From, req.To}); err != nil {
		return result, err
	} else if err := tx.ScanAndWait(); err != nil {
		return result, err
	}
	if event, err := tx.Store.Retried(tx.Actor.ID(), tx.Job.ID); event != nil || err != nil {
		return MoveResult{[]MoveRequest{req}}, err
	}
	if info, err := os.Stat(tx.Replica.Layout.Absolute(req.To)); err == nil && info.IsDir() {
		req.To = path.Join(req.To, path.Base(req.From))
	}
	if result.Moved, err = filesToMove(tx, req); err != nil {
		return result, err
	}
	var moves []projection.Move
	var paths []string
	for _, step := range result.Moved {
		m, err := planMove(tx, step)
		if err != nil {
			return result, err
		}
		moves, paths = append(moves, m), append(paths, step.From, step.To)
	}
	events, err := reference.WithRelinks(tx.State, moves)
	if err != nil {
		return result, err
	}
	drafts := make([]journal.Draft, len(events))
	for i, parts := range events {
		drafts[i] = tx.Actor.Author.Event(parts[0], parts[1:]...)
	}
	drafts[0].ID = tx.Job.ID // all are stored in one step, so the first stands for them
	if _, err := tx.Append(drafts...); err != nil {
		return result, err
	}
	tx.WriteFiles(paths...)
	return result, nil
}

// filesToMove expands a folder, and has a project's file and its folder go together.
func filesToMove(tx *replica.Txn, req MoveRequest) (steps []MoveRequest, err error) {
	known, err := tx.State.Paths()
	if err != nil {
		return nil, err
	}
	asked := []MoveRequest{req}
	isProject := func(file string) bool { return filing.TypeOf(file) == protocol.ProjectType }
	if isProject(req.From) && isProject(req.To) {
		asked = append(asked,
			MoveRequest{strings.TrimSuffix(req.From, path.Ext(req.From)), strings.TrimSuffix(req.To, path.Ext(req.To))})
	} else if isProject(req.From+".md") && isProject(req.To+".md") && !slices.Contains(known, req.From) {
		asked = append(asked, MoveRequest{req.From + ".md", req.To + ".md"})
	}
	for _, a := range asked {
		for _, file := range known {
			if a.From != "." && input.IsWithin(file, a.From) {
				steps = append(steps, MoveRequest{file, a.To + strings.TrimPrefix(file, a.From)})
			}
		}
	}
	if gone, err := tx.State.FileAt(req.From); len(steps) == 0 && err == nil && gone.MovedTo != "" {
		now, err := tx.State.Follow(gone)
		return nil, cmp.Or[error](err, op.Failf(op.CodeNotFound, "%s has moved to %s; give that path", req.From, now.Path))
	} else if len(steps) == 0 {
		return nil, op.Failf(op.CodeNotFound,
			"%s is not in the journal; give a file's path, such as artifacts/plan.md, or move it with mv if awp does not manage it", req.From)
	}
	return steps, nil
}

func planMove(tx *replica.Txn, step MoveRequest) (m projection.Move, err error) {
	from, err := tx.State.FileAt(step.From)
	if err != nil {
		return m, err
	}
	to, err := tx.State.FileAt(step.To)
	if err != nil {
		return m, err
	}
	namesake, err := tx.State.FileLike(to.ID)
	if err != nil {
		return m, err
	}
	member, err := tx.Job.Member()
	if err != nil {
		return m, err
	}
	isRespelt := step.From != step.To && strings.EqualFold(step.From, step.To)
	switch kind := filing.TypeOf(from.ID.Path); {
	case isOthers(tx, from.ID):
		return m, errOthers(step.From)
	case namesake.Exists && (namesake.ID != from.ID || !isRespelt),
		!isRespelt && home.Present(tx.Replica.Layout.Absolute(step.To)):
		return m, op.Failf(op.CodeExists, "%s exists already; choose another name, or first delete it with awp rm", step.To)
	case filing.IsRootFile(from.ID.Path) && !isRespelt:
		return m, op.Invalidf("%s is one of the files that make up an agent, so it keeps its name; copy it instead",
			step.From)
	case from.ID.Owner != to.ID.Owner, kind != filing.TypeOf(to.ID.Path):
		return m, op.Invalidf(
			"a move cannot change a file's type or who reads it, so %s is not a valid place for %s; "+
				"copy the file there, and delete the original with awp rm",
			step.To, step.From)
	case kind != "" && !isRespelt:
		if err := protocol.CheckSlug(kind, protocol.SlugOf(step.To)); err != nil {
			return m, op.Invalid(err)
		}
	}
	if err := tx.Obstacle(from); err != nil {
		return m, err
	}
	m = projection.NewMove(from, to.ID.Path)
	if err := tx.ScreenChange(m); err != nil {
		return m, err
	}
	return m, replica.Refusal(tx.State.Try(member, m, tx.Now))
}
