package history

import (
	"context"
	"errors"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// KnewRequest is the request of [Workspace.Knew].
type KnewRequest struct {
	// Event is the start of a hash. Search, if set, asks for so many passages that match it.
	Event, Search string
	Limit         int
}

type reader struct{ Member, Agent journal.Key }

var readerStep = replica.Query("reader", func(tx *replica.Txn, _ op.None) (reader, error) {
	return reader{tx.Actor.ID(), tx.Me.Agent.ID}, nil
})

// KnewOp says what an event's author could have known, as far as the acting agent may read that. It costs an [Workspace.Audit].
var KnewOp = op.Declare("knew", op.Reads, func(ctx context.Context, w *op.Handle, req KnewRequest) (k audit.Knowledge, err error) {
	me, err := readerStep.Call(ctx, w, op.None{})
	if err = errors.Join(err, input.CheckLimit(req.Limit)); err != nil {
		return k, err
	}
	settings, err := home.Of(w).ReplicaDir().Load()
	if err != nil {
		return k, err
	}
	replay, err := AuditOp.Call(ctx, w, op.None{})
	if err != nil {
		return k, err
	}
	defer func() { err = errors.Join(err, replay.Close()) }()
	replay.Reader = replay.For(me.Agent, keyringOf(settings, me.Member))
	return replay.Knew(req.Event, req.Search, req.Limit)
})
