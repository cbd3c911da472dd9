package tasks

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// TaskName names a task. It is the request of [Workspace.Task]. In every request, TaskSlug may be PROJECT/SLUG, and
// ProjectSlug is then not needed.
type TaskName struct {
	ProjectSlug string `json:"projectSlug,omitempty"`
	TaskSlug    string `json:"taskSlug"`
}

// split returns the name with each slug in its place.
func (n TaskName) split() (TaskName, error) {
	if strings.ContainsAny(n.TaskSlug, "/:") && !strings.HasPrefix(n.TaskSlug, "..") {
		given := n.ProjectSlug
		n.ProjectSlug, n.TaskSlug, _ = strings.Cut(project.NameOf(project.Resolve(given, n.TaskSlug)), "/")
		if given != "" && !strings.EqualFold(given, n.ProjectSlug) {
			return n, op.Invalidf("%.100q is not a task of the project %.100s; give the task's slug, or give PROJECT/SLUG without a separate project",
				n.ProjectSlug+"/"+n.TaskSlug, given)
		}
	}
	if n.ProjectSlug == "" {
		return n, op.Invalidf("the task %.100q is given without its project; name it as PROJECT/SLUG", n.TaskSlug)
	}
	return n, checkProject(n.ProjectSlug)
}

// Named returns the file of the task PROJECT/SLUG.
func Named(tx *replica.Txn, name string) (projection.Entry, error) {
	return TaskName{TaskSlug: name}.get(tx)
}

// located is [TaskName.split] with the folder that has the task, which may be under an earlier name of its project.
func (n TaskName) located(tx *replica.Txn) (TaskName, error) {
	n, err := n.split()
	if err != nil {
		return n, err
	}
	fileIn := func(folder string) projection.Entry {
		file, _ := tx.State.FileLike(projection.FileID{Path: project.TaskPath(folder, n.TaskSlug)}) // getting it says what is wrong
		return file
	}
	if named := fileIn(n.ProjectSlug); named.Exists || named.MovedTo != "" {
		return n, nil
	}
	folders, err := FoldersOf(tx, n.ProjectSlug)
	if at := slices.IndexFunc(folders, func(folder string) bool { return fileIn(folder).Exists }); at >= 0 {
		n.ProjectSlug = folders[at]
	}
	return n, err
}

func (n TaskName) get(tx *replica.Txn) (projection.Entry, error) {
	n, err := n.located(tx)
	if err != nil {
		return projection.Entry{}, err
	}
	return tasksOf(n.ProjectSlug).Get(tx, n.TaskSlug)
}

func (n TaskName) getToChange(tx *replica.Txn) (projection.Entry, error) {
	n, err := n.located(tx)
	if err != nil {
		return projection.Entry{}, err
	}
	return tasksOf(n.ProjectSlug).GetToChange(tx, n.TaskSlug)
}

func nameOf(t project.Task) string { return project.NameOf(t.ID()) }

func tasksOf(projectSlug string) collection.Of[project.Task] {
	pathOf := func(slug string) string { return project.TaskPath(projectSlug, slug) }
	return collection.New("task", "awp task list "+projectSlug, pathOf, project.ReadTask)
}

// checkProject keeps a slug that is only a part of a task's path from leading elsewhere.
func checkProject(slug string) error {
	if slug != "" && project.TaskFiles.Holds(project.TaskPath(slug, "any")) && !strings.HasPrefix(slug, ".") {
		return nil
	}
	return op.Invalid(protocol.CheckSlug("project", slug))
}

// taskByID returns the file of the task with a full id, which need not exist.
func taskByID(tx *replica.Txn, id string) (projection.Entry, error) {
	projectSlug, slug, _ := strings.Cut(project.NameOf(id), "/")
	if protocol.CheckSlug("", projectSlug) != nil || protocol.CheckSlug("", slug) != nil {
		return journaled(tx, id)
	}
	entry, err := tx.File(project.PathOf(id))
	if err != nil {
		return entry, err
	}
	return tx.FollowMove(entry)
}

// journaled is [taskByID] without a look at the folder.
func journaled(tx *replica.Txn, id string) (projection.Entry, error) {
	entry, err := tx.State.FileLike(projection.FileID{Path: project.PathOf(id)})
	if err != nil {
		return entry, err
	}
	return tx.State.Follow(entry)
}

// MustExist refuses the full id of a task that does not.
func MustExist(tx *replica.Txn, id string) error {
	entry, err := taskByID(tx, id)
	if err == nil && !entry.Exists {
		return op.Failf(op.CodeNotFound, "there is no task %.120s; give PROJECT/SLUG, from awp task list", project.NameOf(id))
	}
	return err
}
