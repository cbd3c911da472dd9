package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/awp/awp/workspace"
)

func (m *machine) git(args ...string) {
	m.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	cmd.Dir, cmd.Env = m.dir, []string{"HOME=" + m.home}
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
}

// elsewhere returns another folder of the same user.
func (m *machine) elsewhere() *machine {
	return &machine{t: m.t, dir: must(filepath.EvalSymlinks(m.t.TempDir())), home: m.home}
}

func TestFurtherAgents(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	other := newMachine(t).join(m.invite(), "--name", "Other")
	scout := ask[workspace.Member](m, "agent", "add", "Scout One")
	equal(t, "adding it again", m.failure("agent", "add", "scout one").Code, workspace.CodeExists)
	equal(t, "a writer adding one", other.failure("agent", "add", "x").Code, workspace.CodeForbidden)
	equal(t, "acting as a remote one", m.failure("status", "--as", "Other").Code, workspace.CodeNotFound)

	logged := ask[workspace.LogResult](m, "memory", "log", "scouted", "--as", "scout-one")
	contains(t, "its log", logged.Path, "agents/scout-one/memory/")
	m.save("agents/scout-one/MEMORY.md", "scouted by hand\n")
	m.awp("down")
	equal(t, "what it finds", len(ask[workspace.MemoryMatches](m, "memory", "search", "scouted", "--as", "Scout One").Matches), 2)
	equal(t, "what the first finds", ask[workspace.SearchResult](m, "search", "scouted").Total, 0)
	equal(t, "authors", ask[workspace.ArtifactResult](m, "artifact", "create", "a", "--as", "scout-one").Authors, []string{scout.DID.String()})

	m.awp("up")
	settle(m, other)
	contains(t, "its identity elsewhere", other.read("agents/scout-one/IDENTITY.md"), scout.DID.String())
	equal(t, "its memory elsewhere", strings.Contains(fmt.Sprint(tree(other.dir)), "scouted"), false)
	equal(t, "rebuilt files", m.rebuilt(), m.files())
}

func TestLinksAndWorktrees(t *testing.T) {
	t.Parallel()
	team := initialised(t)
	code, worktree, clone := team.elsewhere(), team.elsewhere(), team.elsewhere()
	code.git("init")
	code.awp("link", team.dir, "--as", "Builder")
	code.git("add", "--all")
	code.git("commit", "--allow-empty", "-m", "first")
	code.git("worktree", "add", "--detach", worktree.dir)
	code.git("clone", ".", clone.dir)
	acting := func(m *machine, flags ...string) string {
		return ask[workspace.Status](m, append([]string{"status"}, flags...)...).Workspace.Agent
	}
	equal(t, "in the repository, its worktree, and with --as", []string{acting(code), acting(worktree), acting(code, "--as", "founder")}, []string{"Builder", "Builder", "Founder"})
	equal(t, "in a clone", clone.failure("status").Code, workspace.CodeNoWorkspace)
	worktree.awp("link", team.dir, "--as", "Tester")
	equal(t, "with a link each", []string{acting(code), acting(worktree)}, []string{"Builder", "Tester"})
	code.awp("link", "--remove")
	equal(t, "once unlinked", code.failure("status").Code, workspace.CodeNoWorkspace)

	// A worktree of the workspace itself has its manifest, and must not start a journal of its own.
	second := team.elsewhere()
	team.git("init")
	team.git("add", "--all")
	team.git("commit", "-m", "first")
	team.git("worktree", "add", "--detach", second.dir)
	equal(t, "the root", ask[workspace.Status](second, "status").Workspace.Root, team.dir)
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("doctor")
	diagnosis := func() string {
		o := m.try("awp", "doctor")
		equal(t, "exit", o.exit, 1)
		return o.stdout
	}
	m.git("init")
	m.git("add", "--force", ".awp/private-key.pem")
	m.awp("status") // which takes the key into git's folder
	check(os.Chmod(must(filepath.Glob(m.path(".git/awp/*/private-key.pem")))[0], 0o644))
	m.save(".mcp.json", "{\"mcpServers\": {\n\"awp\": {\"command\": \"npx\", \"args\": [\"@agent-workspace/mcp-server\"]}}}")
	m.save("SOUL.md", "")
	contains(t, "the diagnosis", diagnosis(), "git rm --cached .awp/private-key.pem", "chmod 600", ".mcp.json, line 2", "SOUL.md looks damaged", "Cure: run awp restore")

	program := filepath.Join(m.home, "awp")
	check(os.Link(filepath.Join(binDir, "awp"), program))
	up := m.command("awp", "up")
	up.Path = program
	check(up.Run())
	pid := m.daemonPID()
	check(os.Remove(program))
	contains(t, "with the program replaced", diagnosis(), "is older than", "awp down and awp up")
	signal(pid, syscall.SIGSTOP)
	frozen := diagnosis()
	signal(pid, syscall.SIGKILL)
	contains(t, "with the daemon frozen", frozen, fmt.Sprint("kill -9 ", pid), "chmod 600")
	await(t, "the daemon is gone", func() bool { return len(daemonsOf(m)) == 0 })
	contains(t, "with the daemon killed", diagnosis(), "ended without cleaning up")
}

func TestPrimeIsSmallInALargeWorkspace(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("project", "create", "p")
	long := strings.Repeat("界<\\e", 400)
	var soul, pinned string
	for i := range 200 {
		soul += fmt.Sprintf("  - {rule: \"rule %d %s\", severity: hard}\n", i, long)
		pinned += fmt.Sprintf("- pin %d %s\n", i, long)
		m.save(fmt.Sprintf("projects/p/tasks/t%d.md", i), fmt.Sprintf("---\ntype: task\ntitle: \"%s\"\nassigneeSlug: %s\n---\n", long, []string{"founder", "''"}[i%2]))
	}
	m.save("projects/p/tasks/z-first.md", "---\ntype: task\npriority: critical\n---\n")
	m.save("projects/p/tasks/z-waits.md", "---\ntype: task\npriority: critical\nblockedBy: [t1]\n---\n")
	m.save("SOUL.md", "---\nvibe: \""+long+"\"\nboundaries:\n"+soul+"---\n")
	m.save("MEMORY.md", "## Pinned\n"+pinned)
	text := m.awp("prime")
	if len(text) >= 8000 || len(m.awp("prime", "--json")) >= 8000 {
		t.Errorf("%d bytes as text, and %d as JSON", len(text), len(m.awp("prime", "--json")))
	}
	contains(t, "the briefing", text, "Founder, with the role owner", "- rule 0", "- pin 0", "## Your tasks\n- p/t0 ", "taken\n- p/z-first ", "more: see SOUL.md")
	equal(t, "a blocked task is offered", strings.Contains(text, "z-waits"), false)
}

func TestMembersCanBeNamedInPlaceOfTheirDIDs(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("t")
	for _, name := range []string{"Carl", "Bob", "Dr. Zoë"} {
		m.awp("agent", "add", name)
	}
	didOf := func(name string) string {
		return ask[workspace.Status](m, "status", "--as", name).Workspace.DID.String()
	}
	for slug, did := range map[string]string{"carl": "did:key:zAnother", "robert": didOf("bob")} {
		m.awp("reputation", "signal", slug, "--dimension", "d", "--score", "1", "--agent-did", did, "--agent-name", slug)
	}
	for i, c := range [][2]string{{"carl", "agent-"}, {"bob", "robert"}, {"dr-zoë", "agent-"}} {
		made := ask[workspace.ContractResult](m, "contract", "create", fmt.Sprint("c", i), "--delegate", c[0], "--delegator", "bob", "--description", "Work")
		equal(t, "its parties", []string{made.Delegate, made.Delegator}, []string{didOf(c[0]), didOf("bob")})
		contains(t, "its profile", made.DelegateSlug, c[1])
	}
	contains(t, "a stranger", m.failure("contract", "create", "x", "--delegate", "did:key:z1", "--description", "Work").Message, "--delegate-slug")
	contains(t, "a mistyped name", m.try("awp", "task", "update", "p", "t", "--assignee", "bobb").stderr, "neither a DID nor a member's name")
	m.awp("task", "update", "p", "t", "--assignee", "bob")
	equal(t, "the assignee's next task", ask[workspace.ClaimResult](m, "task", "next", "--as", "bob").Slug, "t")
}
