package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

const notes = "# Memory\n\n- The port is 80.\n- Tabs, not spaces.\n"

// parted returns two machines of one agent. The second has no daemon, so it is offline until it syncs.
func parted(t *testing.T) (a, b *machine) {
	t.Parallel()
	a = initialised(t)
	a.save("MEMORY.md", notes)
	b = a.secondMachine()
	b.awp("down")
	return a, b
}

func TestLinesAddedOnPartedMachinesBothStay(t *testing.T) {
	a, b := parted(t)
	a.save("MEMORY.md", notes+"- From a.\n")
	b.save("MEMORY.md", notes+"- From b.\n")
	a.awp("status")
	settle(b, a)
	equal(t, "the file", a.read("MEMORY.md"), notes+"- From a.\n- From b.\n")
	equal(t, "files", b.files(), a.files())
	equal(t, "conflicts", ask[workspace.Status](b, "status").Conflicts, 0)
}

func TestLineChangedOnBothIsAConflict(t *testing.T) {
	a, b := parted(t)
	a.save("MEMORY.md", strings.Replace(notes, "80", "81", 1))
	b.save("MEMORY.md", strings.Replace(notes, "80", "82", 1))
	settle(a, b)
	conflicts := ask[workspace.ConflictsResult](a, "conflicts")
	equal(t, "the other machine's conflicts", ask[workspace.ConflictsResult](b, "conflicts"), conflicts)
	conflict := conflicts.Conflicts[0]
	passage := conflict.Passages[0]
	equal(t, "sides", slices.Sorted(slices.Values([]string{passage.Current, passage.Other})), []string{"- The port is 81.\n", "- The port is 82.\n"})
	for _, m := range []*machine{a, b} {
		equal(t, "the file", m.read("MEMORY.md"), strings.Replace(notes, "- The port is 80.\n", passage.Current, 1))
	}

	b.awp("resolve", conflict.ID, "--keep", "both")
	settle(b, a)
	equal(t, "the resolved file", a.read("MEMORY.md"), strings.Replace(notes, "- The port is 80.\n", passage.Other+passage.Current, 1))
	equal(t, "conflicts", ask[workspace.Status](a, "status").Conflicts, 0)
}

func TestAConflictShowsWhatLaterEditsMadeOfItsSide(t *testing.T) {
	a, b := parted(t)
	a.save("MEMORY.md", strings.Replace(notes, "80", "81", 1))
	b.save("MEMORY.md", strings.Replace(notes, "80", "82", 1))
	settle(a, b)
	a.awp("up")
	current := func() string { return a.openConflicts()[0].Passages[0].Current }
	for _, line := range []string{"- The port is 443.\n", "- The port is 8443.\n"} {
		a.replace("MEMORY.md", current(), line)
		equal(t, "the side, asked for twice", []string{current(), current()}, []string{line, line})
	}
}

func TestRemoteEventSparesAnUncapturedSave(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	a.save("MEMORY.md", notes)
	b := a.secondMachine()
	// No notification tells of a save behind a link, so the remote event is the first to meet it.
	target := b.home + "/MEMORY.md"
	check(os.Rename(b.path("MEMORY.md"), target))
	check(os.Symlink(target, b.path("MEMORY.md")))
	settle(b)

	b.save("MEMORY.md", "- Typed on b.\n"+notes)
	a.save("MEMORY.md", notes+"- From a.\n")
	await(t, "b has a's line", func() bool { return strings.Contains(b.read("MEMORY.md"), "From a") })
	equal(t, "the file", b.read("MEMORY.md"), "- Typed on b.\n"+notes+"- From a.\n")
}

func TestSavesTravelUnasked(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	b := a.secondMachine()
	for _, save := range []struct {
		from, to      *machine
		path, content string
	}{
		{a, b, "MEMORY.md", notes},
		{b, a, "MEMORY.md", notes + "- More.\n"},
		{b, a, "memory/new/folder/note.md", "deep\n"},
		{a, b, "memory/large.md", randomLines(3 << 20)},
	} {
		save.from.save(save.path, save.content)
		await(t, save.path+" arrives", func() bool {
			content, _ := os.ReadFile(save.to.path(save.path))
			return string(content) == save.content
		})
	}
}

func randomLines(size int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz0123456789  \n"[random.IntN(39)]
	}
	return string(text) + "\n"
}

// A program that appends, as an agent's shell does, races with the daemon replacing the same file.
func TestAppendsRacingWithRemoteEventsAllStay(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	path := ask[workspace.LogResult](a, "memory", "log", "first").Path
	b := a.secondMachine()
	done := make(chan map[string]int)
	go func() { done <- logRounds(t, a) }()

	var appended []string
	var logged map[string]int
	for logged == nil {
		line := fmt.Sprintf("appended %d\n", len(appended))
		f := must(os.OpenFile(b.path(path), os.O_WRONLY|os.O_APPEND, 0))
		must(f.WriteString(line))
		check(f.Close())
		appended = append(appended, line)
		b.awp("version") // for pacing
		select {
		case logged = <-done:
		default:
		}
	}
	settle(b, a)
	logged["first"] = 1
	equal(t, "entries", b.entries(), logged)
	equal(t, "files", a.files(), b.files())
	for _, line := range appended {
		equal(t, line, strings.Count(a.read(path), line), 1)
	}
}
