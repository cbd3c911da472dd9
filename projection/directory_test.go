package projection_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/reinstate"
)

type conditions = map[string]projection.Condition

func TestScanTakesOnlyWorkspaceFiles(t *testing.T) {
	r := founder(t, "a")
	for name, content := range map[string]string{
		"identity.md": "who\r\n", "memory/deep/读书 笔记.md": "\ufeffnote", "artifacts/a.md": artifact(""),
		"README.md": "x", "memory/state.json": "{}", "projects/plan.md": "# not ours\n", "src/MEMORY.md": "x",
		"memory/secret.md": "x", ".awpignore": "secret.md\r\n",
	} {
		r.save(name, content)
	}
	equal(t, "findings", r.scan(), conditions{
		"identity.md": projection.Added, "memory/deep/读书 笔记.md": projection.Added, "artifacts/a.md": projection.Added,
		"README.md": projection.Unrelated, "memory/state.json": projection.Unrelated, "projects/plan.md": projection.Unrelated,
		"src/": projection.Unrelated, "memory/secret.md": projection.Unrelated,
	})
	equal(t, "second machine", r.secondMachine().files(), map[string]string{
		"identity.md": "who\r\n", "memory/deep/读书 笔记.md": "\ufeffnote", "artifacts/a.md": artifact(""),
	})
}

func TestScanOfSomeFoldersLeavesTheOthersForLater(t *testing.T) {
	r := founder(t, "a")
	saveAll := func(text string) {
		for _, name := range []string{"Memory/a.md", "Memory/z/b.md", "MEMORY.md", "SOUL.md"} {
			r.save(name, text+"\n")
		}
		r.save("artifacts/a.md", artifact(text+"\n"))
	}
	saveAll("one")
	r.scan()
	saveAll("two")
	r.save("Memory/new.md", "new\n")
	r.save("USER.md", "new\n")

	found := conditions{}
	for _, f := range must(r.directory.Scan(0, "memory", "soul.md")).Findings {
		found[f.Path] = f.Condition
	}
	equal(t, "within", found, conditions{
		"Memory/a.md": projection.Edited, "Memory/z/b.md": projection.Edited, "Memory/new.md": projection.Added, "SOUL.md": projection.Edited,
	})
	equal(t, "the rest", r.scan(), conditions{"MEMORY.md": projection.Edited, "USER.md": projection.Added, "artifacts/a.md": projection.Edited})
}

func TestRemoteEventMergesWithAnUncapturedSave(t *testing.T) {
	a := founder(t, "a")
	a.save("MEMORY.md", "one\ntwo\nthree\n")
	a.scan()
	b := a.secondMachine()

	a.save("MEMORY.md", "one\ntwo\nthree\nfrom a\n")
	a.scan()
	b.save("MEMORY.md", "from b\none\ntwo\nthree\n")
	b.receive(a)
	equal(t, "file", b.read("MEMORY.md"), "from b\none\ntwo\nthree\nfrom a\n")
	a.receive(b)
	equal(t, "files", a.files(), b.files())
	equal(t, "conflicts", len(a.conflicts()), 0)
}

func TestOneLineChangedTwice(t *testing.T) {
	a := founder(t, "a")
	a.save("MEMORY.md", "# Memory\n\nThe port is 80.\n")
	a.scan()
	b := a.secondMachine()
	a.save("MEMORY.md", "# Memory\n\nThe port is 81.\n")
	b.save("MEMORY.md", "# Memory\n\nThe port is 82.\n")
	b.now = b.now.Add(time.Hour)
	settle(a, b)

	equal(t, "file", a.read("MEMORY.md"), "# Memory\n\nThe port is 82.\n")
	equal(t, "conflicts", a.conflicts(), b.conflicts())
	conflict := a.conflicts()[0]
	equal(t, "lost", string(conflict.Passages[0].Lost), "The port is 81.\n")

	entry := must(a.state.FileAt("MEMORY.md"))
	edit := projection.NewEdit("MEMORY.md", entry.Version, must(reinstate.Content(conflict, entry.Version.Content, false)))
	a.apply(projection.Resolution{Path: "MEMORY.md", Conflict: conflict.ID, Edit: &edit})
	settle(a, b)
	equal(t, "resolved file", b.read("MEMORY.md"), "# Memory\n\nThe port is 81.\n")
	equal(t, "open conflicts", len(b.conflicts()), 0)
}

func TestDamageDoesNotSpread(t *testing.T) {
	for condition, damage := range map[projection.Condition]func(r *replica, name string){
		projection.Missing: func(r *replica, name string) { r.check(os.RemoveAll(filepath.Dir(r.path(name)))) },
		projection.Emptied: func(r *replica, name string) { r.save(name, "") },
		projection.Torn:    func(r *replica, name string) { r.save(name, r.read(name)[:40]) },
	} {
		t.Run(string(condition), func(t *testing.T) {
			r := founder(t, "a")
			name := r.log("first")
			r.log("second")
			whole, events := r.read(name), r.store.Count()

			damage(r, name)
			equal(t, "findings", r.scan(), conditions{name: condition})
			equal(t, "events", r.store.Count(), events)
			must(r.directory.Restore(name))
			equal(t, "restored", r.read(name), whole)
			equal(t, "findings afterwards", r.scan(), conditions{})
		})
	}
}

func TestUndoingYourOwnEditIsAnEdit(t *testing.T) {
	r := founder(t, "a")
	for _, content := range []string{"one\n", "one\ntwo\n"} {
		r.save("MEMORY.md", content)
		r.scan()
	}
	r.save("MEMORY.md", "one\n")
	equal(t, "findings", r.scan(), conditions{"MEMORY.md": projection.Edited})
}

func TestDeletingBootstrapIsMeant(t *testing.T) {
	a := founder(t, "a")
	a.save("BOOTSTRAP.md", "hello\n")
	a.scan()
	b := a.secondMachine()
	a.check(os.Remove(a.path("BOOTSTRAP.md")))
	settle(a, b)
	equal(t, "files", b.files(), map[string]string{})
}

func TestBrokenSharedFileIsHeld(t *testing.T) {
	a := founder(t, "a")
	a.save("artifacts/x.md", artifact("one\n"))
	a.scan()
	b := a.secondMachine()
	const broken = "---\ntype: knowledge-artifact\ntitle: [\n---\nprecious\n"
	a.save("artifacts/x.md", broken)
	b.save("artifacts/x.md", artifact("one\ntwo\n"))
	b.scan()

	findings := a.receive(b)
	if len(findings) != 1 || findings[0].Condition != projection.Held || !strings.Contains(findings[0].Detail, "line ") {
		t.Fatalf("findings: %+v", findings)
	}
	equal(t, "file", a.read("artifacts/x.md"), broken)
	draft := must(a.state.Judge(must(a.store.Get(findings[0].Draft)))).Changes[0].Change
	equal(t, "draft", draft, projection.Change(projection.Draft{Path: "artifacts/x.md", Content: []byte(broken)}))

	a.save("artifacts/x.md", artifact("precious\none\n"))
	settle(a, b)
	equal(t, "mended", b.read("artifacts/x.md"), artifact("precious\none\ntwo\n"))
}

func TestStaleSaveKeepsWhatWasLogged(t *testing.T) {
	r := founder(t, "a")
	name := r.log("first")
	opened := r.read(name)
	r.log("logged while the editor was open")
	logged := r.read(name)
	r.save(name, opened+"typed\n")
	r.scan()
	equal(t, "file", r.read(name), logged+"typed\n")
	equal(t, "conflicts", len(r.conflicts()), 0)

	r.save(name, opened)
	r.scan()
	equal(t, "file once an earlier version is saved", r.read(name), opened)
	equal(t, "reason", r.conflicts()[0].Reason, projection.DroppedEntries)
}

func TestWriteThroughAnOpenDescriptorIsKept(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells who has a file open")
	}
	r := founder(t, "a")
	name := r.log("first")
	f := must(os.OpenFile(r.path(name), os.O_WRONLY|os.O_APPEND, 0))
	r.log("second")
	must(f.WriteString("appended to the displaced file\n"))
	r.check(f.Close())
	r.scan()
	for _, text := range []string{"second", "appended to the displaced file"} {
		if !strings.Contains(r.read(name), text) {
			t.Errorf("%q is not in:\n%s", text, r.read(name))
		}
	}
	equal(t, "spool", len(must(os.ReadDir(r.path(".awp/swap")))), 0)
}

func TestLinkIsReadThroughAndKept(t *testing.T) {
	a := founder(t, "a")
	target := filepath.Join(t.TempDir(), "notes.md")
	a.check(os.WriteFile(target, []byte("one\n"), 0o600))
	a.check(os.Symlink(target, a.path("MEMORY.md")))
	a.scan()
	b := a.secondMachine()
	b.save("MEMORY.md", "one\ntwo\n")
	settle(a, b)
	equal(t, "link", must(os.Readlink(a.path("MEMORY.md"))), target)
	equal(t, "target", string(must(os.ReadFile(target))), "one\ntwo\n")
	equal(t, "mode", must(os.Stat(target)).Mode().Perm(), 0o600)
}

func TestLinkToTheKeysIsRefused(t *testing.T) {
	r := founder(t, "a")
	r.save(".awp/private-key.pem", "secret")
	r.check(os.Symlink(".awp/private-key.pem", r.path("SOUL.md")))
	equal(t, "findings", r.scan(), conditions{"SOUL.md": projection.Skipped})
}

func TestPowerLossInventsNoEdit(t *testing.T) {
	r := founder(t, "a")
	r.save("MEMORY.md", "one\n")
	r.scan()
	name := r.log("entry")
	content, events := r.read(name), r.store.Count()
	r.losePower()
	r.scan()
	equal(t, "events", r.store.Count(), events)
	equal(t, "file", r.read(name), content)
}

func TestFilePastTheLimitIsSkipped(t *testing.T) {
	r := founder(t, "a")
	r.save("MEMORY.md", "")
	r.check(os.Truncate(r.path("MEMORY.md"), filing.MaxFileSize+1))
	findings := must(r.directory.Scan(0)).Findings
	if len(findings) != 1 || !strings.Contains(findings[0].Detail, "16 MiB") {
		t.Fatalf("findings: %+v", findings)
	}
}

func TestWhatLookedTornIsSetAside(t *testing.T) {
	const whole, saved = "- [x] call\nBob and Alice\nCarol\n", "- [x] call\nBob"
	a := founder(t, "a")
	b := a.secondMachine()
	a.save("MEMORY.md", whole)
	settle(a, b)
	b.save("MEMORY.md", saved)
	a.save("MEMORY.md", "# Memory\n"+whole)
	settle(a, b)
	settle(a, b)

	equal(t, "file", b.read("MEMORY.md"), "# Memory\n"+whole)
	equal(t, "conflicts", len(a.conflicts()), 1)
	equal(t, "reason", a.conflicts()[0].Reason, projection.SetAside)
	back := must(reinstate.Content(a.conflicts()[0], []byte(b.read("MEMORY.md")), false))
	equal(t, "with the save put back", strings.TrimSpace(string(back)), "# Memory\n"+saved)
}

func TestAFileThatWasNeverAddedStaysOut(t *testing.T) {
	a := founder(t, "a")
	b := a.secondMachine()
	a.save("local.env", "TOKEN=a\n")
	b.save("local.env", "TOKEN=b\n")
	must(a.directory.Capture(folder.Force, "local.env"))
	settle(a, b)
	settle(a, b)
	equal(t, "files", []string{a.read("local.env"), b.read("local.env")}, []string{"TOKEN=a\n", "TOKEN=b\n"})
	equal(t, "findings", b.scan(), conditions{"local.env": projection.Held})

	b.check(os.Remove(b.path("local.env")))
	b.scan()
	equal(t, "once it is moved away", b.read("local.env"), "TOKEN=a\n")
	equal(t, "mode", must(os.Stat(b.path("local.env"))).Mode(), 0o600)
}
