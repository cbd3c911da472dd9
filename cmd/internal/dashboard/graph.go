package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/projection/project"
)

// A graph is a project's dependencies, laid out from left to right.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []edge
	// Critical counts the tasks of the longest chain of open ones, and Omitted those with dependencies that are not drawn.
	Critical, Omitted int
}

type node struct {
	Task       *task
	X, Y       int
	IsCritical bool

	after []*node
	// step is its place on the critical path, from 1.
	step, layer int
}

type edge struct {
	Path       string
	IsCritical bool
}

const (
	nodeWidth, nodeHeight = 168, 46
	layerGap, rowGap      = 44, 12
	mostNodes             = 40
)

// linkedNodes returns the tasks that have dependencies, each after those that it waits for unless there is a cycle.
func linkedNodes(tasks []*task, analysis project.Graph) (nodes []*node) {
	byID, isLinked, order := map[string]*node{}, map[*node]bool{}, analysis.Sorted
	for _, t := range tasks {
		if byID[t.ID()] = (&node{Task: t}); !analysis.IsValid {
			order = append(order, t.ID())
		}
	}
	connect := func(waiting, awaited *node) {
		if waiting != nil && awaited != nil {
			waiting.after, isLinked[waiting], isLinked[awaited] = append(waiting.after, awaited), true, true
		}
	}
	for _, t := range tasks {
		for _, id := range t.BlockedBy {
			connect(byID[t.ID()], byID[id])
		}
		for _, id := range t.Blocks {
			connect(byID[id], byID[t.ID()])
		}
		connect(byID[t.Parent], byID[t.ID()])
	}
	for i, id := range analysis.OpenPath {
		byID[id].step, byID[id].IsCritical = i+1, len(analysis.OpenPath) > 1
	}
	for _, id := range order {
		if isLinked[byID[id]] {
			nodes = append(nodes, byID[id])
		}
	}
	return nodes
}

// drawGraph draws, of too many tasks, the open ones and those on the critical path first.
func drawGraph(tasks []*task, analysis project.Graph) (g graph) {
	nodes := linkedNodes(tasks, analysis)
	chosen := slices.SortedStableFunc(slices.Values(nodes), func(a, b *node) int {
		return cmp.Or(compareBools(b.Task.IsOpen(), a.Task.IsOpen()), compareBools(b.IsCritical, a.IsCritical))
	})[:min(len(nodes), mostNodes)]
	g.Critical, g.Omitted = len(analysis.OpenPath), len(nodes)-len(chosen)
	var layers [][]*node
	for _, n := range nodes {
		if !slices.Contains(chosen, n) {
			continue
		}
		n.after = slices.DeleteFunc(n.after, func(earlier *node) bool { return !slices.Contains(chosen, earlier) })
		for _, earlier := range n.after {
			if slices.Contains(g.Nodes, earlier) {
				n.layer = max(n.layer, earlier.layer+1)
			}
		}
		if n.layer == len(layers) {
			layers = append(layers, nil)
		}
		layers[n.layer], g.Nodes = append(layers[n.layer], n), append(g.Nodes, n)
	}
	for i, layer := range layers {
		slices.SortStableFunc(layer, func(a, b *node) int { return cmp.Or(compareBools(b.IsCritical, a.IsCritical), a.pull()-b.pull()) })
		for row, n := range layer {
			n.X, n.Y = 2+i*(nodeWidth+layerGap), 2+row*(nodeHeight+rowGap)
			g.Width, g.Height = n.X+nodeWidth+2, max(g.Height, n.Y+nodeHeight+rowGap)
		}
	}
	for _, n := range g.Nodes {
		for _, earlier := range n.after {
			g.Edges = append(g.Edges, edge{g.route(earlier, n), earlier.IsCritical && n.step == earlier.step+1})
		}
	}
	return g
}

// route bends only between layers. It keeps to its first row if no task is in the way, and else to the gap below that.
func (g *graph) route(from, to *node) string {
	start, end := point{float64(from.X + nodeWidth), float64(from.Y + nodeHeight/2)}, point{float64(to.X - 2), float64(to.Y + nodeHeight/2)}
	bend := func(a, b point) string {
		return fmt.Sprintf("C%v %v %[1]v %[4]v %[3]v %[4]v", (a.X+b.X)/2, a.Y, b.X, b.Y)
	}
	path, lane := fmt.Sprintf("M%v %v", start.X, start.Y), start.Y
	if to.layer == from.layer+1 {
		return path + bend(start, end)
	}
	if to.X <= from.X || slices.ContainsFunc(g.Nodes, func(n *node) bool { return n.Y == from.Y && n.X > from.X && n.X < to.X }) {
		lane += (nodeHeight + rowGap) / 2
	}
	last := point{float64(to.X - layerGap), lane}
	return path + bend(start, point{start.X + layerGap, lane}) + fmt.Sprint("H", last.X) + bend(last, end)
}

// pull is the mean height of what it waits for. Sorting by it makes few edges cross.
func (n *node) pull() (sum int) {
	for _, earlier := range n.after {
		sum += earlier.Y
	}
	return sum / max(len(n.after), 1)
}

// Awaited names what it waits for, for a screen that has no room for the drawing.
func (n *node) Awaited() string {
	var titles []string
	for _, earlier := range n.after {
		titles = append(titles, earlier.Task.Title)
	}
	return strings.Join(titles, ", ")
}
