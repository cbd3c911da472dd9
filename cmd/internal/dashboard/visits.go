package dashboard

import (
	"context"
	"sync"
	"time"

	"github.com/awp/awp/workspace"
)

// visits knows when the person last looked, and keeps the digest since then.
type visits struct {
	mu sync.Mutex
	// since is the end of the visit before this one, and noted is when this one was last recorded.
	since, noted time.Time
	// digest is from its Since on, as of so many events.
	digest workspace.Digest
	events uint64
}

// A visit ends when no page has been open for a while.
const absence, noteEvery = 30 * time.Minute, 10 * time.Second

// note records that a page is being looked at, and returns when the last visit ended, or zero.
func (s *visits) note(ctx context.Context, w *workspace.Workspace) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.noted) < noteEvery {
		return s.since
	} else if last, err := w.NoteVisit(ctx); err == nil && time.Since(s.noted) > absence {
		s.since = last
	}
	s.noted = time.Now()
	return s.since
}

func (s *visits) digestSince(v *visit, since time.Time) (_ workspace.Digest, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.digest.Since.Equal(since) || s.events != v.Events {
		s.digest, err = v.w.Digest(v.r.Context(), workspace.DigestRequest{Since: since.Format(time.RFC3339Nano)})
		s.events = v.Events
	}
	return s.digest, err
}

// markSeen starts the digest anew, from what the page had.
func (s *visits) markSeen(o order) (string, error) {
	seen, err := time.Parse(time.RFC3339Nano, o.text("version"))
	if err != nil {
		return "", errNoVersion
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = seen
	return "The digest now starts from here.", nil
}
