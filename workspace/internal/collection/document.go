package collection

import (
	"encoding/json"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
)

// Document is a file as it is written, with every field that it has.
type Document struct {
	Path        string          `json:"path"`
	Frontmatter json.RawMessage `json:"frontmatter"`
	// Body has no blank space around it.
	Body string `json:"body"`
}

// Split reads one of the journal's files. An agent's own may have frontmatter that is broken, and is then all body.
func Split(content []byte) (fields frontmatter.Node, body string) {
	content = frontmatter.UTF8(content)
	if d, err := frontmatter.Parse(content); err == nil {
		fields, content = d.Node, d.Body()
	}
	return fields, string(content)
}

// DocumentOf splits a file into its frontmatter and body.
func DocumentOf(entry projection.Entry) Document {
	fields, body := Split(entry.Version.Content)
	d := Document{entry.Path, fields.JSON(), strings.TrimSpace(body)}
	if d.Frontmatter == nil {
		d.Frontmatter = json.RawMessage("{}")
	}
	return d
}
