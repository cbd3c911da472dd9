package audit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
)

// Knowledge says what an event's author could have known when it signed.
type Knowledge struct {
	Event Entry `json:"event"`
	// Arrived is what had reached its replica: the event's ancestors.
	Arrived Arrived `json:"arrived"`
	// Elsewhere is what had been made by then, as the machines' clocks have it, and had not.
	Elsewhere Elsewhere `json:"elsewhere"`
	Note      string    `json:"note"`
}

// Arrived is one side of a [Knowledge]. With a search, it has only the files that match.
type Arrived struct {
	Events int `json:"events"`
	// Unreadable counts those among them that the auditor has no key to.
	Unreadable int         `json:"unreadable"`
	Files      []KnownFile `json:"files"`
	Passages   []Passage   `json:"passages"`
}

// Elsewhere is the other. Its files are the differences from what had arrived.
type Elsewhere struct {
	Events   []Entry    `json:"events"`
	Files    []FileDiff `json:"files"`
	Passages []Passage  `json:"passages"`
}

// A KnownFile is one with the last event that had changed it.
type KnownFile struct {
	Path  string       `json:"path"`
	Event journal.Hash `json:"event"`
}

// A Passage is a line that matches a search.
type Passage struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

const knowledgeNote = "A file that had arrived was not necessarily read: this shows what the agent could have known, not what it did know."

// Knew returns the [Knowledge] of the event whose hash starts with some hex digits. It covers the files that both the
// author and the auditor can read. Given some words, it finds the best passages on each side, up to a limit unless that is 0.
func (r *Replay) Knew(prefix, words string, limit int) (k Knowledge, err error) {
	e, err := r.store.Lookup(prefix)
	if err != nil {
		return k, err
	}
	k = Knowledge{
		Arrived: Arrived{Files: []KnownFile{}, Passages: []Passage{}}, Note: knowledgeNote,
		Elsewhere: Elsewhere{Events: []Entry{}, Files: []FileDiff{}, Passages: []Passage{}},
	}
	hadArrived := func(other *journal.Event) bool { return other.Hash != e.Hash && e.Includes(other) }
	existed := func(other *journal.Event) bool {
		return hadArrived(other) || other.Hash != e.Hash && other.Clock <= e.Clock && !other.Includes(e)
	}
	mayRead, err := r.sortEvents(&k, e, hadArrived, existed)
	if err != nil {
		return k, err
	}
	before, err := r.filesAmong(hadArrived, mayRead)
	if err != nil {
		return k, err
	}
	all := before
	if len(k.Elsewhere.Events) > 0 {
		all, err = r.filesAmong(existed, mayRead)
	}
	isWanted := func(string) bool { return true }
	if words != "" {
		query := search.Parse(words, timeOf(e)).Shortened()
		k.Arrived.Passages, k.Elsewhere.Passages = find(query, before, nil, limit), find(query, all, before, limit)
		isWanted = func(path string) bool {
			return slices.ContainsFunc(slices.Concat(k.Arrived.Passages, k.Elsewhere.Passages), func(p Passage) bool { return p.Path == path })
		}
	}
	k.listFiles(before, all, isWanted)
	return k, err
}

// sortEvents fills in the events of a knowledge, and returns what tells the files that its author may read.
func (r *Replay) sortEvents(k *Knowledge, e *journal.Event, hadArrived, existed func(*journal.Event) bool) (func(projection.FileID) bool, error) {
	var agent journal.Key
	if m := r.state.Judged().Member(e.Author); m != nil {
		agent = m.Agent.ID
	}
	voids, err := r.Reasons()
	if err != nil {
		return nil, err
	}
	order, err := r.foldOrder(0)
	threads := map[projection.FileID]bool{} // which the auditor has with the author
	for i := 0; err == nil && i < len(order); i++ {
		var other *journal.Event
		var entry Entry
		var verdict projection.Verdict
		if other, err = r.store.Get(order[i]); err != nil || !existed(other) && other.Hash != e.Hash {
			continue
		} else if entry, verdict, err = Examine(r.Reader, other); err != nil {
			continue
		}
		switch entry.Void = voids[other.Hash]; {
		case other.Hash == e.Hash:
			k.Event = entry
		case !hadArrived(other):
			k.Elsewhere.Events = append(k.Elsewhere.Events, entry)
		default:
			k.Arrived.Events, k.Arrived.Unreadable = k.Arrived.Events+1, k.Arrived.Unreadable+min(verdict.Sealed, 1)
		}
		if verdict.Addressed != nil && slices.Contains(verdict.Addressed.Readers(r.state.Judged().Member(other.Author).Agent.ID), agent) {
			for _, change := range verdict.Changes {
				threads[change.File] = true
			}
		}
	}
	return func(id projection.FileID) bool {
		return id.Scope() != filing.Private || (id.Owner == agent || threads[id]) && (r.keyring == nil || id.Owner == r.agent)
	}, err
}

type fileSet map[projection.FileID]projection.Entry

func (r *Replay) filesAmong(includes func(*journal.Event) bool, mayRead func(projection.FileID) bool) (fileSet, error) {
	view, err := r.view(includes)
	if err != nil {
		return nil, err
	}
	files := fileSet{}
	return files, view.Files(func(file projection.Entry) error {
		if mayRead(file.ID) {
			files[file.ID] = file
		}
		return nil
	})
}

func (k *Knowledge) listFiles(before, all fileSet, isWanted func(path string) bool) {
	for id, file := range before {
		if !isWanted(file.Path) {
			continue
		} else if k.Arrived.Files = append(k.Arrived.Files, KnownFile{file.Path, file.Version.Event}); !all[id].Exists {
			k.Elsewhere.Files = append(k.Elsewhere.Files, DiffOf(file, projection.Entry{}))
		}
	}
	for id, file := range all {
		if diff, differs := compare(before[id], file); differs && isWanted(file.Path) {
			k.Elsewhere.Files = append(k.Elsewhere.Files, diff)
		}
	}
	slices.SortFunc(k.Arrived.Files, func(a, b KnownFile) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(k.Elsewhere.Files, func(a, b FileDiff) int { return strings.Compare(a.Path, b.Path) })
}

// find ranks the lines of some files, but for those that the same files have among the known ones.
func find(query search.Query, files, known fileSet, limit int) []Passage {
	index, lines := search.NewInMemory(), map[string][]Passage{}
	for id, file := range files {
		content, old := frontmatter.UTF8(file.Version.Content), frontmatter.UTF8(known[id].Version.Content)
		if !isText(content) || bytes.Equal(content, old) {
			continue
		}
		isOld, number, start := map[string]bool{"": true}, 0, 0
		for line := range strings.Lines(string(old)) {
			isOld[strings.TrimSpace(line)] = true
		}
		if memory.IsMemory(id) { // whose frontmatter repeats its body
			start = frontmatter.BodyOffset(content)
			number = bytes.Count(content[:start], []byte("\n"))
		}
		var d search.Document
		for line := range strings.Lines(string(content[start:])) {
			if number++; !isOld[strings.TrimSpace(line)] {
				d.Passages = append(d.Passages, search.Passage{Body: line})
				lines[file.Path] = append(lines[file.Path], Passage{file.Path, number, line})
			}
		}
		index.Add(file.Path, d)
	}
	hits, _, _ := query.Rank(index, index.Totals, false, limit) // which fails only as its index does
	found, stemmer := []Passage{}, search.Stemmer{}
	for _, hit := range hits {
		p := lines[hit.File][hit.Passage]
		p.Text = query.Snippet(stemmer, hit, p.Text)
		found = append(found, p)
	}
	return found
}
