package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
)

// RedactRequest is the request of [Workspace.Redact]. It has Text or Event.
type RedactRequest struct {
	// Text is erased wherever it is, line by line, in exactly this letter case.
	Text string `json:"text,omitempty"`
	// Event is the start of an event's hash. The text that it brought is erased from its files' history.
	Event string `json:"event,omitempty"`
	// DryRun only says what would be touched.
	DryRun bool `json:"dryRun,omitempty"`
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

var redactOperation = define("redact", needsReplica, (*job).redact)

// Redact puts filler in the place of some text, in the journal and the files of every replica. An owner masks
// what all members can read, and any agent its own private parts. It cannot be undone.
func (w *Workspace) Redact(ctx context.Context, req RedactRequest) (RedactResult, error) {
	const longest = 1 << 20
	if (req.Text == "") == (req.Event == "") || len(req.Text) > longest {
		return RedactResult{}, failf(CodeInvalid, "give either the text to erase, of 1 MiB at most, or an event")
	}
	return redactOperation.call(ctx, w, req)
}

func (j *job) redact(req RedactRequest) (RedactResult, error) {
	_ = j.exchange(time.Second) // whatever comes later is caught then
	result, err := atDesk(j, func(d *desk) (RedactResult, error) { return d.redact(req) })
	if err != nil || len(result.Redactions) == 0 {
		return result, err
	}
	if err := j.exchange(hubPatience); err != nil || j.isAbsentHub() {
		j.notify("Erased here, but no hub has the redaction yet: %s", ErrorOf(cmp.Or[error](err, errAbsentHub)).Message)
	}
	return result, nil
}

func (d *desk) erasureOf(req RedactRequest) (x projection.Erasure, err error) {
	if req.Text != "" {
		x, err = projection.ErasureOf(req.Text)
		return x, invalid(err)
	}
	e, err := d.store.Lookup(req.Event)
	if err != nil {
		return x, err
	} else if err := d.roster.MayRedact(d.me, e, 0); err != nil {
		return x, failf(CodeForbidden, "%v", err)
	}
	d.notify("With --event, file names and frontmatter such as a title may stay. Erase those with --text.")
	if x, err = d.state.ErasureOfEvent(e); errors.Is(err, projection.ErrNothingToErase) {
		err = failf(CodeInvalid, "event %s brought no text of its own; awp-replay show prints it, and --text erases some of it", e.Hash.Short())
	}
	return x, err
}

func (d *desk) redact(req RedactRequest) (result RedactResult, err error) {
	result.DryRun = req.DryRun
	if _, err := d.member(); err != nil {
		return result, err
	} else if err := d.scan(); err != nil {
		return result, err
	}
	x, err := d.erasureOf(req)
	if err != nil {
		return result, err
	}
	found, unreadable, err := d.state.Search(x)
	if err = cmp.Or(err, d.checkRenames(found)); err != nil {
		return result, err
	}
	var marks []journal.Mark
	for _, o := range found {
		touch := Touch{Event: o.Event, Kind: o.In.Kind, Places: len(o.Ranges)}
		if o.File.Path != "" {
			touch.Path = d.state.PlainPath(o.File)
		}
		if o.Becomes != o.File {
			touch.Renamed = d.state.PlainPath(o.Becomes)
		}
		if refusal := d.roster.MayRedact(d.me, o.In, o.Part); refusal != nil {
			touch.Reason, result.Left = refusal.Error(), append(result.Left, touch)
		} else if o.Breaks != nil {
			return result, failf(CodeInvalid, "event %s, on %s, would be void without that text (%v); give only the secret itself", o.Event.Short(), touch.Path, o.Breaks)
		} else {
			result.Touched, marks = append(result.Touched, touch), append(marks, o.Mark)
		}
	}
	if result.Unreadable = unreadable; !req.DryRun && len(marks) > 0 {
		if result.Redactions, err = d.appendRedactions(d.actor, marks, x.Confined()); err == nil {
			*d.report, err = d.refreshLocked(0)
		}
	}
	for _, f := range d.report.Findings {
		if f.Condition.IsProblem() || f.Condition == projection.Unrelated {
			if content, _ := readSmallFile(d.absolute(f.Path)); !x.Confined() && x.In(content) {
				result.Left = append(result.Left, Touch{Path: f.Path, Reason: "this file on disk is not the journal's: " + f.Detail})
			}
		}
	}
	return result, err
}

// checkRenames refuses to make one file of two whose names would become the same.
func (d *desk) checkRenames(found []projection.Occurrence) error {
	origins := map[projection.FileID]projection.FileID{}
	for _, o := range found {
		if o.Becomes == o.File {
			continue
		}
		taken, err := d.state.LastVersion(o.Becomes)
		if other, seen := origins[o.Becomes]; taken.Exists || seen && other != o.File {
			return failf(CodeInvalid, "%s would take the name of another file, %s; for one of the two, give a longer text", o.File.Path, o.Becomes.Path)
		} else if err != nil {
			return err
		}
		origins[o.Becomes] = o.File
	}
	return nil
}

func (r *replica) appendRedactions(by actor, marks []journal.Mark, confined bool) (made []journal.Hash, err error) {
	const mostMarks = 2000 // so that most travel in one message
	var drafts []journal.Draft
	for some := range slices.Chunk(marks, mostMarks) {
		drafts = append(drafts, authority.Redact(by.key, authority.Redaction{Marks: some, Confined: confined}))
	}
	events, err := r.store.Append(drafts...)
	for _, e := range events {
		made = append(made, e.Hash)
	}
	return made, err
}

// followUp has the local agents sign those of some marks that they may.
func (r *replica) followUp(marks []journal.Mark, confined bool) error {
	_, err := r.signMarks(marks, confined)
	return cmp.Or(err, r.state.Advance())
}

// signMarks returns the marks that none of them may.
func (r *replica) signMarks(marks []journal.Mark, confined bool) (left []journal.Mark, err error) {
	roster, err := r.state.Roster()
	for _, a := range append([]actor{r.first}, r.further...) {
		member, absent := r.memberFor(a)
		var own []journal.Mark
		marks = slices.DeleteFunc(marks, func(mark journal.Mark) bool {
			e, getErr := r.store.Get(mark.Event)
			may := cmp.Or(err, absent, getErr) == nil && roster.MayRedact(member, e, mark.Part) == nil
			if may {
				own = append(own, mark)
			}
			return may
		})
		if len(own) > 0 && err == nil {
			_, err = r.appendRedactions(a, own, confined)
		}
	}
	return marks, err
}

// safeMarks leaves out those that would void their part, or else a word that happens to be the same would void someone's work.
func safeMarks(found []projection.Occurrence) (marks []journal.Mark) {
	for _, o := range found {
		if o.Breaks == nil {
			marks = append(marks, o.Mark)
		}
	}
	return marks
}

// eraseLocked finishes what redactions have begun. It masks their text in events that their authors had not seen,
// attests what concurrent ones have left, and rids the files and the store's disk of it.
func (r *replica) eraseLocked() error {
	if err := r.state.Advance(); err != nil || r.store.Maskings() == 0 {
		return err
	}
	err := r.state.Stragglers(func(found []projection.Occurrence, confined bool) error {
		return r.followUp(safeMarks(found), confined)
	})
	err = cmp.Or(err, r.rememberRedactions())
	table := r.store.Table("scrubbed")
	if done, _ := table.Get(""); err != nil || bytes.Equal(done, codec.Encode(r.store.Maskings())) {
		return err
	}
	unattested, err := r.store.Unattested()
	if err = cmp.Or(err, r.followUp(unattested, false)); err != nil {
		return err
	}
	_, err = r.directory.Write()
	if err = cmp.Or(err, r.directory.Scrub(), r.dropRedactedBlobs(), r.store.Compact()); err != nil {
		return err
	}
	batch := r.store.NewBatch()
	batch.Set(table, "", codec.Encode(r.store.Maskings()))
	return batch.Commit(false)
}
