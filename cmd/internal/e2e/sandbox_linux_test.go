package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/awp/awp/workspace"
)

// With this first argument the test binary is a sandbox, as a harness's is. Its next two say whether to deny sockets,
// and which folder to make read-only. The rest is the command.
const sandboxArgument = "sandbox"

func init() {
	if len(os.Args) < 5 || os.Args[1] != sandboxArgument {
		return
	}
	runtime.LockOSThread()
	if dir := os.Args[3]; dir != "" {
		var mounted unix.Statfs_t
		check(unix.Statfs(dir, &mounted))
		locked := uintptr(mounted.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
		check(unix.Mount(dir, dir, "", unix.MS_BIND, ""))
		check(unix.Mount("", dir, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|locked, ""))
		check(os.Chdir(must(os.Getwd())))
	}
	if os.Args[2] != "" {
		denySockets()
	}
	check(syscall.Exec(os.Args[4], os.Args[4:], os.Environ())) //nolint:gosec // the test's own command
}

func denySockets() {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SOCKET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	check(unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)), 0, 0)) //nolint:gosec // as prctl takes it
}

// confined returns the machine as a command in a sandbox sees it. readOnly is a folder, or "".
func (m *machine) confined(deniesSockets bool, readOnly string) *machine {
	inner := *m
	inner.wrap = func(cmd *exec.Cmd) {
		cmd.Args = slices.Concat([]string{"", sandboxArgument, "", readOnly}, cmd.Args)
		if cmd.Path = must(os.Executable()); deniesSockets {
			cmd.Args[2] = "no sockets"
		}
		if readOnly != "" {
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
			}
		}
	}
	if err := inner.command("awp", "version").Run(); err != nil && os.Getenv("CI") != "true" {
		m.t.Skipf("this machine allows no sandbox: %v", err)
	}
	return &inner
}

func TestCommandsWorkWhereSocketsAreDenied(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a", "b")
	m.awp("agent", "add", "Other")
	inner := m.confined(true, "")
	for _, slug := range []string{"a", "b"} { // without a daemon, and with one
		equal(t, "the claim", ask[workspace.ClaimResult](inner, "task", "next").Slug, slug)
		inner.awp("memory", "log", "about "+slug)
		inner.awp("wap", "run", "--predict", "0.9", "--", "true")
		inner.send("other", "done with "+slug)
		inner.awp("task", "update", "p", slug, "--status", "done")
		for _, args := range [][]string{
			{"up", "--listen", "127.0.0.1:0"}, {"invite"}, {"grant", "other", "exec"}, {"share", "other"}, {"dashboard"},
		} {
			refusal := inner.failure(args...)
			equal(t, "the code of "+args[0], refusal.Code, workspace.CodeSandboxed)
			contains(t, "the cure", refusal.Message, "sandbox_workspace_write.network_access", "sandbox.excludedCommands")
		}
		m.awp("up")
	}
	equal(t, "entries", m.entries(), map[string]int{"about a": 1, "about b": 1})
	equal(t, "stopping the daemon", inner.failure("down").Code, workspace.CodeSandboxed)

	long := strings.Repeat("more than a pipe holds\n", 20_000) + "The end."
	m.save("long.txt", long)
	inner.awp("artifact", "create", "long", "--file", "long.txt")
	contains(t, "a long answer", inner.awp("artifact", "show", "long"), long)
	equal(t, "pipes that are left", len(must(os.ReadDir(m.path(".awp/pipe")))), 0)
}

func TestASandboxedMemberClaimsThroughItsDaemon(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("a")
	member := hub.admit("Member")
	inner := member.confined(true, "")
	member.awp("down")
	refusal := inner.failure("task", "claim", "p", "a")
	equal(t, "with no daemon", refusal.Code, workspace.CodeNoHub)
	contains(t, "the cure", refusal.Message, "awp up outside the sandbox")
	member.awp("up")
	inner.claim("a")
	equal(t, "a second claim", hub.try("awp", "task", "claim", "p", "a").exit, 3)
}

func TestReadingNeedsNoWriteAccess(t *testing.T) {
	t.Parallel()
	m, bare := initialised(t).withTasks("a"), newMachine(t)
	m.awp("memory", "log", "a journaled needle")
	m.save("MEMORY.md", "a needle saved by hand\n")
	bare.save(".awp/workspace.json", m.read(".awp/workspace.json"))
	bare.save("MEMORY.md", "a needle with no journal\n")
	contains(t, "a search", bare.confined(false, bare.dir).awp("search", "needle"), "with no journal")

	for _, state := range []string{"no daemon", "a daemon behind a denied socket"} {
		inner := m.confined(state != "no daemon", m.dir)
		inner.env = []string{"TMPDIR=" + m.dir}
		contains(t, "a search with "+state, inner.awp("search", "needle"), "journaled needle", "saved by hand")
		for _, args := range [][]string{
			{"status"}, {"prime"}, {"validate"}, {"task", "ready"}, {"task", "show", "p", "a"}, {"threads"}, {"tail", "--once"},
			{"wap", "list"}, {"conflicts"}, {"members"},
		} {
			inner.awp(args...)
		}
		inner.run("awp-replay", "verify")
		contains(t, "the log", inner.run("awp-replay", "log"), "memory/")
		client := inner.model("--harness", "codex")
		contains(t, "a tool", textOf(client.call("search", `{"query":"needle"}`)), "journaled needle")
		contains(t, "another", textOf(client.call("status", `{}`)), "You are Founder")
		refusal := inner.failure("memory", "log", "lost")
		equal(t, "a write with "+state, refusal.Code == workspace.CodeReadOnly, state == "no daemon")
		contains(t, "the cure", refusal.Message, "sandbox_workspace_write")
		m.awp("up")
	}
	equal(t, "entries", m.entries(), map[string]int{"a journaled needle": 1})
}
