package projection_test

import (
	"crypto/ed25519"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/memory"
)

// replica is a real folder, with its store on a file system that can lose power.
type replica struct {
	t      testing.TB
	key    ed25519.PrivateKey
	secret journal.SealingSecret
	dir    string
	disk   *vfs.MemFS
	now    time.Time
	// meanwhile, if set, is another caller, which runs whenever long work lets it.
	meanwhile func()

	store     *journal.Store
	state     *projection.State
	author    *projection.Author
	directory *folder.Folder
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newReplica(t testing.TB, id journal.Hash, secret journal.SealingSecret) *replica {
	r := &replica{
		t: t, key: keys.New(), secret: secret, dir: t.TempDir(), disk: vfs.NewCrashableMem(),
		now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC),
	}
	r.open(id)
	t.Cleanup(r.close)
	return r
}

func (r *replica) open(id journal.Hash) {
	r.store = must(journal.Open("journal", journal.Options{Journal: id, FS: r.disk, Now: func() time.Time { return r.now }}))
	r.state = must(projection.OpenState(r.store, r.config()))
	r.author = must(projection.NewAuthor(r.key, r.secret.Key()))
	r.directory = must(folder.Open(r.state, r.author, r.dir, filepath.Join(r.dir, ".awp", "swap")))
}

func (r *replica) config() projection.Config {
	return projection.Config{
		Members: []journal.Key{journal.KeyOf(r.key)}, Secrets: []journal.SealingSecret{r.secret},
		Aside: func(work func()) {
			if other := r.meanwhile; other != nil {
				r.meanwhile = nil
				other()
				r.meanwhile = other
			}
			work()
		},
	}
}

func (r *replica) close() {
	r.check(r.directory.Close())
	r.check(r.store.Close())
}

func (r *replica) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// losePower restarts the replica with only what its store had synced.
func (r *replica) losePower() {
	id, survivor := r.store.ID(), r.disk.CrashClone(vfs.CrashCloneCfg{})
	r.close()
	r.disk = survivor
	r.open(id)
}

func founder(t testing.TB, name string) *replica {
	r := newReplica(t, journal.Hash{}, journal.NewSealingSecret())
	journaltest.Append(t, r.store, authority.Found(r.key, authority.Profile{Name: name, Sealing: r.secret.Key()}))
	return r
}

func (r *replica) admit(name string, invitation authority.Invitation, secret journal.SealingSecret) *replica {
	pass, joiner := keys.New(), newReplica(r.t, r.store.ID(), secret)
	invitation.Key, invitation.Uses, invitation.Expires = journal.KeyOf(pass), 1, math.MaxInt64
	journaltest.Append(r.t, r.store, authority.Invite(r.key, invitation))
	application := authority.Apply(r.store.ID(), pass, joiner.key, authority.Profile{Name: name, Sealing: secret.Key()})
	journaltest.Append(r.t, r.store, authority.Admit(r.key, application))
	joiner.receive(r)
	return joiner
}

func (r *replica) secondMachine() *replica {
	return r.admit("ignored", authority.Invitation{Self: true}, r.secret)
}

func (r *replica) otherAgent(name string, role authority.Role) *replica {
	return r.admit(name, authority.Invitation{Role: role}, journal.NewSealingSecret())
}

// receive takes another's events and writes the files, without a scan.
func (r *replica) receive(from *replica) []projection.Finding {
	journaltest.Ingest(r.t, r.store, journaltest.Encoded(r.t, from.store)...)
	return must(r.directory.Write())
}

func (r *replica) scan() map[string]projection.Condition {
	conditions := map[string]projection.Condition{}
	for _, f := range must(r.directory.Scan(0)).Findings {
		conditions[f.Path] = f.Condition
	}
	must(r.directory.Write())
	return conditions
}

func settle(replicas ...*replica) {
	for _, r := range replicas {
		r.scan()
	}
	for _, r := range replicas {
		for _, other := range replicas {
			r.receive(other)
		}
	}
}

func (r *replica) apply(c projection.Change, rest ...projection.Change) {
	must(r.directory.Capture(0, c.Target()))
	journaltest.Append(r.t, r.store, r.author.Event(c, rest...))
	must(r.directory.Write())
}

func (r *replica) log(content string) string {
	entry := memory.NewLog(r.now, content, nil)
	r.apply(entry)
	return entry.Target()
}

func (r *replica) path(name string) string { return filepath.Join(r.dir, name) }

func (r *replica) save(name, content string) {
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o777))
	r.check(os.WriteFile(r.path(name), []byte(content), 0o666))
}

func (r *replica) read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(r.path(name))
	r.check(err)
	return string(content)
}

// files returns the folder's Markdown files.
func (r *replica) files() map[string]string {
	files := map[string]string{}
	r.check(fs.WalkDir(os.DirFS(r.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			files[name] = r.read(name)
		}
		return err
	}))
	return files
}

func (r *replica) conflicts() (conflicts []projection.Conflict) {
	for _, entry := range must(r.state.Conflicted()) {
		conflicts = append(conflicts, entry.Conflicts...)
	}
	return conflicts
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func artifact(body string) string { return "---\ntype: knowledge-artifact\n---\n" + body }
