package replica

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/socket"
)

// handlers run the requests of the socket's protocol, by their names, which are the same in every release.
var handlers = map[string]func(*Job, socket.Request) ([]byte, error){}

// IsDefined reports whether a request's name is known.
func IsDefined(name string) bool { return handlers[name] != nil }

// Define returns an operation whose work is done where the replica is open: in the daemon, or else in the caller's
// process.
func Define[In, Out any](name string, t op.Traits, run func(*Job, In) (Out, error)) *op.Operation[In, Out] {
	if IsDefined(name) {
		panic("two operations have the name " + name)
	}
	handlers[name] = func(j *Job, req socket.Request) ([]byte, error) {
		var in In
		if err := wire.Strict.Unmarshal(req.Input, &in); socket.IsUnknownField(err) {
			return nil, socket.ErrOlderDaemon
		} else if err != nil {
			return nil, err
		}
		if j.IsSandboxed && t.Has(op.Unsandboxed) {
			return nil, op.Sandboxed("open a port, give access or stop the daemon")
		} else if t.Has(op.RecordsOnly) {
			req.Agent = ""
		}
		if err := j.actAs(req.Agent); err != nil {
			return nil, err
		}
		out, err := run(j, in)
		if err != nil {
			return nil, err
		}
		return wire.Encoder.Marshal(out)
	}
	return op.Declare(name, t, func(ctx context.Context, w *op.Handle, in In) (out Out, err error) {
		req := socket.Request{Operation: name, ID: requestID(ctx, w, name, t), Agent: w.Agent, AllowSecret: w.AllowSecret}
		if req.Remote = op.IsRemote(ctx); t.Has(op.Writes) {
			req.Expects = op.ExpectationOf(ctx)
		}
		req.Attended = w.Notify != nil && !t.Has(op.RecordsOnly) && !req.Remote
		if req.Input, err = wire.Encoder.Marshal(in); err != nil {
			return out, err
		}
		res, err := perform(ctx, w, req, t)
		if err != nil {
			return out, err
		}
		for _, notice := range res.Notices {
			w.Notifyf("%s", notice)
		}
		if res.Error != nil {
			return out, res.Error
		}
		return out, wire.Decoder.Unmarshal(res.Output, &out)
	})
}

// requestID returns a new one, unless a write is to be known again in a later try.
func requestID(ctx context.Context, w *op.Handle, name string, t op.Traits) ulid.ULID {
	if id, isKeyed := op.RetryID(ctx); isKeyed && t.Has(op.Writes) {
		return DerivedID(id, name)
	}
	return op.NewID(w.Now())
}

// perform hands a request to the daemon, or else runs it here. If a daemon dies, it starts over.
func perform(ctx context.Context, w *op.Handle, req socket.Request, t op.Traits) (socket.Response, error) {
	for wait, started := (home.LockWait{Layout: home.Of(w)}), time.Now(); ; {
		res, err := socket.Ask(ctx, w, req)
		if errors.Is(err, socket.ErrNoPipes) {
			return withoutWriting(ctx, w, req, t, err)
		} else if !errors.Is(err, socket.ErrNoDaemon) {
			return res, err
		}
		if err := home.Of(w).MustExist(); err != nil {
			return res, err
		}
		// A daemon, if there is one, is about to make its socket anew.
		if t.Has(op.NeedsDaemon) && !home.Present(home.Of(w).RunDir()) && home.Of(w).HasJournal() {
			_ = op.Pause(ctx, socket.Heartbeat)
		}
		if t.Has(op.NeedsDaemon) && !strings.HasSuffix(string(home.Of(w).Holding()), home.Serving) {
			return socket.Ask(ctx, w, req) // it may have just come back
		}
		lock, err := home.Of(w).TryLock()
		if op.HasCode(err, op.CodeReadOnly) {
			return withoutWriting(ctx, w, req, t, err)
		}
		if lock != nil && t.Has(op.NeedsDaemon) {
			return res, errors.Join(socket.ErrNoDaemon, lock.Unlock())
		} else if lock != nil {
			res, err = runHere(ctx, w, req, t)
			err = errors.Join(err, lock.Unlock())
			if !errors.Is(err, syscall.EAGAIN) || time.Since(started) > home.LockPatience {
				return res, err
			}
			err = op.Pause(ctx, socket.Heartbeat/8) // a daemon has the store, and its lock file was deleted
		}
		if err != nil {
			return res, err
		}
		if err := wait.Wait(ctx); err != nil {
			return res, err
		}
	}
}

func runHere(ctx context.Context, w *op.Handle, req socket.Request, t op.Traits) (socket.Response, error) {
	var r *Replica
	var err error
	if brief := *w; t.Has(op.RecordsOnly) {
		r, err = openRecords(w)
	} else {
		brief.IsBrief = true
		r, err = Open(&brief)
	}
	if err != nil {
		return socket.Response{}, err
	}
	job := r.NewJob(ctx)
	job.IsSandboxed = socket.IsDenied(ctx, r.Layout)
	res := job.Run(req)
	if !t.Has(op.RecordsOnly) {
		err = r.Maintain(func(tx *Txn) (err error) {
			if tx.Store.Maskings() > 0 { // a redaction may have come with any exchange
				err = tx.Erase()
			}
			if res.Error != nil {
				return err
			}
			return errors.Join(err, tx.Upkeep())
		})
	}
	if res.Error == nil {
		res.Notices = append(res.Notices, r.TakeNotices(req)...)
	}
	if err = errors.Join(err, r.Close()); err != nil && res.Error == nil {
		res.Notices = append(res.Notices, "Done, but the store did not close cleanly: "+err.Error())
	}
	return res, nil
}
