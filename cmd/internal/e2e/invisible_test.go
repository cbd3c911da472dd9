package e2e

import (
	"strings"
	"testing"
)

func TestARefusalNamesTheInvisibleCharacterThatCausedIt(t *testing.T) {
	t.Parallel()
	const (
		task             = "---\ntype: task\ntitle: T\nstatus: pending\ntags:\n  - a\n---\n\n# T\n"
		lineEnds, resave = "the lines end in CR only", "save the file with LF or CRLF line ends"
		noBreak, retype  = "there is a no-break space (U+00A0)", "replace it with an ordinary space"
	)
	for name, c := range map[string]struct{ from, to, line, cause, cure string }{
		"CR only":         {"\n", "\r", "1", lineEnds, resave},
		"after a colon":   {"status: ", "status:\u00a0", "4", noBreak, retype},
		"after them all":  {": ", ":\u00a0", "2", noBreak, retype},
		"as indentation":  {"  - a", "\u00a0\u00a0- a", "6", noBreak, retype},
		"before the type": {"type:", "\u00a0type:", "2", noBreak, retype},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const known, fresh = "projects/p/tasks/known.md", "projects/p/tasks/fresh.md"
			m := initialised(t)
			m.awp("project", "create", "p")
			m.save(known, task)
			m.awp("status")
			broken, cause := strings.ReplaceAll(task, c.from, c.to), "line "+c.line+": "+c.cause

			m.save(known, broken)
			contains(t, "the status", m.awp("status"), known+" is held back", cause, c.cure)
			contains(t, "the update", m.failure("task", "update", "p", "known", "--priority", "high").Message, cause, c.cure)
			contains(t, "the validation", m.try("awp", "validate", known).stdout, c.cause, known+":"+c.line+")", c.cure)
			m.awp("restore", known)

			m.save(fresh, broken)
			contains(t, "the validation of a new file", m.try("awp", "validate", fresh).stdout, c.cause, c.cure)
			contains(t, "adding it", m.try("awp", "add", fresh).stderr, cause, c.cure)
		})
	}
}

func TestAHarmlessNoBreakSpaceIsNotBlamed(t *testing.T) {
	t.Parallel()
	const path, task = "projects/p/tasks/t.md", "---\ntype: task\nnotes: |\n  \u00a0indented\ntitle: T\n---\n"
	m := initialised(t)
	m.awp("project", "create", "p")
	m.save(path, task)
	m.awp("task", "show", "p", "t")
	m.save(path, strings.Replace(task, "title: T", "title: plan: second", 1))
	contains(t, "the status", m.awp("status"), "line 5: mapping values")
}
