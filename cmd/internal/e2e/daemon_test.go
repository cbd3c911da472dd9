package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/awp/awp/workspace"
)

// daemonsOf lists the live processes that serve a folder.
func daemonsOf(m *machine) (pids []int) {
	if runtime.GOOS != "linux" {
		m.t.Skip("this test reads /proc")
	}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if args, _ := os.ReadFile(path); strings.Contains(string(args), "\x00daemon\x00") && strings.Contains(string(args), m.dir+"\x00") {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}

func TestRacingStartsLeaveOneDaemon(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	outcomes := make([]outcome, 30)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() { outcomes[i] = m.try("awp", "up") })
	}
	racers.Wait()
	pid := m.daemonPID()
	equal(t, "daemons", daemonsOf(m), []int{pid})
	for _, o := range outcomes {
		contains(t, "the output of up", o.stdout+o.stderr, fmt.Sprintf("running (process %d)", pid))
	}
}

func TestKilledDaemonCostsNothing(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	before := ask[workspace.UpResult](m, "up")
	signal(before.Daemon.PID, syscall.SIGKILL)
	o := m.try("awp", "memory", "log", "next")
	equal(t, "exit code and stderr", fmt.Sprint(o.exit, o.stderr), "0")
	equal(t, "entries", m.entries(), map[string]int{"next": 1})
	equal(t, "the port", ask[workspace.UpResult](m, "up").Hub.Listen, before.Hub.Listen)
}

func TestFrozenDaemonIsNamed(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	pid := ask[workspace.UpResult](m, "up").Daemon.PID
	signal(pid, syscall.SIGSTOP)
	thaw := sync.OnceFunc(func() { signal(pid, syscall.SIGCONT) })
	defer thaw()
	failure := m.failure("memory", "log", "refused")
	equal(t, "code", failure.Code, workspace.CodeFrozen)
	contains(t, "the error", failure.Message, fmt.Sprintf("process %d", pid), "5s")

	thaw()
	m.awp("memory", "log", "thawed")
	equal(t, "entries", m.entries(), map[string]int{"thawed": 1})
}

func TestDaemonOfADeletedWorkspaceExits(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("up")
	equal(t, "daemons", len(daemonsOf(m)), 1)
	await(t, "the folder is deleted", func() bool { return os.RemoveAll(m.dir) == nil })
	await(t, "the daemon exits", func() bool { return len(daemonsOf(m)) == 0 })
	if _, err := os.Stat(m.dir); err == nil {
		t.Errorf("the daemon brought back %v", tree(m.dir))
	}
}

func TestLongPath(t *testing.T) {
	t.Parallel()
	long := func() *machine {
		return machineAt(t, filepath.Join(t.TempDir(), strings.Repeat("long name ", 20)+"é"))
	}
	a := long()
	a.awp("init")
	b := long().join(a.invite("--self"))
	b.awp("memory", "log", "far down")
	settle(b, a)
	equal(t, "entries", a.entries(), map[string]int{"far down": 1})
	if a.daemonPID() == b.daemonPID() {
		t.Error("both workspaces reach one daemon")
	}
}

func TestForegroundDaemon(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	cmd := m.command("awp", "daemon")
	check(cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	await(t, "it runs the hub", func() bool { return ask[workspace.Status](m, "status").Hub.Connected })
	equal(t, "a second one", m.failure("daemon").Code, workspace.CodeBusy)
	signal(cmd.Process.Pid, syscall.SIGTERM)
	check(cmd.Wait())
}

func TestCopyOfAHubJoinsIt(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	hub.awp("up")
	hub.awp("down")
	copied := newMachine(t).copyFrom(hub.dir)
	hub.awp("memory", "log", "original")
	copied.awp("memory", "log", "copy")
	copied.join(hub.invite("--self"))
	settle(copied, hub)
	equal(t, "entries", hub.entries(), map[string]int{"original": 1, "copy": 1})
	equal(t, "files", copied.files(), hub.files())
}

func TestDemo(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	contains(t, "the demo", m.awp("demo"), "Planner has it until", "goes offline", "Written on the desktop", "The three replicas hold the same events")
	equal(t, "what it left behind", len(must(os.ReadDir(m.home))), 0)
}

func TestAnOldTokenDoesNotMoveTheHub(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member, old := hub.secondMachine(), hub.invite()
	hub.awp("up", "--listen", "127.0.0.2:0")
	settle(member) // it was connected, so it has followed
	member.join(old)
	equal(t, "the address", ask[workspace.Status](member, "status").Hub.URLs, ask[workspace.Status](hub, "status").Hub.URLs)
}

func TestSyncSendsTheSaveThatItCaptures(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	b := a.secondMachine()
	b.awp("down")
	a.awp("memory", "log", "first")
	path := ask[workspace.LogResult](a, "memory", "log", "second").Path
	settle(b)
	b.save(path, b.read(path)[:40])
	a.save(path, a.read(path)+"more\n")
	settle(a)
	equal(t, "events", ask[workspace.SyncResult](b, "sync").Events, ask[workspace.SyncResult](a, "sync").Events)
	equal(t, "conflicts", ask[workspace.Status](a, "status").Conflicts, 1)
}

func TestADaemonOutlivesItsSocket(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	pid := ask[workspace.UpResult](m, "up").Daemon.PID
	m.rm(".awp/run/socket")
	equal(t, "the daemon of the next command", m.daemonPID(), pid)
	m.rm(".awp/run/socket")
	m.save(".awp/run/socket", "something else")
	equal(t, "the daemon once its socket was replaced", m.daemonPID(), pid)
	m.rm(".awp/run")
	equal(t, "the daemon once its lock is gone too", m.daemonPID(), pid)
	m.rm(".awp/run/socket")
	contains(t, "awp down", m.awp("down"), fmt.Sprint("process ", pid))
	await(t, "it has ended", func() bool { return len(daemonsOf(m)) == 0 })
}
