package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

type ws = workspace.Workspace

func fileTool(name, description string, file workspace.AgentFile) tool {
	read := func(ctx context.Context, w *ws, _ table.None) (workspace.Document, error) {
		return w.ReadFile(ctx, file)
	}
	return define(name, "Read "+string(file)+": "+description, table.Reads, read)
}

// agentTools are about the acting agent, its memory and the workspace as a whole.
func agentTools() []tool {
	return []tool{
		worded("prime", func(_ workspace.PrimeRequest, b workspace.Briefing) string { return b.Text() }),
		fileTool("read_identity", "who you are.", workspace.IdentityFile),
		fileTool("read_soul", "your values and boundaries.", workspace.SoulFile),
		fileTool("read_user", "notes on the person you work for.", workspace.UserFile),
		fileTool("read_agents", "how you run your sessions.", workspace.OperationsFile),
		fileTool("read_tools", "notes on your environment.", workspace.ToolsFile),
		fileTool("read_heartbeat", "what you do periodically.", workspace.HeartbeatFile),
		worded("read_memory", sayMemory),
		worded("write_memory", func(_ workspace.LogRequest, r workspace.LogResult) string {
			return "Logged to " + r.Path + " at " + r.Time
		}),
		adapted("search", func(ctx context.Context, w *ws, req workspace.SearchRequest) (workspace.SearchResult, error) {
			req.Limit = 0 // it is the page's
			return w.Search(ctx, req)
		}, nil),
		adapted("validate", validate, nil),
	}
}

func sayMemory(req workspace.MemoryRequest, result workspace.MemoryFiles) string {
	switch req.Target = cmp.Or(req.Target, "recent"); {
	case len(result.Files) == 0:
		return fmt.Sprintf("There is no memory for %s.", req.Target)
	case len(result.Files) == 1 && !strings.EqualFold(req.Target, "recent"):
		object, _ := encode(result.Files[0]) // if this fails, so does the call
		return indented(object)
	}
	var files []string
	for _, file := range result.Files {
		files = append(files, fmt.Sprintf("--- %s ---\n%s\n%s", path.Base(file.Path), indented(file.Frontmatter), file.Body))
	}
	return strings.Join(files, "\n\n")
}

type validation struct {
	workspace.Validation
	Passed int `json:"passed"`
}

func validate(ctx context.Context, w *ws, req workspace.ValidateRequest) (validation, error) {
	result, err := w.Validate(ctx, req)
	checked := len(result.Files)
	result.Files = slices.DeleteFunc(result.Files, func(f workspace.FileCheck) bool { return f.Verdict == workspace.Pass })
	return validation{result, checked - len(result.Files)}, err
}
