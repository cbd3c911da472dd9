package tasks

import (
	"bytes"
	"slices"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RewriteRequest is the request of [Workspace.RewriteTask].
type RewriteRequest struct {
	Fields TaskUpdate
	// Base is the text below the frontmatter that Body was made from. Their line ends, and blank lines around them, do not matter.
	Base, Body string
}

// RewriteTaskOp changes a task's fields and its text, or neither. The text is merged with what has changed since its base,
// and is refused if that is the same passage.
var RewriteTaskOp = replica.Mutation("task.rewrite", func(tx *replica.Txn, req RewriteRequest) (replica.Changes, error) {
	entry, err := TaskName{req.Fields.ProjectSlug, req.Fields.TaskSlug}.getToChange(tx)
	if err != nil {
		return nil, err
	} else if req.Fields.Check != nil || req.Fields.Confirm != nil {
		return nil, op.Invalidf("a task's check cannot be changed together with its text; change the check separately, with UpdateTask")
	}
	content, err := req.content(entry)
	if err != nil {
		return nil, err
	}
	save := tx.State.NewSave(entry, entry.Version.Content, content)
	changes, err := updateFields(tx, &req.Fields)
	if err != nil || len(save.Hunks) == 0 {
		return changes, err
	} else if _, isIdle := changes[0].(replica.Unchanged); isIdle {
		return replica.Changes{save}, nil
	}
	for _, c := range changes { // so that the text is not saved without them
		if err := tx.ScreenChange(c); err != nil {
			return nil, err
		}
	}
	return changes, commitBeside(tx, save)
}, afterUpdate)

// content returns the task's file with its new text.
func (req RewriteRequest) content(entry projection.Entry) ([]byte, error) {
	content := entry.Version.Content
	linesOf := func(body string) []byte {
		return []byte(frontmatter.Trimmed(strings.ReplaceAll(body, "\r\n", "\n")) + "\n")
	}
	if bytes.Equal(linesOf(req.Base), linesOf(req.Body)) {
		return content, nil
	} else if err := protocol.CheckText(req.Base, req.Body); err != nil {
		return nil, op.Invalid(err)
	}
	lineEnd, offset := []byte(frontmatter.LineEnd(content)), frontmatter.BodyOffset(content)
	body, clashes := merge.Combine(linesOf(req.Base), linesOf(string(content[offset:])), linesOf(req.Body))
	if len(clashes) > 0 {
		return nil, op.Failf(op.CodeSuperseded,
			"someone else has changed the same lines of the text, so nothing was saved; copy your text, and edit their version")
	}
	head := slices.Concat(bytes.TrimRight(content[:offset], "\r\n"), lineEnd)
	if bytes.HasPrefix(content[offset:], lineEnd) {
		head = append(head, lineEnd...)
	}
	return slices.Concat(head, bytes.ReplaceAll(body, []byte("\n"), lineEnd)), nil
}
