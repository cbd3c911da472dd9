// Package redaction erases text from the journal. Package replica finishes what a redaction has begun.
package redaction

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/erasure"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RedactRequest is the request of [Workspace.Redact]. It has Text or Event.
type RedactRequest struct {
	// Text is erased wherever it is, line by line, in exactly this letter case.
	Text string `json:"text,omitempty" flag:"STRING" help:"the text to erase, wherever it appears"`
	// Event is the start of an event's hash. The text that it brought is erased from its files' history.
	Event  string `json:"event,omitempty" flag:"ID" help:"erase the text that this event added to its files"`
	DryRun bool   `json:"dryRun,omitempty" help:"only show what would be erased"`
}

// RedactResult is its result.
type RedactResult struct {
	DryRun bool `json:"dryRun"`
	// Touched are the parts that have the text, and that the acting agent may mask.
	Touched []Touch `json:"touched"`
	// Left are the places that have it, and keep it.
	Left []Touch `json:"left"`
	// Unreadable counts the sealed parts of other agents, which only they can search.
	Unreadable int `json:"unreadable"`
	// Redactions are the events that did it.
	Redactions []journal.Hash `json:"redactions"`
}

// A Touch is a part of an event, or a file on disk, that has the text.
type Touch struct {
	Event journal.Hash `json:"event,omitzero"`
	Kind  string       `json:"kind,omitempty"`
	Path  string       `json:"path,omitempty"`
	// Places counts the occurrences in a part.
	Places int `json:"places,omitempty"`
	// Renamed is the path that the file then has, if the text is in its name.
	Renamed string `json:"renamed,omitempty"`
	// Reason says why it is left.
	Reason string `json:"reason,omitempty"`
}

var redactStep = replica.Define("redact", op.Writes, redactEverywhere)

// RedactOp puts filler in the place of some text, in the journal and the files of every replica. An owner masks
// what all members can read, and any agent its own private parts. It cannot be undone.
var RedactOp = op.Declare("redact", op.Writes,
	func(ctx context.Context, w *op.Handle, req RedactRequest) (RedactResult, error) {
		const longest = 1 << 20
		if (req.Text == "") == (req.Event == "") || len(req.Text) > longest {
			return RedactResult{}, op.Invalidf("give either the text to erase, of 1 MiB at most, or an event")
		}
		return redactStep.Call(ctx, w, req)
	}).
	Command("redact [--text STRING | --event ID]", "Erase a secret from the files and the journal, on every "+
		"replica\nWithout --text or --event it reads the text from stdin, which keeps it out of the shell's history.\n"+
		"It cannot be undone.", "--text sk-live-4f9a", "--yes < leaked-key.pem", "--event 3fa9c1 --dry-run")

func redactEverywhere(j *replica.Job, req RedactRequest) (RedactResult, error) {
	_ = cluster.Exchange(j, time.Second) // whatever comes later is caught then
	result, err := replica.Update(j, func(tx *replica.Txn) (RedactResult, error) { return redact(tx, req) })
	if err != nil || len(result.Redactions) == 0 {
		return result, err
	}
	if err := cluster.Exchange(j, cluster.HubPatience); err != nil || cluster.IsAbsentHub(j) {
		j.Notify("The text is erased here, but no hub has the redaction yet: %s",
			op.ErrorOf(cmp.Or[error](err, cluster.ErrAbsentHub)).Message)
	}
	return result, nil
}

func erasureOf(tx *replica.Txn, req RedactRequest) (x erasure.Erasure, err error) {
	if req.Text != "" {
		x, err = erasure.Of(req.Text)
		return x, op.Invalid(err)
	}
	e, err := tx.Store.Lookup(req.Event)
	if err != nil {
		return x, err
	} else if err := tx.Roster.MayRedact(tx.Me, e, 0); err != nil {
		return x, op.Failf(op.CodeForbidden, "%v", err)
	}
	if x, err = erasure.OfEvent(tx.State, e); errors.Is(err, erasure.ErrNothingToErase) {
		err = op.Invalidf("event %s added no text of its own; see the event with awp-replay show, and erase part of it with --text",
			e.Hash.Short())
	} else if errors.Is(err, erasure.ErrChunked) {
		err = op.Invalidf("event %s cannot be erased as a whole: %v; give the text to erase with --text", e.Hash.Short(), err)
	} else {
		tx.Notify("With --event, file names and frontmatter such as a title may stay. Erase those with --text.")
	}
	return x, err
}

func redact(tx *replica.Txn, req RedactRequest) (result RedactResult, err error) {
	result.DryRun = req.DryRun
	if _, err := tx.Job.Member(); err != nil {
		return result, err
	} else if err := tx.ScanAndWait(); err != nil {
		return result, err
	}
	x, err := erasureOf(tx, req)
	if err != nil {
		return result, err
	}
	end := tx.Store.End()
	found, unreadable, err := erasure.Search(tx.State, x, 0, end)
	if errors.Is(err, erasure.ErrLongLine) {
		return result, op.Invalid(err)
	} else if err != nil {
		return result, err
	}
	if err := checkRenames(tx, found); err != nil {
		return result, err
	}
	if at := slices.IndexFunc(found, func(o erasure.Occurrence) bool {
		return o.Breaks != nil && !errors.Is(o.Breaks, erasure.ErrSharedName) && tx.Roster.MayRedact(tx.Me, o.In, o.Part) == nil
	}); at >= 0 {
		return result, op.Invalidf("event %s, on %s, would break a rule and lose its effect without that text (%v); give only the secret itself",
			found[at].Event.Short(), touchOf(tx, found[at]).Path, found[at].Breaks)
	}
	result.Unreadable = unreadable
	if err := result.mask(tx, x, found); err != nil {
		return result, err
	}
	if len(result.Redactions) > 0 {
		// The events that came during the search are ancestors of the redaction, so nobody else will look at them.
		if found, _, err = erasure.Search(tx.State, x, end, tx.Store.End()); err != nil {
			return result, err
		} else if err := result.mask(tx, x, found); err != nil {
			return result, err
		}
		*tx.Report, err = tx.Rescan(0)
	}
	if !x.Confined() {
		result.Left = append(result.Left, unwrittenWith(tx, x)...)
	}
	return result, err
}

// unwrittenWith returns the files on disk that have the text, and that awp does not write. Other callers go on meanwhile.
func unwrittenWith(tx *replica.Txn, x erasure.Erasure) (left []Touch) {
	findings := tx.Report.Findings
	tx.State.Aside(func() {
		for _, f := range findings {
			if (f.Condition.IsProblem() || f.Condition == projection.Unrelated) && x.In(tx.Replica.Layout.Absolute(f.Path)) {
				left = append(left, Touch{Path: f.Path, Reason: "the file on disk is not a version from the journal: " + f.Detail})
			}
		}
	})
	return left
}

func touchOf(tx *replica.Txn, o erasure.Occurrence) Touch {
	touch := Touch{Event: o.Event, Kind: o.In.Kind, Places: len(o.Ranges)}
	if o.File.Path != "" {
		touch.Path = tx.State.PlainPath(o.File)
	}
	if o.Becomes != o.File && o.Breaks == nil {
		touch.Renamed = tx.State.PlainPath(o.Becomes)
	}
	return touch
}

// mask journals the redaction of those occurrences that the acting agent may mask, unless this is a dry run.
func (r *RedactResult) mask(tx *replica.Txn, x erasure.Erasure, found []erasure.Occurrence) error {
	var allowed []erasure.Occurrence
	for _, o := range found {
		touch := touchOf(tx, o)
		if obstacle := obstacleTo(tx, o); obstacle != nil {
			touch.Reason = obstacle.Error()
			r.Left = append(r.Left, touch)
		} else {
			r.Touched, allowed = append(r.Touched, touch), append(allowed, o)
		}
	}
	if r.DryRun || len(allowed) == 0 {
		return nil
	}
	made, err := tx.Replica.AppendRedactions(tx.Actor, erasure.Redaction(allowed, x.Confined()))
	r.Redactions = append(r.Redactions, made...)
	return err
}

// obstacleTo says why the acting agent leaves an occurrence, if it does.
func obstacleTo(tx *replica.Txn, o erasure.Occurrence) error {
	if errors.Is(o.Breaks, erasure.ErrSharedName) { // which holds for any agent
		return o.Breaks
	}
	return cmp.Or(tx.Roster.MayRedact(tx.Me, o.In, o.Part), o.Breaks)
}

// checkRenames refuses to make one file of two whose names would become the same.
func checkRenames(tx *replica.Txn, found []erasure.Occurrence) error {
	origins := map[projection.FileID]projection.FileID{}
	for _, o := range found {
		if o.Becomes == o.File || o.Breaks != nil {
			continue
		}
		taken, err := tx.State.LastVersion(o.Becomes)
		if other, seen := origins[o.Becomes]; taken.Exists || seen && other != o.File {
			return op.Invalidf("erasing the text would rename %s to %s, the name of another file; for one of the two files, give a longer text to erase",
				o.File.Path, o.Becomes.Path)
		} else if err != nil {
			return err
		}
		origins[o.Becomes] = o.File
	}
	return nil
}
