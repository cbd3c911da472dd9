package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/awp/awp/workspace"
)

// A running command is one in the background, whose errors go to a file.
type running struct {
	*exec.Cmd
	t      testing.TB
	stderr string
}

func (m *machine) begin(args ...string) running {
	plain, stderr := m.command("awp", args...), must(os.CreateTemp(m.home, "stderr"))
	defer stderr.Close()
	cmd := exec.CommandContext(m.t.Context(), plain.Path, args...) // which ends with the test
	cmd.Dir, cmd.Stderr, cmd.Env = plain.Dir, stderr, slices.Concat(plain.Env, []string{"PATH=" + binDir + ":" + os.Getenv("PATH")})
	check(cmd.Start())
	return running{cmd, m.t, stderr.Name()}
}

func (r running) said() string { return string(must(os.ReadFile(r.stderr))) }

func (r running) ends(exit int) string {
	r.t.Helper()
	if _ = r.Wait(); r.ProcessState.ExitCode() != exit {
		r.t.Fatalf("%q ended with %v:\n%s", r.Args, r.ProcessState, r.said())
	}
	return r.said()
}

// lingers is a command that starts a child, notes that one's process id in the file pid, and never ends.
const lingers = `sleep 600 & echo $! >pid.new && mv pid.new pid; wait`

// awaitChild returns a wait for the end of the child that [lingers] has started.
func (m *machine) awaitChild() (awaitEnd func()) {
	m.t.Helper()
	await(m.t, "the command runs", func() bool { _, err := os.Stat(m.path("pid")); return err == nil })
	pid := strings.TrimSpace(m.read("pid"))
	check(os.Remove(m.path("pid")))
	return func() {
		m.t.Helper()
		await(m.t, "the command's child has ended", func() bool {
			stat, _ := os.ReadFile("/proc/" + pid + "/stat")
			return syscall.Kill(must(strconv.Atoi(pid)), 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func (m *machine) outcomes(name string) string {
	return asJSON(ask[workspace.TaskHistory](m, "task", "history", name)).Get("attempts.#.outcome").Raw
}

func TestAWorkerSettlesEachTaskByItsCommand(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	for _, slug := range []string{"good", "bad", "flaky", "review", "self", "leak"} {
		m.awp("task", "create", "p", slug, "--tag", "auto", "--description", "Text of "+slug)
	}
	m.awp("task", "create", "p/after", "--blocked-by", "good", "--tag", "Auto")
	m.awp("task", "create", "p/later", "--tag", "auto", "--defer", "3d")
	m.awp("task", "create", "p/untagged")
	m.awp("task", "create", "p/by-hand", "--tag", "auto")
	m.claim("by-hand")
	script := `cat >"${AWP_TASK#p/}.in"; grep -q 'type: task' "$AWP_TASK_FILE" || exit 9; echo "printed by $AWP_TASK"
		case $AWP_TASK in
		p/bad) exit 7;;
		p/flaky) [ "$AWP_ATTEMPT" = 2 ];;
		p/review) awp task update "$AWP_TASK" --status review --token "$AWP_TOKEN";;
		p/self) awp task update "$AWP_TASK" --status done --summary Mine --token "$AWP_TOKEN" && awp task create p/found --tag auto;;
		p/leak) echo ghp_` + `Zq8kPm3xVn7RtYw2LcBd5HfJg9SaEu4NoKi6;;
		esac`
	said := m.begin("work", "p", "--tag", "auto", "-j", "3", "--backoff", "10ms", "--drain", "--share-output", "--", "sh", "-c", script).ends(0)
	contains(t, "the summary", said, "6 completed, 4 failed, 1 blocked, 1 released", "1 deferred", "1 without the tags that you asked for")
	for slug, want := range map[string]string{
		"good": `["completed"]`, "bad": `["failed","failed","failed"]`, "flaky": `["failed","completed"]`,
		"review": `["released"]`, "self": `["completed"]`, "found": `["completed"]`, "later": `[]`,
	} {
		equal(t, slug, m.outcomes("p/"+slug), want)
	}
	equal(t, "statuses", []string{m.shown("p/bad").Status, m.shown("p/review").Status}, []string{"blocked", "review"})
	contains(t, "a retry's input", m.read("bad.in"), "Text of bad", "exit status 7: printed by p/bad")
	contains(t, "a successor's input", m.read("after.in"), "p/good (completed): printed by p/good")
	contains(t, "a secret in the output", m.shown("p/leak").Summary, "left out")

	m.awp("task", "retry", "p/bad")
	m.begin("work", "--tag", "auto", "--backoff", "10ms", "--drain", "--", "sh", "-c", "echo private; echo private >&2; false").ends(0)
	equal(t, "output that is shared unasked", strings.Contains(m.read("projects/p/tasks/bad.md"), "private"), false)
	m.save("no-interpreter", "#!/absent\n")
	check(os.Chmod(m.path("no-interpreter"), 0o700))
	contains(t, "a command that cannot start", m.begin("work", "--", "./no-interpreter").ends(1), "cannot be started")
	equal(t, "its task", m.outcomes("p/untagged"), `["released"]`)
}

func TestAWorkerStopsItsCommand(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks()
	m := hub.admit("Worker")
	worker := m.begin("work", "--", "sh", "-c", lingers)
	hub.awp("task", "create", "p/a")
	ends := m.awaitChild()
	settle(m, hub)
	hub.awp("task", "update", "p/a", "--assignee", "Founder")
	ends()
	equal(t, "who can take it now", ask[workspace.ClaimResult](hub, "task", "next").Slug, "a")

	hub.awp("task", "create", "p/b")
	ends = m.awaitChild()
	signal(worker.Process.Pid, syscall.SIGTERM)
	ends()
	contains(t, "its report", worker.ends(0), "p/b released")
	equal(t, "ready after SIGTERM", hub.offered(), []string{"p/b"})

	worker = m.begin("work", "--ttl", "3s", "--", "sh", "-c", lingers)
	ends = m.awaitChild()
	signal(worker.Process.Pid, syscall.SIGKILL)
	ends()

	worker = m.begin("work", "--ttl", "3s", "--", "sh", "-c", lingers)
	ends = m.awaitChild()
	hub.awp("down")
	ends()
	hub.awp("up")
	m.awaitChild()
	contains(t, "with the hub gone", worker.said(), "no hub renewed the lease")
	contains(t, "the attempts", m.outcomes("p/b"), `["released","expired","released",`)
}

func TestALockHasOneHolder(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	equal(t, "the command's exit code", hub.try("awp", "lock", "x", "--", "sh", "-c", "exit 7").exit, 7)
	member := hub.admit("Member")
	var contenders []running
	for i := range 6 {
		contenders = append(contenders, []*machine{hub, member}[i%2].begin("lock", []string{"src", "./src/"}[i/3], "--", "sh", "-c",
			`cd "$0" && mkdir inside && awp locks >/dev/null && echo "$AWP_LOCK" >>.turns && rmdir inside`, hub.dir))
	}
	for _, c := range contenders {
		c.ends(0)
	}
	equal(t, "turns", hub.read(".turns"), strings.Repeat("src\n", 6))

	holder := member.begin("lock", "deploy", "--", "sh", "-c", lingers)
	ends := member.awaitChild()
	refusal := hub.try("awp", "lock", "deploy", "--timeout", "0", "--", "true")
	equal(t, "another's exit code", refusal.exit, 3)
	contains(t, "its message", refusal.stderr, "Member has it")
	settle(member, hub)
	hub.awp("unlock", "deploy", "--token", ask[workspace.LocksResult](hub, "locks").Locks[0].Token)
	ends()
	holder.ends(3)

	holder = member.begin("lock", "deploy", "--ttl", "3s", "--", "sh", "-c", lingers)
	ends = member.awaitChild()
	signal(holder.Process.Pid, syscall.SIGKILL)
	ends()
	hub.awp("lock", "deploy", "--", "true")
	agree(hub, member)
}

var fleetTasks = flag.Int("fleet.tasks", 150, "how many tasks the fleet drains")

func TestAFleetDrainsABacklogWhileItIsKilled(t *testing.T) {
	t.Parallel()
	hub, random := initialised(t), rand.New(rand.NewPCG(1, 2))
	var backlog strings.Builder
	isBad := func(i int) bool { return i%25 == 24 }
	for i := range *fleetTasks {
		var links []string
		for range min(i, random.IntN(3)) {
			if other := random.IntN(i); !isBad(other) {
				links = append(links, fmt.Sprintf(`{"depends_on_id":"t-%d","type":"blocks"}`, other))
			}
		}
		fmt.Fprintf(&backlog, `{"id":"t-%d","title":"bad is %v","dependencies":[%s]}`+"\n", i, isBad(i), strings.Join(links, ","))
	}
	hub.save(".issues.jsonl", backlog.String())
	hub.awp("task", "import", ".issues.jsonl", "--project", "p")
	machines := []*machine{hub, hub.admit("Second"), hub.admit("Third")}
	hub.save(".runs", "")
	// The first run of every 37th task kills its worker, which is then started again.
	const script = `echo "$AWP_TASK" >>"$0"; [ $((${AWP_TASK#p/t-} % 37))/$AWP_ATTEMPT != 5/1 ] || kill -9 $PPID
		! grep -q "bad is true"`
	var workers sync.WaitGroup
	var kills atomic.Int64
	for i := range 10 {
		workers.Go(func() {
			for exit := -1; exit != 0 && t.Context().Err() == nil; {
				w := machines[i%3].begin("work", "p", "--drain", "--ttl", "10s", "--backoff", "50ms", "--", "sh", "-c", script, hub.path(".runs"))
				_ = w.Wait()
				if exit = w.ProcessState.ExitCode(); exit > 0 {
					t.Error(w.said())
					return
				}
				kills.Add(int64(-exit))
			}
		})
	}
	for _, share := range []int{4, 2} {
		for runs := 0; runs < *fleetTasks/share; runs = strings.Count(hub.read(".runs"), "\n") {
			await(t, "the work goes on", func() bool { return strings.Count(hub.read(".runs"), "\n") > runs })
		}
		signal(hub.daemonPID(), syscall.SIGKILL)
		hub.awp("up")
	}
	workers.Wait()
	equal(t, "workers were killed", kills.Load() >= int64(*fleetTasks/37), true)
	agree(machines...)
	digest, completions := ask[workspace.Digest](hub, "digest"), map[string]int{}
	for _, done := range digest.Done {
		completions[done.Task]++
	}
	for i := range *fleetTasks {
		if name := fmt.Sprint("p/t-", i); !isBad(i) {
			equal(t, "completions of "+name, completions[name], 1)
		} else if task := hub.shown(name); task.Status != "blocked" || len(task.Failures) < 3 || task.Failures[0].Reason == "" {
			t.Errorf("%s is %s, with the failures %v", name, task.Status, task.Failures)
		}
	}
	equal(t, "what is open", len(ask[workspace.TasksResult](hub, "task", "list", "--status", "completed").Tasks), len(completions))
	equal(t, "what is reported as blocked", len(digest.Blocked), *fleetTasks/25)
	contains(t, "the audit", hub.run("awp-replay", "verify"), "Nothing is altered")
	t.Logf("%d kills, %d runs, %d failures, %d conflicts", kills.Load(), strings.Count(hub.read(".runs"), "\n"), len(digest.Failed),
		ask[workspace.Status](hub, "status").Conflicts)
}

func TestAWorkerHeedsWhatItsCommandDidToTheTask(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("blocked", "deferred", "split", "failed")
	m.awp("task", "create", "p", "later", "--defer", "1d")
	worker := m.begin("work", "p", "--backoff", "1h", "--", "sh", "-c", `case $AWP_TASK in
		p/blocked) awp task update p/blocked --add-blocked-by later;;
		p/deferred) awp task update p/deferred --defer 1h; sleep 600 >/dev/null 2>&1 & echo $! >pid.new && mv pid.new pid;;
		p/split) awp task create p/part --parent split --defer 1h;;
		p/failed) awp task fail p/failed no; until awp task history p/failed | grep -q failed; do :; done; : >tidied;;
	esac`)
	m.awaitChild()()
	for name, outcome := range map[string]string{
		"blocked": "released", "deferred": "released", "split": "released", "failed": "failed",
	} {
		await(t, name+" is "+outcome, func() bool { return m.outcomes("p/"+name) == `["`+outcome+`"]` })
	}
	await(t, "the command has tidied up", func() bool { _, err := os.Stat(m.path("tidied")); return err == nil })
	retry := must(time.Parse(time.RFC3339, m.shown("p/failed").RetryAfter))
	equal(t, "the worker's backoff holds for awp task fail", time.Until(retry) > 30*time.Minute, true)
	signal(worker.Process.Pid, syscall.SIGHUP)
	worker.ends(0)
}

func TestThePartsOfATaskWaitWithIt(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("first")
	m.writeTask("p/epic", "blockedBy: [first, part]")
	m.writeTask("p/part", "parent: epic")
	m.writeTask("p/piece", "parent: [[part]]")
	m.writeTask("p/someday", "defer_until: 2099-01-01")
	m.writeTask("p/wish", "parent: someday")
	equal(t, "ready", m.offered(), []string{"p/first"})
	m.awp("task", "update", "p/first", "--status", "completed")
	m.awp("task", "update", "p/someday", "--defer", "")
	equal(t, "ready", m.offered(), []string{"p/piece", "p/wish"})
	m.awp("task", "update", "p/piece", "--parent", "")
	equal(t, "ready", m.offered(), []string{"p/part", "p/piece", "p/wish"})
}
