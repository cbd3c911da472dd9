package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/workspace"
)

func TestRedactionFindsTextAcrossTwoChunks(t *testing.T) {
	t.Parallel()
	const word = "qz7lw0rt4yb9mn2k"
	hub := initialised(t)
	member, files := hub.admit("Member"), map[string]string{}
	for _, before := range []int{1, 8, len(word) - 1} {
		name := fmt.Sprintf("data/%d.json", before)
		files[name] = strings.Repeat("a", chunk.MaxSize-before) + word + " " + word + strings.Repeat(fmt.Sprint(before), 1<<20)
		hub.save(name, files[name])
	}
	hub.awp("add", "--shared", "data")
	settle(hub, member)
	member.awp("down")
	member.save("data/other.txt", word[:8]+" and "+word[8:]+"\n")
	member.awp("status")
	hub.awp("redact", "--text", word, "--yes")
	settle(hub, member)
	for _, m := range []*machine{hub, member} {
		for name, content := range files {
			equal(t, "whether "+name+" is masked", m.read(name) == blanked(content, word), true)
		}
		equal(t, "a file with only its halves", m.read("data/other.txt"), word[:8]+" and "+word[8:]+"\n")
	}
	hub.run("awp-replay", "verify")
}

// cutAt returns a file of one long line, in which a text lies across the end of the first chunk.
func cutAt(text string, before int) string {
	return strings.Repeat("a", chunk.MaxSize-before) + text + strings.Repeat(".", 1<<20)
}

func TestTextThatWasOnlyAcrossChunksIsErasedFromLaterCopies(t *testing.T) {
	t.Parallel()
	const word, name = "qz7lw0rt4yb9mn2k", "data/long.json"
	hub := initialised(t)
	hub.save(name, cutAt(word, 8))
	hub.awp("add", "--shared", "data")
	member := hub.admit("Member")
	member.awp("down")
	hub.awp("down")
	member.save("data/note.txt", "It is "+word+".\n")
	member.save(name, "b"+member.read(name)[1:])
	member.awp("status")
	hub.awp("redact", "--text", word, "--yes")
	hub.awp("up")
	settle(hub, member)
	settle(hub, member)
	for _, m := range []*machine{hub, member} {
		equal(t, "the note", m.read("data/note.txt"), blanked("It is "+word+".\n", word))
		equal(t, "the edited file", m.read(name)[chunk.MaxSize-10:chunk.MaxSize+10], blanked("aa"+word+"..", word))
	}
}

func TestAnOldCopyOfAChunkedFileBringsNoErasedTextBack(t *testing.T) {
	t.Parallel()
	const word, name = "qz7lw0rt4yb9mn2k", "data/long.json"
	m, old := initialised(t), word+cutAt(word, 8+len(word))
	m.save(name, old)
	m.awp("add", "--shared", "data")
	m.awp("redact", "--text", word, "--yes")
	for _, daemon := range []string{"up", "down"} {
		m.awp(daemon)
		old += strings.Repeat(daemon, 1<<19)
		m.save(name, "!"+old)
		m.awp("sync")
		equal(t, "whether the file has the save, masked", m.read(name) == blanked("!"+old, word), true)
	}
	equal(t, "a further search for the text", m.failure("redact", "--text", word, "--dry-run").Code, workspace.CodeNotFound)
}

func TestTextAtTheEdgeOfAChunkIsLearnedWhole(t *testing.T) {
	t.Parallel()
	const word, other = "qz7lw0rt4yb9mn2k", "hunter2-production"
	m, files := initialised(t), map[string]string{
		"data/first.txt": word + " caf\xe9\n", "data/last.txt": "caf\xe9 " + word, "data/cut.json": word + cutAt(other, 8+len(word)),
	}
	for name, content := range files {
		m.save(name, content)
	}
	m.awp("add", "--shared", "data")
	m.awp("redact", "--text", word+"\n"+other, "--yes")
	for name, content := range files {
		m.save(name, "An old copy: "+content)
	}
	m.awp("sync")
	for name, content := range files {
		equal(t, "whether "+name+" has the save, masked", m.read(name) == blanked("An old copy: "+content, word, other), true)
	}
}

func TestAPieceOfErasedTextStaysInOtherFiles(t *testing.T) {
	t.Parallel()
	const secret, note = "hunter2-production", "Deploy to production on Friday.\n"
	hub := initialised(t)
	hub.save("data/long.json", strings.Repeat("a", 4*chunk.MaxSize-len("hunter2-"))+secret) // the rest is a whole chunk
	hub.awp("add", "--shared", "data")
	member := hub.admit("Member")
	member.awp("down")
	member.save("data/note.txt", note+secret)
	member.awp("status")
	hub.awp("redact", "--text", secret, "--yes")
	settle(member, hub)
	agree(hub, member)
	equal(t, "the note", member.read("data/note.txt"), blanked(note+secret, secret))
}

func TestAPlaceholderThatLooksLikeHalfOfErasedTextStays(t *testing.T) {
	t.Parallel()
	const word, name, note = "my-live-4f9a77c1d2e3b5a6", "data/long.json", "Set a key such as my-live-xxxxxxxxxxxxxxxxxxxx.\n"
	hub := initialised(t)
	hub.save(name, cutAt(word, len("my-live-")))
	hub.save("data/README.txt", note)
	hub.awp("add", "--shared", "data")
	member := hub.admit("Member")
	member.awp("down")
	member.save(name, "b"+member.read(name)[1:]) // which leaves a half, and so causes a second redaction
	member.awp("status")
	hub.awp("redact", "--text", word, "--yes")
	settle(member, hub)
	agree(hub, member)
	equal(t, "whether the edited file is masked", member.read(name) == blanked("b"+cutAt(word, len("my-live-"))[1:], word), true)
	equal(t, "the note", member.read("data/README.txt"), note)
}

func TestALineThatIsLongerThanAChunkIsErasedInParts(t *testing.T) {
	t.Parallel()
	m, secret := initialised(t), strings.ReplaceAll(prose()(80_000), " ", ",")
	content := strings.Repeat("a", 200_000) + secret + strings.Repeat(".", 1<<20)
	m.save("data/long.json", content)
	m.awp("add", "--shared", "data")
	equal(t, "whether it lies across three chunks", 200_000+len(secret) > 2*chunk.MaxSize, true)
	_, err := m.handle().Redact(t.Context(), workspace.RedactRequest{Text: secret})
	contains(t, "the refusal", fmt.Sprint(err), "over 128 KiB", "shorter lines")
	lines := bytes.Join(slices.Collect(slices.Chunk([]byte(secret), 100_000)), []byte("\n"))
	must(m.handle().Redact(t.Context(), workspace.RedactRequest{Text: string(lines)}))
	equal(t, "whether the file is masked", m.read("data/long.json") == blanked(content, secret), true)
}

// largeLog returns the lines of a file that is stored in chunks.
func largeLog() string {
	var lines strings.Builder
	for n := range 40_000 {
		fmt.Fprintf(&lines, "line %07d of the large log file\n", n)
	}
	return lines.String()
}

func TestAnEventOfAChunkedFileIsNotErasedWhole(t *testing.T) {
	t.Parallel()
	m, content := initialised(t), largeLog()+"key = hunter2\n"
	m.save("data/big.log", largeLog())
	m.awp("add", "--shared", "data")
	m.save("data/big.log", content)
	m.awp("sync")
	events := slices.Collect(strings.Lines(m.run("awp-replay", "log", "--json")))
	for _, line := range events[len(events)-2:] { // the last chunk, and the save
		contains(t, "the refusal", m.failure("redact", "--event", gjson.Get(line, "event").String(), "--yes").Message, "stored in chunks", "--text")
	}
	equal(t, "whether the file is whole", m.read("data/big.log") == content, true)
}

func TestRedactionListsALargeFileThatItDoesNotWrite(t *testing.T) {
	t.Parallel()
	const word = "qz7lw0rt4yb9mn2k"
	m := initialised(t)
	m.awp("memory", "log", word)
	m.save("unrelated.log", cutAt(word, 8))
	contains(t, "the report", m.awp("redact", "--text", word, "--yes"), "unrelated.log: the file on disk")
}

func TestARepairFindsARedactionInAChunkedFile(t *testing.T) {
	t.Parallel()
	const word, other = "qz7lw0rt4yb9mn2k", "hunter2-production"
	m, files := initialised(t), map[string]string{"data/big.log": largeLog() + "key = " + word + "\n", "data/cut.json": cutAt(other, 2)}
	for name, content := range files {
		m.save(name, content)
	}
	m.awp("add", "--shared", "data")
	bundle := filepath.Join(t.TempDir(), "before.awp")
	m.run("awp-replay", "export", bundle)
	m.save("data/big.log", "A line that shifts the rest, in a version that the repair sets aside.\n"+files["data/big.log"])
	m.awp("redact", "--text", word+"\n"+other, "--yes")
	m.rm(".awp/replica/journal", ".awp/replica/redactions")
	m.awp("repair", "--bundle", bundle)
	for name, content := range files {
		equal(t, "whether "+name+" is masked", m.read(name) == blanked(content, word, other), true)
	}
	equal(t, "conflicts", m.conflicts(), nil)
	equal(t, "a search for the texts", m.failure("redact", "--text", word+"\n"+other, "--dry-run").Code, workspace.CodeNotFound)
}

// No replica knows the name that a chunk had between two redactions, so no event may use it.
func TestAChunkIsRedactedTwiceWithSavesBetween(t *testing.T) {
	t.Parallel()
	const word, other, name = "qz7lw0rt4yb9mn2k", "hunter2-production", "data/big.log"
	hub, content := initialised(t), "one "+word+"\ntwo "+other+"\n"+largeLog()
	for _, path := range []string{name, "data/changed.log", "data/deleted.log"} {
		hub.save(path, content)
	}
	hub.awp("add", "--shared", "data")
	member := hub.admit("Member")
	hub.awp("redact", "--text", word, "--yes")
	settle(hub, member)
	member.awp("down")
	once := blanked(content, word)
	member.save("data/offline.log", once+"offline\n")
	member.awp("status")
	hub.save(name, once+"more\n")
	hub.save("data/copy.log", once)
	hub.save("data/changed.log", "first\n"+once)
	hub.awp("rm", "data/deleted.log")
	hub.awp("restore", "data/deleted.log")

	hub.awp("redact", "--text", other, "--yes")
	twice := blanked(once, other)
	equal(t, "whether the file is masked at once", hub.read(name) == twice+"more\n", true)
	settle(hub, member)
	settle(hub, member)
	files := map[string]string{
		name: twice + "more\n", "data/copy.log": twice, "data/changed.log": "first\n" + twice,
		"data/deleted.log": twice, "data/offline.log": twice + "offline\n",
	}
	for i, m := range []*machine{hub, member, hub.admit("Late")} {
		for path, want := range files {
			equal(t, fmt.Sprint("whether ", path, " is masked on machine ", i), m.has(path) && m.read(path) == want, true)
		}
		equal(t, "conflicts", m.conflicts(), nil)
	}
	hub.run("awp-replay", "verify")
}

func TestADraftInChunksIsRestoredAfterRedactions(t *testing.T) {
	t.Parallel()
	const word, name = "qz7lw0rt4yb9mn2k", "data/big.log"
	m, content := initialised(t), word+"\n"+githubToken+"\n"+largeLog()
	m.save(name, largeLog())
	m.awp("add", "--shared", "data")
	var drafts []string
	for _, text := range []string{word, githubToken} {
		m.save(name, content)
		drafts = append(drafts, ask[workspace.Status](m, "status").Problems[0].Draft.String())
		m.awp("redact", "--text", text, "--yes")
		content = blanked(content, text)
	}
	for _, draft := range drafts {
		m.awp("restore", "--at", draft)
		equal(t, "whether the draft is masked", m.read("big.log.draft") == content, true)
		m.rm("big.log.draft")
	}
}

func TestAnEventsLongLineIsErasedFromTheChunksOfLaterVersions(t *testing.T) {
	t.Parallel()
	const name = "data/grown.log"
	m, secret := initialised(t), strings.ReplaceAll(prose()(100_000), " ", ",")
	equal(t, "whether it lies across three chunks", len(secret) > 2*chunk.MaxSize, true)
	m.save(name, "start\n")
	m.awp("add", "--shared", "data")
	m.save(name, "start\n"+secret+"\n")
	m.awp("sync")
	events := slices.Collect(strings.Lines(m.run("awp-replay", "log", "--json")))
	content := "start\n" + secret + "\n" + largeLog()
	m.save(name, content)
	m.awp("redact", "--event", gjson.Get(events[len(events)-1], "event").String(), "--yes")
	equal(t, "whether the file is masked", m.read(name) == blanked(content, secret), true)
}

func TestALineIsMeasuredAsItIsGiven(t *testing.T) {
	t.Parallel()
	m, secret := initialised(t), strings.Repeat(`"a":"b",`, 14_000)
	content := cutAt(secret, 50_000)
	m.save("data/long.json", content)
	m.awp("add", "--shared", "data")
	must(m.handle().Redact(t.Context(), workspace.RedactRequest{Text: secret}))
	equal(t, "whether the file is masked", m.read("data/long.json") == blanked(content, secret), true)
}

func TestARepairFindsARedactionWhereverChunksAreCut(t *testing.T) {
	t.Parallel()
	const word = "qz7lw0rt4yb9mn2k"
	long, beats := strings.ReplaceAll(prose()(100_000), " ", ","), strings.Repeat("heartbeat ok\n", 50_000)
	var parts []string
	for part := range slices.Chunk([]byte(long), 100_000) {
		parts = append(parts, string(part))
	}
	for name, c := range map[string]struct {
		content string
		texts   []string
	}{
		"among lines that are alike": {beats + "key " + word + "\n" + beats, []string{word}},
		"after an x":                 {word + cutAt("abx7f9a03c1", 3+len(word)), []string{word, "abx7f9a03c1"}},
		"before an x":                {word + cutAt("abxx7f9a03c1", 2+len(word)), []string{word, "abxx7f9a03c1"}},
		"after a word that stays":    {"sandbox " + cutAt("sandbox7f9a03c1", 15), []string{"sandbox7f9a03c1"}},
		"in parts":                   {cutAt(long, 60_000), parts},
	} {
		t.Run(name, func(t *testing.T) {
			m, bundle := initialised(t), filepath.Join(t.TempDir(), "before.awp")
			m.save("data/f.log", c.content)
			m.awp("add", "--shared", "data")
			m.run("awp-replay", "export", bundle)
			must(m.handle().Redact(t.Context(), workspace.RedactRequest{Text: strings.Join(c.texts, "\n")}))
			m.rm(".awp/replica/journal", ".awp/replica/redactions")
			m.awp("repair", "--bundle", bundle)
			equal(t, "whether the file is masked", m.read("data/f.log") == blanked(c.content, c.texts...), true)
			equal(t, "the files", len(must(os.ReadDir(m.path("data")))), 1)
		})
	}
}
