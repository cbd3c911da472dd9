package history

import (
	"cmp"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/replica"
)

// EventsRequest is the request of [Workspace.Events].
type EventsRequest struct {
	audit.Filter
	// Before is the Next of the page before. Without it, the page starts at the newest event.
	Before uint64
	// Limit is by default 50, and 500 at most.
	Limit int
}

// ReaderFor opens the acting agent's sealed parts, and not those of the replica's other agents.
func ReaderFor(tx *replica.Txn) audit.Reader {
	return audit.NewReader(tx.Store, tx.State).For(tx.Me.Agent.ID, keyringOf(tx.Replica.Settings(), tx.Actor.ID()))
}

func keyringOf(s home.Settings, member journal.Key) *journal.Keyring {
	if at := slices.IndexFunc(s.Agents, func(a home.Agent) bool { return a.Member() == member }); at >= 0 {
		return journal.NewKeyring(journal.SealingSecret(s.Agents[at].Secret))
	}
	return journal.NewKeyring(s.SealingSecrets()...)
}

// EventsOp returns a page of the journal, the last to arrive first, as the acting agent may read it. Its events were
// verified when they arrived; unlike [Workspace.Audit] it does not do so again, and takes the same time in a journal of
// any length.
var EventsOp = replica.Query("events", func(tx *replica.Txn, req EventsRequest) (audit.Page, error) {
	if err := input.CheckLimit(req.Limit); err != nil {
		return audit.Page{}, err
	}
	if req.Path != "" {
		req.Path = path.Clean("./" + strings.TrimPrefix(filepath.ToSlash(req.Path), filepath.ToSlash(tx.Replica.Layout.Root)+"/"))
	}
	if file, err := tx.State.FileLike(tx.IDOf(req.Path)); err == nil && file.Exists {
		req.Path = file.Path
	}
	return ReaderFor(tx).Latest(req.Filter, cmp.Or(req.Before, math.MaxUint64), min(cmp.Or(req.Limit, 50), 500))
})

// EventOp returns the one whose hash starts with some hex digits, with what it changed.
var EventOp = replica.Query("event", func(tx *replica.Txn, prefix string) (audit.Detail, error) {
	return ReaderFor(tx).Show(prefix)
})
