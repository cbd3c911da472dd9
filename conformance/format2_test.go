package conformance_test

import (
	"archive/zip"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

const format2 = "testdata/format2/"

var format2Kinds = strings.Fields(`artifact.commit.2 file.chunk file.edit.2 file.follow file.move file.relink file.remove.2
	file.resolve.2 file.share journal.upgrade lock.turn member.expire member.revoke memory.share task.amend task.fail task.note
	task.prove task.retry task.tick`)

// leftFiles are in the frozen folder, but have left its journal.
var leftFiles = []string{"drop/handout.txt", "scratch/draft.txt"}

func frozen2[T any](name string) T { return frozen[T]("../format2/" + name) }

// unzipped returns a copy of a format's replica.
func unzipped(t testing.TB, format string) (root string) {
	archive, root := must(zip.OpenReader(format+"replica.zip")), t.TempDir()
	defer archive.Close()
	must(0, os.CopyFS(root, archive))
	return root
}

// journaledFiles returns those that format 2's events give.
func journaledFiles(root string) map[string]string {
	files := visibleFiles(os.DirFS(root))
	maps.DeleteFunc(files, func(path, _ string) bool { return slices.Contains(leftFiles, path) })
	return files
}

func hasTheFormat2Files(t *testing.T, root string) {
	t.Helper()
	files := visibleFiles(os.DirFS(root))
	same(t, "files", files, journaledFiles(unzipped(t, format2)))
	programs := slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(path string) bool {
		return must(fs.Stat(os.DirFS(root), path)).Mode()&0o100 == 0
	})
	same(t, "programs", programs, []string{"docs/deploy.sh"})
}

// reports returns the replay's, and the frozen one.
func reports(t *testing.T, replay *audit.Replay) (got, want audit.Report) {
	t.Helper()
	must(0, replay.Hold(frozen2[journal.Checkpoint]("checkpoint.json")))
	got, want = must(replay.Report()), frozen2[audit.Report]("report.json")
	for _, voids := range [][]projection.Void{got.Void, want.Void} {
		for i := range voids {
			voids[i].Reason = "" // whose words may change
		}
	}
	return got, want
}

func TestFormat2ReplaysToTheSameFiles(t *testing.T) {
	t.Parallel()
	replay, out := must(must(workspace.At(unzipped(t, format2))).Audit(t.Context())), t.TempDir()
	defer replay.Close()
	got, want := reports(t, replay)
	same(t, "report", got, want)
	must(replay.Rebuild(out))
	hasTheFormat2Files(t, out)
}

func TestFormat2OpensAndWorks(t *testing.T) {
	t.Parallel()
	w := must(workspace.At(unzipped(t, format2)))
	status := must(w.Status(t.Context()))
	same(t, "events", status.Journal.Events, frozen2[audit.Report]("report.json").Events)
	same(t, "problems and conflicts", []int{len(status.Problems), status.Conflicts}, []int{0, 4})
	for path := range visibleFiles(os.DirFS(w.Root())) {
		must(0, os.Remove(filepath.Join(w.Root(), path)))
	}
	must(w.Restore(t.Context(), workspace.RestoreRequest{}))
	hasTheFormat2Files(t, w.Root())

	// The new save links to the frozen chain, through its masked link.
	log := filepath.Join(w.Root(), "docs", "log.md")
	longer := string(must(os.ReadFile(log))) + "- A later release passed.\n"
	must(0, os.WriteFile(log, []byte(longer), 0o666))
	same(t, "files with the new line", must(w.Search(t.Context(), workspace.SearchRequest{Query: `"later release"`})).Total, 1)
	replay, out := must(w.Audit(t.Context())), t.TempDir()
	defer replay.Close()
	must(replay.Rebuild(out))
	same(t, "the replayed file", visibleFiles(os.DirFS(out))["docs/log.md"], longer)
}

func TestFormat2BackupsRestore(t *testing.T) {
	t.Parallel()
	replay := must(workspace.AuditBundle(t.Context(), format2+"bundle.awp", nil))
	defer replay.Close()
	got, want := reports(t, replay)
	same(t, "what needs no key", []any{got.Faults, got.Events, got.Heads, got.Void, got.Redactions, got.UnknownKinds},
		[]any{want.Faults, want.Events, want.Heads, want.Void, want.Redactions, want.UnknownKinds})

	w := must(workspace.At(t.TempDir()))
	must(w.RestoreKeys(t.Context(), workspace.KeyRequest{File: format2 + "keys.age", Passphrase: "format two passphrase"}))
	must(w.Repair(t.Context(), workspace.RepairRequest{Bundle: format2 + "bundle.awp"}))
	hasTheFormat2Files(t, w.Root())
}

func TestFormat2RedactedChunksReplayToTheSameFiles(t *testing.T) {
	t.Parallel()
	replay, out := must(workspace.AuditBundle(t.Context(), format2+"redacted.awp", nil)), t.TempDir()
	defer replay.Close()
	must(replay.Rebuild(out))
	files := visibleFiles(os.DirFS(out))
	maps.DeleteFunc(files, func(path, _ string) bool { return !strings.HasPrefix(path, "data/") })
	same(t, "files", files, frozen2[map[string]string]("redacted.json"))
}

// A frozenJournal is a copy of a replica's, with the keys of its first agent.
type frozenJournal struct {
	store  *journal.Store
	state  *projection.State
	dir    string
	key    ed25519.PrivateKey
	config projection.Config
	close  func() error
}

func openFrozen(t testing.TB, format string) frozenJournal {
	home := filepath.Join(unzipped(t, format), ".awp")
	var settings struct {
		Journal journal.Hash
		Secrets []journal.Hash
	}
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(home, "replica", "replica.json"))), &settings))
	j := frozenJournal{dir: filepath.Join(home, "replica", "journal"), key: must(keys.Load(filepath.Join(home, "private-key.pem")))}
	j.config.Members = []journal.Key{journal.KeyOf(j.key)}
	for _, secret := range settings.Secrets {
		j.config.Secrets = append(j.config.Secrets, journal.SealingSecret(secret))
	}
	j.store = must(journal.Open(j.dir, journal.Options{Journal: settings.Journal}))
	j.close = sync.OnceValue(j.store.Close)
	t.Cleanup(func() { must(0, j.close()) })
	j.state = must(projection.OpenState(j.store, j.config))
	must(0, j.state.Advance())
	return j
}

// A changeVector is one event of changes.json. A text is nil where there is no such file.
type changeVector struct {
	Event journal.Hash
	Kind  string
	Parts []vectorPart
	Files []vectorFile
}

type vectorPart struct {
	Sealed bool
	Hex    string
}

type vectorFile struct {
	Path          string
	Before, After *string
}

func textsIn(state *projection.State) map[string]*string {
	texts := map[string]*string{}
	must(0, state.Files(func(string) bool { return true }, func(file projection.Entry) error {
		texts[file.Path] = new(string(file.Version.Content))
		return nil
	}))
	return texts
}

func (j frozenJournal) vectorOf(e *journal.Event) changeVector {
	v := changeVector{Event: e.Hash, Kind: e.Kind}
	for i, ref := range e.Parts {
		v.Parts = append(v.Parts, vectorPart{ref.Sealed, hex.EncodeToString(must(e.Text(i, j.state.Keyring())))})
	}
	upTo := func(bound int) map[string]*string {
		return textsIn(must(j.state.AsOf(fmt.Sprint(e.Hash, bound), func(other *journal.Event) bool { return journal.Compare(other, e) < bound })))
	}
	before, after, all := upTo(0), upTo(1), map[string]*string{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] == nil || after[path] == nil || *before[path] != *after[path] {
			v.Files = append(v.Files, vectorFile{path, before[path], after[path]})
		}
	}
	return v
}

// Package authority encodes the vectors of membership again, as only it has their types.
func TestFormat2Changes(t *testing.T) {
	t.Parallel()
	j, kinds := openFrozen(t, format2), map[string]bool{}
	for _, v := range frozen2[[]changeVector]("changes.json") {
		e := must(j.store.Get(v.Event))
		same(t, v.Kind, j.vectorOf(e), v)
		if kinds[v.Kind] = true; authority.Knows(v.Kind) {
			continue
		}
		for i, want := range v.Parts {
			part, _ := j.state.Part(e, i)
			same(t, v.Kind+", encoded again", hex.EncodeToString(codec.Encode(must(part.Change()))), want.Hex)
		}
	}
	same(t, "kinds", slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), isOfFormat1), format2Kinds)
}

func isOfFormat1(kind string) bool { return slices.Contains(format1Kinds, kind) }

// A new kind fails this until the format that it belongs to is frozen too.
func TestEveryKindIsInAFrozenReplica(t *testing.T) {
	t.Parallel()
	kinds := map[string]bool{}
	for _, format := range []string{format1, format2} {
		for e, err := range openFrozen(t, format).store.Scan(0) {
			kinds[must(e, err).Kind] = true
		}
	}
	known := slices.Concat(projection.Kinds(), authority.Kinds(), []string{journal.KindMerge})
	same(t, "kinds", slices.Sorted(slices.Values(known)), slices.Sorted(maps.Keys(kinds)))
}
