package e2e

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

func TestSampleWorkspacesComeOutAsTheSameBytes(t *testing.T) {
	t.Parallel()
	for _, entry := range must(os.ReadDir(sample(t, ""))) {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			source := sample(t, entry.Name())
			first := newMachine(t).copyFrom(source)
			journaled := adopt(t, first, tree(source))
			equal(t, "rebuilt files", first.rebuilt(), journaled)
			equal(t, "the second machine's files", first.secondMachine().files(), journaled)
			checkOtherAgent(t, first, journaled)
		})
	}
}

// adopt runs init, checks that it changed no byte and accounted for every file, and returns the journaled ones.
func adopt(t *testing.T, m *machine, original map[string]string) map[string]string {
	rehearsal := ask[workspace.InitResult](m, "init", "--dry-run")
	equal(t, "files after a dry run", tree(m.dir), original)
	result, after := ask[workspace.InitResult](m, "init"), tree(m.dir)
	equal(t, "the dry run's lists", []any{rehearsal.Created, rehearsal.Adopted, rehearsal.Skipped}, []any{result.Created, result.Adopted, result.Skipped})

	journaled := m.files()
	for path, content := range original {
		equal(t, path, after[path], content)
		skipped := slices.ContainsFunc(result.Skipped, func(f projection.Finding) bool {
			return f.Path == path || strings.HasSuffix(f.Path, "/") && strings.HasPrefix(path, f.Path)
		})
		if skipped {
			delete(journaled, path)
			t.Log("skipped", path)
		}
		if skipped == slices.Contains(result.Adopted, path) && !strings.HasPrefix(path, ".awp/") {
			t.Errorf("%s is not listed exactly once", path)
		}
		if skipped && strings.HasPrefix(path, "memory/") && strings.HasSuffix(path, ".md") {
			t.Errorf("%s is memory, and was skipped", path)
		}
	}
	return journaled
}

func checkOtherAgent(t *testing.T, first *machine, journaled map[string]string) {
	other := newMachine(t).join(first.invite(), "--name", "Other")
	folder := ask[workspace.MembersResult](other, "members").Members[0].Folder
	want, private := map[string]string{}, map[string]string{}
	for path, content := range journaled {
		switch top, _, _ := strings.Cut(path, "/"); {
		case path == "IDENTITY.md", path == "SOUL.md":
			want[folder+"/"+path] = content
		case slices.Contains([]string{"artifacts", "reputation", "contracts", "projects", "swarms"}, top):
			want[path] = content
		default:
			private[path] = content
		}
	}
	got := other.files()
	own := got["IDENTITY.md"] + got["SOUL.md"] + got["USER.md"]
	maps.DeleteFunc(got, func(path string, _ string) bool {
		return slices.Contains([]string{"IDENTITY.md", "SOUL.md", "USER.md"}, path)
	})
	equal(t, "another agent's files", got, want)

	other.awp("down")
	readable := strings.Join(slices.Collect(maps.Values(want)), "") + own
	held := strings.Join(slices.Collect(maps.Values(tree(other.dir))), "") + storeContent(other)
	contains(t, "the other agent's store", storeContent(other), journaled["SOUL.md"]) // so the search below can find text
	searched := 0
	for path, content := range private {
		for line := range strings.Lines(content + "\n" + path) {
			if line = strings.TrimSpace(line); len(line) >= 16 && !strings.Contains(readable, line) {
				if searched++; strings.Contains(held, line) {
					t.Errorf("another agent holds %q, from %s", line, path)
				}
			}
		}
	}
	if searched == 0 {
		t.Error("the sample has no private text")
	}
}

// storeContent returns every key and value, which the store's files hold compressed.
func storeContent(m *machine) string {
	var content strings.Builder
	withStore(m, func(db *pebble.DB) {
		it := must(db.NewIter(nil))
		for ok := it.First(); ok; ok = it.Next() {
			content.Write(it.Key())
			content.Write(must(it.ValueAndErr()))
		}
		check(it.Close())
	})
	return content.String()
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func withStore(m *machine, use func(*pebble.DB)) {
	db := must(pebble.Open(m.path(".awp/replica/journal"), &pebble.Options{ErrorIfNotExists: true, Logger: quietLogger{pebble.DefaultLogger}}))
	use(db)
	check(db.Close())
}

func TestDriftedCopiesMerge(t *testing.T) {
	t.Parallel()
	for name, initFirst := range map[string]bool{"a plain folder": false, "a workspace of its own": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := newMachine(t).copyFrom(sample(t, "bare")), newMachine(t).copyFrom(sample(t, "bare"))
			drift(a, "A")
			drift(b, "B")
			before := []map[string]string{a.files(), b.files()}
			a.awp("init")
			if initFirst {
				b.awp("init")
			}

			token, untouched := a.invite("--self"), b.files()
			refusal := b.failure("join", token, "--timeout", ample.String())
			equal(t, "code", refusal.Code, workspace.CodeMergeNeeded)
			contains(t, "the refusal", refusal.Message, "MEMORY.md", "--merge")
			equal(t, "files after the refusal", b.files(), untouched)

			b.join(token, "--merge")
			settle(a, b)
			after := a.rebuilt()
			equal(t, "rebuilt files", b.rebuilt(), after)
			for _, files := range before {
				for path, content := range files {
					if !strings.HasSuffix(path, ".md") {
						continue
					}
					equal(t, path, []string{a.read(path), b.read(path)}, []string{after[path], after[path]})
					for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
						contains(t, path, after[path], strings.TrimSpace(line))
					}
				}
			}
		})
	}
}

// drift changes every Markdown file in its own way: a line replaced, one inserted and one appended.
func drift(m *machine, side string) {
	for path, content := range m.files() {
		if lines := slices.Collect(strings.Lines(content)); strings.HasSuffix(path, ".md") && len(lines) > 3 {
			lines[2] = "replaced on " + side + "\n"
			lines = slices.Insert(lines, len(lines)/2, "inserted on "+side+"\n")
			m.save(path, strings.Join(lines, "")+"\nappended on "+side)
		}
	}
	m.save("memory/only-"+side+".md", "new on "+side+"\n")
}

func TestInitInACodeRepository(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	unrelated := map[string]string{
		"README.md": "# A program\n", "contracts/Token.sol": "contract Token {}\n", "contracts/README.md": "# Contracts\n",
		"projects/site.md": "---\ntitle: Site\ntype: website\n---\n", "projects/app/tasks/build.md": "# Build\n",
		"projects/app/main.go": "package main\n", "projects/broken.md": "---\ntitle: [\n---\n", "artifacts/out.bin": "\x00\x01",
	}
	for path, content := range unrelated {
		m.save(path, content)
	}
	adopt(t, m, unrelated)
	equal(t, "journaled files", slices.Sorted(maps.Keys(m.rebuilt())), []string{"IDENTITY.md", "SOUL.md", "USER.md"})
	equal(t, "warnings", ask[workspace.Status](m, "status").Health.Warnings, []string{})
}
