package e2e

import (
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace"
)

// altered is a member's replica in the hands of code that checks nothing.
type altered struct {
	sync.Replica
	t      testing.TB
	author *projection.Author
	close  func()
}

// alter takes over a machine whose daemon is down.
func (m *machine) alter() altered {
	store := must(journal.Open(m.path(".awp/replica/journal"), journal.Options{Journal: ask[workspace.Status](m, "status").Journal.ID}))
	a := altered{t: m.t, close: func() { check(store.Close()) }, Replica: sync.Replica{
		Store: store, Key: must(keys.Load(m.path(".awp/private-key.pem"))), Log: slog.New(slog.DiscardHandler),
		Roster: func() (*authority.Roster, error) { return authority.Fold(store.ID(), must(store.Critical())), nil },
	}}
	a.author = must(projection.NewAuthor(a.Key, journal.NewSealingSecret().Key()))
	return a
}

func (a altered) sign(d journal.Draft) *journal.Event { return journaltest.Append(a.t, a.Store, d) }

func (a altered) push() {
	node := sync.Start(sync.Config{Replica: a.Replica, Hub: sync.AddressOf(must(a.Roster()).Hubs())})
	defer node.Close()
	check(node.Sync(a.t.Context(), ample))
}

func TestAlteredCodeBreaksNoRule(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	hub.git("init")
	held := hub.claim("t")
	witness, writer, reader := hub.admit("Witness"), hub.admit("Mallory"), hub.admit("Reader", "--role", "reader")
	settle(writer, reader, witness, hub)
	writer.awp("down")
	reader.awp("down")
	gitsOwn := func() map[string]string {
		files := tree(hub.path(".git"))
		maps.DeleteFunc(files, func(path, _ string) bool { return strings.HasPrefix(path, "awp/") })
		return files
	}
	founder, before, gitFolder := hub.member("Founder").DID, hub.files(), gitsOwn()

	w, r := writer.alter(), reader.alter()
	self, task := journal.KeyOf(w.Key), project.TaskPath("p", "t")
	open := func(path string) journal.Draft { // whatever its path, so that the hub reads it
		edit := projection.Edit{Path: path, Content: []byte("planted")}
		return journal.Draft{Signer: w.Key, Kind: edit.Kind(), Parts: []journal.Part{{Body: codec.Encode(edit)}}}
	}
	forged := lease.Lease{Token: lease.Token{Epoch: math.MaxInt64, Sequence: 1}, Member: self, Agent: self, Expires: math.MaxInt64}
	drafts := map[string]journal.Draft{
		"another's file":        open("agents/founder/IDENTITY.md"),
		"an open private file":  open("MEMORY.md"),
		"inviting":              authority.Invite(w.Key, authority.Invitation{Key: self, Role: authority.Owner, Uses: 1}),
		"promoting itself":      authority.Promote(w.Key, self, authority.Owner),
		"removing the owner":    authority.Remove(w.Key, founder),
		"becoming the hub":      authority.Declare(w.Key, authority.Hub{Member: self, URLs: []string{"tls://" + freeAddress()}}, true),
		"granting itself":       w.author.Event(project.Claim{Path: task, Grant: forged.Sign(w.Key, w.Store.ID(), task)}),
		"releasing another's":   w.author.Event(project.Release{Path: task, Token: must(lease.ParseToken(held.Token))}),
		"signing as a stranger": {Signer: keys.New(), Kind: "file.edit", Parts: open("SOUL.md").Parts},
	}
	for _, path := range []string{
		"../outside.md", hub.path("absolute.md"), "artifacts/../../outside.md", ".awp/private-key.pem", ".AWP/workspace.json",
		".git/hooks/post-checkout", "projects/.git/tasks/config.md", `artifacts\..\..\x.md`,
	} {
		drafts[path] = open(path)
	}
	broken := map[journal.Hash]string{r.sign(r.author.Event(must(project.New(project.Project{Summary: project.Summary{Slug: "r"}}, time.Now())))).Hash: "a reader writing"}
	for what, draft := range drafts {
		broken[w.sign(draft).Hash] = what
	}
	// Nor does a part that is sealed to its victim put a file there.
	w.sign(must(projection.NewAuthor(w.Key, must(w.Roster()).Member(founder).Agent.Sealing)).Event(projection.Edit{Path: "AGENTS.md", Content: []byte("planted")}))
	for _, a := range []altered{w, r} {
		a.push()
		a.close()
	}

	agree(hub, witness)
	for _, m := range []*machine{hub, witness} {
		standing := maps.Clone(broken)
		for _, void := range ask[workspace.ConflictsResult](m, "conflicts").Void {
			delete(standing, void.Event)
		}
		equal(t, "what is not void", slices.Collect(maps.Values(standing)), nil)
	}
	equal(t, "files", hub.files(), before)
	equal(t, ".git", gitsOwn(), gitFolder)
	_, err := os.Stat(hub.path("../outside.md"))
	equal(t, "nothing is outside", errors.Is(err, fs.ErrNotExist), true)
	equal(t, "the lease", witness.task("t").Lease.Token, held.Token)
}

func TestBackDatingDoesNotOutlastARemoval(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	mallory, accomplice := hub.admit("Mallory"), hub.admit("Accomplice")
	mallory.awp("artifact", "create", "in-time")
	settle(mallory)
	mallory.awp("down")
	accomplice.awp("down")
	late := ask[workspace.ArtifactResult](mallory, "artifact", "create", "back-dated").Event // by every clock, before the removal
	hub.awp("member", "remove", "mallory")

	from, through := mallory.alter(), accomplice.alter()
	journaltest.Ingest(t, through.Store, journaltest.Encoded(t, from.Store)...)
	through.push()
	from.close()
	through.close()
	agree(hub, accomplice)
	equal(t, "files", slices.Sorted(maps.Keys(hub.shared())), []string{"artifacts/in-time.md"})
	equal(t, "the void event", ask[workspace.ConflictsResult](hub, "conflicts").Void[0].Event, late)
}
