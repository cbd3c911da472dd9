package memory

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
)

// A logged entry is in its file twice, and whoever corrects it changes one of the two. The file's ledger has a mark for
// each entry as it was logged, which tells the correction from the old text.
const markSize = 6

func markOf(text string) []byte {
	sum := projection.DigestOf([]byte(text))
	return sum[:markSize]
}

// Read returns a file's entries as their reader means them: each once, and as it was last corrected.
// Without a ledger, the body is taken for the correction.
func Read(content, ledger []byte) (entries []Entry) {
	for _, e := range corrected(frontmatter.UTF8(content), ledger) {
		entries = append(entries, e.Entry)
	}
	return entries
}

func corrected(content, ledger []byte) []located {
	all := locate(content)
	if !slices.ContainsFunc(all, func(e located) bool { return e.isBare }) {
		return all
	}
	marks, spare, gone := map[string]bool{}, map[string][]int{}, map[int]bool{}
	for mark := range slices.Chunk(ledger, markSize) {
		marks[string(mark)] = true
	}
	for i, e := range all {
		if e.end > 0 {
			spare[e.Time] = append(spare[e.Time], i)
		}
	}
	for i, e := range all {
		if !e.isBare {
			continue
		}
		wasLogged, at := marks[string(markOf(e.text))], takeCounterpart(e, all, spare)
		if at < 0 {
			gone[i] = wasLogged // its bullet has been deleted, or put in other words
			continue
		}
		bullet := all[at]
		isOlder := !wasLogged && (marks[string(markOf(bullet.text))] || strings.HasPrefix(e.Content, bullet.Content+"\n"))
		if gone[at] = true; !isOlder {
			all[i].Content, all[i].Tags = strings.TrimPrefix(strings.TrimPrefix(bullet.Content, "* "), "- "), bullet.Tags
		}
		if bullet.Pinned {
			all[i].Pinned, all[i].end = true, bullet.end
		}
	}
	var kept []located
	for i, e := range all {
		if !gone[i] {
			kept = append(kept, e)
		}
	}
	return kept
}

// takeCounterpart returns the position of the line of the body that an entry has become, or -1. That has its time or,
// so that a pin is not lost, most of its words. spare has the lines that are left, by their times.
func takeCounterpart(e located, all []located, spare map[string][]int) int {
	const mostCompared = 64
	alike := func(time string) int {
		return slices.IndexFunc(spare[time][:min(len(spare[time]), mostCompared)], func(i int) bool {
			words := strings.Fields(e.Content)
			lost := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(all[i].Content, word) })
			return 2*len(lost) < len(words)
		})
	}
	time, n := e.Time, -1
	if time != "" && len(spare[time]) > 0 {
		n = max(alike(time), 0)
	} else if e.Pinned {
		time, n = "", alike("")
	}
	if n < 0 {
		return -1
	}
	at := spare[time][n]
	spare[time][n] = spare[time][0]
	spare[time] = spare[time][1:]
	return at
}

// RetiredOf returns the entries that compaction has taken from a file. An edit can have brought some of them back.
func RetiredOf(file projection.Entry) (entries []Entry) {
	if len(file.Retired) == 0 {
		return nil
	}
	seen := map[[2]string]bool{}
	for i, content := range slices.Concat([][]byte{file.Version.Content}, file.Retired) {
		for _, e := range Read(content, file.Ledger) {
			if key := [2]string{e.Time, e.Content}; !seen[key] {
				if seen[key] = true; i > 0 {
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

// SupersedesTag starts the tag by which an entry replaces another. The other's id follows.
const SupersedesTag = "supersedes:"

// SplitTags returns its ordinary tags, and the ids of the entries that it replaces.
func (e Entry) SplitTags() (tags, replaced []string) {
	for _, tag := range e.Tags {
		if id, replaces := strings.CutPrefix(tag, SupersedesTag); replaces {
			replaced = append(replaced, strings.ToLower(strings.TrimSpace(id)))
		} else {
			tags = append(tags, tag)
		}
	}
	return tags, replaced
}

// ID names an entry in a file of some day, or of none. It follows from its time and its text, and outlasts compaction.
func (e Entry) ID(day string) string {
	_, replaced := e.SplitTags()
	words := strings.Fields(strings.Join(append([]string{day, e.Time, strings.TrimPrefix(e.Content, "- ")}, replaced...), " "))
	return hex.EncodeToString(markOf(strings.Join(words, " ")))
}
