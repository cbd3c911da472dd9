package e2e

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/workspace"
)

// ruin changes a byte in the middle of each of a store's files that match a pattern.
func ruin(m *machine, pattern string) {
	files := must(filepath.Glob(m.path(".awp/replica/journal/" + pattern)))
	equal(m.t, "there is a file "+pattern, len(files) > 0, true)
	for _, file := range files {
		data := must(os.ReadFile(file))
		for _, at := range []int{len(data) / 8, len(data) / 3, len(data) / 2} {
			data[at] ^= 0x55
		}
		m.save(strings.TrimPrefix(file, m.dir), string(data))
	}
}

func TestACorruptStoreIsRestored(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(*machine){
		"tables":   func(m *machine) { ruin(m, "*.sst") },
		"manifest": func(m *machine) { ruin(m, "MANIFEST-*") },
		"a table gone": func(m *machine) {
			check(os.Remove(must(filepath.Glob(m.path(".awp/replica/journal/*.sst")))[0]))
		},
		"an event": func(m *machine) { tamper(m, 5, func(e *storedEvent) { e.Signature[0] ^= 1 }) },
		"gone":     func(m *machine) { check(os.RemoveAll(m.path(".awp/replica/journal"))) },
	} {
		t.Run(name, func(t *testing.T) {
			hub := initialised(t).withTasks("t")
			member := hub.secondMachine()
			member.awp("memory", "log", "sent")
			settle(member, hub)
			member.awp("down")
			member.awp("memory", "log", "unsent")
			member.awp("status")
			hub.awp("task", "update", "p", "t", "--status", "done")
			harm(member)

			audit := member.try("awp-replay", "verify", "--json")
			contains(t, "the audit", fmt.Sprint(audit.exit, gjson.Get(audit.stdout, "error.code"), audit.stderr), "1 corrupt", "awp repair")
			if status := member.try("awp", "status"); name != "an event" {
				contains(t, "a command", fmt.Sprint(status.exit, " ", status.stderr), "1 awp: ", "awp repair")
			}
			member.awp("repair")
			agree(member, hub)
			equal(t, "entries", hub.entries(), map[string]int{"sent": 1, "unsent": 1})
			equal(t, "files", member.files(), hub.files())
			equal(t, "the task, and conflicts", fmt.Sprint(member.task("t").Status, member.conflicts()), "completed[]")
		})
	}
}

func TestACorruptHubIsRestoredFromABundle(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	hub.awp("memory", "log", "private")
	member, bundle := hub.admit("Other"), filepath.Join(t.TempDir(), "bundle")
	hub.awp("down")
	hub.awp("status")
	before := hub.files()
	ruin(hub, "*.sst")
	contains(t, "without a bundle", hub.failure("repair", "--timeout", "1s").Message, "awp-replay export on another")
	member.run("awp-replay", "export", bundle)
	hub.awp("repair", "--bundle", bundle)
	equal(t, "files", hub.files(), before)
	hub.awp("up")
	member.claim("t")
	agree(member, hub)
}

func TestBundlesCrossAnAirGap(t *testing.T) {
	t.Parallel()
	inside := initialised(t)
	outside, bundle := inside.secondMachine(), filepath.Join(t.TempDir(), "bundle")
	inside.awp("down")
	outside.awp("down")
	inside.awp("memory", "log", "inside "+leak)
	inside.awp("redact", "--text", leak, "--yes")
	outside.awp("memory", "log", "beyond the gap")
	for _, way := range [][2]*machine{{inside, outside}, {outside, inside}} {
		way[0].run("awp-replay", "export", bundle)
		contains(t, "the import", way[1].run("awp-replay", "import", bundle), "Added ")
	}
	equal(t, "entries", outside.entries(), map[string]int{blanked("inside "+leak, leak): 1, "beyond the gap": 1})
	equal(t, "files", inside.files(), outside.files())

	exported, key := string(must(os.ReadFile(bundle))), must(keys.Load(outside.path(".awp/private-key.pem")))
	sealing := must(hex.DecodeString(gjson.Get(outside.read(".awp/replica/replica.json"), "secrets.0").String()))
	for what, private := range map[string]string{"the key": string(key.Seed()), "the sealing secret": string(sealing), "private text": "beyond the gap"} {
		equal(t, "the bundle has "+what, strings.Contains(exported, private), false)
	}
}

func TestARepairBringsNoRedactedTextBack(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks()
	const file = "projects/p/tasks/t.md"
	hub.awp("task", "create", "p", "t", "--description", "Use "+leak)
	member, old := hub.admit("Other"), hub.read(file)
	member.awp("down")
	hub.save(file, strings.Replace(old, "Use "+leak+"\n", "", 1))
	hub.awp("task", "update", "p", "t", "--status", "done")
	hub.awp("redact", "--text", leak, "--yes")
	want := hub.read(file)

	check(os.RemoveAll(member.path(".awp/replica/journal")))
	aside := ask[workspace.RepairResult](member, "repair").SetAside
	equal(t, "what it set aside", string(must(os.ReadFile(aside[0]))), old)
	agree(member, hub)
	equal(t, "the file", hub.read(file), want)

	hub.awp("repair")
	hub.save(file, want+"Use "+leak+" again\n")
	equal(t, "a save after a repair", hub.task("t").Body, blanked("# T\n\nUse "+leak+" again", leak))
}

func TestARepairFromBeforeARedactionKeepsIt(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	hub.save("artifacts/a.md", artifactWith("First.\nUse "+leak+" here.\n"))
	hub.save("artifacts/b.md", artifactWith("And "+leak+"\n"))
	hub.save("artifacts/gone.md", artifactWith("Once "+leak+"\n"))
	hub.awp("memory", "log", "Mine is "+leak)
	hub.awp("rm", "artifacts/gone.md")
	member := hub.admit("Other")
	bundle := filepath.Join(t.TempDir(), "before.awp")
	hub.run("awp-replay", "export", bundle)
	hub.awp("artifact", "create", "between")
	hub.awp("redact", "--text", leak, "--yes")
	settle(member)
	want := hub.files()
	restore := func(m *machine, lost ...string) {
		t.Helper()
		m.awp("down")
		m.rm(lost...)
		m.awp("repair", "--bundle", bundle)
		equal(t, "the file", m.read("artifacts/a.md"), want["artifacts/a.md"])
	}

	// A writer cannot sign a redaction, so its masks stand alone until the owner's comes back.
	restore(member, ".awp/replica/journal")
	equal(t, "traces on the member", member.storedTraces(leak), nil)
	agree(member, hub)

	restore(hub, ".awp/replica/journal", ".awp/replica/stream")
	equal(t, "files", hub.files(), want)
	equal(t, "traces on the hub", hub.traces(leak), nil)

	// With nothing else left, the masked file is what shows it.
	hub.awp("down")
	hub.replace("artifacts/b.md", "And ", "Edited since, and ")
	restore(hub, ".awp/replica/journal", ".awp/replica/redactions")
	equal(t, "the text in any file", strings.Contains(fmt.Sprint(hub.files()), leak), false)
	hub.run("awp-replay", "verify")
}
