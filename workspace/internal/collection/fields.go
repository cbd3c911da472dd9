package collection

import (
	"slices"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/replica"
)

// Fields is a file's frontmatter, without the defaults that reading it as a task or a project would add.
type Fields struct{ frontmatter.Node }

// FieldsOf returns a file's.
func FieldsOf(entry projection.Entry) Fields {
	node, _ := Split(entry.Version.Content)
	return Fields{node}
}

// Change returns what gives a field a value, or nil if none was asked for or the field reads as that already.
func (f Fields) Change(key string, to *string, read func(string) string) *projection.TextChange {
	if to == nil || *to == read(f.Text(key)) {
		return nil
	}
	return &projection.TextChange{From: f.Text(key), To: *to}
}

// AsTyped is for [Fields.Change] of a field that has only one spelling.
func AsTyped(text string) string { return text }

// ListChange returns the change that gives a list these items, or none if none were asked for.
func ListChange(from []string, to *[]string) (c projection.ListChange) {
	if to != nil {
		c.Add = slices.DeleteFunc(slices.Clone(*to), func(item string) bool { return slices.Contains(from, item) })
		c.Remove = slices.DeleteFunc(slices.Clone(from), func(item string) bool { return slices.Contains(*to, item) })
	}
	return c
}

// UnlessIdle returns a change, or marks it as needless if it says no more than idle, which has only its path.
func UnlessIdle[C projection.Change](c, idle C) replica.Changes {
	if c.Describe() == idle.Describe() {
		return replica.Changes{replica.Unchanged{Change: c}}
	}
	return replica.Changes{c}
}

// TagChange is [ListChange] for tags as people type them.
func TagChange(from []string, to *[]string) projection.ListChange {
	if to != nil {
		to = new(input.Distinct(*to))
	}
	return ListChange(from, to)
}
