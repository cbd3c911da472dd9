// Package fulltext ranks what a workspace holds by some words.
package fulltext

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/memories"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// SearchRequest is the request of [Workspace.Search].
type SearchRequest struct {
	Query string `json:"query" jsonschema:"words, or a phrase in double quotes" flag:"words"`
	Kind  string `json:"kind,omitempty" jsonschema:"only memory, artifact or task"`
	All   bool   `json:"all,omitempty" jsonschema:"also the memory that was compacted"`
	Limit int    `json:"limit,omitempty" help:"at most this many results; 0 for all"`
}

// SearchResult is its result, best first.
type SearchResult struct {
	Results []Hit `json:"results"`
	// Total counts them all, whatever the limit.
	Total int `json:"total"`
}

// Hit is a memory entry, an artifact or a task that has some of a query's words.
type Hit struct {
	Kind string `json:"kind"`
	Path string `json:"path"`
	// Title is, for an entry, its day and time.
	Title   string  `json:"title"`
	Snippet string  `json:"snippet"`
	Score   float64 `json:"score"`
	Retired bool    `json:"retired,omitempty"`
}

// SearchOp ranks the acting agent's memory, the artifacts and the tasks by some words, in any script.
var SearchOp = replica.Query("search", find).
	Is(op.Core|op.Daily).
	Command("search QUERY", "Search memory, artifacts and tasks, best first", "context window",
		`'"context window"' --kind artifact   # the exact phrase`).
	With(SearchRequest{Limit: 20}).
	Tool("search", "Search your memory, the artifacts and the tasks; best first, with snippets.", "results")

var searchKinds = protocol.Choice{Name: "kind to search", Values: []string{"memory", "artifact", "task"}}

func find(tx *replica.Txn, req SearchRequest) (result SearchResult, err error) {
	terms := search.Terms(req.Query)
	if len(terms) == 0 || len(terms) > search.MaxTerms {
		return result, op.Invalidf("give from 1 to %d words to search for", search.MaxTerms)
	}
	if err := errors.Join(input.Tidy(&req.Kind, searchKinds.Parse), input.CheckLimit(req.Limit)); err != nil {
		return result, err
	}
	ranking := search.NewRanking(terms)
	recalled, err := rankPassages(tx, ranking, req)
	if err != nil {
		return result, err
	}
	best, total := ranking.Best(cmp.Or(req.Limit, math.MaxInt))
	opened, err := passagesOfEach(tx, best)
	if err != nil {
		return result, err
	}
	opened[withRetired] = &recalled
	for _, found := range best {
		p := (*opened[found.Group])[found.Index]
		p.Snippet, p.Score = search.Snippet(p.Body, found.Terms...), protocol.Round(found.Score, 1000)
		result.Results = append(result.Results, p.Hit)
	}
	result.Total = total
	return result, nil
}

// passagesOfEach parses the files that have hits, on all cores.
func passagesOfEach(tx *replica.Txn, hits []search.Hit) (map[string]*[]passage, error) {
	opened := map[string]*[]passage{}
	var parsers errgroup.Group
	parsers.SetLimit(runtime.GOMAXPROCS(0))
	for _, hit := range hits {
		if hit.Group != withRetired && opened[hit.Group] == nil {
			passages := new([]passage)
			entry, err := tx.State.FileAt(hit.Group)
			opened[hit.Group] = passages
			parsers.Go(func() error {
				*passages = passagesOf(entry)
				return err
			})
		}
	}
	return opened, parsers.Wait()
}

// withRetired names, in place of a path, the group of all the memory that there has been.
const withRetired = ""

// rankPassages adds what a request searches. Of equal hits, the newest day's come first, then other memory, then files.
func rankPassages(tx *replica.Txn, ranking *search.Ranking, req SearchRequest) (recalled []passage, err error) {
	wants := func(kind string) bool { return req.Kind == "" || req.Kind == kind }
	// One scan serves all three kinds.
	if err := tx.Scan(slices.Concat(memoryTexts.Within, artifactTexts.Within, taskTexts.Within)...); err != nil {
		return nil, err
	}
	if wants("memory") && !req.All {
		err = collection.EachCard(tx, memoryTexts, tx.Viewpoint().Owns(memory.Holds), func(path string, card []byte) error {
			day, _ := strconv.Atoi(strings.ReplaceAll(memory.DayOf(path), "-", ""))
			ranking.Add(path, -day, card)
			return nil
		})
	} else if wants("memory") {
		var matches []memories.Match
		matches, err = memories.Entries(tx, true)
		for _, m := range matches {
			recalled = append(recalled, passageOf(m))
		}
		ranking.Add(withRetired, 0, pack(recalled))
	}
	for _, c := range []projection.Index{artifactTexts, taskTexts} {
		if wants(c.Name) && err == nil {
			err = collection.EachCard(tx, c, collection.AnyPath, func(path string, card []byte) error {
				ranking.Add(path, 1, card)
				return nil
			})
		}
	}
	return recalled, err
}

// A passage is what one hit can be about.
type passage struct {
	Hit
	search.Text
}

func passageOf(m memories.Match) passage {
	return passage{
		Hit{Kind: "memory", Path: m.Path, Title: strings.TrimSpace(m.Date + " " + m.Time), Retired: m.Retired},
		search.Text{Heading: strings.Join(m.Tags, "\n"), Body: m.Content},
	}
}

var kindsOfFile = map[string]string{protocol.ArtifactType: "artifact", protocol.TaskType: "task"}

func passagesOf(file projection.Entry) (passages []passage) {
	if kind := kindsOfFile[projection.TypeOf(file.ID.Path)]; kind != "" {
		fields, body := collection.Split(file.Version.Content)
		slug := protocol.SlugOf(file.ID.Path)
		title := cmp.Or(fields.Text("title"), protocol.TitleOf(slug))
		heading := strings.Join(slices.Concat([]string{title, slug}, fields.Texts("tags")), "\n")
		return []passage{{Hit{Kind: kind, Path: file.Path, Title: title}, search.Text{Heading: heading, Body: body}}}
	}
	for _, e := range memory.Entries(file.Version.Content) {
		passages = append(passages,
			passageOf(memories.Match{Path: file.Path, Date: memory.DayOf(file.Path), Entry: e, Retired: false}))
	}
	return passages
}

func pack(passages []passage) []byte {
	texts := make([]search.Text, len(passages))
	for i, p := range passages {
		texts[i] = p.Text
	}
	return search.Pack(texts...)
}

// textsOf returns the index of one kind of hit, for the files of another index. Its cards are packed passages.
func textsOf(kind string, index projection.Index) projection.Index {
	index.Name, index.Card = kind, func(file projection.Entry) []byte { return pack(passagesOf(file)) }
	return index
}

var (
	artifactTexts = textsOf("artifact", artifact.Summaries.Index)
	taskTexts     = textsOf("task", project.Tasks.Index)
	memoryTexts   = textsOf("memory", memory.Listing.Index)
)

func init() {
	projection.Register(projection.Area{Indexes: []projection.Index{artifactTexts, taskTexts, memoryTexts}})
}
