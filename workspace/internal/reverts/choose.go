package reverts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/lock"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/history"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// A Leftover is something that a revert cannot take back.
type Leftover struct {
	What LeftoverKind `json:"what"`
	// Event is the one that stays or, for a file, is zero.
	Event journal.Hash `json:"event,omitzero"`
	// Detail says what that did, or why the file stays.
	Detail string `json:"detail"`
}

// LeftoverKind says what sort of thing that is.
type LeftoverKind string

// The sorts.
const (
	LeftLetter   LeftoverKind = "letter"
	LeftCommand  LeftoverKind = "command"
	LeftPrivate  LeftoverKind = "private"
	LeftSetting  LeftoverKind = "setting"
	LeftHandEdit LeftoverKind = "hand-edit"
	LeftFile     LeftoverKind = "file"
)

// A choice is the changes that a request names.
type choice struct {
	tx     *replica.Txn
	req    RevertRequest
	reader audit.Reader
	parts  map[projection.Link]bool
	files  []projection.FileID
	// entries describe the events that have a chosen part.
	entries []audit.Entry
	left    []Leftover
}

func (c *choice) has(change projection.Placed) bool {
	return c.parts[projection.Link{Event: change.Event().Hash, Part: change.Part()}]
}

func choose(tx *replica.Txn, req RevertRequest) (*choice, error) {
	c := &choice{tx: tx, req: req, reader: history.ReaderFor(tx), parts: map[projection.Link]bool{}}
	switch {
	case len(req.Events) == 0 && req.Agent != "" && req.Since == "":
		return nil, op.Invalidf("say how far back to go: add --since TIME, such as 1h or 14:00")
	case len(req.Events) == 0 && req.Agent == "":
		return nil, op.Invalidf("say what to take back: --agent NAME with --since TIME, such as 1h, or --event EVENT")
	case len(req.Events) > 0 && req.Agent+req.Since+req.Until != "":
		return nil, op.Invalidf("give either events, or an agent and a time")
	case req.Path != "":
		if err := input.CheckInside([]string{req.Path}); err != nil {
			return nil, err
		} else if changes, isKnown, err := tx.State.ChangesWithin(req.Path); err != nil || isKnown && len(changes) == 0 {
			return nil, cmp.Or(err, error(op.Failf(op.CodeNotFound, "%s has never been in the journal; awp-replay log shows the files that have", req.Path)))
		}
	}
	for _, prefix := range req.Events {
		e, err := tx.Store.Lookup(prefix)
		if err != nil {
			return nil, err
		} else if err := c.take(e); err != nil {
			return nil, err
		}
	}
	if req.Agent == "" {
		return c, nil
	}
	return c, c.takeAgents()
}

// period leaves until zero if it is not given.
func (req RevertRequest) period(now time.Time) (since, until time.Time, err error) {
	if since, err = protocol.ParseMoment(req.Since, now); err == nil && req.Until != "" {
		until, err = protocol.ParseLastMoment(req.Until, now)
	}
	since, until = protocol.LastOccurrence(req.Since, since, now), protocol.LastOccurrence(req.Until, until, now)
	switch {
	case err != nil:
	case since.After(now):
		err = fmt.Errorf("%s is in the future; give a time that has passed, or a duration such as 12h", since.Format(time.DateTime))
	case !until.IsZero() && until.Before(since):
		err = errors.New("--until is before --since; swap them")
	}
	return since, until, err
}

func (c *choice) takeAgents() error {
	agent, err := c.tx.AgentEverNamed(c.req.Agent)
	since, until, badTime := c.req.period(c.tx.Now)
	if err = cmp.Or(err, op.Invalid(badTime)); err != nil {
		return err
	}
	started := map[journal.FeedID]bool{} // so that an event cannot hide behind an early date
	for e, err := range c.tx.Store.Scan(0) {
		if err != nil {
			return err
		} else if m := c.tx.Roster.Member(e.Author); m == nil || m.Agent != agent {
			continue
		}
		made := replica.TimeOf(e)
		if started[e.Feed] = started[e.Feed] || !made.Before(since); started[e.Feed] && (until.IsZero() || !made.After(until)) {
			if err := c.take(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// take chooses the parts of an event that can be taken back, and notes if there are others.
func (c *choice) take(e *journal.Event) error {
	if !e.Complete() || e.Kind == journal.KindMerge || projection.IsChunk(e) {
		return nil
	}
	entry, verdict, err := audit.Examine(c.reader, e)
	if err != nil {
		return err
	}
	var left LeftoverKind
	switch {
	case verdict.Repeat || c.tx.Roster.Disowns(e):
	case e.Kind == (letter.Entry{}).Kind(), e.Kind == (letter.Attachment{}).Kind():
		left = LeftLetter
	case e.Kind == (experience.Filing{}).Kind():
		left = LeftCommand
	case verdict.Sealed > 0:
		left = LeftPrivate
	case authority.Knows(e.Kind):
		left = LeftSetting
	}
	count := len(c.parts)
	for _, change := range verdict.Changes {
		isWithin, err := c.isWithinPath(change)
		if err != nil {
			return err
		} else if kind, stays := c.whyItStays(change, entry); isWithin && stays {
			left = cmp.Or(left, kind)
		} else if isWithin {
			c.parts[projection.Link{Event: e.Hash, Part: change.Part()}], c.files = true, append(c.files, change.File)
		}
	}
	if len(c.parts) > count {
		c.entries = append(c.entries, entry)
	}
	if left != "" && (c.req.Path == "" || left == LeftHandEdit) {
		c.left = append(c.left, Leftover{left, e.Hash, entry.Sentence()})
	}
	return nil
}

func (c *choice) isWithinPath(change projection.Placed) (bool, error) {
	if c.req.Path == "" {
		return true, nil
	}
	ids, err := c.tx.State.Whereabouts(change)
	return slices.ContainsFunc(ids, func(id projection.FileID) bool { return filing.IsWithin(c.tx.State.PlainPath(id), c.req.Path) }), err
}

// whyItStays returns no kind for a change that is not worth a mention.
func (c *choice) whyItStays(change projection.Placed, entry audit.Entry) (kind LeftoverKind, stays bool) {
	switch made := change.Change.(type) {
	case projection.Draft, projection.Aside, lock.Turn, experience.Filing:
		return "", true
	case projection.Follow, projection.Share:
		return LeftSetting, true
	case projection.Deletion:
		if made.Leaves {
			return LeftSetting, true
		}
	}
	switch id := change.File; {
	case id.IsView(), strings.HasPrefix(id.Path, experience.OutputFolder):
		return "", true
	case id.Owner != journal.Key{} && id.Owner != c.tx.Me.Agent.ID:
		return LeftPrivate, true
	}
	return LeftHandEdit, entry.SharedMachine && !c.req.HandEdits && len(c.req.Events) == 0
}
