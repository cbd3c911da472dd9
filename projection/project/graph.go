package project

import (
	"fmt"
	"slices"
	"strings"
)

// Graph is the analysis of what some tasks wait for. It names them by id.
type Graph struct {
	// IsValid is false if there is a cycle. Sorted is then nil, and CriticalPath empty.
	IsValid bool `json:"isValid"`
	// Sorted has each task after those that it waits for.
	Sorted []string `json:"sorted"`
	// Cycles each start and end at their smallest id. Of cycles that overlap, at least one is listed.
	Cycles [][]string `json:"cycles"`
	// CriticalPath is the longest chain, whatever its tasks' status.
	CriticalPath []string `json:"criticalPath"`
	// OpenPath is the longest chain of tasks that are still open.
	OpenPath []string `json:"openPath,omitempty"`
	// Blocked gives the open tasks that each open task waits for.
	Blocked map[string][]string `json:"blocked"`
	// Warnings name the references that lead outside these tasks, and so are no part of the analysis.
	Warnings []string `json:"warnings,omitempty"`
}

// network is tasks by position, with the positions that each waits for.
type network struct {
	tasks    []Task
	waitsFor [][]int
}

func connect(tasks []Task) (n network, warnings []string) {
	n = network{tasks, make([][]int, len(tasks))}
	position, linked := map[string]int{}, map[[2]int]bool{}
	for i, t := range tasks {
		position[t.ID()] = i
	}
	link := func(t Task, waiting, awaited string) {
		from, hasFrom := position[waiting]
		to, hasTo := position[awaited]
		switch {
		case !hasFrom:
			warnings = append(warnings, fmt.Sprintf("%s blocks %s, which is not a task of this project", t.ID(), waiting))
		case !hasTo:
			warnings = append(warnings, fmt.Sprintf("%s waits for %s, which is not a task of this project", t.ID(), awaited))
		case !linked[[2]int{from, to}]:
			linked[[2]int{from, to}], n.waitsFor[from] = true, append(n.waitsFor[from], to)
		}
	}
	for _, t := range tasks {
		for _, id := range t.BlockedBy {
			link(t, t.ID(), id)
		}
	}
	for _, t := range tasks {
		for _, id := range t.Blocks {
			link(t, id, t.ID())
		}
		if _, has := position[t.Parent]; has {
			link(t, t.Parent, t.ID())
		}
	}
	return n, warnings
}

// Analyse returns the graph of a project's tasks, which are in the order of their files' names.
func Analyse(tasks []Task) Graph {
	n, warnings := connect(tasks)
	g := Graph{Cycles: n.cycles(), CriticalPath: []string{}, Blocked: map[string][]string{}, Warnings: warnings}
	if g.IsValid = len(g.Cycles) == 0; g.IsValid {
		order := n.sorted()
		g.Sorted, g.CriticalPath = n.ids(order), n.ids(n.longestChain(order))
		g.OpenPath = n.ids(n.longestChain(slices.DeleteFunc(order, func(i int) bool { return !tasks[i].IsOpen() })))
	}
	for i, t := range tasks {
		if open := slices.DeleteFunc(slices.Clone(n.waitsFor[i]), func(j int) bool { return !tasks[j].IsOpen() }); t.IsOpen() && len(open) > 0 {
			g.Blocked[t.ID()] = n.ids(open)
		}
	}
	return g
}

func (n network) ids(positions []int) []string {
	ids := make([]string, len(positions))
	for i, position := range positions {
		ids[i] = n.tasks[position].ID()
	}
	return ids
}

func (n network) sorted() (order []int) {
	unmet, dependants := make([]int, len(n.tasks)), make([][]int, len(n.tasks))
	for i, awaited := range n.waitsFor {
		if unmet[i] = len(awaited); unmet[i] == 0 {
			order = append(order, i)
		}
		for _, j := range awaited {
			dependants[j] = append(dependants[j], i)
		}
	}
	for next := 0; next < len(order); next++ {
		for _, i := range dependants[order[next]] {
			if unmet[i]--; unmet[i] == 0 {
				order = append(order, i)
			}
		}
	}
	return order
}

func (n network) longestChain(order []int) (chain []int) {
	depth, previous, end := make([]int, len(n.tasks)), make([]int, len(n.tasks)), -1
	for _, i := range order {
		depth[i], previous[i] = 1, -1
		for _, j := range n.waitsFor[i] {
			if depth[j]+1 > depth[i] {
				depth[i], previous[i] = depth[j]+1, j
			}
		}
		if end < 0 || depth[i] >= depth[end] {
			end = i
		}
	}
	for ; end >= 0; end = previous[end] {
		chain = append(chain, end)
	}
	slices.Reverse(chain)
	return chain
}

// maxCycles keeps a dense tangle from costing more than its tasks.
const maxCycles = 100

func (n network) cycles() [][]string {
	cycles := [][]string{}
	var path []int
	visited, onPath := make([]bool, len(n.tasks)), map[int]int{}
	var visit func(i int)
	visit = func(i int) {
		visited[i], onPath[i], path = true, len(path), append(path, i)
		for _, j := range n.waitsFor[i] {
			if start, closes := onPath[j]; closes && len(cycles) < maxCycles {
				ids := n.ids(path[start:])
				first := slices.Index(ids, slices.MinFunc(ids, strings.Compare))
				cycles = append(cycles, slices.Concat(ids[first:], ids[:first+1]))
			} else if !visited[j] {
				visit(j)
			}
		}
		path = path[:len(path)-1]
		delete(onPath, i)
	}
	for i := range n.tasks {
		if !visited[i] {
			visit(i)
		}
	}
	return cycles
}
