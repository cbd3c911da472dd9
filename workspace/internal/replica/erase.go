package replica

import (
	"bytes"
	"errors"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/erasure"
)

// AppendRedactions journals a redaction, in as many events as it needs.
func (r *Replica) AppendRedactions(by Actor, redaction authority.Redaction) (made []journal.Hash, err error) {
	const mostMarks = 2000 // so that most travel in one message
	var drafts []journal.Draft
	for _, some := range redaction.Split(mostMarks) {
		drafts = append(drafts, authority.Redact(by.Key, some))
	}
	events, err := r.Store.Append(drafts...)
	for _, e := range events {
		made = append(made, e.Hash)
	}
	return made, err
}

// followUp has the local agents sign those of a redaction's marks that they may.
func (r *Replica) followUp(redaction authority.Redaction) error {
	_, err := r.signMarks(redaction)
	return errors.Join(err, r.state.Advance())
}

// members returns those of the local agents that may still act.
func (r *Replica) members() (all []*authority.Member) {
	for _, a := range r.Actors() {
		if member, err := r.MemberFor(a); err == nil {
			all = append(all, member)
		}
	}
	return all
}

// signMarks returns the marks that none of them may.
func (r *Replica) signMarks(redaction authority.Redaction) (left []journal.Mark, err error) {
	roster, err := r.Roster()
	left = redaction.Marks
	for _, a := range r.Actors() {
		member, absent := r.MemberFor(a)
		own := authority.Redaction{Confined: redaction.Confined, Cuts: redaction.Cuts}
		left = slices.DeleteFunc(left, func(mark journal.Mark) bool {
			e, getErr := r.Store.Get(mark.Event)
			may := errors.Join(err, absent, getErr) == nil && roster.MayRedact(member, e, mark.Part) == nil
			if may {
				own.Marks = append(own.Marks, mark)
			}
			return may
		})
		if len(own.Marks) > 0 && err == nil {
			_, err = r.AppendRedactions(a, own)
		}
	}
	return left, err
}

// Erase finishes what redactions have begun, unless another transaction is doing so. It masks their text in events that
// their authors had not seen, attests what concurrent ones have left, and rids the files and the store's disk of it.
func (tx *Txn) Erase() error { return tx.erase(false) }

func (tx *Txn) erase(waits bool) error {
	r := tx.Replica
	if err := tx.State.Advance(); err != nil || tx.Store.Maskings() == 0 {
		return err
	}
	if !r.erasing.TryLock() {
		if !waits {
			return nil
		}
		tx.State.Aside(r.erasing.Lock)
	}
	defer r.erasing.Unlock()
	for table := tx.Store.Table("scrubbed"); ; { // until no further redaction has come meanwhile
		err := erasure.Stragglers(tx.State, r.members(), r.followUp)
		if r.IsReadOnly {
			return err
		}
		err = errors.Join(err, r.rememberRedactions())
		if done, _ := table.Get(""); err != nil || bytes.Equal(done, codec.Encode(tx.Store.Maskings())) {
			return err
		} else if err := tx.scrub(table); err != nil {
			return err
		}
	}
}

// scrub takes erased text out of every copy, and notes in a table which marks that was for.
func (tx *Txn) scrub(table journal.Table) error {
	unattested, err := tx.Store.Unattested()
	if err != nil {
		return err
	} else if err := tx.Replica.followUp(authority.Redaction{Marks: unattested}); err != nil {
		return err
	}
	batch := tx.Store.NewBatch()
	batch.Set(table, "", codec.Encode(tx.Store.Maskings()))
	err = errors.Join(tx.Flush(), tx.Folder.Scrub(), tx.runAll(AfterErasure)) // each place is cleaned, even if another cannot be
	tx.State.Aside(func() { err = errors.Join(err, tx.Store.Compact()) })
	if err != nil {
		return err
	}
	return batch.Commit(false)
}
