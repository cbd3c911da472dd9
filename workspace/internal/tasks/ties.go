package tasks

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/replica"
)

// ties are the tasks, open or closed, that name a task which waits for them. An open replica keeps them in memory.
type ties struct {
	cursor listing.Cursor
	byID   map[string]project.Tie
	// blockers name a task in blocks, and children name it as their parent.
	blockers, children links
	// changed are the tasks that have gained or lost one, since the backlog last took them.
	changed map[string]bool
}

// tiesOf returns the replica's. It does not look at the folder.
func tiesOf(tx *replica.Txn) (*ties, error) {
	all := replica.PartOf[ties](tx.Replica)
	changes, isAll, err := project.Ties.Changes(tx.State, &all.cursor)
	if isAll {
		all.byID, all.blockers, all.children = map[string]project.Tie{}, links{}, links{}
	}
	if all.changed == nil {
		all.changed = map[string]bool{}
	}
	for _, c := range changes {
		id, now := filing.IDOf(c.Path), cmp.Or(c.Card, &project.Tie{})
		if was := all.byID[id]; was.Parent != now.Parent || !slices.Equal(was.Blocks, now.Blocks) {
			all.link(id, was, false)
			all.link(id, *now, true)
		}
		if delete(all.byID, id); c.Card != nil {
			all.byID[id] = *now
		}
	}
	return all, err
}

func (all *ties) link(id string, tie project.Tie, isLinked bool) {
	all.blockers.set(id, isLinked, tie.Blocks...)
	all.children.set(id, isLinked, tie.Parent)
	for _, other := range append(slices.Clip(tie.Blocks), tie.Parent) {
		all.changed[other] = true
	}
}

// waitsFor returns the tasks that one names as its blockers, and those that say they block it.
func (all *ties) waitsFor(t project.Task) []string {
	return input.Distinct(slices.Concat(t.BlockedBy, all.blockers[t.ID()]))
}

// before returns those and its children: all that must be closed before it starts.
func (all *ties) before(t project.Task) []string {
	return input.Distinct(slices.Concat(all.waitsFor(t), all.children[t.ID()]))
}
