package projection_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
)

func (r *replica) nextSave(name, added string) projection.Save {
	r.check(r.state.Advance())
	file := must(r.state.FileAt(name))
	return r.state.NewSave(file, file.Version.Content, []byte(string(file.Version.Content)+added))
}

func TestALongChainStaysShallowAndSmall(t *testing.T) {
	t.Parallel()
	r := founder(t, "a")
	r.save("SOUL.md", "start\n")
	r.scan()
	want, stored, copies := "start\n", 0, 0
	depths := map[journal.Hash]int{}
	for i := range 1100 {
		line := fmt.Sprintf("line %d of a file that only grows\n", i)
		save := r.nextSave("SOUL.md", line)
		e := must(r.store.Append(r.author.Event(save)))[0]
		if want, depths[e.Hash] = want+line, depths[save.From.Event]+1; depths[e.Hash] > 64 {
			t.Fatalf("save %d is %d links from a whole copy", i, depths[e.Hash])
		}
		for _, h := range append(save.ToBase, save.Hunks...) {
			stored += len(h.Text)
		}
		if save.From == (projection.Link{}) {
			copies++
		}
	}
	files, _ := replay(r)
	equal(t, "the replayed file", files["SOUL.md"], want)
	equal(t, "whole copies", copies, 1)
	if stored > 3*len(want) {
		t.Errorf("%d bytes of text are stored for a file of %d", stored, len(want))
	}
}

func TestAChainOutlastsAVoidLink(t *testing.T) {
	const name = "artifacts/x.md"
	// Past 512 KiB, an event's parts travel apart from its header.
	for kind, text := range map[string]string{"whole": "by the removed\n", "whose parts come late": strings.Repeat("by the removed\n", 40_000)} {
		t.Run(kind, func(t *testing.T) {
			a := founder(t, "a")
			a.save(name, artifact("first\n"))
			a.scan()
			removed, c := a.otherAgent("r", authority.Writer), a.otherAgent("c", authority.Writer)
			removed.save(name, artifact("first\n"+text))
			removed.scan()
			c.receive(removed)
			c.save(name, artifact("top\nfirst\n"+text))
			c.scan()
			journaltest.Append(t, a.store, authority.Remove(a.key, journal.KeyOf(removed.key)))

			for e, err := range c.store.Scan(0) {
				journaltest.Ingest(t, a.store, must(e, err).Brief(journal.ChunkSize))
			}
			must(a.directory.Write())
			settle(a, c)
			equal(t, "file", a.read(name), artifact("top\nfirst\n"))
			equal(t, "files", c.files(), a.files())
			equal(t, "voids", len(must(a.state.Voids())), 1)
		})
	}
}

func TestFoldVoidsASaveThatBreaksARule(t *testing.T) {
	const name = "artifacts/x.md"
	a := founder(t, "a")
	a.save(name, artifact("text\n"))
	a.save("MEMORY.md", "private\n")
	a.scan()
	b := a.otherAgent("b", authority.Writer)
	unseen := must(b.store.Append(b.author.Event(projection.NewFile("artifacts/y.md", []byte(artifact("text\n"))))))[0]
	breaches := []func(*projection.Save){
		func(s *projection.Save) { s.Base[0]++ },
		func(s *projection.Save) { s.From.Event = journal.Hash{1} },
		func(s *projection.Save) { s.From.Event = unseen.Hash },
		func(s *projection.Save) { s.From.Event = a.store.ID() },
		func(s *projection.Save) { s.From.Part = 1 },
		func(s *projection.Save) {
			*s = a.nextSave("MEMORY.md", "leaked\n")
			s.Path, s.Scope = "SOUL.md", filing.Public
		},
		func(s *projection.Save) { s.Hunks = []merge.Hunk{{Start: 1000, End: 1001}} },
		func(s *projection.Save) { s.Hunks = []merge.Hunk{{Start: 0, End: 4}} },
		func(s *projection.Save) { s.Listed = []int{1} },
		func(s *projection.Save) { s.Path = "AGENTS.md" },
	}
	for _, breach := range breaches {
		save := a.nextSave(name, "more\n")
		breach(&save)
		journaltest.Append(t, a.store, a.author.Event(save))
	}
	settle(a, b)
	for _, r := range []*replica{a, b} {
		equal(t, "voids", len(must(r.state.Voids())), len(breaches))
		equal(t, "file", r.read(name), artifact("text\n"))
	}
}

func TestAPrivateSaveInASharedPlaceStands(t *testing.T) {
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	save := projection.NewFile("artifacts/x.md", []byte("mine\n"))
	save.Scope = filing.Private
	a.apply(save)
	b.save("artifacts/x.md", artifact("ours\n"))
	settle(a, b)
	equal(t, "the shared file", b.files(), map[string]string{"artifacts/x.md": artifact("ours\n")})
	equal(t, "its author's files", len(a.files()), 2)
	equal(t, "voids", len(must(a.state.Voids())), 0)
}
