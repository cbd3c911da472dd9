package workspace

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/audit"
)

// EventsRequest is the request of [Workspace.Events].
type EventsRequest struct {
	audit.Filter
	// Before is the Next of the page before. Without it, the page starts at the newest event.
	Before uint64
	// Limit is by default 50, and 500 at most.
	Limit int
}

// reader opens the acting agent's sealed parts, and not those of the replica's other agents.
func (d *desk) reader() audit.Reader {
	secrets := d.settings.secrets()
	if at := slices.IndexFunc(d.settings.Agents, func(a storedAgent) bool { return a.member() == d.actor.id() }); at >= 0 {
		secrets = []journal.SealingSecret{journal.SealingSecret(d.settings.Agents[at].Secret)}
	}
	return audit.NewReader(d.store, d.state).For(d.me.Agent.ID, journal.NewKeyring(secrets...))
}

var eventsOperation = query("events", func(d *desk, req EventsRequest) (audit.Page, error) {
	if err := checkLimit(req.Limit); err != nil {
		return audit.Page{}, err
	}
	if file, err := d.state.FileLike(d.idOf(req.Path)); err == nil && file.Exists {
		req.Path = file.Path
	}
	return d.reader().Latest(req.Filter, cmp.Or(req.Before, math.MaxUint64), min(cmp.Or(req.Limit, 50), 500))
})

// Events returns a page of the journal, the last to arrive first, as the acting agent may read it. Its events were verified when they arrived; unlike
// [Workspace.Audit] it does not do so again, and takes the same time in a journal of any length.
func (w *Workspace) Events(ctx context.Context, req EventsRequest) (audit.Page, error) {
	return eventsOperation.call(ctx, w, req)
}

var eventOperation = query("event", func(d *desk, prefix string) (audit.Detail, error) {
	return d.reader().Show(prefix)
})

// Event returns the one whose hash starts with some hex digits, with what it changed.
func (w *Workspace) Event(ctx context.Context, prefix string) (audit.Detail, error) {
	return eventOperation.call(ctx, w, prefix)
}
