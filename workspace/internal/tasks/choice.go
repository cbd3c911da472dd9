package tasks

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/replica"
)

// A choice is the part of the queue that a request is about.
type choice struct {
	*queue
	tx *replica.Txn
	// folders are a project's, or nil for all. A task without all the tags is not ready.
	folders []string
	tags    []string
	// taker is set if the acting agent is to take the tasks, and not only to see them.
	taker *NextRequest
	gated map[string]bool
	err   error
}

func choose(tx *replica.Txn, projectSlug string, tags []string) (_ *choice, err error) {
	c := &choice{tx: tx, tags: tags, gated: map[string]bool{}}
	if c.queue, err = judgedQueue(tx); err != nil || projectSlug == "" { // first, as its scan may find that the project has moved
		return c, err
	} else if _, err := projects.Get(tx, projectSlug); err != nil {
		return nil, err
	}
	c.folders, err = FoldersOf(tx, projectSlug)
	return c, err
}

// groups returns, a project at a time, the tasks that have some verdict in the queue.
func (c *choice) groups(why string) iter.Seq[map[*queued]bool] {
	if c.folders == nil {
		return maps.Values(c.byWhy[why])
	}
	var some []map[*queued]bool
	for _, slug := range c.folders {
		some = append(some, c.byWhy[why][slug])
	}
	return slices.Values(some)
}

// why says why a task is not for the request now, or is empty.
func (c *choice) why(t *queued) string {
	switch {
	case !hasTags(*t.Task, c.tags):
		return whyUntagged
	case c.taker == nil || t.waiting != "" && t.waiting != whyRetry:
	case t.reserved && !isMine(c.tx, *t.Task, c.projectOf(c.tx, t.ProjectSlug)):
		return whyAssigned
	case c.isGated(t.ProjectSlug):
		return whyGated
	case t.Check != "" && c.tx.Job.IsRemote:
		return whyChecked
	case t.Check != "" && c.taker.OnlyAccepted && !IsAccepted(c.tx, project.Check{Command: t.Check}):
		return whyUnaccepted
	}
	return t.waiting
}

func (c *choice) isGated(projectSlug string) bool {
	if _, isJudged := c.gated[projectSlug]; !isJudged {
		shortfalls, err := shortfallsIn(c.tx, c.projectOf(c.tx, projectSlug), c.tx.DID(), "")
		c.gated[projectSlug], c.err = len(shortfalls) > 0, cmp.Or(c.err, err)
	}
	return c.gated[projectSlug]
}

// all returns the tasks that are so for the request too, the most urgent first.
func (c *choice) all(why string) (found []*queued) {
	for group := range c.groups(why) {
		for t := range group {
			if c.why(t) == why {
				found = append(found, t)
			}
		}
	}
	slices.SortFunc(found, byUrgency)
	return found
}

// first is [choice.all] for only the first few of those whose ids have not been tried.
func (c *choice) first(why string, tried map[string]*queued) (found []*queued) {
	const few = 32
	for group := range c.groups(why) {
		for t := range group {
			if len(found) == few && byUrgency(t, found[few-1]) > 0 || tried[t.id] != nil || c.why(t) != why {
				continue
			}
			at, _ := slices.BinarySearchFunc(found, t, byUrgency)
			found = input.AtMost(slices.Insert(found, at, t), few)
		}
	}
	return found
}

// counts returns how many tasks there are for each reason.
func (c *choice) counts() map[string]int {
	counts := map[string]int{}
	for why := range c.byWhy {
		for group := range c.groups(why) {
			if len(c.tags) == 0 && why != "" && why != whyRetry {
				counts[why] += len(group)
				continue
			}
			for t := range group {
				counts[cmp.Or(c.why(t), whyHeld)]++ // one that looked ready went to another
			}
		}
	}
	return counts
}

// excuse says why no task is ready.
func excuse(counts map[string]int) string {
	var parts []string
	for _, why := range whys {
		if counts[why] > 0 {
			parts = append(parts, fmt.Sprint(counts[why], " ", why))
		}
	}
	if len(parts) == 0 {
		return "there is no open task"
	}
	return "no task is ready; open tasks: " + strings.Join(parts, "; ")
}

func hasTags(t project.Task, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(tag string) bool {
		return !slices.ContainsFunc(t.Tags, func(has string) bool { return strings.EqualFold(has, strings.TrimSpace(tag)) })
	})
}
