package memories

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// MemoryQuery is the request of [Workspace.SearchMemory].
type MemoryQuery struct {
	// Query is found anywhere in an entry or a tag, and Tag in a tag, in any letter case.
	Query string `json:"query" flag:"words"`
	Tag   string `json:"tag,omitempty" help:"only entries with this tag"`
	// From and To are days, both included. With either, only daily files are searched.
	From  string `json:"from,omitempty" flag:"DAY" help:"the first day"`
	To    string `json:"to,omitempty" flag:"DAY" help:"the last day"`
	Fuzzy bool   `json:"fuzzy,omitempty" help:"also match slightly different spellings, closest first"`
	All   bool   `json:"all,omitempty" help:"also search compacted and superseded entries"`
	Limit int    `json:"limit,omitempty" help:"at most this many matches"`
}

// MemoryMatches is its result: the newest day first, then the files that have no day.
type MemoryMatches struct {
	Matches []Match `json:"matches"`
}

// Match is an entry or a line of memory.
type Match struct {
	Path string `json:"path"`
	Date string `json:"date,omitempty"`
	memory.Entry
	// Retired is set if only the journal still has its file.
	Retired bool `json:"retired,omitempty"`
	// ID names it for [LogRequest.Supersedes], and Superseded is set once another entry has done so.
	ID         string `json:"id"`
	Superseded bool   `json:"superseded,omitempty"`
	// Author is, for an entry of the team's, the name of the agent that wrote it.
	Author string `json:"author,omitempty"`
}

// AuthorOf returns the name of the agent whose part of the team's memory a path is in, or "".
func AuthorOf(tx *replica.Txn, path string) string {
	if !memory.IsTeam(path) {
		return ""
	}
	for _, m := range tx.Roster.Members() {
		if memory.IsBy(m.Agent.ID, path) {
			return m.Agent.Name
		}
	}
	return ""
}

// Entries returns the acting agent's entries and the team's, the newest day first.
func Entries(tx *replica.Txn, withRetired bool) (all []Match, err error) {
	replaced, isOwn := map[string]bool{}, tx.Viewpoint().Owns(memory.Holds)
	add := func(path string, entries []memory.Entry, isRetired bool) {
		day, author := memory.DayOf(path), AuthorOf(tx, path)
		for _, e := range entries {
			all = append(all, Match{Path: path, Date: day, Entry: e, Retired: isRetired, ID: e.ID(day), Author: author})
			_, ids := e.SplitTags()
			for _, id := range ids {
				replaced[id] = true
			}
		}
	}
	err = collection.Each(tx, memory.Listing, func(path string) bool { return isOwn(path) || memory.IsTeam(path) },
		func(path string, entries []memory.Entry) { add(path, entries, false) })
	if err == nil && withRetired {
		err = tx.State.Retired(tx.Me.Agent.ID, func(file projection.Entry) { add(file.Path, memory.RetiredOf(file), true) })
	}
	for i := range all {
		all[i].Superseded = replaced[all[i].ID]
	}
	slices.SortStableFunc(all, func(a, b Match) int { return strings.Compare(b.Date, a.Date) })
	return all, err
}

// SearchMemoryOp searches MEMORY.md, the files under memory/ and the team's memory.
var SearchMemoryOp = replica.Query("memory.search", searchMemory).
	Command("memory search QUERY", "Find text in the agent's and the team's memory, newest day first", "auth --from 2026-01-01")

func searchMemory(tx *replica.Txn, req MemoryQuery) (result MemoryMatches, err error) {
	if err := errors.Join(input.Tidy(&req.From, parseDay), input.Tidy(&req.To, parseDay),
		input.CheckLimit(req.Limit)); err != nil {
		return result, err
	}
	all, err := Entries(tx, req.All)
	has, hasTag := search.Finder(req.Query), search.Finder(req.Tag)
	all = slices.DeleteFunc(all, func(m Match) bool {
		outside := req.From+req.To != "" && (m.Date == "" || m.Date < req.From || req.To != "" && m.Date > req.To)
		return outside || m.Superseded && !req.All || req.Tag != "" && !slices.ContainsFunc(m.Tags, hasTag) ||
			!req.Fuzzy && !has(m.Content) && !slices.ContainsFunc(m.Tags, has)
	})
	if req.Fuzzy {
		all = closest(all, req.Query)
	}
	return MemoryMatches{input.AtMost(all, req.Limit)}, err
}

func closest(all []Match, query string) (near []Match) {
	const furthest = 0.4
	type measured struct {
		Match
		distance float64
	}
	var found []measured
	for _, m := range all {
		if distance := search.Distance(query, m.Content+"\n"+strings.Join(m.Tags, "\n")); distance <= furthest {
			found = append(found, measured{m, distance})
		}
	}
	slices.SortStableFunc(found, func(a, b measured) int { return cmp.Compare(a.distance, b.distance) })
	for _, m := range found {
		near = append(near, m.Match)
	}
	return near
}

// parseDay returns a date, as people type it, as YYYY-MM-DD. An empty text stays empty.
func parseDay(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	t, err := protocol.ParseDate(text)
	return t.Format(time.DateOnly), err
}

// MemoryRequest is the request of [Workspace.ReadMemory].
type MemoryRequest struct {
	Target string `json:"target,omitempty" jsonschema:"a day as YYYY-MM-DD, longterm, or recent (the default) for the last three daily files"`
}

// MemoryFiles is its result, newest first. It is empty if there is no such file.
type MemoryFiles struct {
	Files []collection.Document `json:"files"`
}

// ReadMemoryOp returns whole memory files.
var ReadMemoryOp = replica.Query("memory.read",
	func(tx *replica.Txn, req MemoryRequest) (result MemoryFiles, err error) {
		const recentFiles = 3
		limit, wanted := 0, func(path string) bool { return strings.EqualFold(path, memory.LongTermFile) }
		switch target := strings.ToLower(strings.TrimSpace(req.Target)); target {
		case "longterm", "long-term":
		case "recent", "":
			limit, wanted = recentFiles, memory.IsDaily
		default:
			day, err := parseDay(target)
			if err != nil {
				return result, op.Invalidf("%v; or ask for longterm or recent", err)
			}
			wanted = func(path string) bool { return memory.IsDaily(path) && memory.DayOf(path) == day }
		}
		var files []projection.Entry
		err = tx.EachOwnFile(wanted, func(file projection.Entry) { files = append(files, file) })
		slices.SortStableFunc(files, func(a, b projection.Entry) int {
			return cmp.Or(strings.Compare(memory.DayOf(b.Path), memory.DayOf(a.Path)), len(a.Path)-len(b.Path))
		})
		for _, file := range input.AtMost(files, limit) {
			result.Files = append(result.Files, collection.DocumentOf(file))
		}
		return result, err
	}).
	Is(op.Core).
	Tool("read_memory", "Read your private memory files.")
