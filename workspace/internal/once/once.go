// Package once makes a write happen once, however often its caller sends it with the same key.
//
// A key is recorded before the write, with an id that the write's events take theirs from. Records share the store's
// log, so no event is durable without its key. If a crash comes before the answer is recorded, the next try runs the
// write again, and the journal knows its events.
package once

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Lifetime is how long a key is remembered.
const Lifetime = 7 * 24 * time.Hour

const (
	keyRecord = "k" // member, digest of the key → record
	keyByAge  = "t" // id → the record's own key
)

type record struct {
	ID      ulid.ULID
	Request projection.Digest
	IsDone  bool
}

// A book has the keys, and the texts that go with them. Those are derived, so that a redaction takes them along.
type book struct {
	*journal.Batch
	keys, texts journal.Table
}

// ledger is held while the book is open. That takes no transaction, so it never waits for another's files.
type ledger struct{ sync.Mutex }

func inBook[Out any](j *replica.Job, work func(book) (Out, error)) (Out, error) {
	l, store := replica.PartOf[ledger](j.Replica), j.Replica.Store
	l.Lock()
	defer l.Unlock()
	b := book{store.NewBatch(), store.Table("once"), projection.Quotations(store).Within("once/")}
	out, err := work(b)
	if err != nil {
		return out, err
	}
	return out, b.Commit(false)
}

var errEnough = errors.New("enough")

// forget drops a few of the keys that are past their time, which is more than each new key adds.
func (b book) forget(now time.Time) error {
	left := 8
	err := b.keys.Scan(keyByAge, "", func(key string, name []byte) error {
		id := ulid.ULID([]byte(key[len(keyByAge):]))
		if left--; left < 0 || now.Sub(id.Timestamp()) < Lifetime {
			return errEnough
		}
		b.Delete(b.keys, key)
		b.Delete(b.keys, string(name))
		b.Delete(b.texts, answerOf(id))
		b.Delete(b.texts, choiceOf(id))
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func answerOf(id ulid.ULID) string { return "a" + string(id[:]) }
func choiceOf(id ulid.ULID) string { return "c" + string(id[:]) }

// keep stores a text unless there is one, and returns the one that counts.
func (b book) keep(key string, text []byte) ([]byte, error) {
	if first, err := b.texts.Get(key); first != nil || err != nil {
		return first, err
	}
	b.Set(b.texts, key, text)
	return text, nil
}

// A try is one sending of a request.
type try struct {
	Key, Request projection.Digest
	// Maskings is the store's count when it began, and Answer is set once it has succeeded.
	Maskings uint64
	Answer   []byte
	ID       ulid.ULID
}

func (t try) name(j *replica.Job) string {
	member := j.Actor.ID()
	return keyRecord + string(member[:]) + string(t.Key[:])
}

var beginStep = replica.Define("once.begin", op.Writes, func(j *replica.Job, t try) (try, error) {
	t.Maskings = j.Replica.Store.Maskings()
	return inBook(j, func(b book) (try, error) {
		stored, err := b.keys.Get(t.name(j))
		if err != nil {
			return t, err
		} else if stored == nil {
			t.ID = op.NewID(j.Replica.Now())
			b.Set(b.keys, t.name(j), codec.Encode(record{ID: t.ID, Request: t.Request}))
			b.Set(b.keys, keyByAge+string(t.ID[:]), []byte(t.name(j)))
			return t, b.forget(j.Replica.Now())
		}
		r, err := codec.Decode[record](stored)
		if t.ID = r.ID; err != nil {
			return t, err
		} else if r.Request != t.Request {
			return t, op.Failf(op.CodeKeyReused, "that Idempotency-Key was already used for a different request; give each write a new key")
		}
		if t.Answer, err = b.texts.Get(answerOf(r.ID)); err == nil && r.IsDone && t.Answer == nil {
			err = op.Failf(op.CodeExists, "the write with that Idempotency-Key was done, but a redaction or an upgrade has since dropped its response; "+
				"read the data to see the result, and do not send the write again")
		}
		return t, err
	})
})

var finishStep = replica.Define("once.finish", op.Writes, func(j *replica.Job, t try) ([]byte, error) {
	return inBook(j, func(b book) ([]byte, error) {
		b.Set(b.keys, t.name(j), codec.Encode(record{t.ID, t.Request, true}))
		if j.Replica.Store.Maskings() != t.Maskings { // it may quote what is now erased
			return t.Answer, nil
		}
		return b.keep(answerOf(t.ID), t.Answer)
	})
})

// Do returns the answer of the first write with this key that succeeded. A key is the acting agent's own, and is for one
// request only. A failure is not remembered, so the caller can try again.
func Do(
	ctx context.Context, w *op.Handle, key string, request []byte, write func(context.Context) ([]byte, error),
) ([]byte, error) {
	t, err := beginStep.Call(ctx, w, try{Key: projection.DigestOf([]byte(key)), Request: projection.DigestOf(request)})
	if err != nil || len(t.Answer) > 0 {
		return t.Answer, err
	}
	if t.Answer, err = write(op.Retrying(ctx, t.ID)); err != nil {
		return nil, err
	}
	if first, err := finishStep.Call(context.WithoutCancel(ctx), w, t); err == nil {
		return first, nil
	}
	return t.Answer, nil // as after a crash
}

var chooseStep = replica.Define("once.choose", op.Writes, func(j *replica.Job, t try) ([]byte, error) {
	return inBook(j, func(b book) ([]byte, error) { return b.keep(choiceOf(t.ID), t.Answer) })
})

// Choose returns a value that differs from try to try, such as a signed record, as the first try had it. A write can
// make one such choice.
func Choose(ctx context.Context, w *op.Handle, value []byte) ([]byte, error) {
	id, isKeyed := op.RetryID(ctx)
	if !isKeyed {
		return value, nil
	}
	return chooseStep.Call(ctx, w, try{ID: id, Answer: value})
}
