package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection/project"
)

func urgentFirst(a, b *task) int {
	rank := func(t *task) int { return slices.Index(protocol.Priority.Values, t.Priority) }
	return cmp.Or(rank(b)-rank(a), strings.Compare(a.ProjectSlug, b.ProjectSlug), strings.Compare(a.Slug, b.Slug))
}

func activeFirst(a, b *project.Project) int {
	return cmp.Or(compareBools(b.Status == "active", a.Status == "active"), strings.Compare(a.Slug, b.Slug))
}

// work is the projects with their tasks.
type work struct {
	boards      []*board
	boardBySlug map[string]*board
	// active are the tasks that have been started, in projects that are under way.
	active   []*task
	children map[string][]*task
	// counted are the tasks that have a project.
	counted, completed int
}

// A board is one project's tasks.
type board struct {
	project.Project
	source   *project.Project
	tasks    []*task
	byStatus map[string][]*task
	analysis project.Graph
	Graph    graph
}

// with keeps the boards that have not changed.
func (was work) with(projects collection[project.Project], tasks collection[task]) work {
	next := work{boardBySlug: map[string]*board{}, children: groupBy(tasks.sorted, func(t *task) string { return t.Parent })}
	byProject := groupBy(tasks.sorted, func(t *task) string { return t.ProjectSlug })
	for _, p := range projects.sorted {
		b := was.boardBySlug[p.Slug]
		if b == nil || b.source != p || !slices.Equal(b.tasks, byProject[p.Slug]) {
			b = boardOf(p, byProject[p.Slug])
		}
		next.boards, next.boardBySlug[p.Slug] = append(next.boards, b), b
		next.counted, next.completed = next.counted+b.TaskCount, next.completed+b.CompletedCount
	}
	for _, t := range tasks.sorted {
		if p := projects.byKey[t.ProjectSlug]; t.IsActive() && p != nil && (p.Status == "active" || p.Status == "paused") {
			next.active = append(next.active, t)
		}
	}
	return next
}

func boardOf(p *project.Project, tasks []*task) *board {
	b := &board{Project: *p, source: p, tasks: tasks, byStatus: groupBy(tasks, func(t *task) string {
		if slices.Contains(protocol.TaskStatus.Values, t.Status) {
			return t.Status
		}
		return "other" // as a hand edit can leave
	})}
	byName, plain := slices.SortedFunc(slices.Values(tasks), func(a, b *task) int { return strings.Compare(a.Slug, b.Slug) }), []project.Task{}
	for _, t := range byName {
		plain = append(plain, t.Task)
	}
	b.Count(plain)
	b.analysis = project.Analyse(plain)
	b.Graph = drawGraph(byName, b.analysis)
	return b
}

type segment struct {
	Status   string
	Count    int
	X, Width float64
}

// Progress is its bar, out of 100.
func (b *board) Progress() (segments []segment) {
	x := 0.0
	for _, status := range []string{"completed", "review", "in-progress", "blocked"} {
		if n := len(b.byStatus[status]); n > 0 {
			width := 100 * float64(n) / float64(len(b.tasks))
			segments, x = append(segments, segment{status, n, round(x), round(width)}), x+width
		}
	}
	return segments
}

// WaitsFor counts the open tasks that hold one back.
func (b *board) WaitsFor(t *task) int { return len(b.analysis.Blocked[t.ID()]) }

func projectList(v *visit) (view, error) {
	return view{template: "projects", Data: pageOf(v, "page", v.boards, 18)}, nil
}

type column struct {
	Status string
	paged[*task]
}

func projectBoard(v *visit) (view, error) {
	b := v.boardBySlug[v.r.PathValue("project")]
	if b == nil {
		return view{}, notFound("such project")
	}
	var columns []column
	matches, shown := filterOf(v), 0
	for _, status := range append(slices.Clone(protocol.TaskStatus.Values), "other") {
		tasks := b.byStatus[status]
		if matches != nil {
			tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return !matches(t) })
		}
		if shown += len(tasks); len(b.byStatus[status]) > 0 || status != "cancelled" && status != "other" {
			columns = append(columns, column{status, pageOf(v, status, tasks, 10)})
		}
	}
	return view{template: "project", Title: b.Title, Data: struct {
		Board      *board
		Columns    []column
		Cycles     [][]string
		Shown      int
		IsFiltered bool
	}{b, columns, b.analysis.Cycles[:min(len(b.analysis.Cycles), 3)], shown, matches != nil}}, nil
}

// filterOf returns the test for a board's tasks, or nil if they are all wanted.
func filterOf(v *visit) func(*task) bool {
	words, tag, who, priority := v.Param("text"), v.Param("tag"), v.Param("who"), v.Param("priority")
	if words+tag+who+priority == "" {
		return nil
	}
	hasWords, name := search.Finder(words), v.Name(who)
	return func(t *task) bool {
		return (priority == "" || t.Priority == priority) &&
			(who == "" || t.Assignee == who || strings.EqualFold(cmp.Or(t.Assignee, t.AssigneeSlug), name)) &&
			(tag == "" || slices.ContainsFunc(t.Tags, func(has string) bool { return strings.EqualFold(has, tag) })) &&
			(words == "" || hasWords(t.Title+" "+t.Slug))
	}
}
