package feed

import (
	"cmp"
	"context"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/history"
	"github.com/awp/awp/workspace/internal/holding"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Change is one item of the change feed: an event, or an announcement about an earlier one.
type Change struct {
	// Cursor goes on after it. Of two cursors from one replica, the later is the greater text.
	Cursor string `json:"cursor"`
	// Kind is the event's. For an announcement it is event.void, event.valid or event.redacted, Of is the event's kind, and
	// the rest describes that event.
	Kind     string       `json:"kind"`
	Of       string       `json:"of,omitempty"`
	Agent    string       `json:"agent"`
	AgentDID string       `json:"agentDid"`
	Paths    []string     `json:"paths"`
	Event    journal.Hash `json:"event"`
	// Time is by its author's clock, and so may go back.
	Time    time.Time `json:"time"`
	Summary string    `json:"summary"`
	// Void is the rule that the event breaks, if it does.
	Void string `json:"void,omitempty"`
}

// ChangeFilter chooses the changes that match one value of each list that it has.
type ChangeFilter struct {
	Paths  []string `json:"path,omitempty" flag:"--path PATH repeated" help:"only this file or folder; repeat it for more"`
	Kinds  []string `json:"kind,omitempty" flag:"--kind" help:"only these kinds of event, such as task.claim; a prefix such as task matches every change to tasks"`
	Agents []string `json:"agent,omitempty" flag:"--agent NAME repeated" help:"only what this agent did, by its name or DID; repeat it for more"`
}

// hasKind counts an announcement's event too, and lets a word such as task stand for a file of that kind.
func (c Change) hasKind(kind string) bool {
	kind = strings.ToLower(strings.TrimRight(kind, ".*"))
	noun, verb, hasVerb := strings.Cut(kind, ".")
	return strings.HasPrefix(c.Kind+".", kind+".") || strings.HasPrefix(c.Of+".", kind+".") ||
		(!hasVerb || cmp.Or(c.Of, c.Kind) == "file."+verb) &&
			slices.ContainsFunc(c.Paths, func(file string) bool { return strings.HasPrefix(filing.IDOf(file), noun+":") })
}

// Matches reports whether it chooses a change.
func (f ChangeFilter) Matches(c Change) bool {
	some := func(values []string, matches func(string) bool) bool {
		return len(values) == 0 || slices.ContainsFunc(values, matches)
	}
	return some(f.Agents, func(agent string) bool { return strings.EqualFold(agent, c.Agent) || agent == c.AgentDID }) &&
		some(f.Kinds, c.hasKind) &&
		some(f.Paths, func(folder string) bool {
			folder = strings.TrimPrefix(path.Clean("/"+folder), "/")
			return folder == "" || slices.ContainsFunc(c.Paths, func(file string) bool { return filing.IsWithin(file, folder) })
		})
}

// ChangesRequest is the request of [Workspace.Changes] and [Workspace.Watch].
type ChangesRequest struct {
	// After is a cursor, or "now". Without it, the feed starts with the journal's first event.
	After string `json:"after,omitempty" flag:"CURSOR" help:"resume after this cursor, or give now to skip past changes"`
	ChangeFilter
}

// ChangePage is a stretch of the feed. It may be empty without being the last.
type ChangePage struct {
	Changes []Change `json:"changes"`
	// Cursor is at its end, past what was left out.
	Cursor string `json:"cursor"`
	// More is set unless it reaches the present.
	More bool `json:"more"`
}

type changesOrder struct {
	ChangesRequest
	// Scan asks for the hand edits that the watcher has not come to.
	Scan bool
}

type changesPage struct {
	ChangePage
	Events uint64
}

var changesStep = replica.Query("changes", readChanges)

// ChangesOp returns the next page of what the acting agent may read, in the order in which that reached this replica.
// It fails with [CodeStaleCursor] for a cursor of another replica's.
var ChangesOp = op.Declare("changes", op.Reads, func(ctx context.Context, w *op.Handle, req ChangesRequest) (ChangePage, error) {
	page, err := changesStep.Call(ctx, w, changesOrder{ChangesRequest: req})
	return page.ChangePage, err
}).Command("watch", "Print each change, on any machine, as it arrives", "--once --kind task", "--once --json --path projects/launch")

// Watch yields the pages of [Workspace.Changes] as they come, until an error. That may be ctx's.
func Watch(ctx context.Context, w *op.Handle, req ChangesRequest) iter.Seq2[ChangePage, error] {
	return func(yield func(ChangePage, error) bool) {
		for order := (changesOrder{req, !op.IsRemote(ctx)}); ; {
			page, err := changesStep.Call(ctx, w, order)
			if !yield(page.ChangePage, err) || err != nil {
				return
			} else if order.After, order.Scan = page.Cursor, false; page.More {
				continue
			}
			if err := (holding.Wait{Events: page.Events, Longest: time.Hour}).Do(ctx, w); err != nil {
				yield(ChangePage{}, op.ErrorOf(err))
				return
			}
		}
	}
}

// pageLength bounds how long a page keeps others waiting for the state.
const pageLength = 256

func readChanges(tx *replica.Txn, order changesOrder) (page changesPage, err error) {
	if order.Scan {
		if err := tx.Scan(); err != nil {
			return page, err
		}
	}
	l, err := openLog(tx)
	if err != nil {
		return page, err
	}
	at, err := l.placeOf(order.After)
	if err != nil {
		return page, err
	}
	d := describer{tx: tx, reader: history.ReaderFor(tx)}
	if d.voids, err = d.reader.Reasons(); err != nil {
		return page, err
	}
	page.Changes, page.Events, page.More = []Change{}, l.events, true
	for range pageLength {
		e, kind, err := l.next(&at)
		if err != nil {
			return page, err
		} else if page.More = e != nil; !page.More {
			break
		}
		c, isShown, err := d.describe(e, kind)
		if err != nil {
			return page, err
		} else if isShown && order.Matches(c) {
			c.Cursor = l.cursorOf(at)
			page.Changes = append(page.Changes, c)
		}
	}
	page.Cursor = l.cursorOf(at)
	return page, nil
}

type describer struct {
	tx     *replica.Txn
	reader audit.Reader
	voids  map[journal.Hash]string
}

// describe returns an event's change or, given a kind, that of an announcement about it.
func (d describer) describe(e *journal.Event, announced string) (c Change, isShown bool, err error) {
	entry, isShown, err := audit.Concern(d.reader, e)
	c = Change{
		Kind: entry.Kind, Agent: entry.Agent, Paths: entry.Paths, Event: e.Hash, Time: entry.Time, Summary: entry.Summary,
		Void: d.voids[e.Hash],
	}
	if m := d.tx.Roster.Member(e.Author); m != nil {
		c.AgentDID = m.Agent.ID.String()
	}
	if announced != "" {
		c.Kind, c.Of = announced, c.Kind
	}
	return c, isShown, err
}
