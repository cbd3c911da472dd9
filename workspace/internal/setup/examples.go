package setup

import (
	"context"
	"errors"

	"github.com/awp/awp/workspace/internal/artifacts"
	"github.com/awp/awp/workspace/internal/contracts"
	"github.com/awp/awp/workspace/internal/memories"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/tasks"
)

// addExamples shows each kind of file, by the operations that a user would run. It leaves one that exists.
func addExamples(ctx context.Context, w *op.Handle, result *InitResult) (err error) {
	note := func(path string, failure error) {
		if failure == nil {
			result.Created = append(result.Created, path)
		} else if !op.HasCode(failure, op.CodeExists) {
			err = errors.Join(err, failure)
		}
	}
	const helper, helperDID = "example-helper", "did:example:helper"
	a, failure := artifacts.CreateArtifactOp.Call(ctx, w, artifacts.ArtifactRequest{
		Slug: "example-notes", Tags: &[]string{"example"}, Confidence: new(0.8),
		Content: new("# Example Notes\n\nEdit this text, then run `awp artifact commit example-notes` to make it version 2."),
	})
	note(a.Path, failure)
	p, failure := tasks.CreateProjectOp.Call(ctx, w, tasks.ProjectRequest{Slug: "example", Title: "Example project"})
	if note(p.Path, failure); failure != nil {
		return err // the rest are there too, or would land in a project of the user's
	}
	t, failure := tasks.CreateTaskOp.Call(ctx, w, tasks.TaskRequest{
		ProjectSlug: "example", TaskSlug: "introduce-yourself", Description: "Fill in IDENTITY.md and SOUL.md.",
	})
	note(t.Path, failure)
	s, failure := profiles.SignalOp.Call(ctx, w, profiles.SignalRequest{
		Slug: helper, AgentDID: helperDID, AgentName: "Example Helper", Dimension: "reliability", Score: 0.8,
	})
	note(s.Path, failure)
	c, failure := contracts.CreateContractOp.Call(ctx, w, contracts.ContractRequest{
		Slug: "example-review", Delegate: helperDID, DelegateSlug: helper, Description: "Review the example notes",
		OutputSlug: "example-notes", Draft: true,
	})
	note(c.Path, failure)
	l, failure := memories.LogMemoryOp.Call(ctx, w,
		memories.LogRequest{Content: "Set up this workspace, with examples.", Tags: []string{"example"}})
	note(l.Path, failure)
	return err
}
