package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

// prose returns a source of so many words, which are as unevenly common as a language's: w0x most, w20000x least.
func prose() func(words int) string {
	ranks := rand.NewZipf(rand.New(rand.NewPCG(5, 6)), 1.1, 2, 20_000)
	return func(words int) string {
		var text strings.Builder
		for range words {
			fmt.Fprintf(&text, "w%dx ", ranks.Uint64())
		}
		return strings.TrimSpace(text.String())
	}
}

const eventsPerProject = 1000

// A pen puts events straight into a workspace's store, since a million commands would take hours.
type pen struct {
	store  *journal.Store
	author *projection.Author
	did    string
}

func (p pen) write(changes ...projection.Change) {
	for some := range slices.Chunk(changes, 1000) {
		var drafts []journal.Draft
		for _, change := range some {
			drafts = append(drafts, p.author.Event(change))
		}
		must(p.store.Append(drafts...))
	}
}

// written returns a new workspace with the events that a function writes, which make so many files at least.
func written(t testing.TB, files int, write func(pen)) *machine {
	m := initialised(t)
	key := must(keys.Load(m.path(".awp/private-key.pem")))
	store := must(journal.Open(m.path(".awp/replica/journal"), journal.Options{}))
	agent := authority.Fold(store.ID(), must(store.Critical())).Member(journal.KeyOf(key)).Agent
	write(pen{store, must(projection.NewAuthor(key, agent.Sealing)), agent.ID.String()})
	check(store.Close())
	if status := ask[workspace.Status](m, "status"); status.Journal.Files < files || status.Health.Status != "healthy" {
		t.Fatalf("%d files: %v", status.Journal.Files, status.Health.Warnings)
	}
	return m
}

// seasoned returns a workspace with so many events, and a tenth as many files.
func seasoned(t testing.TB, events int) *machine {
	return written(t, events/10, func(p pen) {
		words := prose()
		for n := range events / eventsPerProject {
			p.write(workOn(n, p.did, words)...)
		}
	})
}

// workOn returns the changes of one project, to 100 files. Of ten tasks, one each stays pending, in progress and in review.
func workOn(n int, did string, words func(int) string) (changes []projection.Change) {
	slug, now := fmt.Sprint("p", n), time.Now()
	add := func(c projection.Change) { changes = append(changes, c) }
	add(must(project.New(project.Project{Summary: project.Summary{Slug: slug, Title: words(3)}, Owner: did}, now)))
	for i := range 40 {
		task := project.Task{ProjectSlug: slug, Slug: fmt.Sprint("t", i), Title: words(5), BlockedBy: project.FullIDs(slug, []string{"t0"}[:min(i, 1)])}
		if i%10 == 8 { // which stays in progress
			task.Assignee = did
		}
		add(must(project.NewTask(project.Draft{Task: task, Description: words(30)}, now)))
		statuses := []string{"pending", "in-progress", "review", "completed"}
		for step := 1; step < min(len(statuses), 10-i%10); step++ {
			add(project.TaskUpdate{Path: project.TaskPath(slug, task.Slug), Status: &projection.TextChange{From: statuses[step-1], To: statuses[step]}})
		}
		note := artifact.Artifact{Summary: artifact.Summary{Slug: fmt.Sprint(slug, "-a", i), Title: words(4)}, Body: words(100) + "\n"}
		add(must(artifact.New(note, did, "", now)))
		add(artifact.Commit{Path: artifact.Path(note.Slug), Message: words(4), Confidence: new(0.8)})
	}
	for i := range 10 {
		summary := contract.Summary{Slug: fmt.Sprint(slug, "-c", i), Status: "active", Delegate: "did:key:z1", DelegateSlug: slug}
		add(must(contract.New(contract.Contract{Summary: summary, Delegator: did, Description: words(10)}, now)))
	}
	for i := range 50 {
		add(reputation.Signal{Path: reputation.Path(slug), AgentDID: "did:key:z1", AgentName: "Rated", Dimension: "reliability", Score: 0.7, First: i == 0})
	}
	const days = 8
	for i := 0; len(changes) < eventsPerProject; i++ {
		add(memory.NewLog(now.AddDate(0, 0, -1-n*days-i%days), words(12), nil))
	}
	return changes
}
