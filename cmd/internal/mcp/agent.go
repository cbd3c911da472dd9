package mcp

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/workspace"
)

type ws = workspace.Workspace

func fileTool(name, description string, file workspace.AgentFile) tool {
	return define(name, "Read "+string(file)+": "+description, readOnly, plain(func(w *ws, ctx context.Context) (workspace.Document, error) {
		return w.ReadFile(ctx, file)
	}), nil)
}

// agentTools are about the acting agent, its memory and the workspace as a whole.
func agentTools() []tool {
	return []tool{
		define("prime", "Get your briefing: who you are, your boundaries, pinned memory, your tasks and what is ready.", readOnly|core,
			plain((*ws).Prime), func(_ struct{}, b workspace.Briefing) string { return b.Text() }),
		fileTool("read_identity", "who you are.", workspace.IdentityFile),
		fileTool("read_soul", "your values and boundaries.", workspace.SoulFile),
		fileTool("read_user", "notes on the person you work for.", workspace.UserFile),
		fileTool("read_agents", "how you run your sessions.", workspace.OperationsFile),
		fileTool("read_tools", "notes on your environment.", workspace.ToolsFile),
		fileTool("read_heartbeat", "what you do periodically.", workspace.HeartbeatFile),
		define("read_memory", "Read your private memory files.", readOnly|core, (*ws).ReadMemory, sayMemory),
		define("write_memory", "Log an entry in your private memory for today.", core, (*ws).LogMemory,
			func(_ workspace.LogRequest, r workspace.LogResult) string {
				return "Logged to " + r.Path + " at " + r.Time
			}),
		define("search", "Search your memory, the artifacts and the tasks; best first, with snippets.", readOnly|core,
			func(w *ws, ctx context.Context, req workspace.SearchRequest) (workspace.SearchResult, error) {
				req.Limit = 0 // it is the page's
				return w.Search(ctx, req)
			}, nil).paged("results"),
		define("workspace_status", "Summarise the workspace, with warnings.", readOnly, plain((*ws).Inspect), nil).paged("projects.list", "health.warnings"),
		define("validate", "Check the files against their schemas. Lists those with faults, each with its line and cure.", readOnly, validate, nil).paged("files"),
	}
}

func sayMemory(req workspace.MemoryRequest, result workspace.MemoryFiles) string {
	switch {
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

func validate(w *ws, ctx context.Context, req workspace.ValidateRequest) (validation, error) {
	result, err := w.Validate(ctx, req)
	checked := len(result.Files)
	result.Files = slices.DeleteFunc(result.Files, func(f workspace.FileCheck) bool { return f.Verdict == workspace.Pass })
	return validation{result, checked - len(result.Files)}, err
}
