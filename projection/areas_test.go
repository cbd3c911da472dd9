package projection_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	artifacts "github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/projection/reputation"
	swarms "github.com/awp/awp/projection/swarm"
)

const (
	profileFile  = "reputation/bot.md"
	artifactFile = "artifacts/notes.md"
	contractFile = "contracts/c.md"
	projectFile  = "projects/p.md"
	swarmFile    = "swarms/s.md"
)

func signal(message string) reputation.Signal {
	return reputation.Signal{Path: profileFile, AgentDID: "did:example:bot", AgentName: "Bot", Dimension: "reliability", Score: 0.9, Message: message}
}

// furnish creates one file of each area, but for the profile, which the first signal makes.
func (r *replica) furnish() {
	r.apply(must(artifacts.New(artifacts.Artifact{Summary: artifacts.Summary{Slug: "notes"}}, r.did(), "", r.now)))
	r.apply(must(project.New(project.Project{Summary: project.Summary{Slug: "p"}, Owner: r.did()}, r.now)))
	r.apply(must(swarms.New(swarms.Swarm{Summary: swarms.Summary{Slug: "s", Goal: "g"}}, r.now)))
	r.apply(must(contract.New(contract.Contract{
		Summary: contract.Summary{Slug: "c", Status: "draft", Delegate: "did:example:bot", DelegateSlug: "bot"}, Delegator: r.did(), Description: "d",
	}, r.now)))
}

func (r *replica) did() string { return journal.KeyOf(r.key).String() }

func (r *replica) entry(path string) projection.Entry {
	must(r.directory.Capture(0, path))
	return must(r.state.FileAt(path))
}

// operate makes a random operation of some area, and puts mark in it if it has text.
func (s swarm) operate(r *replica, mark string) {
	s.unrevised[mark] = true
	taskFile := project.TaskPath("p", fmt.Sprint("t", s.IntN(4)))
	switch n := s.IntN(10); {
	case n < 2:
		r.apply(signal(mark))
		s.kept[profileFile] = append(s.kept[profileFile], mark)
	case n < 4:
		body := artifacts.Read(artifactFile, r.entry(artifactFile).Version.Content).Body
		r.apply(artifacts.Commit{Path: artifactFile, Message: mark, Body: rewrite(body, body+"body "+mark+"\n")})
		s.kept[artifactFile] = append(s.kept[artifactFile], "message: '"+mark, "body "+mark)
	case n < 7 && !r.entry(taskFile).Exists:
		r.apply(must(project.NewTask(project.Draft{Task: project.ReadTask(taskFile, nil), Description: mark}, r.now)))
	case n < 7 && s.IntN(2) == 0:
		delete(s.unrevised, mark) // a claim has no text
		s.contend(r, taskFile)
	case n < 7:
		from := project.ReadTask(taskFile, r.entry(taskFile).Version.Content).Status
		r.apply(project.TaskUpdate{
			Path: taskFile, Status: &projection.TextChange{From: from, To: pick(s, []string{"review", "completed"})}, Tags: projection.ListChange{Add: []string{mark}},
		})
	case n == 7:
		role := fmt.Sprint("role ", s.IntN(2))
		r.apply(swarms.Opening{Path: swarmFile, Role: role, Count: 1 + s.IntN(2)})
		r.apply(swarms.Appointment{Path: swarmFile, Places: []swarms.Place{{Role: role, DID: mark, Slug: "x"}}})
		r.apply(project.Membership{Path: projectFile, Slug: "m", To: &project.Member{DID: mark, Role: "r", Slug: "m"}})
		s.kept[swarmFile] = append(s.kept[swarmFile], mark)
	case n == 8:
		r.apply(contract.Advance{Path: contractFile, Status: pick(s, []string{"active", "completed"})})
		r.apply(contract.Evaluation{Path: contractFile, Scores: reputation.Scores{{Name: "accuracy", Value: s.Float64()}}}, signal(mark))
		s.kept[profileFile] = append(s.kept[profileFile], mark)
	default:
		name := r.log("entry " + mark)
		r.apply(memory.Compaction{Path: memory.LongTermFile, Pinned: []memory.Log{{Day: "2026-01-01", Content: mark}}}, memory.Retirement{Removal: r.entry(name).Removal()})
	}
}

// contend claims a task, by an arbiter that knows only what the replica does, or else ends the lease on it.
func (s swarm) contend(r *replica, path string) {
	me := must(r.state.Roster()).Member(journal.KeyOf(r.key))
	switch held := project.TenureOf(r.entry(path).Ledger).Lease; {
	case held.Agent != me.Agent.ID || held.Released:
		l := lease.Lease{Token: lease.Token{Sequence: held.Token.Sequence + 1 + s.Uint64N(3)}, Follows: held.Token, Member: me.Key, Agent: me.Agent.ID}
		r.apply(project.Claim{Path: path, Grant: l.Sign(s.replicas[0].key, r.store.ID(), path)})
	case s.IntN(2) == 0:
		r.apply(project.Release{Path: path, Token: held.Token})
	default:
		r.apply(project.TaskUpdate{Path: path, Token: held.Token, Status: &projection.TextChange{From: "in-progress", To: "completed"}})
	}
}

// checkAreas demands what no order of delivery may change.
func (s swarm) checkAreas(t *testing.T, files map[string]string) {
	for path, marks := range s.kept {
		for _, mark := range marks {
			equal(t, "occurrences of "+mark+" in "+path, strings.Count(files[path], mark), 1)
		}
	}
	profile := must(reputation.Read(profileFile, []byte(files[profileFile]), time.Time{}))
	equal(t, "sample size", profile.Dimensions["reliability"].SampleSize, len(s.kept[profileFile]))
	equal(t, "version", artifacts.Read(artifactFile, []byte(files[artifactFile])).Version, 1+len(s.kept[artifactFile])/2)
	var tasks []project.Task
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if filing.TypeOf(path) == "task" {
			tasks = append(tasks, project.ReadTask(path, []byte(files[path])))
		}
	}
	stored := project.Read(projectFile, []byte(files[projectFile])).Summary
	counted := stored
	counted.Count(tasks)
	equal(t, "counters", stored, counted)
}

func TestForbiddenEdits(t *testing.T) {
	for name, c := range map[string]struct{ path, from, to string }{
		"dropping a signal":     {profileFile, "score: 0.9\n    timestamp", "score: 1\n    timestamp"},
		"adding a signal":       {profileFile, "signals:\n", "signals:\n  - {source: x, dimension: reliability, score: 1}\n"},
		"taking a profile":      {profileFile, "did:example:bot", "did:example:me"},
		"setting a score":       {profileFile, "sampleSize: 1", "sampleSize: 50"},
		"dropping provenance":   {artifactFile, "  - agent: 'did:key", "  - agent: 'did:web"},
		"evaluating by hand":    {contractFile, "status: draft", "status: evaluated"},
		"taking over":           {contractFile, "delegator: 'did:key", "delegator: 'did:web"},
		"changing the criteria": {contractFile, "accuracy: 0.4", "accuracy: 0"},
	} {
		t.Run(name, func(t *testing.T) {
			a := founder(t, "a")
			a.furnish()
			a.apply(signal("first"))
			b := a.otherAgent("b", authority.Writer)
			before := b.entry(c.path).Version
			edited := strings.Replace(string(before.Content), c.from, c.to, 1)

			b.save(c.path, edited)
			equal(t, "findings", b.scan(), conditions{c.path: projection.Held})
			// A member may run any code, so the fold must refuse it too.
			journaltest.Append(t, b.store, b.author.Event(projection.NewEdit(c.path, before, []byte(edited))))
			a.receive(b)
			equal(t, "the file elsewhere", a.read(c.path), string(before.Content))
			equal(t, "void events", len(must(a.state.Voids())), 1)
		})
	}
}

func TestOnlyTheDelegatorEvaluates(t *testing.T) {
	a := founder(t, "a")
	a.furnish()
	b := a.otherAgent("b", authority.Writer)
	b.apply(contract.Evaluation{Path: contractFile, Scores: reputation.Scores{{Name: "accuracy", Value: 1}}})
	a.receive(b)
	equal(t, "status", contract.Read(contractFile, []byte(a.read(contractFile))).Status, "draft")
	equal(t, "void events", len(must(a.state.Voids())), 1)
}

func TestAnEditOfAProfileMergesWithSignals(t *testing.T) {
	a := founder(t, "a")
	a.apply(signal("first"))
	b := a.otherAgent("b", authority.Writer)
	a.apply(signal("second"))
	b.save(profileFile, strings.Replace(b.read(profileFile), "agentName: Bot", "agentName: Robot # renamed", 1)+"A note.\n")
	b.now = b.now.Add(time.Hour)
	settle(a, b)
	profile := must(reputation.Read(profileFile, []byte(a.read(profileFile)), a.now))
	equal(t, "profile", []any{profile.AgentName, len(profile.Signals), len(a.conflicts())}, []any{"Robot", 2, 0})
}

func TestAnOperationBringsBackWhatWasRemovedMeanwhile(t *testing.T) {
	a := founder(t, "a")
	a.furnish()
	a.apply(signal("first"))
	b := a.otherAgent("b", authority.Writer)
	a.apply(a.entry(artifactFile).Removal())
	a.apply(a.entry(profileFile).Removal())
	b.now = b.now.Add(time.Hour)
	body := artifacts.Read(artifactFile, b.entry(artifactFile).Version.Content).Body
	b.apply(artifacts.Commit{Path: artifactFile, Body: rewrite(body, body+"typed apart\n")})
	b.apply(signal("second"))
	settle(a, b)
	equal(t, "the text", strings.Count(a.read(artifactFile), "typed apart"), 1)
	equal(t, "signals", len(must(reputation.Read(profileFile, []byte(a.read(profileFile)), a.now)).Signals), 2)

	a.apply(a.entry(profileFile).Removal())
	afresh := signal("third")
	afresh.First = true
	a.apply(afresh)
	equal(t, "signals after a removal that was seen", len(must(reputation.Read(profileFile, []byte(a.read(profileFile)), a.now)).Signals), 1)
}

func TestOneSlugForTwoAgentsIsAConflict(t *testing.T) {
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	ours, theirs := signal("ours"), signal("theirs")
	ours.First, theirs.First, theirs.AgentDID, b.now = true, true, "did:example:other", b.now.Add(time.Hour)
	a.apply(ours)
	b.apply(theirs)
	settle(a, b)
	equal(t, "signals", len(must(reputation.Read(profileFile, []byte(b.read(profileFile)), a.now)).Signals), 1)
	equal(t, "the other's", strings.Count(string(b.conflicts()[0].Passages[0].Lost), "message: theirs"), 1)
}

func TestTheOtherOfTwoCreationsComesBackAfterLaterChanges(t *testing.T) {
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	file := project.TaskPath("p", "t")
	b.now = b.now.Add(time.Hour)
	a.apply(must(project.NewTask(project.Draft{Task: project.ReadTask(file, nil), Description: "earlier text"}, a.now)))
	b.apply(must(project.NewTask(project.Draft{Task: project.ReadTask(file, nil), Description: "later text"}, b.now)))
	b.apply(project.TaskUpdate{Path: file, Status: &projection.TextChange{From: "pending", To: "review"}})
	settle(a, b)
	content := must(reinstate.Content(a.conflicts()[0], []byte(a.read(file)), false))
	equal(t, "status and texts", []any{project.ReadTask(file, content).Status, bytes.Count(content, []byte("earlier text")), bytes.Count(content, []byte("later text"))}, []any{"review", 1, 0})
}

func rewrite(from, to string) *artifacts.Rewrite {
	return &artifacts.Rewrite{Text: []byte(to), Undo: merge.Diff([]byte(to), []byte(from))}
}
