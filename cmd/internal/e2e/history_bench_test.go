package e2e

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

// quietlyUp starts a machine's daemon, and waits until that is quiet.
func (m *machine) quietlyUp() *machine {
	m.awp("up")
	m.awaitQuiet()
	return m
}

// BenchmarkLongFile compares the appends to one file from the 5,000th on with those from the 50th on.
func BenchmarkLongFile(b *testing.B) {
	now := time.Now()
	for _, file := range []struct {
		name    string
		entry   func(n int) projection.Change
		command []string
	}{
		{"log", func(int) projection.Change { return memory.NewLog(now, ordinaryEntry, nil) }, []string{"memory", "log", ordinaryEntry}},
		{"task", func(int) projection.Change {
			return project.Remark{Path: project.TaskPath("p", "t"), By: "Founder", Text: ordinaryEntry}
		}, []string{"task", "note", "p", "t", ordinaryEntry}},
		{"profile", func(n int) projection.Change {
			return reputation.Signal{Path: reputation.Path("r"), AgentDID: "did:key:z1", AgentName: "Rated", Dimension: "reliability", Score: 0.7, First: n == 0}
		}, []string{"reputation", "signal", "r", "--dimension", "reliability", "--score", "0.7"}},
	} {
		b.Run(file.name, func(b *testing.B) {
			after := func(count int) func() time.Duration {
				m := written(b, 0, func(p pen) {
					changes := []projection.Change{
						must(project.New(project.Project{Summary: project.Summary{Slug: "p"}, Owner: p.did}, now)),
						must(project.NewTask(project.Draft{Task: project.Task{ProjectSlug: "p", Slug: "t"}}, now)),
					}
					for n := range count - 1 {
						changes = append(changes, file.entry(n))
					}
					p.write(changes...)
				})
				return m.quietlyUp().timing("awp", file.command...)
			}
			late, early := after(5000), after(50)
			var r contest
			for b.Loop() {
				for range 10 {
					r.baseline, r.work = append(r.baseline, early()), append(r.work, late())
				}
			}
			r.report(b, "50th")
		})
	}
}

// revisions yields so many versions of a text of 200 lines. Each has one line changed.
func revisions(count int) iter.Seq[string] {
	return func(yield func(string) bool) {
		words, random, lines := prose(), rand.New(rand.NewPCG(1, 2)), make([]string, 200)
		for i := range lines {
			lines[i] = words(10) + "\n"
		}
		for ; count > 0 && yield(strings.Join(lines, "")); count-- {
			lines[random.IntN(len(lines))] = words(10) + "\n"
		}
	}
}

// withEdits returns a workspace whose MEMORY.md has been saved so many times.
func withEdits(b *testing.B, count int) *machine {
	m := initialised(b)
	m.awp("up")
	w := m.handle()
	for text := range revisions(count) {
		m.save("MEMORY.md", text)
		must(w.Add(b.Context(), workspace.FilesRequest{Paths: []string{"MEMORY.md"}}))
	}
	m.awp("down")
	return m
}

func BenchmarkArtifactDiff(b *testing.B) {
	withVersions := func(count int) *machine {
		m := initialised(b)
		m.awp("up")
		w := m.handle()
		for text := range revisions(count) {
			must(w.WriteArtifact(b.Context(), workspace.ArtifactRequest{Slug: "a", Content: &text}))
		}
		return m.quietlyUp()
	}
	few, many := withVersions(100), withVersions(1000)
	b.Run("last", func(b *testing.B) {
		compareTimes(b, "tenth", many.timing("awp", "artifact", "diff", "a"), few.timing("awp", "artifact", "diff", "a"))
	})
	b.Run("any two", func(b *testing.B) {
		anyTwo := func(m *machine, count int) func() {
			random := rand.New(rand.NewPCG(3, 4))
			return func() {
				m.awp("artifact", "diff", "a", fmt.Sprint(1+random.IntN(count)), fmt.Sprint(1+random.IntN(count)))
			}
		}
		compare(b, "tenth", anyTwo(many, 1000), anyTwo(few, 100))
	})
}

// BenchmarkReplayOfOneFile audits a file with 5,000 changes, against one with 500.
func BenchmarkReplayOfOneFile(b *testing.B) {
	now := time.Now()
	appended := func(first []projection.Change, entry func(n int) projection.Change) func(*testing.B, int) *machine {
		return func(b *testing.B, count int) *machine {
			return written(b, 0, func(p pen) {
				changes := slices.Clone(first)
				for n := range count {
					changes = append(changes, entry(n))
				}
				p.write(changes...)
			})
		}
	}
	for _, file := range []struct {
		name string
		with func(*testing.B, int) *machine
	}{
		{"edits", withEdits},
		{"log", appended(nil, func(int) projection.Change { return memory.NewLog(now, ordinaryEntry, nil) })},
		{"commits", appended(
			[]projection.Change{must(artifact.New(artifact.Artifact{Summary: artifact.Summary{Slug: "a"}}, "did:key:z1", "", now))},
			func(int) projection.Change { return artifact.Commit{Path: artifact.Path("a"), Message: "A commit."} },
		)},
	} {
		b.Run(file.name, func(b *testing.B) {
			compareTimes(b, "tenth", file.with(b, 5000).timing("awp-replay", "verify"), file.with(b, 500).timing("awp-replay", "verify"))
		})
	}
}

// BenchmarkBlame compares it with git's, for a file with the same 500 edits.
func BenchmarkBlame(b *testing.B) {
	ours, theirs := withEdits(b, 500), newMachine(b)
	theirs.git("init")
	for text := range revisions(500) {
		theirs.save("MEMORY.md", text)
		theirs.git("add", "MEMORY.md")
		theirs.git("commit", "-m", "An edit.")
	}
	compare(b, "git", func() { ours.run("awp-replay", "blame", "MEMORY.md") }, func() { theirs.git("blame", "MEMORY.md") })
}
