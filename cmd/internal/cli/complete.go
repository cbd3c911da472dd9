package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
)

// argumentFolders says where the slugs for a word of a usage line are, by that word or, for SLUG, by its command's
// group.
var argumentFolders = map[string]string{
	"artifact": "artifacts", "TARGET": "artifacts", "SOURCE": "artifacts", "reputation": "reputation",
	"contract": "contracts",
	"project":  "projects", "PROJECT": "projects", "swarm": "swarms", "SWARM": "swarms",
}

// completeSlugs lists file names, so that pressing Tab neither waits for the lock nor starts a journal.
func completeSlugs(
	c *console.Console, cmd *cobra.Command, args []string, typed string,
) (slugs []string, _ cobra.ShellCompDirective) {
	word := strings.Trim(console.Optional(strings.Fields(cmd.Use), len(args)+1), "[]")
	folder, prefix := argumentFolders[word], ""
	if project, _, isWhole := strings.Cut(typed, "/"); isWhole && word == "PROJECT" && strings.Contains(cmd.Use, "PROJECT SLUG") && filepath.IsLocal(project) {
		folder, prefix = filepath.Join("projects", project, "tasks"), project+"/"
	} else if word == "SLUG" && cmd.Name() != "create" {
		if folder = argumentFolders[cmd.Parent().Name()]; cmd.Parent().Name() == "task" {
			folder = filepath.Join("projects", console.Optional(args, 0), "tasks")
		}
	}
	if w, err := c.Open(); err == nil && folder != "" {
		entries, _ := os.ReadDir(filepath.Join(w.Root(), folder))
		for _, entry := range entries {
			if slug, isMarkdown := strings.CutSuffix(entry.Name(), ".md"); isMarkdown && protocol.CheckSlug("", slug) == nil {
				slugs = append(slugs, prefix+slug)
			}
		}
	}
	return slugs, cobra.ShellCompDirectiveNoFileComp
}

func completing(c *console.Console, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeSlugs(c, cmd, args, typed)
	}
	for _, child := range cmd.Commands() {
		completing(c, child)
	}
	return cmd
}
