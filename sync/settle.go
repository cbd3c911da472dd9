package sync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awp/awp/journal"
)

// ErrMissing is returned by [Node.Sync] when the hub has an event's parts, but they have not arrived in time.
var ErrMissing = errors.New("a large event has not yet arrived whole; run awp sync again")

// Sync returns once the hub holds all that this replica held when it was called, and this replica all
// that the hub then held. It gives up when ctx ends, or after patience without any progress.
// An event whose parts the hub lacks too was never acknowledged to others, and is not waited for.
func (n *Node) Sync(ctx context.Context, patience time.Duration) error {
	end := n.Store.End()
	goal := syncGoal{ours: n.Store.Heads()}
	progress := n.Store.End()
	for retry, deadline := (backoff{}), time.Now().Add(patience); ; {
		s, err := n.awaitSession(ctx, time.Until(deadline))
		if err != nil {
			return err
		}
		if err = n.Hub.silent(); s.enter() {
			err = s.pursue(ctx, &goal, max(time.Until(deadline), 2*settleSlice))
			s.tasks.Done()
		}
		if err == nil {
			return saveCursor(n.Store, keySettled, end)
		}
		if errors.Is(err, journal.ErrDiskFull) || errors.Is(err, ErrRefused) {
			return err
		}
		if now := n.Store.End() + goal.hubProgress; now != progress {
			progress, retry, deadline = now, backoff{}, time.Now().Add(patience)
		}
		if time.Now().After(deadline) || !retry.wait(ctx, 500*time.Millisecond) {
			return err
		}
	}
}

type syncGoal struct {
	ours        []journal.Hash
	hubProgress uint64
}

// pursue makes one attempt at a goal, and says what still stands in its way.
func (s *session) pursue(ctx context.Context, goal *syncGoal, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	hub, err := s.ask(ctx, s.hub, question{Settle: &heads{s.fitting(goal.ours)}})
	switch {
	case errors.Is(err, ErrRefused):
		return err
	case err != nil:
		return s.Hub.silent()
	case hub.Trouble != "":
		return fmt.Errorf("%w: on its machine, %s", ErrRefused, hub.Trouble)
	}
	goal.hubProgress = hub.Progress
	var unfetched error
	if s.Host == nil && (!s.hasAll(hub.Heads) || s.hasIncomplete()) {
		if unfetched = s.repairFrom(s.hub).wait(ctx); errors.Is(unfetched, journal.ErrDiskFull) {
			return unfetched
		}
	}
	switch {
	case !hub.Holds:
		return fmt.Errorf("%w in time: it has not yet received all of this replica's events", ErrNoHub)
	case !s.hasAll(hub.Heads):
		return fmt.Errorf("%w in time: not all of its events have arrived", ErrNoHub)
	case unfetched != nil && s.hasIncomplete():
		return ErrMissing
	case s.hasIncomplete():
		s.repairFromPeers()
	}
	for _, h := range hub.Incomplete {
		if e, err := s.Store.Get(h); err == nil && e.Complete() {
			return fmt.Errorf("%w in time: it has not yet received all of event %s", ErrNoHub, h.Short())
		}
	}
	return nil
}

func (s *session) repairFromPeers() {
	s.mu.Lock()
	peers := s.peers.Keys()
	s.mu.Unlock()
	for _, peer := range peers {
		s.repairFrom(peer)
	}
}
