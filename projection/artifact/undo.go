package artifact

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// undone counts the version again when a revert of commits meets commits that its author had not seen.
func undone(path string, before []byte, f *projection.File, step projection.Step) {
	if !Files.Holds(path) || !f.Exists || !step.IsMerged || len(before) == 0 {
		return
	}
	was, records := Read(path, before), Read(path, f.Content).Provenance
	if len(records) == 0 || len(records) == len(was.Provenance) {
		return
	}
	form.Edit(f, step, func(e *form.Editor) error {
		e.Put(frontmatter.Number(max(was.Version+len(records)-len(was.Provenance), 1)), "version")
		e.PutText(records[len(records)-1].Timestamp, "lastModified")
		e.PutText(records[len(records)-1].Agent, "modifiedBy")
		return nil
	})
	f.Conflicts = slices.DeleteFunc(slices.Clone(f.Conflicts), func(c projection.Conflict) bool {
		return c.Event == step.Event.Hash && c.Reason == projection.ChangedTwice && !slices.ContainsFunc(c.Passages, hasWrittenText)
	})
}

// hasWrittenText reports whether a passage has lost more than the fields that each commit derives.
func hasWrittenText(p projection.Passage) bool {
	for line := range bytes.Lines(p.Lost) {
		if key, _, _ := bytes.Cut(line, []byte(":")); !slices.Contains([]string{"version", "lastModified", "modifiedBy"}, string(key)) {
			return true
		}
	}
	return len(p.Lost) == 0
}
