package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/workspace"
)

// A steadyClient writes and reads a workspace's tasks without a pause.
type steadyClient struct {
	b      *testing.B
	w      *workspace.Workspace
	writes int
}

// during returns how long each write took while something else was done, and each read.
func (c *steadyClient) during(work func()) (writes, reads []time.Duration) {
	ctx, done := c.b.Context(), make(chan struct{})
	go func() {
		defer close(done)
		work()
		for range 200 { // for what the work leaves to the daemon's loops
			must(c.w.HubAddress(ctx))
		}
	}()
	for {
		select {
		case <-done:
			return writes, reads
		default:
			c.writes++
			update := workspace.TaskUpdate{ProjectSlug: "p0", TaskSlug: fmt.Sprint("t", c.writes%40), Title: new(fmt.Sprint("Title ", c.writes))}
			writes = append(writes, timed(func() { must(c.w.UpdateTask(ctx, update)) }))
			reads = append(reads, timed(func() { must(c.w.Task(ctx, workspace.TaskName{ProjectSlug: "p1", TaskSlug: "t9"})) }))
		}
	}
}

// BenchmarkWritesDuringOtherWork has one client use a hub with 100,000 events. It reports the slowest write, against
// the usual one, and the slowest read, while other work goes on.
func BenchmarkWritesDuringOtherWork(b *testing.B) {
	hub := seasoned(b, 100_000)
	member := hub.admit("Reader", "--role", "reader")
	client, large := steadyClient{b: b, w: hub.handle()}, make([]byte, 200<<20)
	rand.Read(large)
	check(durable.WriteFile(hub.path("large.bin"), large, 0o666))
	hub.awp("memory", "log", "The key is "+leak)
	settle(hub, member)
	hub.awaitQuiet()
	client.during(func() {})
	usual, _ := client.during(func() { time.Sleep(time.Second) })
	for _, step := range []struct {
		name string
		work func()
	}{
		{"nothing", func() { member.awp("up") }},
		{"rename", func() {
			member.awp("up", "--name", "Renamed")
			await(b, "the renamed folder", func() bool { _, err := os.Stat(hub.path("agents/renamed/SOUL.md")); return err == nil })
		}},
		{"role", func() { hub.awp("member", "role", "Renamed", "writer") }},
		{"removal", func() { hub.awp("member", "remove", "Renamed") }},
		{"first search", func() { hub.awp("search", "w900x") }},
		{"redaction", func() { hub.awp("redact", "--text", leak, "--yes") }},
		{"200 MiB", func() { hub.awp("add", "large.bin") }},
		{"5,000 new files", func() {
			for i := range 5000 {
				hub.save(fmt.Sprintf("memory/notes/%d.md", i), ordinaryEntry)
			}
			hub.awp("status")
		}},
	} {
		var writes, reads []time.Duration
		var took time.Duration
		b.Run(step.name, func(b *testing.B) {
			if writes == nil { // as a short one is run again
				took = timed(func() { writes, reads = client.during(step.work) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds(), "s")
			b.ReportMetric(slices.Max(writes).Seconds()*1000, "ms-write")
			b.ReportMetric(slices.Max(writes).Seconds()*1000/median(usual), "×usual")
			b.ReportMetric(slices.Max(reads).Seconds()*1000, "ms-read")
		})
	}
}
