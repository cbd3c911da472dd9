package fulltext

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace/internal/collection"
)

// A kind of document. Of equal hits, that with the lower comes first.
type kind byte

const (
	memoryKind kind = 'a' + iota
	retiredKind
	artifactKind
	taskKind
	fileKind
)

var kindNames = map[kind]string{
	memoryKind: "memory", retiredKind: "memory", artifactKind: "artifact", taskKind: "task", fileKind: "file",
}

// A document is a file as one kind of hit.
type document struct {
	search.Document
	kind kind
	// A memory file has an entry for each passage, and any other a title.
	entries []memory.Entry
	title   string
}

func documentsOf(file projection.Entry) (all []document) {
	switch fileType := filing.TypeOf(file.ID.Path); {
	case memory.IsMemory(file.ID):
		if file.Exists {
			all = append(all, ofEntries(memoryKind, file.ID.Path, memory.Read(file.Version.Content, file.Ledger)))
		}
		if retired := memory.RetiredOf(file); len(retired) > 0 {
			all = append(all, ofEntries(retiredKind, file.ID.Path, retired))
		}
	case !file.Exists:
	case file.ID.IsPlain():
		all = append(all, ofPlain(file))
	case fileType == protocol.ArtifactType:
		all = append(all, ofTyped(artifactKind, file))
	case fileType == protocol.TaskType:
		all = append(all, ofTyped(taskKind, file))
	}
	return all
}

func ofEntries(k kind, file string, entries []memory.Entry) document {
	d, day := document{kind: k, entries: entries}, memory.DayOf(file)
	if t, err := time.Parse(time.DateOnly, day); err == nil {
		d.Day = search.DayOf(t)
	}
	for _, e := range entries {
		tags, replaced := e.SplitTags()
		d.Passages = append(d.Passages, search.Passage{Heading: strings.Join(tags, "\n"), Body: e.Content, ID: numberOf(e.ID(day))})
		for _, id := range replaced {
			d.Replaces = append(d.Replaces, numberOf(id))
		}
	}
	if _, below, isInFolder := strings.Cut(strings.TrimSuffix(file, path.Ext(file)), "/"); isInFolder && !memory.IsTeam(file) {
		if name := strings.Replace(below, day, "", 1); len(entries) > 0 {
			d.Passages[0].Heading += "\n" + name
		} else {
			d.Passages, d.entries = []search.Passage{{Heading: name}}, make([]memory.Entry, 1)
		}
	}
	return d
}

func numberOf(id string) uint64 {
	n, _ := strconv.ParseUint(id, 16, 64) // what is no id replaces nothing
	return n
}

func ofTyped(k kind, file projection.Entry) document {
	fields, body := collection.Split(file.Version.Content)
	slug := protocol.SlugOf(file.ID.Path)
	title := cmp.Or(fields.Text("title"), protocol.TitleOf(slug))
	return whole(k, title, slices.Concat([]string{title, slug}, fields.Texts("tags")), body)
}

var firstHeading = lazy.Regexp(`(?m)^# +(.{1,200}?)\s*$`)

func ofPlain(file projection.Entry) document {
	if chunk.IsList(file.Version.Content) || len(file.Version.Content) > projection.MaxPlainText {
		return whole(fileKind, "", []string{file.ID.Path}, "")
	}
	text, title := string(frontmatter.UTF8(file.Version.Content)), ""
	if heading := firstHeading().FindStringSubmatch(text); heading != nil && filing.IsMarkdown(file.ID.Path) {
		title = heading[1]
	}
	return whole(fileKind, title, []string{file.ID.Path}, text)
}

// whole returns a document whose passages are the paragraphs of a body. The first has the headings.
func whole(k kind, title string, headings []string, body string) document {
	d := document{Document: search.Document{IsWhole: true}, kind: k, title: title}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n")), "\n\n") {
		if last := len(d.Passages) - 1; last >= 0 && len(d.Passages[last].Body) < shortParagraph {
			d.Passages[last].Body += "\n\n" + paragraph
		} else {
			d.Passages = append(d.Passages, search.Passage{Body: paragraph})
		}
	}
	d.Passages[0].Heading = strings.Join(headings, "\n")
	return d
}

// shortParagraph is the length below which one, such as a heading, goes with the next.
const shortParagraph = 120
