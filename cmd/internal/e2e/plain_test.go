package e2e

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

// noise returns bytes that are no text, and that do not repeat.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// within returns a machine's files, hidden ones too, whose paths start with a prefix.
func (m *machine) within(prefix string) map[string]string {
	files := tree(m.dir)
	maps.DeleteFunc(files, func(path, _ string) bool { return !strings.HasPrefix(path, prefix) || strings.HasPrefix(path, ".awp/") })
	return files
}

func (m *machine) isExecutable(name string) bool {
	return must(os.Stat(m.path(name))).Mode()&0o100 != 0
}

func hubWithoutWatchers(t *testing.T, names ...string) (hub *machine, members []*machine) {
	hub = initialised(t)
	hub.awp("up")
	for _, name := range names {
		members = append(members, hub.admit(name))
		members[len(members)-1].awp("down")
	}
	return hub, members
}

func TestAWholeWorkspaceReachesTheSecondMachine(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bare", "clawd", "scenario"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t).copyFrom(sample(t, name))
			ignored := map[string]string{"build/out.o": "x", "skills/a/cache.log": "x", "skills/.a.md.swp": "x", "mine/x.md": "x"}
			for path, content := range ignored {
				m.save(path, content)
			}
			for path, content := range map[string]string{
				".gitignore": "build/\r\n", ".awpignore": "mine/\n", "skills/a/SKILL.md": "# A\n", "skills/a/empty": "",
				"projects/plan.md": "No frontmatter.\n", "memory/.learnings/x.md": "kept\n", "docs/图 1.png": noise(1, 600<<10),
				".claude/settings.json": "{}", "skills/a/.gitignore": "*.log\n",
			} {
				m.save(path, content)
			}
			contains(t, "init", m.awp("init"), "Files that are not journaled: ", "awp add .")
			added := m.try("awp", "add", ".")
			contains(t, "add", added.stderr+added.stdout, "Files that are new to the journal: ", "build: .gitignore matches it", "Following .")
			m.save("notes/later.txt", "new\n")
			m.awp("up")
			second := m.secondMachine()
			settle(m, second)
			want := m.within("")
			maps.DeleteFunc(want, func(path, _ string) bool { return ignored[path] != "" })
			equal(t, "files", second.within(""), want)
			equal(t, "not journaled", ask[workspace.Status](m, "status").Unjournaled.Files, 0)

			second.save("notes/later.txt", "other\nlines\n")
			second.save("notes/state.json", "{}")
			settle(second, m)
			equal(t, "notes", m.within("notes/"), map[string]string{"notes/later.txt": "other\nlines\n", "notes/state.json": "{}"})
			m.awp("unfollow", "notes")
			m.save("notes/state.json", "[]")
			settle(m, second)
			equal(t, "notes after unfollow", second.within("notes/"), map[string]string{"notes/later.txt": "other\nlines\n", "notes/state.json": "{}"})
			m.run("awp-replay", "verify")
		})
	}
}

func TestATeamSharesAFolder(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Bea", "Cy")
	bea, cy := members[0], members[1]
	const skill = "# Deploy\n\nFirst step.\n\nSecond step.\n\nThird step.\n"
	hub.save("skills/deploy/SKILL.md", skill)
	hub.save("skills/deploy/run.sh", "#!/bin/sh\n")
	hub.save("skills/logo.png", noise(1, 300<<10))
	hub.save("skills/key.txt", "token "+githubToken+"\n")
	check(os.Chmod(hub.path("skills/deploy/run.sh"), 0o755))
	check(os.Symlink(hub.path("USER.md"), hub.path("skills/link.md")))
	cy.save("skills/diary.md", "Only Cy's.\n")
	cy.save("skills/deploy/run.sh", "Cy's own\n")
	bea.save("docs/a.md", "x\n")
	equal(t, "a writer shares", bea.failure("add", "--shared", "docs").Code, workspace.CodeForbidden)
	hub.awp("add", ".")
	contains(t, "add", hub.awp("add", "--shared", "skills"), "skills/key.txt: line 1 has a secret", "skills/link.md: it is a link")
	settle(hub, bea, cy)
	equal(t, "shared", slices.Sorted(maps.Keys(bea.within("skills/"))), []string{"skills/deploy/SKILL.md", "skills/deploy/run.sh", "skills/logo.png"})
	equal(t, "programs", []bool{bea.isExecutable("skills/deploy/run.sh"), bea.isExecutable("skills/logo.png")}, []bool{true, false})
	equal(t, "a file that awp does not manage", cy.read("skills/deploy/run.sh"), "Cy's own\n")
	contains(t, "status", cy.awp("status"), "skills/diary.md: it was private, or was here before", "skills/deploy/run.sh is not journaled")

	bea.save("skills/deploy/SKILL.md", strings.Replace(skill, "First", "Bea's first", 1))
	cy.save("skills/deploy/SKILL.md", strings.Replace(skill, "Third", "Cy's walrus", 1))
	bea.save("skills/logo.png", noise(2, 1000))
	cy.save("skills/logo.png", noise(3, 1000))
	bea.save("skills/new.md", "New.\n")
	check(os.Chmod(bea.path("skills/deploy/run.sh"), 0o644))
	bea.awp("status")
	cy.awp("status")
	settle(bea, cy, hub)
	contains(t, "the skill", hub.read("skills/deploy/SKILL.md"), "Bea's first step", "Cy's walrus step")
	equal(t, "found", bea.found("walrus"), []string{"skills/deploy/SKILL.md"})
	equal(t, "a new file, and the bit", []bool{hub.has("skills/new.md"), hub.isExecutable("skills/deploy/run.sh")}, []bool{true, false})
	both := slices.Sorted(slices.Values([]string{noise(2, 1000), noise(3, 1000)}))
	equal(t, "both pictures", slices.Sorted(maps.Values(hub.within("skills/logo"))), both)
	bea.awp("resolve", "skills/logo.png", "--keep", "both")
	bea.awp("mv", "skills/new.md", "skills/newer.md")
	bea.awp("rm", "skills/deploy/SKILL.md")
	settle(bea, hub)
	equal(t, "both pictures, resolved", slices.Sorted(maps.Values(hub.within("skills/logo"))), both)
	equal(t, "moved and removed", []bool{hub.has("skills/newer.md"), hub.has("skills/deploy/SKILL.md")}, []bool{true, false})
	bea.awp("restore", "skills/deploy/SKILL.md")
	equal(t, "rebuilt", bea.rebuilt()["skills/logo.png"], bea.read("skills/logo.png"))

	settle(bea, hub)
	hub.awp("unfollow", "--shared", "skills")
	settle(hub, bea)
	bea.save("skills/newer.md", "Private now.\n")
	settle(bea, hub)
	equal(t, "after the sharing has ended", []string{hub.read("skills/newer.md"), bea.read("skills/deploy/run.sh")}, []string{"New.\n", "#!/bin/sh\n"})
	equal(t, "void events", len(ask[workspace.ConflictsResult](hub, "conflicts").Void), 0)
	hub.run("awp-replay", "verify")
}

func TestWhatToolsRunWaitsToBeAccepted(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Bea")
	bea := members[0]
	guarded := []string{".claude/settings.json", "CLAUDE.md", "docs/.envrc", "docs/sub/Agents.md"}
	for _, path := range append(guarded, "docs/plain.md") {
		hub.save(path, "one\n")
	}
	hub.awp("add", "--shared", ".claude", "CLAUDE.md", "docs")
	settle(hub, bea)
	bea.awp("restore")
	for _, path := range guarded {
		equal(t, path+" is written", bea.has(path), false)
		contains(t, "warnings", bea.warnings(), "awp accept "+path)
	}
	equal(t, "a plain file", bea.read("docs/plain.md"), "one\n")
	contains(t, "blame", bea.run("awp-replay", "blame", "CLAUDE.md"), "one")
	equal(t, "accepted", ask[workspace.FilesResult](bea, "accept", ".claude").Paths, guarded[:1])
	bea.save(".claude/settings.json", "two\n")
	settle(bea, hub)
	equal(t, "the sharer's own copy", hub.read(".claude/settings.json"), "one\n")
	hub.awp("accept", ".claude/settings.json")
	equal(t, "once accepted", hub.read(".claude/settings.json"), "two\n")
}

func TestARedactionReachesAFileInChunks(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Bea")
	hub.save("logs/big.log", strings.Repeat("an ordinary line of a log\n", 50_000)+"the passphrase is periwinkle\n")
	hub.awp("add", "--shared", "logs")
	settle(hub, members[0])
	hub.awp("redact", "--text", "periwinkle", "--yes")
	settle(hub, members[0])
	for _, m := range []*machine{hub, members[0]} {
		equal(t, "the file's end", strings.HasSuffix(m.read("logs/big.log"), "the passphrase is xxxxxxxxxx\n"), true)
	}
}

func TestAPrivateFileKeepsItsNameAndItsReaders(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Bea")
	bea := members[0]
	bea.save("docs/a.md", "Bea's\n")
	bea.save("artifacts/notes.md", "Loose notes.\n")
	bea.awp("add", "docs", "artifacts")
	hub.save("docs/a.md", "The team's\n")
	hub.awp("add", "--shared", "docs")
	settle(hub, bea)
	bea.save("docs/b.md", "Also Bea's\n")
	settle(bea, hub)
	equal(t, "the hub's", hub.within("docs/"), map[string]string{"docs/a.md": "The team's\n"})
	equal(t, "Bea's", slices.Sorted(maps.Values(bea.within("docs/"))), []string{"Also Bea's\n", "Bea's\n", "The team's\n"})
	equal(t, "the name", bea.read("docs/a.md"), "Bea's\n")
	equal(t, "artifacts", strings.Contains(bea.awp("artifact", "list"), "notes"), false)
	bea.save("artifacts/notes.md", "---\ntype: knowledge-artifact\n---\nLoose notes.\n")
	settle(bea, hub)
	contains(t, "once it has its type", hub.read("artifacts/notes.md"), "Loose notes.")
}

func TestSharingTakesNothingThatWasKeptOut(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Bea")
	bea := members[0]
	hub.save(".gitignore", "*\n!*/\n!*.md\n!*.json\n!.gitignore\n")
	hub.save("team/.gitignore", "local.json\n/gen/\n")
	for _, name := range []string{"s/a.md", "s/.env", "dump.csv", "gen/b.md", "own/draft.md", "t.md"} {
		hub.save("team/"+name, "the hub's "+name)
	}
	bea.save("team/mine.md", "Bea's")
	hub.awp("add", "team/own")
	equal(t, "a rehearsal", ask[workspace.FilesResult](hub, "add", "--shared", "--dry-run", "team/s").Paths, []string{"team/s/a.md"})
	hub.awp("add", "--shared", "team")
	settle(hub, bea)
	check(os.Remove(hub.path("team/t.md")))
	hub.save("team/t.md/in.md", "a folder now")
	await(t, "the folder has replaced the file", func() bool {
		settle(hub, bea)
		return bea.within("team/t.md/")["team/t.md/in.md"] != ""
	})
	check(os.Rename(hub.path("team/own"), hub.path("team/renamed")))
	check(os.Rename(bea.path("team/mine.md"), bea.path("team/still-mine.md")))
	bea.save("team/local.json", "{}")
	check(os.Mkdir(bea.path("team/later"), 0o700))
	bea.awp("add", "team/later")
	bea.save("team/later/draft.md", "Bea's too")
	settle(hub, bea, hub)
	equal(t, "what Bea has", slices.Sorted(maps.Keys(bea.within("team/"))),
		[]string{"team/later/draft.md", "team/local.json", "team/s/a.md", "team/still-mine.md", "team/t.md/in.md"})
	equal(t, "what the hub has of Bea's", hub.has("team/later") || hub.has("team/local.json") || hub.has("team/still-mine.md"), false)
}
