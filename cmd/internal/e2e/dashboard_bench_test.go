package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

// crowded returns a workspace with so many thousand files, of every kind, and ten times as many events.
func crowded(b *testing.B, thousands int) *machine {
	m, ctx, random, prose := initialised(b), b.Context(), rand.New(rand.NewPCG(5, 6)), prose()
	var editable []string
	write := func(count int, file func(n int) (path, frontmatter string)) {
		for n := range count * thousands {
			path, frontmatter := file(n)
			m.save(path, "---\n"+frontmatter+"\n---\n"+prose(60)+"\n")
			editable = append(editable, path)
		}
	}
	write(330, func(n int) (string, string) {
		return fmt.Sprintf("artifacts/a%d.md", n), fmt.Sprintf("type: knowledge-artifact\ntitle: %s\nversion: 1\nconfidence: 0.7\ntags: [notes]", prose(4))
	})
	write(20, func(n int) (string, string) {
		return fmt.Sprintf("projects/p%d.md", n), "type: project\nstatus: active\ntitle: " + prose(2)
	})
	write(350, func(n int) (string, string) { // half of them in one project
		status := []string{"pending", "in-progress", "completed", "review", "blocked"}[n%5]
		return fmt.Sprintf("projects/p%d/tasks/t%d.md", n%2*n%(20*thousands), n), fmt.Sprintf("type: task\ntitle: %s\nstatus: %s\npriority: medium\nblockedBy: [t%d]", prose(3), status, n-2-2*random.IntN(4))
	})
	write(120, func(n int) (string, string) {
		return fmt.Sprintf("contracts/c%d.md", n), "type: delegation-contract\nstatus: active\ndelegateSlug: r0\ntask: {description: " + prose(9) + "}\nevaluation: {criteria: {accuracy: 1}}"
	})
	write(10, func(n int) (string, string) {
		return fmt.Sprintf("swarms/s%d.md", n), "type: swarm\nstatus: recruiting\nroles: [{name: engineer, count: 2}]"
	})
	for n := range 70 * thousands {
		var entries strings.Builder
		for minute := range 50 {
			fmt.Fprintf(&entries, "- **09:%02d** — %s\n", minute, prose(12))
		}
		m.save("memory/"+time.Now().AddDate(0, 0, -n).Format(time.DateOnly)+".md", entries.String())
	}
	m.awp("agent", "add", "Other")
	m.awp("up")
	w := m.handle()
	for n := range 100 * thousands {
		must(w.Signal(ctx, workspace.SignalRequest{Slug: fmt.Sprint("r", n%2*n/2%(20*thousands)), AgentDID: "did:key:z1", AgentName: "Rated", Dimension: "reliability", Score: 0.7}))
	}
	for n := range 50 * thousands {
		intent := wap.Intent{Action: wap.Action{Name: "make", Input: wap.JSON(n)}, Predictions: []wap.Prediction{workspace.Expectation("", float64(n%10)/10)}}
		c := must(w.CommitPrediction(ctx, workspace.CommitRequest{Intent: intent, Setting: workspace.Setting{Sequence: fmt.Sprint("s", n/5)}}))
		must(w.ResolveCommitment(ctx, workspace.ResolveCommitmentRequest{ID: c.ID, Status: wap.Succeeded}))
	}
	for range 30 * thousands {
		must(w.Send(ctx, workspace.SendRequest{Peer: "other", Parts: []workspace.Part{{Kind: "text", Text: prose(20)}}}))
	}
	m.awp("down")
	for {
		missing := 10_000*thousands - int(ask[workspace.Status](m, "status").Journal.Events)
		if missing <= 0 {
			return m
		}
		for _, path := range editable[:min(missing, len(editable))] {
			m.save(path, m.read(path)+prose(6)+"\n")
		}
	}
}

// BenchmarkDashboard alternates each page between two workspaces, and reports the ratio of their medians.
func BenchmarkDashboard(b *testing.B) {
	var machines [2]*machine
	var sites [2]site
	for i, thousands := range []int{1, 10} {
		m := crowded(b, thousands)
		m.saveForeignSociety("a", 0.8, 0.9, 0.85)
		m.awp("up")
		started := time.Now()
		machines[i], sites[i] = m, m.dashboard()
		took, journal := time.Since(started), ask[workspace.Status](m, "status").Journal
		b.Logf("%d files and %d events: it starts in %v", journal.Files, journal.Events, took.Round(time.Millisecond))
	}
	compare := func(name string, do func(side int)) {
		b.Run(name, func(b *testing.B) { compare(b, "small", func() { do(1) }, func() { do(0) }) })
	}
	for _, page := range []string{
		"/", "/projects", "/projects/p0", "/projects/p0/tasks/t10", "/contracts", "/contracts/c0", "/threads", "/threads/*", "/artifacts", "/artifacts?page=9999", "/artifacts/a0?to=1",
		"/memory", "/search?q=w1x", "/search?q=w900x+w31x", "/search?q=%22w1x+w2x%22", "/reputation", "/reputation/r0", "/experiences", "/experiments", "/experiments/a/exp-a", "/swarm",
		"/journal", "/journal/*", "/journal?kind=letter", "/journal?path=artifacts/a0.md", "/journal?path=swarms", "/conflicts",
		"/files/", "/files/artifacts", "/files/artifacts/a0.md", "/projects/p0?text=w1x",
	} {
		paths := [2]string{page, page}
		for side, s := range sites {
			if list, isFirstOf := strings.CutSuffix(page, "/*"); isFirstOf {
				paths[side] = regexp.MustCompile(list + `/[^"]+`).FindString(s.get(list))
			}
		}
		compare(strings.ReplaceAll(page, "/", "|"), func(side int) { sites[side].get(paths[side]) })
	}
	compare("changing a task", func(side int) {
		title := fmt.Sprint("at ", time.Now().UnixNano())
		must(machines[side].handle().UpdateTask(b.Context(), workspace.TaskUpdate{ProjectSlug: "p0", TaskSlug: "t10", Title: &title}))
	})
}
