package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

// withEvent returns a copy of a bundle that has other bytes for one event.
func withEvent(t *testing.T, file string, record journal.Record) string {
	in := must(os.Open(file))
	defer in.Close()
	reader, out := must(bundle.NewReader(in)), must(os.Create(filepath.Join(t.TempDir(), "changed.awp")))
	check(bundle.Write(out, reader.Header, func(yield func(journal.Record, error) bool) {
		for page, err := range reader.Pages {
			for _, r := range page {
				if r.Hash == record.Hash {
					r = record
				}
				yield(r, err)
			}
		}
	}))
	check(out.Close())
	return out.Name()
}

func TestAnIncompleteEventStopsNothing(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	sandbox := hub.admit("Sandbox")
	sandbox.awp("down")
	sandbox.save("artifacts/large.md", artifactWith(numbered("line %10d\n", 50_000)))
	sandbox.awp("status")
	sandbox.awp("artifact", "create", "after")
	hub.awp("down")
	from, to := sandbox.alter(), hub.alter()
	var half journal.Record
	for e, err := range from.Store.Scan(0) { // what the hub has when the sandbox dies
		if brief := must(e, err).Brief(journal.ChunkSize); len(brief) < len(e.Bytes()) {
			half = journal.Record{Hash: e.Hash, Bytes: brief}
		}
		journaltest.Ingest(t, to.Store, e.Brief(journal.ChunkSize))
	}
	from.close()
	to.close()
	hub.awp("up")

	member := hub.admit("Other")
	member.claim("t")
	agree(member, hub)
	contains(t, "what came after it", member.read("artifacts/after.md"), "# After")
	early, checkpoint := filepath.Join(t.TempDir(), "early.awp"), filepath.Join(t.TempDir(), "checkpoint.json")
	member.run("awp-replay", "export", early)
	check(os.WriteFile(checkpoint, []byte(member.run("awp-replay", "checkpoint")), 0o600))
	for _, m := range []*machine{hub, member} {
		equal(t, "what a sync reports", ask[workspace.SyncResult](m, "sync").Incomplete, []journal.Hash{half.Hash})
		contains(t, "the status", m.awp("status"), half.Hash.Short()+" is incomplete", "Sandbox")
		contains(t, "the audit", m.run("awp-replay", "verify", "--checkpoint", checkpoint), "Incomplete events", half.Hash.Short())
	}
	contains(t, "the bundle's audit", hub.run("awp-replay", "verify", "--bundle", early), half.Hash.Short())

	agree(sandbox, hub, member)
	equal(t, "the file, once the sandbox is back", member.read("artifacts/large.md"), sandbox.read("artifacts/large.md"))
	whole := filepath.Join(t.TempDir(), "whole.awp")
	member.run("awp-replay", "export", whole)
	member.run("awp-replay", "verify", "--checkpoint", checkpoint)
	var report audit.Report
	check(json.Unmarshal([]byte(hub.try("awp-replay", "verify", "--json", "--bundle", withEvent(t, whole, half)).stdout), &report))
	equal(t, "the faults of a bundle whose parts were cut out", report.Faults, []audit.Fault{{Event: half.Hash, Problem: "missing: its header is there, but not its parts"}})
}

func TestALeaseFromAWrongClockEndsAfterItsDuration(t *testing.T) {
	t.Parallel()
	for name, isHub := range map[string]bool{"on a hub": true, "alone": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := initialised(t).withTasks("brief", "long", "old")
			m.awp("agent", "add", "Other")
			if isHub {
				m.invite()
				m.awp("down")
			}
			a, then := m.alter(), time.Now().AddDate(1, 0, 0)
			self := journal.KeyOf(a.Key)
			for slug, l := range map[string]lease.Lease{
				"brief": {Since: then.UnixMilli(), Expires: then.Add(time.Second).UnixMilli()},
				"long":  {Since: then.UnixMilli(), Expires: then.Add(time.Hour).UnixMilli()},
				"old":   {Expires: then.UnixMilli()}, // of format 1, which has no duration
			} {
				l.Token, l.Member, l.Agent = lease.Token{Epoch: uint64(then.UnixMilli()), Sequence: 1}, self, self
				a.sign(a.author.Event(project.Claim{Path: taskFile(slug), Grant: l.Sign(a.Key, a.Store.ID(), taskFile(slug))}))
			}
			a.close()
			if isHub {
				m.awp("up")
			}

			held := m.failure("task", "claim", "p", "long", "--as", "other")
			equal(t, "the code while its holder may still count on it", held.Code, workspace.CodeHeld)
			equal(t, "it ends within its hour", time.Until(held.Holder.Expires) <= time.Hour, true)
			taken := map[string]bool{}
			await(t, "the queue has given out the other two", func() bool {
				var claim workspace.ClaimResult
				if o := m.try("awp", "task", "next", "--as", "other", "--json"); o.exit == 0 && json.Unmarshal([]byte(o.stdout), &claim) == nil {
					taken[claim.Slug] = true
				}
				return len(taken) >= 2
			})
			equal(t, "what it gave out", taken, map[string]bool{"brief": true, "old": true})
			renewed := ask[workspace.ClaimResult](m, "task", "renew", "p", "long", "--ttl", "2h")
			equal(t, "a renewal ends within its two hours", time.Until(renewed.Expires) <= 2*time.Hour, true)
			equal(t, "the lease in the journal", m.task("long").Lease.Expires, renewed.Expires)
		})
	}
}

func TestHugeFrontmatterIsRefusedUnread(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("t")
	huge := "list: [" + strings.Repeat("1,", 4<<20) + "1]\n"
	saves := map[string]string{
		taskFile("t"):          strings.Replace(m.read(taskFile("t")), "\n", "\n"+huge, 1),
		"artifacts/new.md":     "---\r\ntype: knowledge-artifact\r\n" + huge + "---\r\n",
		"memory/2026-01-01.md": "\ufeff---\n" + huge + "---\n",
	}
	want := conditions{}
	for path, content := range saves {
		m.saveByRename(path, content)
		want[path] = projection.Held
	}
	equal(t, "problems", m.problems(), want)
	for _, command := range []string{"awp status", "awp validate", "awp task list p", "awp search x", "awp add artifacts/new.md", "awp inspect", "awp memory compact", "awp-replay verify"} {
		words := strings.Fields(command)
		u, out, _ := m.measure(words[0], words[1:]...)
		if u.peakMB > 400 {
			t.Errorf("%s took %.0f MB, so it has parsed one", command, u.peakMB)
		}
		if words[1] == "status" || words[1] == "validate" || words[1] == "add" {
			contains(t, command, out, "artifacts/new.md", "limit of 1 MiB")
		}
	}
	for path, content := range saves {
		equal(t, path+" is as it was saved", m.read(path) == content, true)
	}
	refusal := m.model().call("artifact_write", fmt.Sprintf(`{"slug":"b","content":"x","tags":[%q]}`, strings.Repeat("t", 2<<20)))
	contains(t, "an operation", textOf(refusal), "limit")
}

func TestEditsThatMergePastTheLimitAreBothKept(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	base := artifactWith("The start.\n")
	for _, slug := range []string{"saved", "committed"} {
		hub.save("artifacts/"+slug+".md", base)
	}
	other := hub.admit("Other")
	other.awp("down")
	added := map[*machine]string{hub: strings.Repeat("h", 8<<20) + "\n", other: strings.Repeat("o", 8<<20) + "\n"}
	for m, text := range added {
		m.save("saved.tmp", base+text) // or else the daemon may also journal a half of it
		check(os.Rename(m.path("saved.tmp"), m.path("artifacts/saved.md")))
		m.save("body.txt", strings.TrimPrefix(base, artifactWith(""))+text)
		m.awp("artifact", "commit", "committed", "--file", "body.txt")
		m.awp("status")
	}
	settle(other, hub)

	conflicts := ask[workspace.ConflictsResult](other, "conflicts")
	equal(t, "void events", conflicts.Void, []projection.Void{})
	equal(t, "conflicts", len(conflicts.Conflicts), 2)
	for _, c := range conflicts.Conflicts {
		both := other.read(c.Path) + c.Passages[0].Other
		equal(t, "both edits of "+c.Path, strings.Contains(both, added[hub]) && strings.Contains(both, added[other]), true)
		contains(t, "keeping both", other.failure("resolve", c.ID, "--keep", "both").Message, "limit of 16 MiB")
		other.awp("resolve", c.ID, "--keep", "other")
		equal(t, "the other side of "+c.Path, strings.HasSuffix(other.read(c.Path), c.Passages[0].Other), true)
	}
}
