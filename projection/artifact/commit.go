package artifact

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// Commit makes an artifact's next version. Concurrent ones are numbered in the fold's order.
type Commit struct {
	Path       string                 `cbor:"1,keyasint"`
	Message    string                 `cbor:"2,keyasint,omitempty"`
	Confidence *float64               `cbor:"3,keyasint,omitzero"`
	Title      *projection.TextChange `cbor:"4,keyasint,omitzero"`
	Tags       projection.ListChange  `cbor:"5,keyasint,omitzero"`
	Body       *Rewrite               `cbor:"6,keyasint,omitzero"`
	// Strategy is set for a merge, and Authors are then those of its source.
	Strategy string   `cbor:"7,keyasint,omitempty"`
	Authors  []string `cbor:"8,keyasint,omitempty"`
}

// Rewrite is a whole new body, with the patch that turns it into the one that its author saw. Only format 1 writes one.
type Rewrite struct {
	Text []byte       `cbor:"1,keyasint"`
	Undo []merge.Hunk `cbor:"2,keyasint"`
}

// Revision is a change to an artifact's body. The event's other part is the [Commit] that it belongs to.
type Revision struct{ projection.Save }

// Kind implements [projection.Change].
func (Revision) Kind() string { return "artifact.commit.2" }

// Describe implements [projection.Change].
func (r Revision) Describe() string { return "changed the body of " + r.Path }

// Apply implements [projection.Change]. It keeps the hint, as that is about the frontmatter.
func (r Revision) Apply(f *projection.File, step projection.Step) {
	before := *f
	if r.Save.Apply(f, step); frontmatter.IsSameIn(before.Content, f.Content) {
		f.Hint = before.Hint
	}
}

// Kind implements [projection.Change].
func (Commit) Kind() string { return "artifact.commit" }

// Target implements [projection.Change].
func (c Commit) Target() string { return c.Path }

// Describe implements [projection.Change].
func (c Commit) Describe() string { return form.Quoting("committed "+c.Path, c.Message) }

// Check implements [projection.Change].
func (c Commit) Check() (err error) {
	if c.Body != nil {
		_, err = merge.Apply(c.Body.Text, c.Body.Undo)
	}
	if c.Strategy != "" {
		err = cmp.Or(err, protocol.MergeStrategy.Check(c.Strategy))
	}
	return cmp.Or(err, form.CheckTarget(c.Path, protocol.ArtifactType), protocol.CheckText(c.Message), checkConfidence(c.Confidence), c.fields().Check())
}

func (c Commit) fields(furtherAuthors ...string) form.Fields {
	return form.Fields{
		form.Required("title", c.Title), form.List("tags", c.Tags),
		form.List("authors", projection.ListChange{Add: slices.Concat(c.Authors, furtherAuthors)}),
	}
}

// Apply implements [projection.Change].
func (c Commit) Apply(f *projection.File, step projection.Step) {
	before := *f
	if !form.EditLog(f, step, provenanceKey, c.edit) || c.Body == nil {
		return
	}
	// The frontmatter goes in front, so that a body is never taken for one, and a conflict has the file's line numbers.
	head := f.Content[:len(f.Content)-len(form.Parse(f.Content).Body())]
	if !bytes.HasSuffix(head, []byte("\n")) {
		head = slices.Concat(head, []byte(frontmatter.LineEnd(head)))
	}
	base, _ := merge.Apply(c.Body.Text, c.Body.Undo) // Check has tried it
	if f.Merge(step, slices.Concat(head, base), slices.Concat(head, c.Body.Text)); len(f.Content) > filing.MaxFileSize {
		*f = before
		f.Refuse(step, form.ErrTooLarge)
	}
}

func (c Commit) edit(e *form.Editor) error {
	author, stamp, action := e.Step.Agent(), protocol.Stamp(e.Step.Time()), "updated"
	if c.Strategy != "" {
		action = "merged"
	}
	record := frontmatter.Mapping{}.Text("agent", author).Text("action", action).Text("timestamp", stamp).Optional("message", c.Message)
	err := c.fields(author).Edit(e)
	e.Put(frontmatter.Number(versionOf(e.Document)+1), "version")
	if c.Confidence != nil {
		e.Put(frontmatter.Number(*c.Confidence), "confidence")
		record = record.With("confidence", frontmatter.Number(*c.Confidence))
	}
	e.PutText(stamp, "lastModified")
	e.PutText(author, "modifiedBy")
	e.Add(record.Optional("strategy", c.Strategy), provenanceKey)
	return err
}
