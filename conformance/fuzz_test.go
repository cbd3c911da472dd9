package conformance_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/workspace/audit"
)

// These targets start from the parts in the frozen replicas, and so cover every kind.

// A sample is a part of a frozen event.
type sample struct {
	format uint8
	event  *journal.Event
	index  int
	part   projection.Part
}

// samplesOf returns, of each kind and position, the last few small parts.
func samplesOf(journals []frozenJournal, most int) (samples []sample) {
	counts := map[string]int{}
	for format, j := range journals {
		for at := j.store.End(); at > 0; at-- {
			e := must(j.store.At(at - 1))
			for i := range min(len(e.Parts), 2) {
				key := fmt.Sprint(e.Kind, i)
				if part, isRead := j.state.Part(e, i); isRead && len(part.Text) < 4<<10 && counts[key] < most {
					counts[key]++
					samples = append(samples, sample{uint8(format), e, i, part})
				}
			}
		}
	}
	return samples
}

// withString gives an encoded value another text for its nth string, from 1. Changes to its bytes would seldom keep
// the lengths right.
func withString(body []byte, n uint8, text string) []byte {
	for offset, old := range codec.Strings(body) {
		if start := offset - len(codec.Encode(len(old))); n == 1 && start >= 0 {
			head := codec.Encode(len(text))
			head[0] |= body[start] & 0xe0 // the major type
			return slices.Concat(body[:start], head, []byte(text), body[offset+len(old):])
		}
		n = max(n, 1) - 1
	}
	return body
}

// A probe hands over the file and the step that its change would get.
type probe struct {
	projection.Change
	scope filing.Scope
	run   func(projection.File, projection.Step)
}

func (p probe) StatedScope() filing.Scope { return p.scope }

func (p probe) Apply(f *projection.File, step projection.Step) { p.run(*f, step) }

// Whatever a file holds, a change that passes its check gives the same result each time, writes nothing into the old
// content, and changes nothing if it is refused.
func FuzzChange(f *testing.F) {
	journals := []frozenJournal{openFrozen(f, format1), openFrozen(f, format2)}
	samples := slices.DeleteFunc(samplesOf(journals, 4), func(s sample) bool { return !slices.Contains(projection.Kinds(), s.event.Kind) })
	for i, s := range samples {
		var before projection.Entry
		if j := journals[s.format]; s.part.Path() != "" {
			before = must(j.state.FileBefore(s.part.File(j.state.Judged().Member(s.event.Author)), s.event))
		}
		f.Add(uint8(i), s.part.Text, uint8(0), "", before.Version.Content[:min(len(before.Version.Content), 4<<10)])
	}
	f.Fuzz(func(t *testing.T, n uint8, body []byte, at uint8, text string, content []byte) {
		s := samples[int(n)%len(samples)]
		state := journals[s.format].state
		s.part.Text = withString(body, at, text)
		change, err := s.part.Change()
		if err != nil {
			return
		}
		member, now := state.Judged().Members()[0], time.UnixMilli(int64(s.event.Time))
		if change.Describe() == "" {
			t.Error("it has no description")
		}
		if letter, isLetter := change.(projection.Addressed); isLetter {
			if letter.Check() == nil && letter.NameFor(journal.Key{}, member.Agent.ID) != "" {
				appliesPurely(t, change, projection.File{}, projection.Step{Event: s.event, Member: member})
			}
			return
		}
		same(t, "why it is void", fmt.Sprint(state.Try(member, change, now)), fmt.Sprint(state.Try(member, change, now)))
		if id, err := state.Permit(member, change); err == nil {
			_ = state.Try(member, probe{change, id.Scope(), func(file projection.File, step projection.Step) {
				if len(content) > 0 && filing.Qualifies(id.Path, content) {
					file.Set(content)
				}
				appliesPurely(t, change, file, step)
			}}, now) // whose verdict is on the probe
		}
	})
}

func appliesPurely(t *testing.T, change projection.Change, before projection.File, step projection.Step) {
	var results [2]projection.File
	for i := range results {
		content := slices.Clone(before.Content)
		results[i] = must(codec.Decode[projection.File](codec.Encode(before)))
		results[i].Content = content
		if change.Apply(&results[i], step); !bytes.Equal(content, before.Content) {
			t.Fatalf("it wrote %q into the old content, %q", content, before.Content)
		}
	}
	after := results[0]
	if !bytes.Equal(codec.Encode(after), codec.Encode(results[1])) {
		t.Fatalf("it gave %q, and then %q", after.Content, results[1].Content)
	}
	if len(after.Refused) > len(before.Refused) && !bytes.Equal(after.Last(), before.Last()) {
		t.Fatalf("it was refused, but made %q into %q", before.Last(), after.Last())
	}
	if _, isMove := change.(projection.Move); !isMove && after.Exists && !bytes.Equal(after.Content, before.Content) && step.Owner == (journal.Key{}) {
		if err := filing.CheckContent(change.Target(), after.Content); err != nil {
			t.Fatalf("it made %q into %q: %v", before.Content, after.Content, err)
		}
	}
}

// A stage is a frozen journal on a disk in memory, with a further member that is a writer.
type stage struct {
	frozenJournal
	disk   vfs.FS
	writer ed25519.PrivateKey
	files  map[string]*string
}

func stageOf(t testing.TB, j frozenJournal) stage {
	seeded := func(n byte) ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
	}
	s, pass, secret := stage{frozenJournal: j, disk: vfs.NewMem(), writer: seeded(1)}, seeded(2), journal.SealingSecret{3}
	journaltest.Append(t, j.store, authority.Invite(j.key, authority.Invitation{Key: journal.KeyOf(pass), Role: authority.Writer, Expires: math.MaxInt64, Uses: 1}))
	journaltest.Append(t, j.store, authority.Admit(j.key, authority.Apply(j.store.ID(), pass, s.writer, authority.Profile{Name: "Writer", Sealing: secret.Key()})))
	s.config.Members, s.config.Secrets = append(s.config.Members, journal.KeyOf(s.writer)), append(s.config.Secrets, secret)
	state := must(projection.OpenState(j.store, s.config))
	must(0, state.Advance())
	s.files = textsIn(state)
	must(0, j.store.Compact()) // so that a copy has all of it, and opens quickly
	must(0, j.close())         // or pebble could replace a table while it is copied
	must(vfs.Clone(vfs.Default, s.disk, j.dir, "journal"))
	return s
}

// The bits that say how an event is made.
const (
	ofFormat2 = 1 << iota
	byOwner
	isSealed
	isCritical
)

func (s stage) draft(how uint8, kind string, bodies ...[]byte) journal.Draft {
	d := journal.Draft{Signer: s.writer, Kind: kind, Critical: how&isCritical != 0}
	if how&byOwner != 0 {
		d.Signer = s.key
	}
	for i, body := range bodies {
		if i == 0 || len(body) > 0 {
			d.Parts = append(d.Parts, journal.Part{Body: body})
		}
	}
	if key := journal.KeyOf(d.Signer); how&isSealed != 0 {
		d.Parts[0] = must(journal.NewSealer(key, s.config.Secrets[0].Key())).Seal(bodies[0])
	}
	return d
}

// No event of a member's stops the fold, or its readers. A void one changes no file, and any other gives what folding
// everything anew does.
func FuzzFold(f *testing.F) {
	journals := []frozenJournal{openFrozen(f, format1), openFrozen(f, format2)}
	for _, s := range samplesOf(journals, 1) {
		how := s.format | byOwner
		if s.event.Parts[0].Sealed {
			how |= isSealed
		}
		if s.event.Critical {
			how |= isCritical
		}
		if first, _ := journals[s.format].state.Part(s.event, 0); s.index == 0 {
			f.Add(how, s.event.Kind, first.Text, uint8(0), "", []byte{})
		} else {
			f.Add(how&^byOwner, s.event.Kind, first.Text, uint8(0), "", s.part.Text)
		}
	}
	stages := []stage{stageOf(f, journals[0]), stageOf(f, journals[1])}
	f.Fuzz(func(t *testing.T, how uint8, kind string, first []byte, at uint8, text string, second []byte) {
		s, disk := stages[how&ofFormat2], vfs.NewMem()
		must(vfs.Clone(s.disk, disk, "journal", "journal"))
		store := journaltest.Open(t, journal.Options{Journal: s.store.ID(), FS: disk, Scratch: true, Brief: true})
		events, err := store.Append(s.draft(how, kind, withString(first, at, text), second))
		if err != nil {
			return // no replica stores it
		}
		state, mayGovern := must(projection.OpenState(store, s.config)), how&byOwner != 0 && how&isCritical != 0
		if err := state.Advance(); mayGovern && errors.Is(err, projection.ErrPaused) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		e, files := events[0], textsIn(state)
		must(audit.NewReader(store, state).Show(e.Hash.String()))
		for _, file := range must(state.Conflicted()) {
			for _, conflict := range file.Conflicts {
				_, _ = reinstate.Content(conflict, file.Version.Content, false) // which may fail, but not panic
			}
		}
		isVoid := slices.ContainsFunc(must(state.Voids()), func(v projection.Void) bool { return v.Event == e.Hash })
		if verdict := must(state.Judge(e)); verdict.Unknown || isVoid && (len(e.Parts) == 1 || len(verdict.Changes) == 0) {
			sameTexts(t, "files after an event without effect", files, s.files)
		} else if how&ofFormat2 != 0 { // the other takes too long to fold
			sameTexts(t, "files", files, textsIn(must(state.AsOf("anew", func(*journal.Event) bool { return true }))))
		}
		if !mayGovern {
			author := must(projection.NewAuthor(s.key, s.config.Secrets[0].Key()))
			journaltest.Append(t, store, author.Event(projection.NewFile("memory/after-the-fuzzed-event.md", []byte("Still folding.\n"))))
			must(0, state.Advance())
			same(t, "the next event's file", string(must(state.FileAt("memory/after-the-fuzzed-event.md")).Version.Content), "Still folding.\n")
		}
	})
}

// sameTexts is much quicker than [same] where they are.
func sameTexts(t *testing.T, what string, got, want map[string]*string) {
	t.Helper()
	if !maps.EqualFunc(got, want, func(a, b *string) bool { return *a == *b }) {
		same(t, what, got, want)
	}
}
