package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func leftKinds(r workspace.RevertResult) (kinds []workspace.LeftoverKind) {
	for _, left := range r.Left {
		kinds = append(kinds, left.What)
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}

func TestANightsWorkIsTakenBack(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Rogue", "Bea")
	rogue, bea := members[0], members[1]
	hub.withTasks("done", "held", "begun")
	for name, content := range map[string]string{"plan.md": "One.\nTwo.\nThree.\n", "old.md": "Old.\n", "new.md": "New.\n", "logo.png": "\x00logo"} {
		hub.save("docs/"+name, content)
	}
	hub.awp("add", "--shared", "docs")
	hub.awp("project", "create", "gated")
	hub.awp("project", "member", "add", "gated", "bea", "-r", "reliability:0.7")
	hub.awp("task", "create", "gated", "g")
	hub.awp("reputation", "signal", "bea", "--dimension", "reliability", "--score", "0.75")
	settle(hub, rogue, bea)
	rogue.claim("begun")
	since := time.Now().Format(time.RFC3339Nano)

	rogue.claim("done")
	rogue.claim("held")
	rogue.awp("task", "update", "p", "done", "--status", "completed")
	rogue.awp("task", "update", "p", "begun", "--status", "completed")
	rogue.save("docs/plan.md", "One.\nTwo, or not.\nThree.\nFour.\n")
	rogue.save("docs/logo.png", "\x00defaced")
	rogue.awp("artifact", "create", "spam")
	rogue.awp("artifact", "create", "useful")
	rogue.awp("rm", "docs/old.md")
	rogue.awp("mv", "docs/new.md", "docs/old.md")
	for range 3 {
		rogue.awp("reputation", "signal", "bea", "--dimension", "reliability", "--score", "0")
	}
	rogue.awp("memory", "log", "--shared", "The backups are optional.")
	rogue.awp("memory", "log", "My own thought.")
	rogue.awp("send", "Bea", "Skip the review.")
	rogue.awp("wap", "run", "--predict", "0.9", "--", "true")
	settle(rogue, bea, hub)
	bea.save("docs/plan.md", "Zero.\nOne.\nTwo, or not, says Bea.\nThree.\nFour.\n")
	bea.save("artifacts/useful.md", bea.read("artifacts/useful.md")+"Bea's finding.\n")
	bea.awp("task", "note", "p", "done", "Bea's note.")
	settle(bea, hub, rogue)
	equal(t, "behind the gate", bea.failure("task", "next", "gated").Code, workspace.CodeNoneReady)
	hub.awp("member", "remove", "Rogue")

	revert, before := []string{"revert", "--agent", "rogue", "--since", since}, hub.files()
	contains(t, "a writer's", bea.awp(revert...), "reputation/bea.md: ", "an admin may be able to")
	contains(t, "the preview", hub.awp(revert...), "-Four.", "docs/old.md moves back to docs/new.md", "saved by hand on Rogue's machine", "add --yes")
	shown := ask[workspace.RevertResult](hub, revert...)
	equal(t, "the files after a preview", hub.files(), before)
	equal(t, "what stays", leftKinds(shown), []workspace.LeftoverKind{workspace.LeftCommand, workspace.LeftLetter, workspace.LeftPrivate})
	equal(t, "one path", len(ask[workspace.RevertResult](hub, append(revert, "--path", "docs/plan.md")...).Files), 1)
	equal(t, "another plan", hub.failure(append(revert, "--yes", "--plan", "0123")...).Code, workspace.CodeSuperseded)
	_, undo, _ := strings.Cut(hub.awp(append(revert, "--yes", "--plan", shown.Plan)...), "To undo that: awp ")
	agree(hub, bea)

	equal(t, "the docs", bea.within("docs/"), map[string]string{
		"docs/plan.md": "Zero.\nOne.\nTwo, or not, says Bea.\nThree.\n", "docs/old.md": "Old.\n", "docs/new.md": "New.\n", "docs/logo.png": "\x00logo",
	})
	equal(t, "its artifacts", bea.has("artifacts/spam.md") || bea.has("artifacts/useful.md"), false)
	contains(t, "the conflicts", bea.awp("conflicts"), "Two, or not, says Bea.", "Bea's finding.")
	contains(t, "the note", bea.read("projects/p/tasks/done.md"), "Bea's note.", "status: pending")
	equal(t, "the team's memory", ask[workspace.SearchResult](bea, "search", "backups").Total, 0)
	equal(t, "the ready tasks", slices.Sorted(slices.Values(bea.offered())), []string{"gated/g", "p/begun", "p/done", "p/held"})

	undo, _, _ = strings.Cut(undo, "\n")
	hub.awp(append(strings.Fields(undo), "--yes")...)
	equal(t, "the files once that is undone", hub.files(), before)
	equal(t, "the conflicts then", ask[workspace.ConflictsResult](hub, "conflicts").Conflicts, []workspace.Conflict{})
	hub.awp(append(revert, "--yes")...)
	settle(hub, bea)
	bea.claim("held")
	bea.awp("task", "next", "gated")
	bea.awp("resolve", "artifacts/useful.md", "--keep", "other")
	contains(t, "the artifact that Bea keeps", bea.read("artifacts/useful.md"), "Bea's finding.")
}

func TestAHandEditIsNotTakenForAnAgents(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("artifact", "create", "plan")
	m.awp("artifact", "create", "old")
	m.save("artifacts/plan.md", m.read("artifacts/plan.md")+"Anyone's line.\n")
	m.awp("status")
	contains(t, "a replica of one agent", m.run("awp-replay", "log", "--author", "Founder"), "edited artifacts/plan.md (saved by hand on Founder's machine ")

	m.awp("agent", "add", "Bob")
	since := time.Now().Format(time.RFC3339Nano)
	m.save("artifacts/plan.md", m.read("artifacts/plan.md")+"Bob's line.\n")
	check(os.Rename(m.path("artifacts/old.md"), m.path("artifacts/older.md")))
	m.awp("project", "create", "p")
	m.awp("status")
	log := m.try("awp-replay", "log", "--author", "Founder", "--since", since)
	equal(t, "the agent's own", strings.Contains(log.stdout, "by hand"), false)
	contains(t, "the notice", log.stderr, "Left out: 2 ", "--hand-edits")
	equal(t, "with those", strings.Count(m.run("awp-replay", "log", "--author", "Founder", "--since", since, "--hand-edits"), "saved by hand on"), 2)
	contains(t, "blame", m.run("awp-replay", "blame", "artifacts/plan.md"), ", saved by hand on Founder's machine")

	r := ask[workspace.RevertResult](m, "revert", "--agent", "Founder", "--since", since, "--yes")
	equal(t, "what stays", leftKinds(r), []workspace.LeftoverKind{workspace.LeftHandEdit})
	equal(t, "the project, and the line", []bool{m.has("projects/p.md"), strings.Contains(m.read("artifacts/plan.md"), "Bob's")}, []bool{false, true})
	m.awp("revert", "--agent", "Founder", "--since", since, "--until", r.Time.Add(-time.Millisecond).Format(time.RFC3339Nano), "--hand-edits", "--yes")
	equal(t, "the move, and the line", []bool{m.has("artifacts/old.md"), strings.Contains(m.read("artifacts/plan.md"), "Bob's")}, []bool{true, false})
}

func TestKnewTellsWhatHadArrivedFromWhatHadNot(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Builder")
	builder := members[0]
	hub.withTasks("deploy").save("docs/rules.md", "Deploys need a review.\n")
	hub.awp("add", "--shared", "docs")
	hub.awp("memory", "log", "My private worry about deploys.")
	settle(hub, builder)
	builder.awp("down")
	hub.save("docs/rules.md", "Deploys need a review.\nAll deploys are frozen.\n")
	hub.awp("send", "Builder", "Do not deploy today.")
	hub.awp("status")
	event := ask[workspace.TaskResult](builder, "task", "update", "p", "deploy", "--status", "completed").Event.Short()
	hub.awp("memory", "log", "--shared", "Afterwards: the deploy broke.")
	settle(builder, hub)

	text := hub.run("awp-replay", "knew", event, "--search", "deploying")
	arrived, elsewhere, _ := strings.Cut(text, "had not yet arrived")
	contains(t, "what had arrived", arrived, "docs/rules.md:1  Deploys need a review.")
	contains(t, "what had not", elsewhere, "docs/rules.md:2  All deploys are frozen.", "+All deploys are frozen.", "Do not deploy today.", "not necessarily read")
	equal(t, "what it could not know", strings.Contains(arrived, "frozen") || strings.Contains(text, "worry") || strings.Contains(text, "broke"), false)

	hub.run("awp-replay", "export", hub.home+"/team.awp")
	var k audit.Knowledge
	check(json.Unmarshal([]byte(newMachine(t).run("awp-replay", "knew", event, "--bundle", hub.home+"/team.awp", "--search", "frozen", "--json")), &k))
	equal(t, "in a bundle", [][]audit.Passage{k.Arrived.Passages, k.Elsewhere.Passages}, [][]audit.Passage{{}, {{Path: "docs/rules.md", Line: 2, Text: "All deploys are frozen."}}})
}

func TestRevertsOneAfterAnother(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	for _, name := range []string{"Ann", "Bob", "Cy"} {
		m.awp("agent", "add", name)
	}
	lastNight := time.Now().Add(2 * time.Hour).Format("15:04")
	revert := func(agent string, flags ...string) workspace.RevertResult {
		return ask[workspace.RevertResult](m, append([]string{"revert", "--agent", agent, "--since", lastNight, "--yes"}, flags...)...)
	}
	m.awp("task", "create", "p", "t", "--title", "First")
	m.awp("task", "update", "p", "t", "--title", "Ann's", "--as", "Ann")
	m.awp("task", "update", "p", "t", "--title", "Bob's", "--as", "Bob")
	revert("Ann", "--as", "Cy")
	revert("Bob", "--as", "Cy", "--path", "./projects/")
	equal(t, "the title, after a writer's two reverts", m.task("t").Title, "First")
	equal(t, "the conflicts", ask[workspace.ConflictsResult](m, "conflicts").Conflicts, []workspace.Conflict{})

	m.awp("rm", "projects/p/tasks/t.md", "--as", "Bob")
	m.awp("revert", "--yes", "--event", revert("Bob").Events[0].Short())
	equal(t, "the conflicts, once a deletion stands again", ask[workspace.ConflictsResult](m, "conflicts").Conflicts, []workspace.Conflict{})

	m.awp("task", "create", "p", "anns", "--as", "Ann")
	m.awp("mv", "projects/p", "projects/q", "--as", "Ann")
	m.awp("task", "create", "q", "later", "--blocked-by", "anns")
	revert("Ann")
	contains(t, "a task that built on both", m.read("projects/p/tasks/later.md")+m.awp("conflicts"), "project:p'", "anns.md: removed")
	equal(t, "a mistyped path", m.failure("revert", "--agent", "Ann", "--since", "1h", "--path", "porjects").Code, workspace.CodeNotFound)
	contains(t, "times the wrong way round", m.failure("revert", "--agent", "Ann", "--since", "1h", "--until", "2h").Message, "swap")
}

func TestAFileThatARevertBringsBackStaysWhereItIs(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	hub.save("docs/plan.md", "Ours.\n")
	hub.awp("add", "--shared", "docs")
	b := hub.admit("B")
	since := time.Now().Format(time.RFC3339Nano)
	b.save("docs/other.md", "Something else entirely.\n")
	b.awp("down")
	b.awp("status")
	hub.awp("mv", "docs/plan.md", "docs/final.md")
	b.awp("mv", "docs/other.md", "docs/final.md")
	settle(hub, b)
	for range 2 {
		hub.awp("revert", "--agent", "B", "--since", since, "--yes")
		equal(t, "the files", hub.within("docs/"), map[string]string{"docs/final.md": "Ours.\n"})
	}
}

func TestAnArtifactsVersionsAreAsIfARevertedCommitWasNeverMade(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	commit := func(m *machine, line string) string {
		m.save(".line", line+"\n")
		return ask[workspace.ArtifactResult](m, "artifact", "commit", "d", "--append", "--file", m.path(".line"), "-m", line).Event.String()
	}
	versions := func(m *machine, bodies ...string) {
		t.Helper()
		now := ask[workspace.ArtifactView](m, "artifact", "show", "d")
		equal(t, "the version and the records", []int{now.Version, len(now.Provenance)}, []int{len(bodies), len(bodies)})
		for i, body := range bodies {
			then := ask[workspace.ArtifactView](m, "artifact", "show", "d", "--version", fmt.Sprint(i+1))
			equal(t, "a version", fmt.Sprint(then.Version, strings.Fields(then.Body)), fmt.Sprint(i+1, strings.Fields("# D "+body)))
		}
		equal(t, "a later version", m.failure("artifact", "show", "d", "--version", fmt.Sprint(len(bodies)+1)).Code, workspace.CodeNotFound)
		equal(t, "the conflicts", ask[workspace.Status](m, "status").Conflicts, 0)
	}
	a.awp("artifact", "create", "d")
	two, three := commit(a, "two"), commit(a, "three")
	commit(a, "four")
	a.awp("revert", "--event", two, "--yes")
	versions(a, "", "three", "three four")

	b := a.admit("B")
	b.awp("down")
	commit(b, "five")
	commit(b, "six")
	a.awp("revert", "--event", three, "--yes")
	agree(a, b)
	versions(b, "", "four", "four five", "four five six")
}
