package memories

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// PinRequest is the request of [Workspace.PinMemory].
type PinRequest struct {
	// Query is text that only one entry has, or the whole of one. Date, if set, is that entry's day.
	Query string `json:"query" flag:"words"`
	Date  string `json:"date,omitempty" flag:"DAY" help:"the entry's day"`
	Unpin bool   `json:"unpin,omitempty" flag:"-"`
}

// PinMemoryOp marks an entry to outlast compaction, or takes the mark away.
var PinMemoryOp = replica.Mutation("memory.pin",
	pin, func(_ *replica.Txn, made replica.Applied) (replica.Receipt, error) { return made.Receipt, nil }).
	Command("memory pin TEXT",
		"Keep an entry through compaction, and in every briefing\nTEXT is any part of the entry that no other entry has.",
		`"second review"`).
	Command("memory unpin TEXT", "Unpin an entry\nTEXT is any part of the entry that no other entry has.",
		`"second review"`).
	With(PinRequest{Unpin: true})

func pin(tx *replica.Txn, req PinRequest) (replica.Changes, error) {
	if err := errors.Join(input.Tidy(&req.Date, parseDay),
		op.Invalid(protocol.Require("some of the entry's text", req.Query))); err != nil {
		return nil, err
	}
	type spot struct {
		file     projection.Entry
		position int
	}
	var partly, wholly []spot
	has := search.Finder(req.Query)
	err := tx.EachOwnFile(func(path string) bool {
		return memory.Holds(path) && (req.Date == "" || memory.DayOf(path) == req.Date)
	}, func(file projection.Entry) {
		for i, e := range memory.Read(file.Version.Content, file.Ledger) {
			if e.Content == req.Query {
				wholly = append(wholly, spot{file, i})
			} else if has(e.Content) {
				partly = append(partly, spot{file, i})
			}
		}
	})
	found := wholly
	if len(found) == 0 {
		found = partly
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, op.Failf(op.CodeNotFound, "no entry has %.60q; find the entry with awp memory search", req.Query)
	case len(found) > 1 && (len(wholly) == 0 || found[0].file.ID != found[len(found)-1].file.ID):
		return nil, op.Invalidf("%d entries have %.60q; give more of the text, or the entry's date", len(found), req.Query)
	}
	file := found[0].file
	content, isUTF16 := file.Version.Content, frontmatter.IsUTF16(file.Version.Content)
	if isUTF16 {
		content = frontmatter.UTF8(content)
	}
	if content, err = memory.SetPinned(content, file.Ledger, found[0].position, !req.Unpin); err != nil {
		return nil, op.Invalidf("%s: %v", file.Path, err)
	} else if isUTF16 {
		content = frontmatter.AsUTF16(content, file.Version.Content)
	}
	edit := tx.State.NewSave(file, file.Version.Content, content)
	if bytes.Equal(content, file.Version.Content) {
		return replica.Changes{replica.Unchanged{Change: edit}}, nil
	}
	return replica.Changes{edit}, tx.Obstacle(file)
}

// CompactRequest is the request of [Workspace.CompactMemory].
type CompactRequest struct {
	Before string `json:"before" flag:"DAY required" help:"the first day to keep"`
	DryRun bool   `json:"dryRun,omitempty" help:"only say what would happen"`
}

// CompactResult is its result.
type CompactResult struct {
	// Path is the long-term file, and Pinned counts the entries that went there.
	Path    string   `json:"path"`
	Pinned  int      `json:"pinned"`
	Retired []string `json:"retired"`
	DryRun  bool     `json:"dryRun"`
}

// CompactMemoryOp moves the pinned entries of older daily files into MEMORY.md, and retires those files.
// The journal keeps them, and a search with All finds them.
var CompactMemoryOp = replica.Write("memory.compact", compact).
	Command("memory compact --before DAY", "Move pinned entries into MEMORY.md, and retire the older daily files\n"+
		"awp memory search --all still finds what was retired.",
		"--before 2026-01-01")

func compact(tx *replica.Txn, req CompactRequest) (result CompactResult, err error) {
	if err := errors.Join(op.Invalid(protocol.Require("the first day to keep", req.Before)),
		input.Tidy(&req.Before, parseDay)); err != nil {
		return result, err
	}
	var old []projection.Entry
	err = tx.EachOwnFile(func(path string) bool {
		return memory.IsLog(path) && memory.DayOf(path) < req.Before
	}, func(file projection.Entry) {
		if obstacle := tx.Obstacle(file); obstacle != nil {
			tx.Notify("Not retired: %v", obstacle)
		} else {
			old = append(old, file)
		}
	})
	if err != nil {
		return result, err
	}
	longTerm, err := tx.FileToChange(memory.LongTermFile)
	if err != nil {
		return result, err
	}
	result = CompactResult{Path: longTerm.Path, DryRun: req.DryRun}
	lasting, err := lastingIn(tx, old)
	if err != nil {
		return result, err
	}
	// An event has a bounded number of parts. Each of these is whole in itself, so a retry goes on from the last.
	for batch := range slices.Chunk(old, journal.MaxParts-1) {
		compaction, parts := memory.Compaction{Path: longTerm.ID.Path}, replica.Changes{nil}
		for _, file := range batch {
			compaction.Pinned = append(compaction.Pinned, lasting[file.Path]...)
			parts, result.Retired = append(parts, memory.Retirement{Removal: file.Removal()}), append(result.Retired, file.Path)
		}
		if parts[0], result.Pinned = compaction, result.Pinned+len(compaction.Pinned); req.DryRun {
			continue
		}
		if longTerm, err = tx.State.File(longTerm.ID); err != nil {
			return result, err
		} else if frontmatter.IsUTF16(longTerm.Version.Content) {
			if _, err := tx.Append(tx.Actor.Author.Event(inUTF16(tx, longTerm, compaction))); err != nil {
				return result, err
			}
			parts[0] = memory.Compaction{Path: compaction.Path}
		}
		if _, err := tx.Commit(parts, tx.Job.IDFor(batch[0].Path+strconv.Itoa(len(batch)))); err != nil {
			return result, err
		}
		tx.WriteFiles(append(result.Retired, result.Path)...)
	}
	return result, nil
}

// lastingIn returns, by path, the entries of some files that must outlast them: those that are pinned and still hold,
// and those that supersede an entry which stays.
func lastingIn(tx *replica.Txn, files []projection.Entry) (map[string][]memory.Log, error) {
	all, err := Entries(tx, false)
	lasting, stays := map[string][]memory.Log{}, map[string]bool{}
	for _, file := range files {
		lasting[file.Path] = nil
	}
	for _, m := range all {
		if _, goes := lasting[m.Path]; !goes {
			stays[m.ID] = true
		}
	}
	oldestFirst := slices.SortedStableFunc(slices.Values(all), func(a, b Match) int { return strings.Compare(a.Date, b.Date) })
	for _, m := range oldestFirst { // an entry that is carried stays too, and may itself be superseded
		_, replaced := m.SplitTags()
		if m.Pinned && !m.Superseded || slices.ContainsFunc(replaced, func(id string) bool { return stays[id] }) {
			stays[m.ID] = true
		}
	}
	for _, m := range all {
		if carried, goes := lasting[m.Path]; goes && stays[m.ID] {
			lasting[m.Path] = append(carried, memory.Carried(m.Path, m.Entry))
		}
	}
	return lasting, err
}
