package tasks

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/replica"
)

// A backlog is the open tasks and the links between them, as their files have them. An open replica keeps one in memory,
// and follows each change, so that a question about some tasks costs the same however many others there are.
type backlog struct {
	// open has the tasks by their ids, with their references as those are now.
	open map[string]*project.Leased
	// waiters name a task in blockedBy, blockers name it in blocks, and children name it as their parent.
	waiters, blockers, children links
	// notable are the tasks that have been started, or have a deadline.
	notable map[string]bool

	// gone are by their ids, and goneAt by their paths, of which several may have one id.
	gone   goneTasks
	goneAt map[string]project.Gone
	// deletedBlockers were deleted while they blocked a task.
	deletedBlockers links
	// projects are by their slugs, in lower case.
	projects map[string]project.Project

	cursors struct{ open, gone, projects listing.Cursor }
	// changed are the tasks whose verdicts may no longer hold, unless isAllChanged says that of all.
	changed      map[string]bool
	isAllChanged bool
}

// links has sorted ids, by the id that they name.
type links map[string][]string

func (l links) set(id string, isLinked bool, named ...string) {
	for _, name := range named {
		switch at, has := slices.BinarySearch(l[name], id); {
		case name == "" || has == isLinked:
		case isLinked:
			l[name] = slices.Insert(l[name], at, id)
		case len(l[name]) == 1:
			delete(l, name)
		default:
			l[name] = slices.Delete(l[name], at, at+1)
		}
	}
}

// catchUp takes in what has changed in the state. The open tasks come last, as the rest may take long enough to pause.
func (b *backlog) catchUp(tx *replica.Txn) error {
	if err := b.followGone(tx); err != nil {
		return err
	} else if err := b.followProjects(tx); err != nil {
		return err
	}
	all, err := tiesOf(tx)
	if err != nil {
		return err
	}
	changes, isAll, err := project.OpenTasks.Changes(tx.State, &b.cursors.open)
	if err != nil {
		return err
	} else if isAll {
		b.open, b.notable, b.isAllChanged = make(map[string]*project.Leased, len(changes)), map[string]bool{}, true
		b.waiters, b.blockers, b.children = links{}, links{}, links{}
	}
	b.changed, all.changed = all.changed, map[string]bool{}
	for _, c := range changes {
		if c.Card == nil || filing.HasSuffix(c.Path) { // of two names that collide, references mean the plain one
			b.replace(filing.IDOf(c.Path), c.Card)
		} else {
			b.replace(c.Card.Task.ID(), c.Card)
		}
	}
	return nil
}

func (b *backlog) followGone(tx *replica.Txn) error {
	changes, isAll, err := project.GoneTasks.Changes(tx.State, &b.cursors.gone)
	if err != nil || !isAll && !slices.ContainsFunc(changes, func(c listing.Change[project.Gone]) bool {
		was, wasGone := b.goneAt[c.Path]
		return wasGone != (c.Card != nil) || wasGone && !reflect.DeepEqual(was, *c.Card)
	}) {
		return err
	}
	if isAll {
		b.goneAt = map[string]project.Gone{}
	}
	for _, c := range changes {
		if delete(b.goneAt, c.Path); c.Card != nil {
			b.goneAt[c.Path] = *c.Card
		}
	}
	b.gone = goneByID(slices.SortedFunc(maps.Values(b.goneAt), func(x, y project.Gone) int { return strings.Compare(x.Path, y.Path) }))
	b.deletedBlockers, b.cursors.open = links{}, listing.Cursor{} // any reference may lead elsewhere now
	for id, deleted := range b.gone {
		b.deletedBlockers.set(id, deleted.MovedTo == "", b.gone.follow(deleted.Blocks)...)
	}
	return nil
}

func (b *backlog) followProjects(tx *replica.Txn) error {
	changes, isAll, err := project.Projects.Changes(tx.State, &b.cursors.projects)
	if isAll {
		b.projects, b.isAllChanged = map[string]project.Project{}, true
	}
	for _, c := range changes {
		slug := strings.ToLower(protocol.SlugOf(c.Path))
		was, now := b.projects[slug], cmp.Or(c.Card, &project.Project{})
		if delete(b.projects, slug); c.Card != nil {
			b.projects[slug] = *c.Card
		}
		// Most changes are only to its counts, and most new projects have no tasks yet.
		isEmpty := was.Status == "" && !b.isAllChanged && !hasTasks(tx, c.Path)
		b.isAllChanged = b.isAllChanged || !isEmpty && (was.Status != now.Status || !reflect.DeepEqual(was.Members, now.Members))
	}
	return err
}

func hasTasks(tx *replica.Txn, projectPath string) bool {
	file, err := tx.State.FileAt(projectPath)
	has, readErr := tx.State.HasWithin(strings.TrimSuffix(projectPath, path.Ext(projectPath)))
	return has || file.MovedFrom != "" || err != nil || readErr != nil
}

// replace takes nil for a task that is not open.
func (b *backlog) replace(id string, now *project.Leased) {
	was := b.open[id]
	if now != nil {
		now.Task = b.gone.relinked(now.Task)
	}
	if was != nil && now != nil && looksTheSame(was.Task, now.Task) {
		b.open[id], b.changed[id] = now, true
	} else {
		b.link(id, was, false)
		b.link(id, now, true)
	}
	if delete(b.notable, id); now != nil && (now.Task.IsActive() || now.Task.Deadline != "") {
		b.notable[id] = true
	}
}

// looksTheSame reports whether other tasks can tell two versions of one apart.
func looksTheSame(a, b project.Task) bool {
	return a.Parent == b.Parent && a.DeferUntil == b.DeferUntil && slices.Equal(a.BlockedBy, b.BlockedBy) && slices.Equal(a.Blocks, b.Blocks)
}

func (b *backlog) link(id string, t *project.Leased, isLinked bool) {
	if t != nil {
		b.open[id] = t
		b.waiters.set(id, isLinked, t.Task.BlockedBy...)
		b.blockers.set(id, isLinked, t.Task.Blocks...)
		b.children.set(id, isLinked, t.Task.Parent)
	}
	if !b.isAllChanged {
		b.noteAround(id)
	}
	if !isLinked {
		delete(b.open, id)
	}
}

// noteAround marks as changed a task, its parent and its parts, the tasks that those hold back, and their parts.
func (b *backlog) noteAround(id string) {
	var heldBack []string
	parts := b.withParts([]string{id})
	for _, part := range parts {
		if heldBack = append(heldBack, b.waiters[part]...); b.open[part] != nil {
			heldBack = append(heldBack, b.open[part].Task.Blocks...)
			b.changed[b.open[part].Task.Parent] = true
		}
	}
	for _, other := range slices.Concat(parts, b.withParts(heldBack)) {
		b.changed[other] = true
	}
}

// withParts returns some tasks, their children, the children of those, and so on.
func (b *backlog) withParts(ids []string) (all []string) {
	for seen := map[string]bool{}; len(ids) > 0; ids = ids[1:] {
		if !seen[ids[0]] {
			seen[ids[0]], all, ids = true, append(all, ids[0]), append(ids, b.children[ids[0]]...)
		}
	}
	return all
}

// ancestors returns the ids of a task's open parent, of that one's, and so on.
func (b *backlog) ancestors(id string) (above []string) {
	const deepest = 64 // which ends a cycle too
	for id = b.open[id].Task.Parent; b.open[id] != nil && len(above) < deepest; id = b.open[id].Task.Parent {
		above = append(above, id)
	}
	return above
}

// projectOf returns the project of the tasks in a folder, even if its file has been renamed without them.
func (b *backlog) projectOf(tx *replica.Txn, slug string) project.Project {
	if p, isKnown := b.projects[slug]; isKnown {
		return p
	}
	file, _ := tx.State.File(projection.FileID{Path: project.Path(slug)}) // without it, the tasks are not offered
	file, _ = tx.State.Follow(file)
	return b.projects[protocol.SlugOf(file.ID.Path)]
}
