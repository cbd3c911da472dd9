// Package artifact is the area of knowledge artifacts: documents with versions and provenance.
package artifact

import (
	"cmp"
	"errors"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

const provenanceKey = "provenance"

// Summary is an artifact without its body and provenance.
type Summary struct {
	Slug         string   `json:"slug"`
	Title        string   `json:"title"`
	Version      int      `json:"version"`
	Confidence   *float64 `json:"confidence,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Authors      []string `json:"authors"`
	LastModified string   `json:"lastModified,omitempty"`
}

// Artifact is what a file holds.
type Artifact struct {
	Summary
	Provenance []Record `json:"provenance"`
	Body       string   `json:"body"`
}

// Record is one step of an artifact's provenance.
type Record struct {
	Agent      string   `json:"agent"`
	Action     string   `json:"action"`
	Timestamp  string   `json:"timestamp"`
	Message    string   `json:"message,omitempty"`
	Confidence *float64 `json:"confidence,omitempty"`
	Strategy   string   `json:"strategy,omitempty"`
}

// Path returns the path of an artifact.
func Path(slug string) string { return "artifacts/" + slug + ".md" }

// Read returns the artifact in a file.
func Read(path string, content []byte) Artifact {
	d, slug := form.Parse(content), protocol.SlugOf(path)
	return Artifact{Summary{
		slug, cmp.Or(d.Text("title"), protocol.TitleOf(slug)), versionOf(d), confidenceOf(d.Node),
		d.Texts("tags"), d.Texts("authors"), protocol.ReadDate(d.Text("lastModified")),
	}, recordsIn(d), string(d.Body())}
}

// Latest is [Read] for a caller that needs no provenance, which may be long.
func Latest(file projection.Entry) Artifact {
	a := Read(file.ID.Path, form.WithoutLog(file.Version.Content, file.Hint))
	a.Provenance = nil
	return a
}

func versionOf(d *frontmatter.Document) int { return max(d.Count("version"), 1) }

func confidenceOf(fields frontmatter.Node) *float64 {
	if value, isNumber := fields.Number("confidence"); isNumber {
		return &value
	}
	return nil
}

func recordsIn(d *frontmatter.Document) (records []Record) {
	for _, item := range d.Items(provenanceKey) {
		records = append(records, Record{
			item.Text("agent"), item.Text("action"), item.Text("timestamp"), item.Text("message"), confidenceOf(item), item.Text("strategy"),
		})
	}
	return records
}

// New returns the creation of an artifact at version 1. Of a, it uses the slug, title, confidence, tags and body.
func New(a Artifact, author, message string, now time.Time) (projection.Creation, error) {
	title, stamp := cmp.Or(a.Title, protocol.TitleOf(a.Slug)), protocol.Stamp(now)
	fields := protocol.Header(protocol.ArtifactType).Text("id", "artifact:"+a.Slug).Text("title", title).
		With("authors", frontmatter.Strings([]string{author})).With("version", frontmatter.Number(1))
	if a.Confidence != nil {
		fields = fields.With("confidence", frontmatter.Number(*a.Confidence))
	}
	first := frontmatter.Mapping{}.Text("agent", author).Text("action", "created").Text("timestamp", stamp).Optional("message", message)
	fields = fields.OptionalList("tags", a.Tags).Text("created", stamp).Text("lastModified", stamp).Text("modifiedBy", author).
		With(provenanceKey, frontmatter.Sequence{first})
	return projection.Creation{Path: Path(a.Slug), Content: frontmatter.New(fields, cmp.Or(a.Body, protocol.Heading(title)+"\n"))},
		cmp.Or(protocol.CheckSlug("artifact", a.Slug), checkConfidence(a.Confidence), protocol.CheckText(title, message), projection.ListChange{Add: a.Tags}.Check())
}

func checkConfidence(confidence *float64) error {
	if confidence == nil {
		return nil
	}
	return protocol.CheckUnit("the confidence", *confidence)
}

func forbids(r projection.Revision) error {
	if filing.TypeOf(r.Path) != protocol.ArtifactType || r.Separate || frontmatter.IsSameIn(r.Before, r.After) {
		return nil
	}
	after := form.Parse(r.After)
	// What validation rejects in a record may be mended.
	var kept []Record
	for _, record := range recordsIn(form.Parse(r.Before)) {
		if _, err := protocol.ParseStamp(record.Timestamp); err == nil && record.Agent != "" {
			kept = append(kept, record)
		}
	}
	if form.Drops(kept, recordsIn(after), func(r Record) Record { return Record{Agent: r.Agent, Timestamp: protocol.Instant(r.Timestamp)} }) {
		return form.Fault(after, errors.New("it drops or alters a record of provenance, and those are only added"), provenanceKey)
	}
	return nil
}
