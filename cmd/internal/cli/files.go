package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

// pathIn returns a path as the workspace names it. A relative one starts from the current folder or,
// if that is outside the workspace and so is the result, from the workspace.
func pathIn(w *workspace.Workspace, arg string) string {
	if arg == "" { // as from a variable that is not set, which must not mean the whole folder
		return ""
	}
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	path := filepath.Clean(arg)
	if !filepath.IsAbs(arg) {
		path = filepath.Join(here, arg)
	}
	// The way to the workspace may lead through a link, but one inside it must stay as it is named.
	for folder, rest := path, "."; folder != filepath.Dir(folder); folder, rest = filepath.Dir(folder), filepath.Join(filepath.Base(folder), rest) {
		if resolved, _ := filepath.EvalSymlinks(folder); resolved == w.Root() {
			return filepath.ToSlash(rest)
		}
	}
	if relative, err := filepath.Rel(w.Root(), here); err == nil && filepath.IsLocal(relative) {
		return path
	}
	return filepath.ToSlash(filepath.Clean(arg))
}

func pathsIn(w *workspace.Workspace, args []string) (paths []string) {
	for _, arg := range args {
		paths = append(paths, pathIn(w, arg))
	}
	return paths
}

func (c *console) respondFiles(result workspace.FilesResult, err error, verb, nothing string) error {
	return respond(c, result, err, func() {
		for _, path := range result.Paths {
			c.line("%s %s", verb, path)
		}
		if len(result.Paths) == 0 {
			c.line("%s", nothing)
		}
	})
}

func (c *console) addCommand() *cobra.Command {
	return &cobra.Command{
		Use: "add PATH...", Short: "Journal further files, privately, or accept one that is held or looks damaged", Args: cobra.MinimumNArgs(1),
		Example: "  awp add notes/ideas.md",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, args []string) error {
			result, err := w.Add(ctx, workspace.FilesRequest{Paths: pathsIn(w, args)})
			return c.respondFiles(result, err, "Added", "Nothing to add: the journal has it all.")
		}),
	}
}

func (c *console) moveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mv FROM TO", Short: "Rename a file or a folder on every replica; its history, lease and references follow", Args: cobra.ExactArgs(2),
		Example: "  awp mv projects/launch/tasks/research.md projects/launch/tasks/market-research.md",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, args []string) error {
			result, err := w.Move(ctx, workspace.MoveRequest{From: pathIn(w, args[0]), To: pathIn(w, args[1])})
			return respond(c, result, err, func() {
				for _, m := range result.Moved {
					c.line("Moved %s to %s", m.From, m.To)
				}
			})
		}),
	}
}

func (c *console) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm PATH...", Short: "Delete files on every replica; awp restore brings one back", Args: cobra.MinimumNArgs(1),
		Example: "  awp rm artifacts/old-plan.md",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, args []string) error {
			result, err := w.Remove(ctx, workspace.FilesRequest{Paths: pathsIn(w, args)})
			return c.respondFiles(result, err, "Removed", "Nothing to remove.")
		}),
	}
}

func (c *console) restoreCommand() *cobra.Command {
	var req workspace.RestoreRequest
	cmd := &cobra.Command{
		Use: "restore [PATH...]", Short: "Mend damaged files, bring back a removed one, or go back to an earlier version",
		Example: "  awp restore                           # every file that status lists\n" +
			"  awp restore MEMORY.md --at 3fa2c19b   # as of an event from awp-replay log",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, args []string) error {
			req.Paths = pathsIn(w, args)
			result, err := w.Restore(ctx, req)
			return c.respondFiles(result, err, "Restored", "No journaled file needed to change. To bring back one that was deleted, name it.")
		}),
	}
	cmd.Flags().StringVar(&req.At, "at", "", "the version as of this `EVENT`, which then becomes current on every replica")
	return cmd
}
