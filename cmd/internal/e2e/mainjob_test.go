package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// Three agents' machines work on a real workspace at once, as agents do: they read a file, do something else, and write
// all of it back. Each also renames a task that the others write to, deletes a file, and looks at an old commit.
func TestThreeReplicasWorkOnARealWorkspace(t *testing.T) {
	t.Parallel()
	original := tree(sample(t, "clawd"))
	hub := newMachine(t).copyFrom(sample(t, "clawd"))
	hub.awp("init")
	machines := []*machine{hub, hub.secondMachine(), hub.admit("Builder")}
	const tasks = "projects/website-redesign/tasks/"
	renamed, deleted := []string{"homepage", "testing", "deployment"}, []string{"contracts/research-report.md", "memory/2026-01-28.md", "artifacts/project-retrospective.md"}
	for _, m := range machines {
		m.git("init", "--initial-branch", "main")
		m.awp("sync")
		m.commit("start")
	}

	marks := make([][]string, len(machines))
	var workers sync.WaitGroup
	for i, m := range machines {
		workers.Go(func() {
			for round := range 6 {
				other := tasks + renamed[(i+1)%len(renamed)]
				read := map[string]string{}
				for _, name := range []string{"artifacts/coding-standards.md", "artifacts/api-design-patterns.md", "MEMORY.md", other + "-2.md", other + ".md"} {
					if content, err := os.ReadFile(m.path(name)); err == nil && (name != "MEMORY.md" || i < 2) {
						read[name] = string(content)
					}
				}
				m.awp("sync")
				for name, content := range read {
					mark := fmt.Sprintf("- Machine %d saw %s in round %d.\n", i, strings.ReplaceAll(name, "/", " "), round)
					m.saveByRename(name, content+mark)
					marks[i] = append(marks[i], mark)
				}
				m.awp("sync")
				switch (round + 6 - i) % 6 {
				case 0:
					m.mv(tasks+renamed[i]+".md", tasks+renamed[i]+"-2.md")
				case 1:
					m.rm(deleted[i])
					m.awp("sync")
				case 2:
					m.commit("later")
					m.git("checkout", "--force", "start")
					m.awp("sync")
					m.git("checkout", "--force", "main")
					m.awp("restore")
				}
			}
		})
	}
	workers.Wait()
	settle(machines...)
	for _, m := range machines {
		equal(t, "problems", ask[workspace.Status](m, "status").Problems, []projection.Finding{})
	}
	agree(machines...)
	equal(t, "the files of one agent's machines", machines[1].files(), hub.files())

	files, conflicts := hub.files(), ask[workspace.ConflictsResult](hub, "conflicts")
	equal(t, "conflicts and void events", conflicts, workspace.ConflictsResult{Conflicts: []workspace.Conflict{}, Void: []projection.Void{}})
	all := fmt.Sprint(files)
	for i := range machines {
		for _, mark := range marks[i] {
			equal(t, "occurrences of "+mark, strings.Count(all, mark), 1)
		}
		equal(t, "what was deleted or renamed", []bool{hub.has(deleted[i]), hub.has(tasks + renamed[i] + ".md")}, []bool{false, false})
		delete(original, deleted[i])
		original[tasks+renamed[i]+"-2.md"] = original[tasks+renamed[i]+".md"]
		delete(original, tasks+renamed[i]+".md")
		machines[i].run("awp-replay", "verify")
	}
	for name, content := range original {
		for line := range strings.Lines(content) {
			isDerived := strings.Contains(line, "task:website-redesign") || strings.Contains(line, "Count:")
			if !strings.Contains("/"+name, "/.") && !isDerived {
				contains(t, name, files[name], line)
			}
		}
	}
}
