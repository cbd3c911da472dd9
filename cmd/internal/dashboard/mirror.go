package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/awp/awp/workspace"
)

// A mirror keeps up with a workspace.
type mirror struct {
	w *workspace.Workspace

	mu  sync.Mutex
	now present
	// changed closes when now is next replaced.
	changed chan struct{}

	// nudge asks for a status before its time.
	nudge chan struct{}
	// travelling is held while a past is made, as each costs an audit.
	travelling sync.Mutex
	pasts      *lru.Cache[string, *snapshot]
}

// present is all that a page is made of. Nothing in it changes once it has been published.
type present struct {
	*snapshot
	Events    uint64
	conflicts workspace.ConflictsResult
	correspondence
	status workspace.Status
	// statusAsked is when that was asked for, and statusDue when the next should have come.
	statusAsked, statusDue time.Time
	// Trouble says why it is no longer kept up to date.
	Trouble string
}

func (p present) trouble() string {
	if p.Trouble == "" && time.Now().After(p.statusDue) {
		return "the daemon does not answer"
	}
	return p.Trouble
}

// A burst of changes is shown this often. The status, which looks at every file, is asked for more seldom.
const (
	updateGap   = 200 * time.Millisecond
	statusGap   = 3 * time.Second
	statusShare = 5
	// statusPatience covers a status that waits for a hub.
	statusPatience = 10 * time.Second
)

func follow(ctx context.Context, w *workspace.Workspace) (m *mirror, err error) {
	m = &mirror{w: w, changed: make(chan struct{}), nudge: make(chan struct{}, 1)}
	m.pasts, _ = lru.New[string, *snapshot](4) // it refuses only a size of 0
	if m.now.status, err = w.OwnStatus(ctx); err != nil {
		return nil, err
	}
	_, loaded := m.current()
	go m.keepFiles(ctx)
	select {
	case <-loaded:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if now, _ := m.current(); now.snapshot == nil {
		return nil, &workspace.Error{Code: workspace.CodeFailed, Message: now.Trouble}
	}
	m.publish(func(now *present) { now.statusDue = time.Now().Add(statusGap + statusPatience) })
	go m.keepStatus(ctx)
	return m, nil
}

func (m *mirror) current() (present, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now, m.changed
}

func (m *mirror) publish(change func(*present)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.now)
	close(m.changed)
	m.changed = make(chan struct{})
}

func pause(ctx context.Context, d time.Duration) (goOn bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// keepFiles does not start a daemon that someone has stopped. It goes on when there is one again.
func (m *mirror) keepFiles(ctx context.Context) {
	for goOn := true; goOn; goOn = pause(ctx, time.Second) {
		for update, err := range m.w.Follow(ctx) {
			if err == nil {
				err = m.take(ctx, update)
			}
			if err != nil {
				m.publish(func(now *present) { now.Trouble = err.Error() })
			}
			if err != nil || !pause(ctx, updateGap) {
				break
			}
		}
	}
}

func (m *mirror) take(ctx context.Context, update workspace.Update) (err error) {
	was, _ := m.current()
	before, threads := was.snapshot, was.correspondence
	if update.IsAll {
		before = &snapshot{}
		m.travelling.Lock()
		m.pasts.Purge()
		m.travelling.Unlock()
	}
	next := before.with(update.Files)
	if update.IsAll || next.threadFiles.edition != before.threadFiles.edition {
		threads, err = listThreads(ctx, m.w)
	}
	m.publish(func(now *present) {
		now.snapshot, now.Events, now.conflicts, now.correspondence, now.Trouble = next, update.Events, update.ConflictsResult, threads, ""
	})
	m.askForStatus()
	return err
}

func (m *mirror) askForStatus() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

// keepStatus also has the pages drawn again, for what changes with time alone.
func (m *mirror) keepStatus(ctx context.Context) {
	for took := time.Duration(0); pause(ctx, min(statusShare*took, statusGap)); {
		select {
		case <-m.nudge:
		case <-time.After(max(statusGap, statusShare*took) - min(statusShare*took, statusGap)):
		}
		was, _ := m.current()
		if took = updateGap; was.Trouble != "" {
			continue // without a daemon, asking would take the lock
		}
		started := time.Now()
		status, err := m.w.OwnStatus(ctx)
		if took = time.Since(started); err != nil {
			continue
		}
		threads := was.correspondence
		if status.Unread != was.status.Unread { // reading a letter is no event
			threads, err = listThreads(ctx, m.w)
		}
		m.publish(func(now *present) {
			now.status, now.statusAsked = status, started
			if now.statusDue = time.Now().Add(statusGap + statusPatience + 2*statusShare*took); err == nil && now.snapshot == was.snapshot {
				now.correspondence = threads
			}
		})
	}
}

// catchUp waits, for a while at most, until it has all that the workspace has now.
func (m *mirror) catchUp(ctx context.Context, longest time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	asked := time.Now()
	for m.askForStatus(); ctx.Err() == nil; {
		now, changed := m.current()
		if now.statusAsked.After(asked) && now.Events >= now.status.Journal.Events {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// asOf returns the files as of an event, by its whole hash.
func (m *mirror) asOf(ctx context.Context, event string) (*snapshot, error) {
	if past, has := m.pasts.Get(event); has {
		return past, nil
	}
	m.travelling.Lock()
	defer m.travelling.Unlock()
	if past, has := m.pasts.Get(event); has {
		return past, nil
	}
	files, err := m.w.FilesAsOf(ctx, event)
	if err != nil {
		return nil, err
	}
	past := snapshot{}.with(files)
	m.pasts.Add(event, past)
	return past, nil
}

// live tells a page of each change, as a server-sent event, and once at the start.
func (s *server) live(out http.ResponseWriter, r *http.Request) {
	out.Header().Set("Content-Type", "text/event-stream")
	for {
		now, changed := s.mirror.current()
		if _, _ = fmt.Fprintf(out, "retry: 2000\ndata: %d\n\n", now.Events); http.NewResponseController(out).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-time.After(statusGap): // so that the page can tell silence from being cut off
		case <-r.Context().Done():
			return
		}
	}
}
