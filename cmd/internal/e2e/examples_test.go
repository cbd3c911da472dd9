package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

// typeScriptWorker returns a copy of the example's folder, whose client is generated from a server's valid document.
func typeScriptWorker(t *testing.T, c apiClient) (dir string) {
	tool := func(name string) string { return filepath.Join(os.Getenv("NODE_PATH"), ".bin", name) }
	needs(t, tool("validate-api"), tool("openapi-typescript"), tool("tsx"))
	dir = t.TempDir()
	for _, name := range []string{"worker.ts", "package.json", "tsconfig.json"} {
		check(os.WriteFile(filepath.Join(dir, name), must(os.ReadFile("../../../examples/typescript/"+name)), 0o666))
	}
	check(os.Symlink(os.Getenv("NODE_PATH"), filepath.Join(dir, "node_modules")))
	check(os.WriteFile(filepath.Join(dir, "openapi.json"), []byte(c.send(http.MethodGet, "/v1/openapi.json", "").Raw), 0o666))
	for _, cmd := range []*exec.Cmd{exec.Command(tool("validate-api"), "openapi.json"), exec.Command("npm", "run", "generate")} {
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "npm_config_update_notifier=false"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	return dir
}

func TestTheExampleWorkersShareAProjectThroughARestart(t *testing.T) {
	t.Parallel()
	python := cmp.Or(os.Getenv("AWP_PYTHON"), "a Python with the MCP SDK, which AWP_PYTHON names,")
	needs(t, python)
	m := initialised(t).withTasks()
	agents := []string{"Command", "Python", "TypeScript"}
	for _, name := range agents {
		m.awp("agent", "add", name)
	}
	c := m.api()
	dir := typeScriptWorker(t, c)
	var slugs []string
	for i := range 18 {
		slugs = append(slugs, fmt.Sprintf("t%02d", i))
		c.call("task_create", `{"projectSlug":"p","taskSlug":"`+slugs[i]+`"}`)
	}

	// Each run notes its task, and waits until its worker's gate is open.
	work := func(agent string) []string {
		return []string{"sh", "-c", fmt.Sprintf(`cd %q; echo "$AWP_TASK$AWP_API_TOKEN" >>%s; until [ -e gate ]; do sleep 0.05; done`, m.home, agent)}
	}
	runs := func(agent string) []string {
		noted, _ := os.ReadFile(filepath.Join(m.home, agent))
		return strings.Fields(string(noted))
	}
	m.begin(append([]string{"work", "p", "--as", "Command", "--"}, work("Command")...)...)
	for agent, program := range map[string][]string{
		"Python": {python, must(filepath.Abs("../../../examples/python/worker.py"))}, "TypeScript": {"node", "--import", "tsx", "worker.ts"},
	} {
		cmd := exec.CommandContext(t.Context(), program[0], slices.Concat(program[1:], []string{"p"}, work(agent))...)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH"), "AWP_URL=" + c.url, "AWP_API_TOKEN=" + m.token("--as", agent)}
		check(cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	openGate := func() { check(os.WriteFile(filepath.Join(m.home, "gate"), nil, 0o666)) }
	t.Cleanup(openGate)
	await(t, "each has a task", func() bool {
		return !slices.ContainsFunc(agents, func(agent string) bool { return len(runs(agent)) == 0 })
	})
	c = c.restart(m)
	feed := c.feed("?after=now&kind=wap&agent=Python&agent=TypeScript")
	openGate()
	feed.next()
	c = c.restart(m) // in the middle of their writes
	await(t, "all are completed", func() bool {
		return len(c.call("task_list", `{"status":"completed"}`).Get("tasks").Array()) == len(slugs)
	})

	var ran []string
	for _, agent := range agents {
		for _, task := range runs(agent) {
			ran = append(ran, filepath.Base(task))
		}
	}
	slices.Sort(ran)
	equal(t, "the runs", ran, slugs)
	for _, agent := range agents[1:] {
		kinds := map[string]int{}
		for _, change := range m.watched("--agent", agent, "--kind", "task,wap") {
			kinds[change.Kind]++
		}
		n := len(runs(agent))
		kinds["task.claim"] = min(kinds["task.claim"], 2*n) // a renewal is one too, and a slow run has more
		equal(t, agent+"'s events", kinds, map[string]int{"task.claim": 2 * n, "wap.record": 2 * n, "task.note": n, "task.update": n})
	}
	equal(t, "the conflicts", len(ask[workspace.ConflictsResult](m, "conflicts").Conflicts), 0)
}
