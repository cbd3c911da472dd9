package tasks

import (
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/replica"
)

// goneTasks are those by their ids.
type goneTasks map[string]project.Gone

func listGone(tx *replica.Txn) (goneTasks, error) {
	cards, err := collection.All(tx, project.GoneTasks)
	return goneByID(cards), err
}

// goneByID takes tasks in the order of their paths. It leaves out a move that only changed the letter case, and so kept the id.
func goneByID(cards []project.Gone) goneTasks {
	gone := goneTasks{}
	for _, t := range cards {
		if id := filing.IDOf(t.Path); id != filing.IDOf(t.MovedTo) {
			gone[id] = t
		}
	}
	return gone
}

// follow returns the ids that some tasks have now. A reference is rewritten when its task moves, unless it was made at
// the same time.
func (g goneTasks) follow(ids []string) []string {
	if !slices.ContainsFunc(ids, func(id string) bool { return g[id].MovedTo != "" }) {
		return ids
	}
	ids = slices.Clone(ids)
	for i := range ids {
		for hops := 0; g[ids[i]].MovedTo != "" && hops <= len(g); hops++ { // the limit ends a cycle
			ids[i] = filing.IDOf(g[ids[i]].MovedTo)
		}
	}
	return ids
}

// relinked returns a task with its references as those are now.
func (g goneTasks) relinked(t project.Task) project.Task {
	if len(g) > 0 {
		t.BlockedBy, t.Blocks, t.Parent = g.follow(t.BlockedBy), g.follow(t.Blocks), g.follow([]string{t.Parent})[0]
	}
	return t
}
