package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

const firstWord, secondWord = "qz7lw0rt4yb9mn2k", "hunter2-production"

// withSecrets returns a version of a file: of text or, if it starts with a zero byte, of one chunk.
func withSecrets(start, version string) string {
	return start + version + " " + firstWord + " " + secondWord + "\n"
}

// sharingData returns two machines that share a folder with one file.
func sharingData(t *testing.T, name, content string) (hub, member *machine) {
	hub = initialised(t)
	hub.save(name, content)
	hub.awp("add", "--shared", "data")
	return hub, hub.admit("Member")
}

// publish saves a file, and returns the event once another machine has it.
func (m *machine) publish(name, content string, to *machine) string {
	m.save(name, content)
	settle(m, to)
	events := slices.Collect(strings.Lines(m.run("awp-replay", "log", "--json", "--path", name)))
	return gjson.Get(events[len(events)-1], "event").String()
}

func (m *machine) dataFiles() []string { return slices.Sorted(maps.Values(tree(m.path("data")))) }

func TestRedactionReachesTheChunksThatARevertLists(t *testing.T) {
	t.Parallel()
	const name = "data/n.bin"
	hub, member := sharingData(t, name, withSecrets("\x00", "v0"))
	reverted := member.publish(name, withSecrets("\x00", "v1"), hub)
	hub.publish(name, withSecrets("\x00", "v2"), member)
	hub.awp("redact", "--text", firstWord, "--yes")
	hub.awp("revert", "--event", reverted, "--hand-edits", "--yes")
	before := hub.dataFiles()
	equal(t, "the file and its rival", len(before), 2)
	hub.awp("redact", "--text", secondWord, "--yes")
	settle(hub, member)
	for _, m := range []*machine{hub, member, hub.admit("Late")} {
		equal(t, "the files", m.dataFiles(), []string{blanked(before[0], secondWord), blanked(before[1], secondWord)})
	}
}

func TestRedactionReopensNoConflict(t *testing.T) {
	t.Parallel()
	for kind, start := range map[string]string{"text": "", "chunks": "\x00"} {
		for _, closer := range []string{"resolve", "revert"} {
			t.Run(closer+" in "+kind, func(t *testing.T) {
				const name = "data/n.txt"
				hub, member := sharingData(t, name, withSecrets(start, "v0"))
				member.awp("down")
				hub.save(name, withSecrets(start, "v1"))
				hub.awp("status")
				won := member.publish(name, withSecrets(start, "v2"), hub)
				equal(t, "conflicts", len(hub.conflicts()), 1)
				hub.closeConflict(closer, name, won)
				equal(t, "conflicts before", hub.conflicts(), nil)
				hub.awp("redact", "--text", firstWord, "--yes")
				equal(t, "conflicts after", hub.conflicts(), nil)
			})
		}
	}
}

// A late save takes the loser's place in a conflict that has the same winner as the one that was closed.
func TestAConflictThatNobodySawStaysOpenInARedactedFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ start, closer string }{{"\x00", "resolve"}, {"\x00", "revert"}, {"", "resolve"}, {"", "revert"}} {
		t.Run(fmt.Sprintf("%s %q", c.closer, c.start), func(t *testing.T) {
			const name = "data/n.txt"
			hub, late := sharingData(t, name, withSecrets(c.start, "v0"))
			winner := hub.admit("Winner")
			late.awp("down")
			winner.awp("down")
			for i, m := range []*machine{hub, late} {
				m.save(name, withSecrets(c.start, []string{"early", "late"}[i]))
				m.awp("status")
			}
			won := winner.publish(name, withSecrets(c.start, "won"), hub)
			hub.closeConflict(c.closer, name, won)
			settle(hub, late)
			hub.awp("redact", "--text", firstWord, "--yes")
			contains(t, "the files and conflicts", fmt.Sprint(hub.dataFiles(), hub.awp("conflicts")), "late xxxx")
			equal(t, "conflicts", len(hub.conflicts()), 2)
		})
	}
}

// One save wins two conflicts, of which only the second is resolved.
func TestRedactionLeavesTheOtherConflictOfAnEventOpen(t *testing.T) {
	t.Parallel()
	version := func(v string) string {
		return "top " + v + " " + firstWord + "\na\nb\nc\nd\nbottom " + v + " " + firstWord + "\n"
	}
	for _, name := range []string{"data/n.txt", "MEMORY.md"} {
		for keep, bottom := range map[string]string{"current": "v2", "other": "v1"} {
			t.Run(name+" "+keep, func(t *testing.T) {
				hub := initialised(t)
				hub.save("data/n.txt", "Shared.\n")
				hub.awp("add", "--shared", "data")
				member := hub.secondMachine()
				hub.publish(name, version("v0"), member)
				member.awp("down")
				hub.save(name, version("v1"))
				hub.awp("status")
				member.publish(name, version("v2"), hub)
				hub.awp("resolve", ask[workspace.ConflictsResult](hub, "conflicts").Conflicts[1].ID, "--keep", keep)
				hub.awp("redact", "--text", firstWord, "--yes")
				settle(hub, member)
				for _, m := range []*machine{hub, member} {
					equal(t, "conflicts", len(m.conflicts()), 1)
					contains(t, "the open conflict", m.awp("conflicts"), "top v1 xxxx")
					contains(t, "the file", m.read(name), "bottom "+bottom+" xxxx")
				}
			})
		}
	}
}

func TestRedactionSparesTheNamesOfAnEventsFields(t *testing.T) {
	t.Parallel()
	const name = "data/n.bin"
	hub, member := sharingData(t, name, "\x00v0\n")
	reverted := member.publish(name, "\x00v1\n", hub)
	hub.publish(name, "\x00v2\n", member)
	hub.awp("revert", "--event", reverted, "--hand-edits", "--yes")
	hub.withTasks("t").awp("task", "update", "p", "t", "--title", "Lost")
	hub.awp("redact", "--text", "Lost", "--yes")
	equal(t, "the file and its rival", hub.dataFiles(), []string{"\x00v0\n", "\x00v2\n"})
	contains(t, "the task", hub.awp("task", "show", "p", "t"), "xxxx")
}

func (m *machine) closeConflict(closer, name, winner string) {
	if closer == "resolve" {
		m.awp("resolve", name, "--keep", "current")
	} else {
		m.awp("revert", "--event", winner, "--hand-edits", "--yes")
	}
}

func TestRedactionKeepsTheWorkThatARevertTookWithAFile(t *testing.T) {
	t.Parallel()
	for kind, start := range map[string]string{"text": "", "chunks": "\x00"} {
		t.Run(kind, func(t *testing.T) {
			const name = "data/n.txt"
			hub, member := sharingData(t, "data/about.txt", "Shared.\n")
			added := member.publish(name, withSecrets(start, "v1"), hub)
			hub.publish(name, withSecrets(start, "v1")+"More.\n", member)
			hub.awp("revert", "--event", added, "--hand-edits", "--yes")
			equal(t, "conflicts before", len(hub.conflicts()), 1)
			hub.awp("redact", "--text", firstWord, "--yes")
			equal(t, "conflicts after", len(hub.conflicts()), 1)
		})
	}
}

func TestACopyOfARedactedChunkIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	m, content := initialised(t), withSecrets("\x00", "v0")
	m.save("data/n.bin", content)
	m.awp("add", "--shared", "data")
	m.awp("redact", "--text", firstWord, "--yes")
	m.save("data/copy.bin", content)
	m.awp("sync")
	equal(t, "the files", m.dataFiles(), slices.Repeat([]string{blanked(content, firstWord)}, 2))
	equal(t, "a search for the text", m.failure("redact", "--text", firstWord, "--dry-run").Code, workspace.CodeNotFound)
}

func TestAnEventTakesNothingOfALongLineThatWasThereBefore(t *testing.T) {
	t.Parallel()
	const name = "data/minified.json"
	line := strings.ReplaceAll(prose()(60_000), " ", ",")
	hub, member := sharingData(t, name, line+"\n")
	leaked := hub.publish(name, line+firstWord+"\n", member)
	hub.save(name, line+"\n")
	hub.awp("redact", "--event", leaked, "--yes")
	equal(t, "whether the file is whole", hub.read(name) == line+"\n", true)
	equal(t, "traces", hub.storedTraces(firstWord), nil)
}

var redactionSeeds = flag.Uint64("redaction.seeds", 2, "how many random histories to redact")

// Two machines save, copy, move, delete, restore, resolve and revert. A redaction then masks every file alike on each.
func TestRedactionMasksFilesWithAnyHistory(t *testing.T) {
	t.Parallel()
	secrets := []string{"first-secret", "second-secret", "third-secret"}
	for seed := range *redactionSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, start := rand.New(rand.NewPCG(seed, 0)), []string{"\x00", ""}[seed%2]
			hub, member := sharingData(t, "data/about.txt", "Shared.\n")
			member.awp("down")
			hub.awp("memory", "log", strings.Join(secrets, " ")) // so that each is somewhere
			for round := range secrets {
				for step := range 14 {
					m := []*machine{hub, member}[random.IntN(2)]
					m.meddleInData(random, fmt.Sprintf("%sv%d.%d %s\n", start, round, step, strings.Join(secrets[round:], " ")))
				}
				settle(hub, member)
				before := tree(hub.path("data"))
				hub.awp("redact", "--text", secrets[round], "--yes")
				settle(hub, member)
				after := tree(hub.path("data"))
				for name, content := range before {
					if !strings.Contains(name, "~") { // a rival's name follows from its bytes
						equal(t, name, after[name], blanked(content, secrets[round]))
					}
				}
				equal(t, "whether a file has the text", strings.Contains(fmt.Sprint(after), secrets[round]), false)
				equal(t, "the member's files", member.dataFiles(), hub.dataFiles())
			}
			equal(t, "a newcomer's files", hub.admit("Late").dataFiles(), hub.dataFiles())
		})
	}
}

// meddleInData tries one thing, which may not apply.
func (m *machine) meddleInData(random *rand.Rand, content string) {
	name := func() string { return fmt.Sprintf("data/f%d.txt", random.IntN(3)) }
	switch file := name(); random.IntN(12) {
	case 0:
		if m.has(file) {
			m.save(name(), m.read(file))
		}
	case 1:
		m.try("awp", "mv", file, name())
	case 2:
		m.try("awp", "rm", file)
	case 3:
		m.try("awp", "restore", file)
	case 4, 5:
		m.try("awp", "resolve", file, "--keep", []string{"current", "other", "both"}[random.IntN(3)])
	case 6, 7:
		if events := slices.Collect(strings.Lines(m.try("awp-replay", "log", "--json", "--path", file).stdout)); len(events) > 0 {
			m.try("awp", "revert", "--event", gjson.Get(events[random.IntN(len(events))], "event").String(), "--hand-edits", "--yes")
		}
	case 8:
		m.awp("sync")
	default:
		m.save(file, content)
	}
	m.try("awp", "status")
}
