package gitrepo

import (
	"slices"
	"strconv"
	"strings"
)

// Mark is a place in the log of HEAD.
type Mark struct {
	// Count is how many entries there were, and Commit and Time are the last one's.
	Count  int
	Commit string
	Time   int64
}

// move is one entry of that log.
type move struct {
	from, to string
	time     int64
	subject  string
}

// leaves reports whether it went to another state on purpose, and did not build on the one before.
func (m move) leaves() bool {
	return strings.HasPrefix(m.subject, "checkout:") || m.resets()
}

func (m move) resets() bool { return strings.HasPrefix(m.subject, "reset:") }

func (m move) commits() bool { return strings.HasPrefix(m.subject, "commit") }

// readLog returns the moves of HEAD, oldest first.
func readLog(dir string) []move {
	return movesIn(Run(dir, "log", "--walk-reflogs", "-z", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"))
}

func movesIn(log string) (moves []move) {
	from := ""
	for _, record := range slices.Backward(Records(log)) {
		fields := append(strings.SplitN(record, " ", 3), "", "")
		time, _ := strconv.ParseInt(strings.Trim(fields[1], "HEAD@{}"), 10, 64)
		moves, from = append(moves, move{from, fields[0], time, fields[2]}), fields[0]
	}
	return moves
}

// Mark returns the end of the log.
func (l *Look) Mark() Mark {
	moves := l.log()
	if len(moves) == 0 {
		return Mark{}
	}
	last := moves[len(moves)-1]
	return Mark{len(moves), last.to, last.time}
}

// mostMoves bounds the work after a long absence.
const mostMoves = 200

func (l *Look) movesSince(mark Mark) []move {
	moves, start := l.log(), mark.Count
	if start > len(moves) || start > 0 && (moves[start-1].to != mark.Commit || moves[start-1].time != mark.Time) { // old entries have expired
		for start = len(moves); start > 0 && moves[start-1].time > mark.Time; {
			start--
		}
	}
	return moves[max(start, len(moves)-mostMoves):]
}

// blobs are the ids of a path's content before and after a move. Zeros stand for none.
type blobs struct{ before, after string }

func (l *Look) changesIn(m move) map[string]blobs {
	if changes, known := l.changes[m]; known || m.from == m.to {
		return changes
	}
	args := []string{"diff-tree", "-r", "-z", "--relative", "--no-commit-id", "--root", m.from, m.to}
	records := Records(Run(l.dir, slices.DeleteFunc(args, func(arg string) bool { return arg == "" })...))
	l.changes[m] = map[string]blobs{}
	for ; len(records) >= 2; records = records[2:] {
		if fields := strings.Fields(records[0]); len(fields) == 5 {
			l.changes[m][records[1]] = blobs{fields[2], fields[3]}
		}
	}
	return l.changes[m]
}

// course is what some moves have done to one path.
type course struct {
	// away is set if a checkout or a reset has left it other than it was.
	away bool
	// last is the last move that changed it and built on what was there, if one did.
	last *move
}

func (l *Look) courseOf(path string, since Mark) (c course) {
	var home string
	var wasReset bool
	for _, m := range l.movesSince(since) {
		change, changed := l.changesIn(m)[path]
		switch {
		case !changed:
		case m.leaves():
			if !c.away {
				home, wasReset = change.before, m.resets()
			}
			c.away = change.after != home
		default:
			c.last, c.away = &m, c.away && !wasReset // a branch that was reset goes on from there
		}
	}
	return c
}
