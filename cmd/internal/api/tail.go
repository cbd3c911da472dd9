package api

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// A tail has the latest changes as one agent sees them, so that the daemon describes each once for all its feeds.
type tail struct {
	mu sync.Mutex
	// changes are all that there are after the cursor from, up to the cursor to. They are never written over.
	changes  []framed
	from, to string
	err      error
	// moved closes when any of that changes.
	moved chan struct{}
	// readers is guarded by the mutex of its tails.
	readers int
	stop    context.CancelFunc
}

const tailLength, mostAtOnce = 8192, 512

type tails struct {
	ctx     context.Context
	mu      sync.Mutex
	byAgent map[string]*tail
}

// join returns an agent's tail, which lasts until its last reader leaves.
func (all *tails) join(w *workspace.Workspace) (_ *tail, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	t := all.byAgent[w.Agent]
	if t == nil || t.hasFailed() {
		ctx, stop := context.WithCancel(table.Remotely(all.ctx))
		t = &tail{moved: make(chan struct{}), stop: stop}
		all.byAgent[w.Agent] = t
		go func() {
			for page, err := range w.Watch(ctx, workspace.ChangesRequest{After: "now"}) {
				t.add(frame(page.Changes), page.Cursor, err)
			}
		}()
	}
	t.readers++
	return t, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if t.readers--; t.readers > 0 {
			return
		} else if t.stop(); all.byAgent[w.Agent] == t {
			delete(all.byAgent, w.Agent)
		}
	}
}

func (t *tail) hasFailed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err != nil
}

func (t *tail) add(changes []framed, to string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.moved)
	t.changes, t.to, t.err, t.moved = append(t.changes, changes...), to, err, make(chan struct{})
	// What came before an announcement may say what is no longer so, or quote what is now redacted.
	if t.from == "" || slices.ContainsFunc(changes, func(c framed) bool { return c.Of != "" }) {
		t.changes, t.from = nil, to
	} else if spare := len(t.changes) - tailLength; spare > 0 {
		t.changes, t.from = t.changes[spare:], t.changes[spare-1].Cursor
	}
}

// after waits for the changes after a cursor, but no longer than a heartbeat, and returns them with the next cursor.
func (t *tail) after(ctx context.Context, cursor string) (changes []framed, next string, isBehind bool, err error) {
	for quiet := time.After(heartbeat); ctx.Err() == nil; {
		t.mu.Lock()
		changes, from, to, err, moved := t.changes, t.from, t.to, t.err, t.moved
		t.mu.Unlock()
		if err != nil || cursor < from {
			return nil, cursor, err == nil, err
		} else if cursor < to {
			changes = changes[sort.Search(len(changes), func(i int) bool { return changes[i].Cursor > cursor }):]
			if len(changes) > mostAtOnce {
				changes, to = changes[:mostAtOnce], changes[mostAtOnce-1].Cursor
			}
			return changes, to, false, nil
		}
		select {
		case <-moved:
		case <-quiet:
			return nil, cursor, false, nil
		case <-ctx.Done():
		}
	}
	return nil, cursor, false, ctx.Err()
}
