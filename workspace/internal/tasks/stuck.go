package tasks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/replica"
)

// Stuck is a task that the queue will not offer to any member until someone acts.
type Stuck struct {
	// Task is PROJECT/SLUG. Why goes on from it as a sentence, and Cure says what frees it.
	Task string `json:"task"`
	Why  string `json:"why"`
	Cure string `json:"cure"`
	// Expected is set where that is the usual course, as for a task in review. Any other is a warning.
	Expected bool `json:"expected,omitempty"`
}

func (s Stuck) String() string { return fmt.Sprintf("the task %s %s; %s", s.Task, s.Why, s.Cure) }

// StuckTasks returns those of the active projects, and of folders that have no project. A task that only waits for one
// of them is not listed, and a cycle is listed once.
func StuckTasks(tx *replica.Txn) (all []Stuck, err error) {
	q, err := judgedQueue(tx)
	if err != nil {
		return nil, err
	}
	loops, reached, err := q.loopsFrom(tx, slices.Collect(maps.Keys(q.suspects)))
	if err != nil {
		return nil, err
	}
	obstacles := map[*queued][]Stuck{}
	q.suspects = map[string]bool{} // a new cycle goes through a task that has been judged anew
	for _, t := range reached {
		if status := q.projectOf(tx, t.ProjectSlug).Status; status != "active" && status != "" {
			continue
		} else if found := q.obstacles(tx, t); len(found) > 0 || loops.Group(t.id) != 0 {
			obstacles[t], q.suspects[t.id] = found, true
		}
	}
	listed := map[int]bool{0: true}
	for _, t := range slices.SortedFunc(maps.Keys(obstacles), byUrgency) {
		if group := loops.Group(t.id); !listed[group] {
			all, listed[group] = append(all, inCycle(t, loops)), true
		}
		all = append(all, obstacles[t]...)
	}
	return all, nil
}

// loopsFrom finds the cycles among some tasks and all that they wait for, and returns those tasks.
func (q *queue) loopsFrom(tx *replica.Txn, ids []string) (_ project.Loops, reached []*queued, _ error) {
	var waiters []project.Task // since only those can be in a cycle
	for seen := map[string]bool{}; len(ids) > 0; ids = ids[1:] {
		if seen[ids[0]] {
			continue
		}
		t, err := q.task(tx, ids[0])
		if err != nil {
			return project.Loops{}, nil, err
		}
		if seen[t.id], reached, ids = true, append(reached, t), append(ids, t.awaited...); len(t.awaited) > 0 {
			waiters = append(waiters, project.Task{ProjectSlug: t.ProjectSlug, Slug: t.Slug, BlockedBy: t.awaited})
		}
	}
	return project.LoopsAmong(waiters), reached, nil
}

func inCycle(t *queued, loops project.Loops) Stuck {
	return Stuck{
		Task: nameOf(*t.Task), Why: "is in a cycle, as " + cycleText(loops.Through(t.ID())),
		Cure: "to break the cycle, run awp task update with --remove-blocked-by or --parent ''",
	}
}

// obstacles returns all that keeps a task from the queue for good, apart from a cycle.
func (q *queue) obstacles(tx *replica.Txn, t *queued) (found []Stuck) {
	name := shellescape.Quote(nameOf(*t.Task))
	add := func(why, cure string, isExpected bool) {
		found = append(found, Stuck{nameOf(*t.Task), why, cure, isExpected})
	}
	p := q.projectOf(tx, t.ProjectSlug)
	switch p.Status {
	case "active":
	case "":
		add("is in a folder that has no project", "awp project create "+shellescape.Quote(t.ProjectSlug)+" creates the project", false)
	default:
		add(fmt.Sprintf("is in a project that is %.20s", p.Status), activation(p), true)
	}
	if why, cure, isExpected := t.ownObstacle(tx, p, name); why != "" {
		add(why, cure, isExpected)
	}
	for _, id := range input.Distinct(slices.Sorted(slices.Values(t.lost))) {
		why, cure := whereIs(tx, &q.backlog, id)
		if slices.Contains(t.BlockedBy, id) {
			cure += fmt.Sprintf(", or awp task update %s --remove-blocked-by %s ends the wait",
				name, shellescape.Quote(project.NameOf(id)))
		}
		add(fmt.Sprintf("waits for %.120s, %s", project.NameOf(id), why), cure, false)
	}
	for _, id := range input.Distinct(t.awaited) {
		if p := q.projectOf(tx, q.open[id].Task.ProjectSlug); p.Status != "active" && p.Status != "" && p.Slug != t.ProjectSlug {
			add(fmt.Sprintf("waits for %s, whose project is %.20s", project.NameOf(id), p.Status), activation(p), false)
		}
	}
	return found
}

func activation(p project.Project) string {
	return "awp project update " + shellescape.Quote(p.Slug) + " --status active makes the project active again"
}

func (t queued) ownObstacle(tx *replica.Txn, p project.Project, name string) (why, cure string, isExpected bool) {
	retry, requeue := "awp task retry "+name+" puts the task back in the queue", "awp task update "+name+" --status pending puts the task in the queue"
	assignee := fmt.Sprintf("%.60q", cmp.Or(t.AssigneeSlug, t.Assignee))
	delay, _ := delayOf(t.Task, tx.Now)
	switch {
	case t.held:
	case t.spent != "":
		return "is blocked, as " + t.spent, retry, false
	case t.BlockedReason != "":
		return fmt.Sprintf("is blocked: %.200q", t.BlockedReason), retry, false
	case t.Status == blocked && t.waiting == whyStarted && len(t.awaited)+len(t.lost) == 0:
		return "was set to blocked", retry, false
	case protocol.TaskStatus.Check(t.Status) != nil:
		return fmt.Sprintf("has the unknown status %.40q", t.Status), requeue, false
	case delay == whyUnread:
		return "waits for a time that cannot be read", "awp task update " + name + " --defer TIME sets a valid time", false
	case t.Status == "review" && t.Check != "":
		return "is in review", "awp task prove " + name + " runs its check", true
	case t.Status == "review":
		return "is in review", "awp task update " + name + " --status completed accepts the work", true
	case t.Status == inProgress && t.waiting == whyStarted && !t.reserved:
		return "is in progress, but nobody holds it", requeue, false
	case t.Status == inProgress && t.waiting == whyStarted:
		return "is in progress with " + assignee + ", who has no lease", requeue, true
	case t.reserved && !isAMembers(tx, *t.Task, p):
		return "is assigned to " + assignee + ", who is not a member", "awp task update " + name + " --assignee '' unassigns the task", true
	}
	return "", "", false
}

// whereIs says what has become of a blocker that is no task, and what would make it one.
func whereIs(tx *replica.Txn, b *backlog, id string) (why, cure string) {
	entry, _ := journaled(tx, id) // it has just been read
	if len(entry.Removed) > 0 {
		return "which was deleted", "awp restore " + shellescape.Quote(entry.ID.Path) + " brings the deleted task back"
	}
	for path, f := range tx.Findings {
		if f.Condition.IsProblem() && filing.IDOf(path) == id {
			return fmt.Sprintf("whose file cannot be read as a task (%s)", f.Detail), "mend " + path
		}
	}
	for _, slug := range slices.Sorted(maps.Keys(b.projects)) {
		if other := b.open["task:"+slug+id[max(strings.LastIndex(id, "/"), 0):]]; other != nil {
			return "which does not exist", "name " + nameOf(other.Task) + " in full if you mean that task"
		}
	}
	return "which does not exist", "create the missing task"
}

// explain says why a task is not ready, or returns nothing if it is.
func (q *queue) explain(tx *replica.Txn, id string) (reasons []string, err error) {
	if q.open[id] == nil {
		return nil, nil
	}
	loops, reached, err := q.loopsFrom(tx, []string{id})
	if err != nil {
		return nil, err
	}
	t := reached[0]
	stuck := q.obstacles(tx, t)
	if len(t.awaited) > 0 {
		if loops.Group(t.ID()) != 0 {
			stuck = append(stuck, inCycle(t, loops))
		}
		var names []string
		for _, id := range input.AtMost(input.Distinct(t.awaited), 10) {
			names = append(names, project.NameOf(id))
		}
		reasons = append(reasons, "it waits for "+strings.Join(names, ", "))
	}
	for _, s := range stuck {
		reasons = append(reasons, fmt.Sprintf("it %s; %s", s.Why, s.Cure))
	}
	if why, until := delayOf(t.Task, tx.Now); !until.IsZero() {
		reasons = append(reasons, fmt.Sprintf("it is %s until %s; awp task %s %s makes it ready now", why,
			until.UTC().Format(time.RFC3339), map[string]string{whyRetry: "retry", whyDeferred: "update --defer ''"}[why],
			shellescape.Quote(nameOf(*t.Task))))
	}
	if len(reasons) == 0 && t.waiting != "" {
		reasons = append(reasons, "it is "+t.waiting)
	}
	return reasons, nil
}
