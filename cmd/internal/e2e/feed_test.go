package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

func inBrief(changes []workspace.Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(c.Agent, " ", c.Kind, " ", c.Of, " ", c.Paths)), " "))
	}
	return lines
}

func TestTheFeedMissesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("early")
	away, gone, laptop := hub.admit("Away", "--role", "admin"), hub.admit("Gone"), hub.secondMachine()
	settle(hub, away, gone, laptop)
	for _, m := range []*machine{away, gone, laptop, hub} {
		m.awp("down")
	}
	away.awp("task", "create", "p", "late")
	away.awp("member", "remove", "Gone", "--force")
	laptop.awp("member", "remove", "Away", "--force")
	gone.awp("task", "create", "p", "doomed")
	hub.awp("up")
	hub.awp("artifact", "create", "notes")
	c := hub.api()
	feed, start := c.feed(""), lastCursor(hub.watched())
	got := feed.through(start)

	watch := hub.command("awp", "watch", "--json", "--after", start)
	printed := bufio.NewScanner(must(watch.StdoutPipe()))
	check(watch.Start())
	t.Cleanup(func() { _, _ = watch.Process.Kill(), watch.Wait() })

	hub.save("artifacts/notes.md", hub.read("artifacts/notes.md")+"The word is swordfish.\n")
	got = append(got, feed.through(lastCursor(hub.watched()))...)
	c.kill()
	signal(hub.daemonPID(), syscall.SIGKILL)
	hub.awp("up")
	gone.awp("sync")
	c = c.restart(hub)
	feed = c.feed("?after=now", "Last-Event-ID", lastCursor(got))

	// A removal takes back what it has not seen, even another removal.
	for _, m := range []*machine{away, laptop} {
		got = append(got, feed.through(lastCursor(hub.watched()))...)
		m.awp("sync")
	}
	got = append(got, feed.through(lastCursor(hub.watched()))...)
	hub.awp("redact", "--yes", "--text", "swordfish")
	all := hub.watched()
	got = append(got, feed.through(lastCursor(all))...)

	since := hub.watched("--after", start)
	const late, doomed = " file.create [projects/p/tasks/late.md]", " file.create [projects/p/tasks/doomed.md]"
	equal(t, "the changes", slices.Sorted(slices.Values(inBrief(since))), []string{
		"Away event.void" + late, "Away event.void member.remove []", "Away" + late, "Away member.remove []",
		"Founder event.redacted file.edit [artifacts/notes.md]", "Founder file.edit [artifacts/notes.md]", "Founder journal.redact []",
		"Founder member.remove []", "Gone event.valid" + doomed, "Gone event.void" + doomed, "Gone" + doomed,
	})
	equal(t, "the server's feed", inBrief(got), inBrief(all))
	for i, change := range since {
		printed.Scan()
		equal(t, "what the command printed", gjson.Get(printed.Text(), "cursor").Str, change.Cursor)
		equal(t, "what follows "+change.Cursor, inBrief(hub.watched("--after", change.Cursor)), inBrief(append([]workspace.Change(nil), since[i+1:]...)))
	}

	gones, want := hub.watched("--agent", "gone", "--kind", "task.create"), []string{"Gone" + doomed, "Gone event.void" + doomed, "Gone event.valid" + doomed}
	equal(t, "by agent and kind", inBrief(gones), want)
	equal(t, "by path", inBrief(hub.watched("--path", "./projects/p/tasks/doomed.md")), want)
	equal(t, "over HTTP", inBrief(c.feed("?agent=Gone&kind=task,artifact&path=projects/").through(lastCursor(gones))), want)
	equal(t, "another replica's cursor", laptop.failure("watch", "--once", "--after", start).Code, workspace.CodeStaleCursor)
	equal(t, "that over HTTP", c.send(http.MethodGet, "/v1/events?after="+lastCursor(laptop.watched()), "").refusal(), "Gone: stale-cursor")
}

func TestASlowReaderHoldsUpNobody(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	c := m.api()
	// Each reader's small buffer is soon full.
	slow := c
	slow.http = &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) { check(syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096)) })
	}}).DialContext}}
	asleep, awake := slow.feed("?kind=memory"), c.feed("?kind=memory")
	const writers, each = 16, 25
	var all sync.WaitGroup
	for writer := range writers {
		all.Go(func() {
			for i := range each {
				equal(t, "a write", c.post("write_memory", fmt.Sprintf(`{"content":"%d %d"}`, writer, i)).status, http.StatusOK)
			}
		})
	}
	all.Wait()
	want := m.watched("--kind", "memory")
	equal(t, "the changes", len(slices.CompactFunc(slices.Clone(want), func(a, b workspace.Change) bool { return a.Event == b.Event })), writers*each)
	equal(t, "the quick reader's", awake.through(lastCursor(want)), want)
	equal(t, "the slow reader's", asleep.through(lastCursor(want)), want)
}
