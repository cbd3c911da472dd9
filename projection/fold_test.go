package projection_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
)

func creation(path, content string) projection.Edit {
	return projection.NewEdit(path, projection.Version{}, []byte(content))
}

func TestAnotherAgentSeesNothingPrivate(t *testing.T) {
	a := founder(t, "First Agent")
	a.save("IDENTITY.md", "public\n")
	a.save("USER.md", "confidential\n")
	a.save("artifacts/x.md", artifact("shared\n"))
	a.scan()
	a.log("confidential too")
	b := a.otherAgent("b", authority.Writer)
	equal(t, "files", b.files(), map[string]string{"agents/first-agent/IDENTITY.md": "public\n", "artifacts/x.md": artifact("shared\n")})
	for _, event := range journaltest.Encoded(t, b.store) {
		if bytes.Contains(event, []byte("confidential")) || bytes.Contains(event, []byte("USER.md")) {
			t.Errorf("private text in %q", event)
		}
	}

	b.save("agents/first-agent/IDENTITY.md", "forged\n")
	equal(t, "findings", b.scan(), conditions{"agents/first-agent/IDENTITY.md": projection.Held})
	a.receive(b)
	equal(t, "original", a.read("IDENTITY.md"), "public\n")
}

func TestFoldVoidsWhatBreaksARule(t *testing.T) {
	a := founder(t, "a")
	writer, reader := a.otherAgent("w", authority.Writer), a.otherAgent("r", authority.Reader)
	unsealed := journal.Draft{Signer: writer.key, Kind: "file.edit", Parts: []journal.Part{{Body: codec.Encode(creation("../x.md", "x"))}}}
	malformed := journal.Draft{Signer: writer.key, Kind: "file.edit", Parts: []journal.Part{{Body: []byte("junk")}}}
	critical := journaltest.Note(writer.key, "stop")
	critical.Critical = true
	badPatch := creation("SOUL.md", "x")
	badPatch.Base, badPatch.Undo = journal.Hash{1}, projection.NewEdit("", projection.Version{Event: journal.Hash{1}}, []byte("much longer\n")).Undo

	for _, draft := range []journal.Draft{unsealed, malformed, critical, writer.author.Event(badPatch), writer.author.Event(creation("artifacts/x.md", "no type"))} {
		journaltest.Append(t, writer.store, draft)
	}
	journaltest.Append(t, reader.store, reader.author.Event(creation("artifacts/y.md", artifact(""))))
	writer.apply(creation("artifacts/after.md", artifact("")))
	settle(a, writer, reader)
	for _, r := range []*replica{a, writer, reader} {
		equal(t, "voids", len(must(r.state.Voids())), 6)
		equal(t, "files", r.files(), map[string]string{"artifacts/after.md": artifact("")})
	}
}

func TestUnsafePaths(t *testing.T) {
	owner := &authority.Member{Agent: &authority.Agent{}, Role: authority.Owner}
	for _, path := range []string{
		"../x.md", "/etc/x.md", "a/../../x", ".awp/private-key.pem", ".AWP./x", ".git/hooks/pre-commit", "a/.g\u200cit/config",
		"GIT~1/config", "agents/a/SOUL.md", "a\\b.md", "a\nb.md", "", "x~0123456789abcdef.md",
	} {
		if _, err := projection.Permit(owner, projection.Removal{Path: path}); err == nil {
			t.Errorf("%q is allowed", path)
		}
	}
}

func TestRemovalVoidsLaterWork(t *testing.T) {
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	b.apply(creation("artifacts/seen.md", artifact("")))
	a.receive(b)
	b.apply(creation("artifacts/unseen.md", artifact("")))
	journaltest.Append(t, a.store, authority.Remove(a.key, journal.KeyOf(b.key)))
	settle(a, b)
	equal(t, "remover's files", a.files(), map[string]string{"artifacts/seen.md": artifact("")})
	equal(t, "voids", must(b.state.Voids()), must(a.state.Voids()))
}

func TestNamesThatCollideBothStay(t *testing.T) {
	a := founder(t, "a")
	b := a.secondMachine()
	b.now = b.now.Add(time.Hour)
	a.save("artifacts/Plan.md", artifact("upper\n"))
	b.save("artifacts/plan.md", artifact("lower\n"))
	settle(a, b)
	equal(t, "files", a.files(), b.files())
	equal(t, "count", len(a.files()), 2)
	equal(t, "the older", b.read("artifacts/Plan.md"), artifact("upper\n"))
}

func TestSharedFileCreatedTwice(t *testing.T) {
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	b.now = b.now.Add(time.Hour)
	a.save("artifacts/x.md", artifact("earlier\n"))
	b.save("artifacts/x.md", artifact("later\n"))
	settle(a, b)
	equal(t, "file", a.read("artifacts/x.md"), artifact("later\n"))
	equal(t, "lost", string(a.conflicts()[0].Passages[0].Lost), artifact("earlier\n"))
}

func TestRemovalKeepsAnEditItHadNotSeen(t *testing.T) {
	a := founder(t, "a")
	a.save("TOOLS.md", "one\n")
	a.scan()
	b := a.secondMachine()
	b.save("TOOLS.md", "one\ntwo\n")
	a.now = a.now.Add(time.Hour)
	a.apply(projection.NewRemoval("TOOLS.md", []byte("one\n")))
	settle(a, b)
	if _, err := os.Stat(b.path("TOOLS.md")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the file is still there: %v", err)
	}
	equal(t, "lost", string(a.conflicts()[0].Passages[0].Lost), "one\ntwo\n")
}

func TestRetryOnARestoredCopyCountsOnce(t *testing.T) {
	a := founder(t, "a")
	b := a.secondMachine()
	draft := a.author.Event(memory.NewLog(a.now, "once", nil))
	draft.ID = ulid.Make()
	journaltest.Append(t, a.store, draft)
	b.now = b.now.Add(time.Hour)
	journaltest.Append(t, b.store, draft)
	settle(a, b)
	equal(t, "files", a.files(), b.files())
	equal(t, "bullets", strings.Count(b.read("memory/2026-03-01.md"), "— once"), 1)
}

func TestUnknownKinds(t *testing.T) {
	r := founder(t, "a")
	note := journaltest.Note(r.key, "from a newer release")
	journaltest.Append(t, r.store, note)
	r.log("still folds")
	equal(t, "kinds", must(r.state.UnknownKinds()), []string{note.Kind})

	note.Critical = true
	journaltest.Append(t, r.store, note)
	if err := r.state.Advance(); !errors.Is(err, projection.ErrPaused) {
		t.Errorf("after a critical one: %v", err)
	}
}
