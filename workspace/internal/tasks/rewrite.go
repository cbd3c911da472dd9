package tasks

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RewriteRequest is the request of [Workspace.RewriteTask].
type RewriteRequest struct {
	TaskName
	// Base is the text below the frontmatter that Body was made from. Their line ends do not matter.
	Base, Body string
}

// RewriteTaskOp changes a task's text, and merges that with what has changed since its base.
var RewriteTaskOp = replica.Mutation("task.rewrite", func(tx *replica.Txn, req RewriteRequest) (replica.Changes, error) {
	entry, err := req.getToChange(tx)
	if err != nil {
		return nil, err
	} else if err := protocol.CheckText(req.Base, req.Body); err != nil {
		return nil, op.Invalid(err)
	}
	content := entry.Version.Content
	lineEnd, offset := []byte(frontmatter.LineEnd(content)), frontmatter.BodyOffset(content)
	head := slices.Concat(bytes.TrimRight(content[:offset], "\r\n"), lineEnd)
	if bytes.HasPrefix(content[offset:], lineEnd) {
		head = append(head, lineEnd...)
	}
	fileOf := func(body string) []byte {
		lines := bytes.ReplaceAll(bytes.TrimSpace([]byte(body)), []byte("\r\n"), []byte("\n"))
		return slices.Concat(head, bytes.ReplaceAll(lines, []byte("\n"), lineEnd), lineEnd)
	}
	save := tx.State.NewSave(entry, fileOf(req.Base), fileOf(req.Body))
	if len(save.Hunks) == 0 {
		return replica.Changes{replica.Unchanged{Change: save}}, nil
	}
	return replica.Changes{save}, nil
}, taskResult)
