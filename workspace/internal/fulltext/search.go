// Package fulltext ranks what a workspace holds by some words.
package fulltext

import (
	"errors"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/memories"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// SearchRequest is the request of [Workspace.Search].
type SearchRequest struct {
	Query string `json:"query" jsonschema:"words, a question, or a phrase in double quotes" flag:"words"`
	Kind  string `json:"kind,omitempty" jsonschema:"only memory, artifact, task or file"`
	All   bool   `json:"all,omitempty" jsonschema:"also compacted and superseded memory"`
	Limit int    `json:"limit,omitempty" help:"at most this many results; 0 for all"`
}

// SearchResult is its result, best first.
type SearchResult struct {
	Results []Hit `json:"results"`
	// Total counts them all, whatever the limit.
	Total int `json:"total"`
}

// Hit is a memory entry, an artifact, a task or a plain file that has some of a query's words.
type Hit struct {
	Kind string `json:"kind"`
	Path string `json:"path"`
	// Title is, for an entry, its day and time.
	Title   string  `json:"title"`
	Snippet string  `json:"snippet"`
	Score   float64 `json:"score"`
	Retired bool    `json:"retired,omitempty"`
	// ID is an entry's, and Author the name of the agent that wrote one of the team's.
	ID         string `json:"id,omitempty"`
	Author     string `json:"author,omitempty"`
	Superseded bool   `json:"superseded,omitempty"`
}

// SearchOp ranks the acting agent's and the team's memory, the artifacts, the tasks and the plain files by some words, in any script.
var SearchOp = replica.Query("search", find).
	Is(op.Core|op.Daily).
	Command("search QUERY", "Search memory, artifacts, tasks and files, best first", "what did we decide about backups in March",
		`'"context window"' --kind artifact   # the exact phrase`).
	With(SearchRequest{Limit: 20}).
	Tool("search", "Search your and the team's memory, artifacts, tasks and files.", "results")

var searchKinds = protocol.Choice{Name: "kind to search", Values: []string{"memory", "artifact", "task", "file"}}

func find(tx *replica.Txn, req SearchRequest) (SearchResult, error) {
	q := search.Parse(req.Query, tx.Now)
	if q.Len() == 0 || q.Len() > search.MaxTerms {
		return SearchResult{}, op.Invalidf("give from 1 to %d words to search for", search.MaxTerms)
	} else if err := errors.Join(input.Tidy(&req.Kind, searchKinds.Parse), input.CheckLimit(req.Limit)); err != nil {
		return SearchResult{}, err
	}
	return rank(tx, q, req)
}

// Like returns the best hits for a text of any length, such as a task's.
func Like(tx *replica.Txn, text string, limit int) ([]Hit, error) {
	result, err := rank(tx, search.Parse(text, tx.Now).Shortened(), SearchRequest{Limit: limit})
	return result.Results, err
}

// foldersOf names where the hand edits of a kind are. A plain file may be anywhere.
var foldersOf = map[string][]string{
	"memory": memory.Listing.Within, "artifact": artifact.Summaries.Within, "task": project.Tasks.Within,
}

func rank(tx *replica.Txn, q search.Query, req SearchRequest) (result SearchResult, err error) {
	if err := tx.Scan(foldersOf[req.Kind]...); err != nil {
		return result, err
	} else if err := catchUp(tx); err != nil {
		return result, err
	}
	index := shelves{table: tx.State.Space(registered)}
	for k, name := range kindNames {
		if (req.Kind == "" || req.Kind == name) && (k != retiredKind || req.All) {
			index.some = append(index.some, shelfOf(k, journal.Key{}), shelfOf(k, tx.Me.Agent.ID))
		}
	}
	totals, err := index.totals()
	if err != nil {
		return result, err
	}
	hits, total, err := q.Rank(index, totals, req.All, req.Limit)
	if result.Total = total; err != nil {
		return result, err
	}
	opened, stemmer := map[string]document{}, search.Stemmer{}
	for _, found := range hits {
		k, path := kind(found.File[0]), found.File[1:]
		d, isOpen := opened[found.File]
		if !isOpen {
			if d, err = documentAt(tx, k, path); err != nil {
				return result, err
			}
			opened[found.File] = d
		}
		if found.Passage >= len(d.Passages) { // the index is behind, on a full disk
			continue
		}
		hit := Hit{
			Kind: kindNames[k], Path: path, Title: d.title, Snippet: q.Snippet(stemmer, found, d.Passages[found.Passage].Body),
			Score: protocol.Round(found.Score, 1000), Retired: k == retiredKind, Superseded: found.IsReplaced,
		}
		if !d.IsWhole {
			e, day := d.entries[found.Passage], memory.DayOf(path)
			hit.Title, hit.ID, hit.Author = strings.TrimSpace(day+" "+e.Time), e.ID(day), memories.AuthorOf(tx, path)
		}
		result.Results = append(result.Results, hit)
	}
	return result, nil
}

func documentAt(tx *replica.Txn, k kind, path string) (document, error) {
	file, err := tx.State.FileAt(path)
	tx.MentionListed(path)
	for _, d := range documentsOf(file) {
		if d.kind == k {
			return d, err
		}
	}
	return document{}, err
}
