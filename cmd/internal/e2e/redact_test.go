package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/workspace"
)

const (
	leak      = "sk-Qz7Lw0Rt4Yb9Mn2K"
	otherLeak = "it's-Vb81-Hq33-Ze05"
)

func blanked(text string, secrets ...string) string {
	for _, s := range secrets {
		text = strings.ReplaceAll(text, s, strings.Repeat("x", len(s)))
	}
	return text
}

// storedTraces lists where a machine still has some text: in any file, or in any record of its store.
func (m *machine) storedTraces(text string) (places []string) {
	m.t.Helper()
	m.awp("down")
	found := func(where, content string) {
		if strings.Contains(content, text) {
			places = append(places, where)
		}
	}
	for path, content := range tree(m.dir) {
		found(path, content)
	}
	withStore(m, func(db *pebble.DB) {
		it := must(db.NewIter(nil))
		for ok := it.First(); ok; ok = it.Next() {
			found(fmt.Sprintf("the record %.20q", it.Key()), string(it.Key())+string(it.Value()))
		}
		check(it.Close())
	})
	return places
}

// traces also looks in every version of each file, and searches.
func (m *machine) traces(text string) []string {
	m.t.Helper()
	places := m.storedTraces(text)
	found := func(where, content string) {
		if strings.Contains(content, text) {
			places = append(places, where)
		}
	}
	bundle := filepath.Join(m.t.TempDir(), "bundle")
	m.run("awp-replay", "export", bundle, "--disclose", ".")
	found("the export", string(must(os.ReadFile(bundle))))
	for line := range strings.Lines(m.run("awp-replay", "log", "--json", "--bundle", bundle)) {
		if event := gjson.Get(line, "event").String(); gjson.Get(line, "paths.#").Int() > 0 {
			found("event "+event, m.run("awp-replay", "show", event, "--json", "--bundle", bundle))
		}
	}
	found("a search", m.awp("search", text, "--all"))
	return places
}

func TestRedactionReachesEveryReplica(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	second, other := hub.secondMachine(), hub.admit("Other")
	const file = "artifacts/setup.md"
	other.awp("artifact", "create", "setup")
	other.save(file, other.read(file)+"First line.\nUse "+leak+" to sign in.\nLast line.\n")
	other.awp("artifact", "commit", "setup", "-m", "Add "+leak)
	other.save("artifacts/large.md", "---\ntype: knowledge-artifact\n---\n"+strings.Repeat("a line of a file that travels in chunks\n", 20_000)+leak+"\n")
	log := ask[workspace.LogResult](hub, "memory", "log", "The key is "+leak+", for staging.").Path
	hub.awp("artifact", "create", "gone")
	hub.save("artifacts/gone.md", hub.read("artifacts/gone.md")+leak+"\n")
	hub.awp("rm", "artifacts/gone.md")
	settle(hub, second, other)
	equal(t, "the stream has it", strings.Contains(fmt.Sprint(tree(hub.path(".awp/replica/stream"))), leak), true)
	other.awp("down")
	stale, before := newMachine(t).copyFrom(other.dir), hub.files()
	equal(t, "a writer's redaction", other.failure("redact", "--text", leak, "--yes").Code, workspace.CodeForbidden)
	equal(t, "without --yes", hub.try("awp", "redact", "--text", leak).exit, 1)
	equal(t, "files until then", hub.files(), before)

	hub.awp("redact", "--text", leak, "--yes")
	for path, content := range before {
		equal(t, path, hub.read(path), blanked(content, leak))
	}
	other.save(file, strings.Replace(other.read(file), "to sign in.", "to sign in, edited offline.", 1))
	settle(other, hub, stale, second)
	hub.save(log, before[log]+"From an editor that still had the old text.\n")
	newcomer := hub.secondMachine()
	agree(hub, second, other, stale, newcomer)
	contains(t, "the file", newcomer.read(file), blanked("First line.\nUse "+leak+" to sign in, edited offline.\nLast line.\n", leak))
	equal(t, "the log", newcomer.read(log), blanked(before[log], leak)+"From an editor that still had the old text.\n")
	equal(t, "conflicts", hub.conflicts(), nil)
	contains(t, "the audit", newcomer.run("awp-replay", "verify"), "Redactions:", "by Founder")
	await(t, "the stream is rid of it", func() bool { return !strings.Contains(fmt.Sprint(tree(hub.path(".awp/replica/stream"))), leak) })
	for name, m := range map[string]*machine{"the hub": hub, "its second machine": second, "the offline one": other, "its old copy": stale, "a newcomer": newcomer} {
		equal(t, "traces on "+name, m.traces(leak), nil)
	}
}

func TestConcurrentRedactionsBothHold(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	a, b := hub.secondMachine(), hub.secondMachine()
	both := "Both " + leak + " and " + otherLeak + " leaked."
	log := ask[workspace.LogResult](hub, "memory", "log", both).Path
	hub.withTasks().awp("task", "create", "p", "t", "--title", both, "--description", both)
	settle(hub, a, b)
	for _, m := range []*machine{hub, a, b} {
		m.awp("down")
	}
	a.awp("redact", "--text", leak, "--yes")
	b.awp("redact", "--text", otherLeak, "--yes")
	hub.awp("up")
	settle(a, b, hub)
	newcomer := hub.secondMachine()
	agree(hub, a, b, newcomer)
	contains(t, "the log and the task", newcomer.read(log), blanked(both, leak, otherLeak))
	contains(t, "the task", newcomer.task("t").Body, blanked(both, leak, otherLeak))
	for _, m := range []*machine{a, b, newcomer, hub} {
		equal(t, "traces", append(m.traces(leak), m.traces("Vb81-Hq33")...), nil)
	}
}

func TestRedactionClearsThreeHubsStreams(t *testing.T) {
	hubs := threeHubs(newNetwork(t))
	hubs[0].withTasks("held").claim("held")
	hasIt := func(m *machine) bool {
		return strings.Contains(fmt.Sprint(tree(m.path(".awp/replica/stream"))), leak)
	}
	settle(hubs...)
	hubs[1].awp("task", "create", "p", "t", "--description", leak)
	await(t, "every stream has it", func() bool { return hasIt(hubs[0]) && hasIt(hubs[1]) && hasIt(hubs[2]) })
	settle(hubs...)
	hubs[0].awp("redact", "--text", leak, "--yes")
	await(t, "no stream has it", func() bool { return !slices.ContainsFunc(hubs, hasIt) })
	equal(t, "a claim of the held task", hubs[2].failure("task", "claim", "p", "held", "--timeout", ample.String()).Code, workspace.CodeHeld)
	hubs[2].awp("artifact", "create", "later")
	await(t, "a new event arrives unasked", func() bool { return hubs[0].shared()["artifacts/later.md"] != "" })
}

func TestOnlyTheEntitledRedact(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	admin := hub.admit("Admin", "--role", "admin")
	open, private := ask[workspace.ArtifactResult](hub, "artifact", "create", "a").Event, ask[workspace.LogResult](hub, "memory", "log", "private").Event
	settle(admin)
	admin.awp("down")
	before, a := hub.files(), admin.alter()
	for _, target := range []journal.Hash{open, private, a.Store.ID()} {
		e := must(a.Store.Get(target))
		a.sign(authority.Redact(a.Key, authority.Redaction{Marks: []journal.Mark{e.Mark(0, []journal.Range{{End: e.Parts[0].Size}})}}))
	}
	a.push()
	a.close()
	agree(hub, admin)
	equal(t, "files", hub.files(), before)
	equal(t, "void events", len(ask[workspace.ConflictsResult](hub, "conflicts").Void), 3)
}

// The search index and the mailboxes are copies too. The index has its words in lower case.
func TestRedactionClearsTheIndexAndTheLetters(t *testing.T) {
	t.Parallel()
	const word, file = "qz7lw0rt4yb9mn2k", "artifacts/setup.md"
	m := initialised(t)
	m.awp("agent", "add", "Other")
	m.awp("up")
	m.send("other", "The first letter.")
	m.send("other", "The key is "+word)
	m.awp("memory", "log", "It is still "+word)
	m.awp("artifact", "create", "setup")
	clean := m.read(file)
	m.save(file, clean+word+"x\n")
	equal(t, "hits", ask[workspace.SearchResult](m, "search", word+"x", "--kind", "artifact").Total, 1)
	m.save(file, clean+"It is gone.\n")
	equal(t, "hits", ask[workspace.SearchResult](m, "search", word, "--kind", "memory").Total, 1)

	m.awp("redact", "--text", word, "--yes")
	equal(t, "traces", m.storedTraces(word), nil)
	contains(t, "the letters", m.awp("read", "--as", "other"), "The first letter.", blanked("The key is "+word, word))
	equal(t, "hits for what is left", ask[workspace.SearchResult](m, "search", "still").Total, 1)
}

func TestRedactionClearsAFileNameFromEveryIndex(t *testing.T) {
	t.Parallel()
	const word = "qz7lw0rt4yb9mn2k"
	m := initialised(t)
	m.awp("project", "create", "p")
	m.awp("task", "create", "p", word+"-fix", "--title", "Rotate")
	m.awp("task", "create", "p", "later", "--blocked-by", word+"-fix")
	m.awp("artifact", "create", word, "--title", "Setup")
	m.awp("search", "rotate")
	m.awp("task", "ready")
	m.awp("redact", "--text", word, "--yes")
	equal(t, "traces", m.storedTraces(word), nil)
}

func TestRedactionLeavesTheNameOfWhatIsShared(t *testing.T) {
	t.Parallel()
	const word = "qz7lw0rt4yb9mn2k"
	m, files := initialised(t), map[string]string{"top-" + word + "/a.txt": "One.\n", "f-" + word + ".txt": "Two.\n"}
	for name, content := range files {
		m.save(name, content)
	}
	m.save(word+"/private.txt", "Three.\n")
	m.save("top-"+word+"/deleted.txt", "Gone.\n")
	m.awp("add", "--shared", "top-"+word, "f-"+word+".txt")
	m.awp("rm", "top-"+word+"/deleted.txt")
	m.awp("add", word)
	contains(t, "the report", m.awp("redact", "--text", word, "--yes"), "an admin has shared that path by its name")
	for name, content := range files {
		equal(t, name, m.read(name), content)
	}
	equal(t, "whether a deleted file is back", m.has("top-"+word+"/deleted.txt"), false)
	equal(t, "a private folder of that name", []any{m.read(blanked(word, word) + "/private.txt"), m.has(word)}, []any{"Three.\n", false})
}

func TestRedactionMasksAllButTheNameOfWhatIsShared(t *testing.T) {
	t.Parallel()
	const word = "qz7lw0rt4yb9mn2k"
	m, top := initialised(t), "top-"+word
	for _, name := range []string{top + "/stays.txt", top + "/leaves.txt", "data/enters-" + word + ".txt", "data/goes-" + word + ".txt"} {
		m.save(name, "The first name of this file is "+name+".\n")
	}
	m.save(top+"/big.log", largeLog()+word)
	m.save(top+".txt", top+".txt")
	m.awp("add", "--shared", top, top+".txt", "data")
	moves := map[string]string{top + "/leaves.txt": "data/left-" + word + ".txt", "data/enters-" + word + ".txt": top + "/entered.txt"}
	for from, to := range moves {
		m.awp("mv", from, to)
		m.save(to, m.read(to)+"Later work.\n")
	}
	m.awp("mv", "data/goes-"+word+".txt", top+"/gone.txt")
	m.awp("rm", top+"/gone.txt")
	want := map[string]string{}
	for name, content := range m.files() {
		if !strings.HasPrefix(name, top) {
			name = blanked(name, word)
		}
		want[name] = blanked(content, word)
	}

	m.awp("redact", "--text", word, "--yes")
	equal(t, "the files", slices.Sorted(maps.Keys(m.files())), slices.Sorted(maps.Keys(want)))
	for name, content := range want {
		equal(t, "whether "+name+" is masked", m.read(name) == content, true)
	}
	contains(t, "a second try", m.failure("redact", "--text", word, "--yes").Message, "an admin has shared that path by its name")
	m.run("awp-replay", "verify")
}
