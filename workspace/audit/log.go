package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
)

// Entry is one event of the log.
type Entry struct {
	Event  journal.Hash `json:"event"`
	Time   time.Time    `json:"time"`
	Author journal.Key  `json:"author"`
	// Agent is the name of the author's agent, or empty if the author was never a member.
	Agent string `json:"agent"`
	// Kind is without the number that a later version of it has at its end, which is KindVersion.
	Kind        string `json:"kind"`
	KindVersion int    `json:"kindVersion,omitempty"`
	// Summary is a sentence without its subject, and Paths are the files that it changed, as this replica names them, then and now.
	Summary string   `json:"summary"`
	Paths   []string `json:"paths"`
	// Void is the rule that it breaks, if any.
	Void     string `json:"void,omitempty"`
	Redacted bool   `json:"redacted,omitempty"`
	// SavedOn names the machine if the change was saved by hand, so that anyone there may have made it. SharedMachine is
	// then set if several agents share that replica.
	SavedOn       string `json:"savedOn,omitempty"`
	SharedMachine bool   `json:"sharedMachine,omitempty"`

	isRepeat bool
}

// Sentence says who did what, and with what effect.
func (e Entry) Sentence() string {
	text := cmp.Or(e.Agent, e.Author.String()) + " " + e.Summary
	if e.SavedOn != "" {
		text += " (saved by hand on " + e.SavedOn + ")"
	}
	if e.Redacted {
		text += " (redacted)"
	}
	if e.Void != "" {
		text += " (void: " + e.Void + ")"
	}
	return text
}

// Filter chooses entries. What is zero chooses all.
type Filter struct {
	// Author is an agent's name, or the end of a key.
	Author string
	// HandEdits has Author also choose what was saved by hand on a replica that it shares with other agents.
	HandEdits bool
	// Kind is one, or the part of it before a dot. Path is a file or a folder.
	Kind, Path string
	// Since and Until are both included, and go by the author's clock.
	Since, Until time.Time
}

// Matches reports whether it chooses an entry.
func (f Filter) Matches(e Entry) bool {
	return (strings.EqualFold(f.Author, e.Agent) || strings.HasSuffix(e.Author.String(), f.Author)) &&
		(f.Author == "" || f.HandEdits || !e.SharedMachine) &&
		(f.Kind == "" || strings.HasPrefix(e.Kind+".", strings.ToLower(f.Kind)+".")) &&
		(f.Path == "" || slices.ContainsFunc(e.Paths, func(path string) bool { return filing.IsWithin(path, f.Path) })) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || !e.Time.After(f.Until))
}

// Log yields the verified events in the fold order, and stops after an error.
func (r *Replay) Log() iter.Seq2[Entry, error] { return r.logFrom(0) }

func (r *Replay) logFrom(index uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		order, err := r.foldOrder(index)
		voids, voidErr := r.Reasons()
		if err = cmp.Or(err, voidErr); err != nil {
			yield(Entry{}, err)
			return
		}
		for _, hash := range order {
			entry, err := r.entryOf(hash)
			if entry.Void = voids[hash]; !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// Follow yields the events that a workspace gains, once each is verified, until an error. That may be ctx's.
// It calls idle before each wait.
func (r *Replay) Follow(ctx context.Context, idle func()) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for r.source.More != nil {
			idle()
			end, faults := r.store.End(), len(r.faults)
			records, err := r.source.More(ctx)
			if err = cmp.Or(err, r.take(records), r.takeMasked(), r.state.Advance()); err == nil && len(r.faults) > faults {
				err = fmt.Errorf("%w: %s", journal.ErrCorrupt, r.faults[faults])
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for entry, err := range r.logFrom(end) {
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
	}
}

// Reasons returns those of [Reader.Voids], by event.
func (r Reader) Reasons() (map[journal.Hash]string, error) {
	all, err := r.Voids()
	reasons := map[journal.Hash]string{}
	for _, void := range all {
		reasons[void.Event] = void.Reason
	}
	return reasons, err
}

func (r *Replay) foldOrder(from uint64) ([]journal.Hash, error) {
	var stubs []*journal.Event // without their parts, which may not fit in memory
	for e, err := range r.store.Scan(from) {
		if err != nil {
			return nil, err
		}
		stubs = append(stubs, &journal.Event{Header: journal.Header{Clock: e.Clock}, Hash: e.Hash})
	}
	slices.SortFunc(stubs, journal.Compare)
	order := make([]journal.Hash, len(stubs))
	for i, stub := range stubs {
		order[i] = stub.Hash
	}
	return slices.Compact(order), nil
}

func (r Reader) entryOf(hash journal.Hash) (Entry, error) {
	e, err := r.store.Get(hash)
	roster, rosterErr := r.state.Roster()
	if err = cmp.Or(err, rosterErr); err != nil {
		return Entry{}, err
	}
	return r.entryFor(e, roster)
}

// headerOf returns what an entry takes from its event's header.
func headerOf(e *journal.Event, roster *authority.Roster) Entry {
	entry := Entry{Event: e.Hash, Time: timeOf(e), Author: e.Author, Kind: e.Kind, Paths: []string{}}
	if version, err := strconv.Atoi(strings.TrimPrefix(path.Ext(e.Kind), ".")); err == nil {
		entry.Kind, entry.KindVersion = strings.TrimSuffix(e.Kind, path.Ext(e.Kind)), version
	}
	if m := roster.Member(e.Author); m != nil {
		entry.Agent = m.Agent.Name
	}
	return entry
}

func (r Reader) entryFor(e *journal.Event, roster *authority.Roster) (Entry, error) {
	entry, _, err := r.examine(e, roster)
	return entry, err
}

// Examine returns an event's entry, and what the fold makes of the parts that a reader may see.
func Examine(r Reader, e *journal.Event) (Entry, projection.Verdict, error) {
	return r.examine(e, r.state.Judged())
}

func (r Reader) examine(e *journal.Event, roster *authority.Roster) (Entry, projection.Verdict, error) {
	entry := headerOf(e, roster)
	if !e.Complete() {
		entry.Summary = "made an event whose parts are missing"
		return entry, projection.Verdict{}, nil
	}
	for i := range e.Parts {
		entry.Redacted = entry.Redacted || e.Redacted(i)
	}
	verdict, err := r.judge(e)
	if err != nil {
		return entry, verdict, err
	}
	if m := roster.Member(e.Author); m != nil && len(verdict.Changes) > 0 && projection.IsByHand(verdict.Changes[0].Change) {
		entry.SavedOn, entry.SharedMachine = m.MachineName(), roster.SharesReplica(m)
	}
	entry.isRepeat = verdict.Repeat
	err = r.describe(e, verdict, roster, &entry)
	return entry, verdict, err
}

// pathsOf returns the path that a change named and, if its file has moved since, the one that it has now.
func (r Reader) pathsOf(change projection.Placed) (paths []string, err error) {
	ids, err := r.state.Whereabouts(change)
	for _, id := range ids {
		path, pathErr := r.state.PathOf(id)
		paths, err = append(paths, path), cmp.Or(err, pathErr)
	}
	return paths, err
}

func (r Reader) describe(e *journal.Event, verdict projection.Verdict, roster *authority.Roster, entry *Entry) error {
	var sentences []string
	for _, change := range verdict.Changes {
		paths, err := r.pathsOf(change)
		if err != nil {
			return err
		}
		sentences = append(sentences, change.Describe())
		entry.Paths = append(entry.Paths, slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(entry.Paths, path) })...)
	}
	switch {
	case len(sentences) > 0:
		entry.Summary = strings.Join(sentences, "; ")
	case verdict.Addressed != nil:
		entry.Summary = verdict.Addressed.Describe()
	case authority.Knows(e.Kind):
		entry.Summary = roster.Describe(e)
	case e.Kind == journal.KindMerge:
		entry.Summary = "joined the journal's heads"
	case verdict.Repeat:
		entry.Summary = "repeated an earlier " + e.Kind
	case verdict.Sealed > 0:
		entry.Summary = "made a private change, of the kind " + e.Kind
	case verdict.Unknown:
		entry.Summary = "made a " + e.Kind + ", which needs a newer release"
	default:
		entry.Summary = "made a " + e.Kind
	}
	return nil
}
