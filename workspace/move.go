package workspace

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	_ "github.com/awp/awp/projection/reference" // so that references follow a move
)

// MoveRequest is the request of [Workspace.Move]. Its paths are inside the workspace.
type MoveRequest struct {
	// From is a file or a folder. To is its new path, or a folder that exists.
	From string `json:"from"`
	To   string `json:"to"`
}

// MoveResult is its result.
type MoveResult struct {
	Moved []MoveRequest `json:"moved"`
}

var moveOperation = query("mv", (*desk).move)

// Move renames files on every replica. Their history, their leases, the fields that refer to them and
// concurrent changes follow. A project takes its tasks with it.
func (w *Workspace) Move(ctx context.Context, req MoveRequest) (MoveResult, error) {
	return moveOperation.call(ctx, w, req)
}

func (d *desk) move(req MoveRequest) (result MoveResult, err error) {
	if err := checkInside([]string{req.From, req.To}); err != nil {
		return result, err
	} else if err := d.scan(); err != nil {
		return result, err
	}
	if event, err := d.store.Retried(d.actor.id(), d.id); event != nil || err != nil {
		return MoveResult{[]MoveRequest{req}}, err
	}
	if info, err := os.Stat(d.absolute(req.To)); err == nil && info.IsDir() {
		req.To = path.Join(req.To, path.Base(req.From))
	}
	if result.Moved, err = d.filesToMove(req); err != nil {
		return result, err
	}
	var moves []projection.Move
	var paths []string
	for _, step := range result.Moved {
		m, err := d.planMove(step)
		if err != nil {
			return result, err
		}
		moves, paths = append(moves, m), append(paths, step.From, step.To)
	}
	events, err := d.state.WithRelinks(moves)
	if err != nil {
		return result, err
	}
	drafts := make([]journal.Draft, len(events))
	for i, parts := range events {
		drafts[i] = d.actor.author.Event(parts[0], parts[1:]...)
	}
	drafts[0].ID = d.id // all are stored in one step, so the first stands for them
	if _, err := d.store.Append(drafts...); err != nil {
		return result, err
	}
	findings, err := d.directory.Write()
	d.warnUnwritten(findings, err, paths...)
	return result, nil
}

// filesToMove expands a folder, and has a project's file and its folder go together.
func (d *desk) filesToMove(req MoveRequest) (steps []MoveRequest, err error) {
	known, err := d.state.Paths()
	if err != nil {
		return nil, err
	}
	asked := []MoveRequest{req}
	isProject := func(file string) bool { return projection.TypeOf(file) == protocol.ProjectType }
	if isProject(req.From) && isProject(req.To) {
		asked = append(asked, MoveRequest{strings.TrimSuffix(req.From, path.Ext(req.From)), strings.TrimSuffix(req.To, path.Ext(req.To))})
	} else if isProject(req.From+".md") && isProject(req.To+".md") && !slices.Contains(known, req.From) {
		asked = append(asked, MoveRequest{req.From + ".md", req.To + ".md"})
	}
	for _, a := range asked {
		for _, file := range known {
			if a.From != "." && isWithin(file, a.From) {
				steps = append(steps, MoveRequest{file, a.To + strings.TrimPrefix(file, a.From)})
			}
		}
	}
	if len(steps) == 0 {
		return nil, failf(CodeNotFound, "%s is not in the journal, so awp leaves it alone; move it with mv", req.From)
	}
	return steps, nil
}

func (d *desk) planMove(step MoveRequest) (m projection.Move, err error) {
	from, err := d.state.FileAt(step.From)
	if err != nil {
		return m, err
	}
	to, err := d.state.FileAt(step.To)
	if err != nil {
		return m, err
	}
	namesake, err := d.state.FileLike(to.ID)
	if err != nil {
		return m, err
	}
	member, err := d.member()
	if err != nil {
		return m, err
	}
	isRespelt := step.From != step.To && strings.EqualFold(step.From, step.To)
	switch kind := projection.TypeOf(from.ID.Path); {
	case d.isOthers(from.ID):
		return m, errOthers(step.From)
	case namesake.Exists && (namesake.ID != from.ID || !isRespelt), !isRespelt && present(d.absolute(step.To)):
		return m, failf(CodeExists, "%s exists already; choose another name, or first delete it with awp rm", step.To)
	case projection.IsRootFile(from.ID.Path) && !isRespelt:
		return m, failf(CodeInvalid, "%s is one of the files that make up an agent, so it keeps its name; copy it instead", step.From)
	case from.ID.Owner != to.ID.Owner, kind != projection.TypeOf(to.ID.Path):
		return m, failf(CodeInvalid, "a move keeps a file's type and its readers, and %s is no place for %s; copy it there and use awp rm", step.To, step.From)
	case kind != "" && !isRespelt:
		err = invalid(protocol.CheckSlug(kind, protocol.SlugOf(step.To)))
	}
	if err == nil {
		err = d.obstacle(from)
	}
	if m = projection.NewMove(from, to.ID.Path); err != nil {
		return m, err
	}
	if err := d.screenChange(m); err != nil {
		return m, err
	}
	return m, refusal(d.state.Try(member, m, d.now))
}
