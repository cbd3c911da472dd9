package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func (m *machine) statusOf(slug string) string {
	return ask[workspace.TaskView](m, "task", "show", "p", slug).Status
}

func TestOnlyAProofCompletesATaskWithACheck(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "Builder", "Reviewer")
	builder, reviewer := members[0], members[1]
	const file, command = "projects/p/tasks/t.md", "touch ran && test -e built"
	hub.withTasks().awp("task", "create", "p", "t", "--check", command, "--confirm")
	settle(hub, builder, reviewer)
	builder.git("init")
	builder.git("commit", "--allow-empty", "-m", "Start")
	builder.claim("t")
	for _, flags := range [][]string{{"--status", "completed"}, {"--check", "true"}, {"--check", ""}, {"--confirm=false"}} {
		equal(t, flags[0], builder.failure(append([]string{"task", "update", "p", "t"}, flags...)...).Code, workspace.CodeForbidden)
	}
	for _, edit := range [][2]string{{"status: in-progress", "status: Done"}, {command, "exit 0"}, {"check:", "note:"}, {"confirm: true", "confirm: no"}} {
		builder.save(file, strings.Replace(builder.read(file), edit[0], edit[1], 1))
		contains(t, edit[1], builder.awp("status"), file+" is held back", "check")
		builder.awp("restore", file)
	}
	equal(t, "an override", builder.failure("task", "prove", "p", "t", "--override", "Trust me.").Code, workspace.CodeForbidden)

	refusal := builder.failure("task", "prove", "p", "t")
	contains(t, "the refusal", refusal.Message, "Founder set it to", command)
	equal(t, "whether it ran", builder.has("ran"), false)
	_, cure, _ := strings.Cut(refusal.Message, "run awp ")
	cure, _, _ = strings.Cut(cure, ",")
	builder.awp(strings.Fields(cure)...)
	equal(t, "a failure", builder.failure("task", "prove", "p", "t").Code, workspace.CodeCheckFailed)
	builder.save("built", "")
	proof := ask[workspace.ProofResult](builder, "task", "prove", "p", "t")
	commit := strings.TrimSpace(gitrepo.Run(builder.dir, "rev-parse", "HEAD"))
	contains(t, "the record", builder.awp("wap", "show", proof.Proof.Record, "--json"), "task:p/t", commit, project.Check{Command: command}.Digest())
	equal(t, "its own second proof", ask[workspace.ProofResult](builder, "task", "prove", "p", "t").Status, "review")
	settle(builder, reviewer, hub)

	equal(t, "a refutation", reviewer.failure("task", "prove", "p", "t", "--trust-checks").Code, workspace.CodeCheckFailed)
	settle(reviewer, builder)
	builder.awp("work", "p", "--drain", "--", "true")
	settle(builder, reviewer)
	equal(t, "after a worker's proof", reviewer.statusOf("t"), "review")
	reviewer.save("built", "")
	reviewer.awp("task", "prove", "p", "t", "--trust-checks")
	settle(reviewer, hub)
	equal(t, "once confirmed", hub.statusOf("t"), "completed")
	equal(t, "the builder's record", ask[workspace.ProfileView](hub, "reputation", "query", "builder").Proofs,
		workspace.ProofCounts{Passed: 3, Failed: 1, Confirmed: 1, Refuted: 1})

	hub.awp("task", "update", "p", "t", "--status", "pending")
	equal(t, "once reopened", hub.failure("task", "update", "p", "t", "--status", "completed").Code, workspace.CodeForbidden)
	hub.awp("task", "prove", "p", "t", "--override", "It was called off.")
	settle(hub, builder)
	for _, view := range []string{"show", "history"} {
		contains(t, view, builder.awp("task", view, "p", "t"), "overridden: It was called off.")
	}
	contains(t, "the proofs", builder.awp("task", "proofs", "--agent", "Builder"), "refuted Builder's proof", commit[:12]+" with uncommitted changes")
	hub.awp("validate")
}

func TestAWorkerRunsOnlyAcceptedChecks(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	m.awp("agent", "add", "Bob")
	m.awp("task", "create", "p", "typed", "--check", "test -e done-typed")
	m.awp("task", "create", "p", "never", "--check", "exit 7", "--max-attempts", "1")
	m.awp("task", "create", "p", "bobs", "--check", "touch ran", "--as", "Bob")
	m.save("projects/p/tasks/saved.md", "\ufeff---\r\ntype: task\r\nCheck: touch ran # by hand\r\n---\r\n")
	c := m.api()
	c.call("task_create", `{"projectSlug":"p","taskSlug":"remote","check":"touch ran"}`)
	equal(t, "over HTTP", c.post("task_next", "").refusal(), "Conflict: none-ready")
	work := func(flags ...string) (r workspace.WorkResult) {
		args := slices.Concat([]string{"work", "--drain", "--json"}, flags, []string{"--", "sh", "-c", `touch "done-${AWP_TASK#p/}"`})
		check(json.Unmarshal([]byte(m.awp(args...)), &r))
		return r
	}
	r := work()
	equal(t, "completed, blocked and run", []any{r.Completed, r.Blocked, m.has("ran")}, []any{1, 1, false})
	contains(t, "what is left", r.Left+m.read("projects/p/tasks/never.md"), "3 with a check that has not been accepted", "the check failed with exit status 7")
	equal(t, "with trust", work("--trust-checks").Completed, 3)
}

func TestAForgedCompletionIsVoid(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("other")
	hub.awp("task", "create", "p", "t", "--check", "false")
	hub.awp("task", "update", "p", "other", "--status", "completed")
	mallory := hub.admit("Mallory", "--role", "admin")
	mallory.claim("t")
	settle(mallory, hub)
	mallory.awp("down")
	path, digest := project.TaskPath("p", "t"), project.Check{Command: "false"}.Digest()
	content := []byte(mallory.read(path))
	edited := func(old, with string) []byte { return []byte(strings.Replace(string(content), old, with, 1)) }
	done := edited("status: in-progress", "status: completed")
	a := mallory.alter()
	state := must(projection.OpenState(a.Store, projection.Config{}))
	check(state.Advance())
	file := must(state.File(projection.FileID{Path: path}))
	proof := func(key ed25519.PrivateKey, task, digest string, status wap.Status) project.Proof {
		c := must(wap.Commit(wap.Intent{
			Actor: wap.Actor{DID: journal.KeyOf(key).String()}, Task: task, Predictions: []wap.Prediction{wap.Chance("p", "it passes", 1)},
			Action: wap.Action{Name: project.CheckAction, Input: wap.JSON(project.CheckInput{Digest: digest})},
		}, key))
		at := c.Body.CommittedAt
		e := must(wap.Conclude(wap.Experience{
			Commitment: c, Execution: wap.Execution{Outcome: wap.Outcome{Status: status}, StartedAt: at, EndedAt: at},
			Observation: &wap.Observation{Values: wap.Values{"p": wap.JSON(true)}, ObservedAt: at},
		}, key))
		return project.Proof{Path: path, Record: e.Bytes(), ID: c.ID, Passed: true, By: "Mallory"}
	}
	undo := state.NewSave(file, content, done)
	undo.Undo = &projection.Undo{}
	standing := map[journal.Hash]string{}
	for name, change := range map[string]projection.Change{
		"an update":              project.TaskUpdate{Path: path, Status: &projection.TextChange{From: "in-progress", To: "completed"}},
		"a save":                 state.NewSave(file, content, done),
		"a revert":               undo,
		"an edit of format 1":    projection.NewEdit(path, file.Version, done),
		"a restore":              projection.Resolution{Path: path, Edit: new(projection.NewEdit(path, file.Version, done))},
		"a second creation":      projection.Creation{Path: path, Content: []byte("---\ntype: task\nstatus: completed\n---\n")},
		"a weaker check":         state.NewSave(file, content, edited("false", "exit 0")),
		"a move over it":         projection.Move{Path: project.TaskPath("p", "other"), Scope: file.ID.Scope(), To: path},
		"an admin's override":    project.Proof{Path: path, Override: "Trust me."},
		"no record":              project.Proof{Path: path, Record: []byte("{}"), Passed: true},
		"a failed run":           proof(a.Key, "task:p/t", digest, wap.Failed),
		"another check":          proof(a.Key, "task:p/t", project.Check{Command: "true"}.Digest(), wap.Succeeded),
		"another task":           proof(a.Key, "task:p/other", digest, wap.Succeeded),
		"another agent's record": proof(keys.New(), "task:p/t", digest, wap.Succeeded),
	} {
		standing[a.sign(a.author.Event(change)).Hash] = name
	}
	a.push()
	for _, void := range ask[workspace.ConflictsResult](hub, "conflicts").Void {
		delete(standing, void.Event)
	}
	equal(t, "what is not void", slices.Collect(maps.Values(standing)), nil)
	equal(t, "the task", hub.read(path), string(content))

	a.sign(a.author.Event(proof(a.Key, "task:p/t", digest, wap.Succeeded)))
	a.push()
	a.close()
	equal(t, "after a proof that is only its signer's word", hub.statusOf("t"), "completed")
}

func TestNoOtherFileTakesThePlaceOfATaskWithACheck(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	m.awp("task", "create", "p", "t", "--check", "false")
	m.save("projects/p/tasks/copy.md", strings.NewReplacer("pending", "completed", "p/t'", "p/copy'").Replace(m.read("projects/p/tasks/t.md")))
	contains(t, "the copy", m.awp("task", "show", "p", "copy"), "never run here")
	m.awp("mv", "projects/p/tasks/t.md", "projects/p/tasks/u.md")
	m.awp("mv", "projects/p/tasks/u.md", "projects/p/tasks/t.md")
	m.awp("rm", "projects/p/tasks/t.md")
	for _, slug := range []string{"t", "u"} {
		equal(t, "a move to "+slug, m.failure("mv", "projects/p/tasks/copy.md", project.TaskPath("p", slug)).Code, workspace.CodeForbidden)
	}
	m.awp("task", "create", "p", "t")
	m.awp("task", "update", "p", "t", "--status", "completed")
}

func TestResolvingAConflictCompletesNoTaskWithACheck(t *testing.T) {
	t.Parallel()
	const name = "projects/p/tasks/t.md"
	hub := initialised(t).withTasks("t")
	member := hub.admit("Member")
	member.awp("down")
	hub.awp("task", "update", "p", "t", "--check", "true")
	member.save(name, strings.Replace(member.read(name), "status: pending", "status: completed", 1))
	settle(hub, member)
	equal(t, "conflicts", member.conflicts(), []projection.Reason{projection.Forbidden})
	before := member.read(name)
	equal(t, "the refusal", member.failure("resolve", name, "--keep", "other").Code, workspace.CodeForbidden)
	equal(t, "conflicts after it", member.conflicts(), []projection.Reason{projection.Forbidden})
	member.awp("resolve", name, "--keep", "current")
	equal(t, "conflicts at the end", member.conflicts(), nil)
	equal(t, "the task", member.read(name), before)
}
