package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/awp/awp/workspace"
)

func (m *machine) found(query ...string) (paths []string) {
	m.t.Helper()
	for _, hit := range ask[workspace.SearchResult](m, append([]string{"search"}, query...)...).Results {
		paths = append(paths, hit.Path)
	}
	return paths
}

func TestACorrectionWins(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"in the body":        {"— Deploys are on Tuesday", "— Deploys are on Friday"},
		"in the frontmatter": {"content: Deploys are on Tuesday", "content: Deploys are on Friday"},
		"without its time":   {`- \*\*.*Tuesday`, "* Deploys are on Friday"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := initialised(t)
			path := ask[workspace.LogResult](m, "memory", "log", "--pin", "Deploys are on Tuesday").Path
			m.awp("memory", "log", "Lunch is at noon")
			m.save(path, regexp.MustCompile(c[0]).ReplaceAllString(m.read(path), c[1]))
			equal(t, "found", [][]string{m.found("tuesday"), m.found("friday"), m.found("lunch")}, [][]string{nil, {path}, {path}})
			contains(t, "pinned", strings.Join(ask[workspace.Briefing](m, "prime").Pinned.Lines, "\n"), "Deploys are on Friday")
			m.awp("memory", "compact", "--before", "2999-01-01")
			equal(t, "the old text is carried", strings.Contains(m.read("MEMORY.md"), "Tuesday"), false)
		})
	}
}

func TestMemoryAsPeopleKeepIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	m.save("MEMORY.md", must(utf16.NewEncoder().String("# Memory\r\n\r\n- The ferry leaves Tórshavn at nine\r\n")))
	m.save("IDENTITY.md", "# Me\n\n- **Name:**\n  Moth 🦋\n")
	notes := []string{"memory/trips/2021-06-01-packing.md", "memory/topics/2021-06-02.md", "memory/2021-06-03-recipes.md"}
	for _, path := range append(notes, "memory/2021-06-04.md", "memory/2021-06-04-0808.md", "memory/.learnings/x.md", "memory/state.json") {
		m.save(path, "- a line of "+filepath.Base(path)+" [pinned]\n")
	}
	m.save("memory/2026-01-02.md", "# Friday\n\nBought a kayak.\n")
	m.awp("init", "--name", "Nest 🪺", "--agent-name", "Moth 🦋")
	contains(t, "the manifest", m.read(".awp/workspace.json"), "Nest 🪺")
	contains(t, "status", m.awp("status"), "memory/state.json: it is not an AWP file", "Files that are not journaled: 1.")
	equal(t, "found", [][]string{m.found("torshavn"), m.found("learnings"), m.found("What did I buy?"), m.found("2 January 2026")},
		[][]string{{"MEMORY.md"}, {"memory/.learnings/x.md"}, {"memory/2026-01-02.md"}, {"memory/2026-01-02.md"}})
	contains(t, "prime", m.awp("prime"), "- Name: Moth 🦋", "- The ferry leaves Tórshavn at nine", "- 2026-01-02: Bought a kayak.", "awp search")
	equal(t, "retired", ask[workspace.CompactResult](m, "memory", "compact", "--before", "2022-01-01").Retired,
		[]string{"memory/2021-06-04-0808.md", "memory/2021-06-04.md"})
	contains(t, "MEMORY.md", must(utf16.NewDecoder().String(m.read("MEMORY.md"))), "Tórshavn", "a line of 2021-06-04.md\r\n")
}

func TestEveryWriterKeepsAnEmoji(t *testing.T) {
	t.Parallel()
	const text = "a 🦋: 𠮷"
	m := newMachine(t)
	for _, args := range [][]string{
		{"init", "--name", text, "--agent-name", text}, {"agent", "add", "b " + text}, {"memory", "log", text, "--tag", text},
		{"memory", "log", "--shared", text}, {"artifact", "create", "a", "--title", text}, {"project", "create", "p", "--title", text},
		{"task", "create", "p", "t", "--title", text}, {"task", "update", "p/t", "--summary", text + "\n" + text},
		{"task", "export", "--out", "out.jsonl"}, {"identity", "generate"},
	} {
		m.awp(args...)
	}
	files := tree(m.dir)
	files["status"], files["card"] = m.awp("status", "--json"), m.awp("identity", "export")
	for path, content := range files {
		if escape := regexp.MustCompile(`(?i)\\(U000[12]|ud8[3-4])`).FindString(content); escape != "" && !strings.Contains(path, "/journal/") {
			t.Errorf("%s has %s", path, escape)
		}
	}
	contains(t, "IDENTITY.md", files["IDENTITY.md"], text)
	m.save(".awp/workspace.json", strings.ReplaceAll(files[".awp/workspace.json"], "🦋", `\ud83e\udd8b`)) // as Python writes it
	contains(t, "validate", m.try("awp", "validate").stdout, "[PASS] .awp/workspace.json")
}

func TestATeamRemembersTogether(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Bea")
	bea := members[0]
	old := ask[workspace.LogResult](bea, "memory", "log", "--shared", "--pin", "Releases go out on Tuesdays")
	bea.awp("memory", "log", "Releases bore me")
	settle(bea, hub)
	before := ask[workspace.SearchResult](hub, "search", "when do releases go out?")
	equal(t, "found", fmt.Sprint(before.Total, before.Results[0].Author, before.Results[0].ID), "1Bea"+old.ID)
	hub.awp("agent", "add", "Dee")
	hub.awp("--as", "Dee", "memory", "log", "Releases, releases, releases go out")
	equal(t, "beside another agent's private entries", ask[workspace.SearchResult](hub, "search", "when do releases go out?"), before)
	equal(t, "a secret", bea.failure("memory", "log", "--shared", githubToken).Code, workspace.CodeSecret)

	hub.save(old.Path, strings.ReplaceAll(hub.read(old.Path), "Tuesdays", "Sundays"))
	contains(t, "warnings", hub.warnings(), "another agent's part")
	hub.awp("restore")
	next := ask[workspace.LogResult](hub, "memory", "log", "--shared", "--supersedes", "on Tuesdays", "Releases go out on Fridays")
	settle(hub, bea)
	equal(t, "found", [][]string{bea.found("tuesdays"), bea.found("tuesdays", "--all"), bea.found("fridays")}, [][]string{nil, {old.Path}, {next.Path}})
	equal(t, "the team's memory", ask[workspace.Briefing](bea, "prime").Team.Lines, []string{next.Date + `, "Founder": "Releases go out on Fridays"`})

	bea.withTasks("release")
	hub.awp("send", "Bea", "Ready?", "--subject", "The release")
	settle(hub, bea)
	for i := range 300 {
		bea.save(fmt.Sprintf("memory/2026-01-%02d.md", 1+i%9), strings.Repeat(fmt.Sprintf("- <entry> %d 读书\n", i), 40))
	}
	bea.save("MEMORY.md", strings.Repeat("- "+strings.Repeat("\"long\" ", 100)+"\n", 100))
	contains(t, "prime", bea.awp("prime", "--task", "p/release"), "## Found for the task\n- ", "Releases bore me", `from "Founder": "The release"`)
	for _, flags := range [][]string{{"--task", "p/release"}, {"--json"}, {"--json", "--task", "p/release"}} {
		if size := len(bea.awp(append([]string{"prime"}, flags...)...)); size > 8000 || size < 5000 {
			t.Errorf("prime %q has %d bytes", flags, size)
		}
	}
}

func TestAHarnesssMemoryIsTheSameOnEachMachine(t *testing.T) {
	t.Parallel()
	folderOf := func(m *machine) string {
		name := regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(m.dir, "-")
		dir := filepath.Join(m.home, ".claude", "projects", name, "memory")
		check(os.MkdirAll(dir, 0o700))
		return dir
	}
	first := initialised(t)
	first.awp("up")
	second := first.secondMachine()
	check(os.WriteFile(filepath.Join(folderOf(first), "MEMORY.md"), []byte("- from the first\n"), 0o600))
	check(os.WriteFile(filepath.Join(folderOf(second), "MEMORY.md"), []byte("- from the second\n"), 0o600))
	for _, m := range []*machine{first, second, second} {
		m.awp("memory", "follow", "claude")
		settle(first, second)
	}
	check(os.WriteFile(filepath.Join(folderOf(second), "testing.md"), []byte("Use the walrus fixture.\n"), 0o600))
	settle(second, first)
	equal(t, "the harness's folder", tree(folderOf(first)),
		map[string]string{"MEMORY.md": "- from the first\n- from the second\n", "testing.md": "Use the walrus fixture.\n"})
	equal(t, "found", first.found("walrus"), []string{"memory/claude/testing.md"})
}
