package conformance_test

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

const format1 = "testdata/format1/"

var format1Kinds = strings.Fields(`agent.promote agent.rename agent.rotate artifact.commit contract.advance contract.evaluate
	file.aside file.create file.draft file.edit file.remove file.resolve hub.declare journal.found journal.merge journal.redact
	letter letter.file member.admit member.invite member.leave member.remove memory.compact memory.log project.member project.update
	reputation.signal swarm.assign swarm.role swarm.update task.claim task.release task.update wap.record`)

func frozen[T any](name string) (value T) {
	must(0, json.Unmarshal(must(os.ReadFile(format1+name)), &value))
	return value
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-frozen +now):\n%s", what, diff)
	}
}

func TestFormat1Events(t *testing.T) {
	t.Parallel()
	vectors := frozen[struct {
		Secret journal.Hash
		Events []struct {
			Name, Hex string
			Valid     bool
			Hash      journal.Hash
			Texts     []string
		}
	}]("events.json")
	store, keyring := journaltest.Open(t, journal.Options{Journal: vectors.Events[0].Hash}), journal.NewKeyring(journal.SealingSecret(vectors.Secret))
	for _, v := range vectors.Events {
		receipt := must(store.Ingest(must(hex.DecodeString(v.Hex))))
		if same(t, v.Name, []bool{receipt.Stored == 1, len(receipt.Rejected) == 1}, []bool{v.Valid, !v.Valid}); !v.Valid {
			continue
		}
		e := must(store.Get(v.Hash))
		for i, text := range v.Texts {
			same(t, v.Name, string(must(e.Text(i, keyring))), text)
		}
	}
	same(t, "vectors", len(vectors.Events), 18)
}

// visibleFiles leaves out what is hidden, which no event writes.
func visibleFiles(dir fs.FS) map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains("/"+path, "/.") {
			files[path] = string(must(fs.ReadFile(dir, path)))
		}
		return err
	}))
	return files
}

func frozenReplica(t *testing.T) (w *workspace.Workspace, files map[string]string) {
	archive := must(zip.OpenReader(format1 + "replica.zip"))
	defer archive.Close()
	w = must(workspace.At(t.TempDir()))
	must(0, os.CopyFS(w.Root(), archive))
	return w, visibleFiles(archive)
}

func holdsTheFrozenHistory(t *testing.T, replay *audit.Replay) {
	t.Helper()
	must(0, replay.Hold(frozen[journal.Checkpoint]("checkpoint.json")))
	got, want := must(replay.Report()), frozen[audit.Report]("report.json")
	same(t, "faults", got.Faults, want.Faults)
	same(t, "heads", got.Heads, want.Heads)
	same(t, "redactions", got.Redactions, want.Redactions)
	same(t, "unknown kinds", got.UnknownKinds, want.UnknownKinds)
	for i := range got.Void {
		got.Void[i].Reason = want.Void[0].Reason // whose words may change
	}
	same(t, "void events", got.Void, want.Void)
}

func TestFormat1ReplaysToTheSameFiles(t *testing.T) {
	t.Parallel()
	w, files := frozenReplica(t)
	replay, out, kinds := must(w.Audit(t.Context())), t.TempDir(), map[string]bool{}
	defer replay.Close()
	holdsTheFrozenHistory(t, replay)
	must(replay.Rebuild(out))
	same(t, "files", visibleFiles(os.DirFS(out)), files)
	for entry, err := range replay.Log() {
		kinds[must(entry, err).Kind] = true
	}
	same(t, "kinds", slices.Sorted(maps.Keys(kinds)), format1Kinds)
}

func TestFormat1OpensAndWorks(t *testing.T) {
	t.Parallel()
	w, files := frozenReplica(t)
	status := must(w.Status(t.Context()))
	same(t, "events", status.Journal.Events, frozen[audit.Report]("report.json").Events)
	same(t, "problems, conflicts and unread letters", []int{len(status.Problems), status.Conflicts, status.Unread}, []int{0, 2, 1})
	for path := range files {
		must(0, os.Remove(filepath.Join(w.Root(), path)))
	}
	must(w.Restore(t.Context(), workspace.RestoreRequest{}))
	same(t, "restored files", visibleFiles(os.DirFS(w.Root())), files)
	must(w.LogMemory(t.Context(), workspace.LogRequest{Content: "Written by a later release."}))
	same(t, "old and new entries", must(w.Search(t.Context(), workspace.SearchRequest{Query: "later compacted", Kind: "memory", All: true})).Total, 2)
}

func TestFormat1BackupsRestore(t *testing.T) {
	t.Parallel()
	replay := must(workspace.AuditBundle(t.Context(), format1+"bundle.awp", nil))
	defer replay.Close()
	holdsTheFrozenHistory(t, replay)

	_, files := frozenReplica(t)
	w := must(workspace.At(t.TempDir()))
	keys := must(w.RestoreKeys(t.Context(), workspace.KeyRequest{File: format1 + "keys.age", Passphrase: "format one passphrase"}))
	must(w.Repair(t.Context(), workspace.RepairRequest{Bundle: format1 + "bundle.awp"}))
	same(t, "files", visibleFiles(os.DirFS(w.Root())), files)

	pasted := filepath.Join(t.TempDir(), "keys.age")
	must(0, os.WriteFile(pasted, bytes.ReplaceAll(must(os.ReadFile(format1+"keys.age")), []byte("\n"), []byte(" \r\n  ")), 0o600))
	again := must(must(workspace.At(t.TempDir())).RestoreKeys(t.Context(), workspace.KeyRequest{File: pasted, Passphrase: "format one passphrase"}))
	same(t, "the members in a pasted backup", again.Members, keys.Members)
}
