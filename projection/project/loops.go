package project

import "slices"

// Loops finds the tasks that wait for themselves by way of others, counting a parent as waiting for its children.
type Loops struct {
	network
	position map[string]int
	// group is the same for tasks that wait for each other.
	group []int
}

// LoopsAmong analyses some tasks, of any projects, in time that follows their number.
func LoopsAmong(tasks []Task) Loops {
	l := Loops{position: map[string]int{}, group: make([]int, len(tasks))}
	l.network, _ = connect(tasks)
	for i, t := range tasks {
		l.position[t.ID()] = i
	}
	waiters := make([][]int, len(tasks))
	var finished []int
	seen := make([]bool, len(tasks))
	var descend, gather func(i int)
	descend = func(i int) {
		seen[i] = true
		for _, j := range l.waitsFor[i] {
			if waiters[j] = append(waiters[j], i); !seen[j] {
				descend(j)
			}
		}
		finished = append(finished, i)
	}
	for i := range tasks {
		if !seen[i] {
			descend(i)
		}
	}
	gather = func(i int) {
		for _, j := range waiters[i] {
			if l.group[j] == 0 {
				l.group[j] = l.group[i]
				gather(j)
			}
		}
	}
	for _, i := range slices.Backward(finished) { // Kosaraju's algorithm
		if l.group[i] == 0 {
			l.group[i] = i + 1
			gather(i)
		}
	}
	return l
}

// Group returns a number that the tasks of one tangle share, or 0 for a task that is in none.
func (l Loops) Group(id string) int {
	i, has := l.position[id]
	if !has || !slices.ContainsFunc(l.waitsFor[i], func(j int) bool { return l.group[j] == l.group[i] }) {
		return 0
	}
	return l.group[i]
}

// Through returns the ids of a shortest cycle from a task back to it, or nil.
func (l Loops) Through(id string) []string {
	start, has := l.position[id]
	previous := map[int]int{}
	for queue := []int{start}; has && len(queue) > 0; queue = queue[1:] {
		for _, next := range l.waitsFor[queue[0]] {
			if _, seen := previous[next]; !seen && l.group[next] == l.group[start] {
				previous[next], queue = queue[0], append(queue, next)
			}
		}
		if last, isClosed := previous[start]; isClosed {
			cycle := []int{start}
			for ; last != start; last = previous[last] {
				cycle = append(cycle, last)
			}
			cycle = append(cycle, start)
			slices.Reverse(cycle)
			return l.ids(cycle)
		}
	}
	return nil
}

// AnalyseWithin is [Analyse] for one project's tasks, with the cycles that lead through any of the others.
func AnalyseWithin(own, others []Task) Graph {
	g, loops := Analyse(own), LoopsAmong(slices.Concat(own, others))
	listed := map[int]bool{0: true}
	for _, cycle := range g.Cycles {
		listed[loops.Group(cycle[0])] = true
	}
	for _, t := range own {
		if group := loops.Group(t.ID()); !listed[group] && len(g.Cycles) < maxCycles {
			cycle := loops.Through(t.ID())
			first := slices.Index(cycle, slices.Min(cycle))
			g.Cycles, listed[group] = append(g.Cycles, slices.Concat(cycle[first:len(cycle)-1], cycle[:first+1])), true
			g.IsValid, g.Sorted, g.CriticalPath = false, nil, []string{}
		}
	}
	return g
}
