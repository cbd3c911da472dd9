package e2e

import (
	"bytes"
	stdcmp "cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/workspace"
)

// ample bounds a wait that is expected to end at once.
const ample = time.Minute

// machine is a folder, and the commands that a user would run in it.
type machine struct {
	t         testing.TB
	dir, home string
	env       []string
	// bin, if set, has the programs of another release.
	bin string
	// wrap, if set, changes how each command runs.
	wrap func(*exec.Cmd)
}

func newMachine(t testing.TB) *machine { return machineAt(t, t.TempDir()) }

func machineAt(t testing.TB, dir string) *machine {
	check(os.MkdirAll(dir, 0o777))
	m := &machine{t: t, dir: must(filepath.EvalSymlinks(dir)), home: t.TempDir()}
	t.Cleanup(func() {
		if log, err := os.ReadFile(must(workspace.At(m.dir)).LogFile()); err == nil && t.Failed() {
			t.Logf("the end of the log in %s:\n%s", m.dir, log[max(0, len(log)-1500):])
		}
		stopDaemon(t, m.dir)
	})
	return m
}

func stopDaemon(t testing.TB, dir string) {
	down := exec.Command(filepath.Join(binDir, "awp"), "down", "--json", "-w", dir)
	down.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if out, err := down.Output(); err != nil && !bytes.Contains(out, []byte(workspace.CodeNoWorkspace)) {
		t.Errorf("stop the daemon: %v: %s", err, out)
	}
}

func initialised(t testing.TB) *machine {
	m := newMachine(t)
	m.awp("init", "--agent-name", "Founder")
	return m
}

func (m *machine) copyFrom(dir string) *machine {
	check(os.CopyFS(m.dir, os.DirFS(dir)))
	return m
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(stdcmp.Or(m.bin, binDir), program), args...)
	cmd.Dir, cmd.Env = m.dir, append([]string{"HOME=" + m.home, "TMPDIR=" + m.home, "PATH=" + os.Getenv("PATH")}, m.env...)
	if *racing {
		cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0 log_path="+raceLog())
	}
	if m.wrap != nil {
		m.wrap(cmd)
	}
	return cmd
}

type outcome struct {
	stdout, stderr string
	exit           int
}

func (m *machine) try(program string, args ...string) outcome {
	var stdout, stderr strings.Builder
	cmd := m.command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		panic(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (m *machine) run(program string, args ...string) string {
	m.t.Helper()
	o := m.try(program, args...)
	if o.exit != 0 {
		m.t.Fatalf("%s %q: exit %d\n%s%s", program, args, o.exit, o.stdout, o.stderr)
	}
	return o.stdout
}

func (m *machine) awp(args ...string) string {
	m.t.Helper()
	return m.run("awp", args...)
}

func ask[T any](m *machine, args ...string) (result T) {
	m.t.Helper()
	check(json.Unmarshal([]byte(m.awp(append(args, "--json")...)), &result))
	return result
}

// failure returns the error of a command that must fail.
func (m *machine) failure(args ...string) workspace.Error {
	m.t.Helper()
	var result struct{ Error workspace.Error }
	o := m.try("awp", append(args, "--json")...)
	if err := json.Unmarshal([]byte(o.stdout), &result); err != nil || o.exit == 0 {
		m.t.Fatalf("awp %q: exit %d\n%s%s", args, o.exit, o.stdout, o.stderr)
	}
	return result.Error
}

func (m *machine) invite(flags ...string) string {
	m.t.Helper()
	return strings.TrimSpace(m.awp(append([]string{"invite"}, flags...)...))
}

func (m *machine) join(token string, flags ...string) *machine {
	m.t.Helper()
	m.awp(append([]string{"join", token, "--timeout", ample.String()}, flags...)...)
	return m
}

func (m *machine) secondMachine() *machine { return newMachine(m.t).join(m.invite("--self")) }

// admit returns the machine of a new agent.
func (m *machine) admit(name string, inviteFlags ...string) *machine {
	m.t.Helper()
	return newMachine(m.t).join(m.invite(inviteFlags...), "--name", name)
}

// shared returns the files that every member has at the same path.
func (m *machine) shared() map[string]string {
	files := m.files()
	maps.DeleteFunc(files, func(path, _ string) bool { return filing.ScopeOf(path) != filing.Shared })
	return files
}

// agree settles machines, and demands of each the same events and shared files, and an audit that passes.
func agree(machines ...*machine) {
	t := machines[0].t
	t.Helper()
	settle(machines...)
	for i, m := range machines {
		of := fmt.Sprint(" of machine ", i)
		equal(t, "the events"+of, ask[workspace.SyncResult](m, "sync").Events, ask[workspace.SyncResult](machines[0], "sync").Events)
		equal(t, "the files"+of+", against a rebuild", m.files(), m.rebuilt())
		equal(t, "the shared files"+of, m.shared(), machines[0].shared())
	}
}

// settle leaves every machine with the events of all.
func settle(machines ...*machine) {
	for range 2 {
		for _, m := range machines {
			m.t.Helper()
			m.awp("sync", "--timeout", ample.String())
		}
	}
}

func (m *machine) daemonPID() int { return ask[workspace.Status](m, "status").Daemon.PID }

func signal(pid int, sig syscall.Signal) { check(syscall.Kill(pid, sig)) }

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) read(name string) string { return string(must(os.ReadFile(m.path(name)))) }

func (m *machine) save(name, content string) {
	check(os.MkdirAll(filepath.Dir(m.path(name)), 0o777))
	check(os.WriteFile(m.path(name), []byte(content), 0o666))
}

// tree returns the files below dir, by path.
func tree(dir string) map[string]string {
	files := map[string]string{}
	check(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, path))
			files[path] = string(content)
		}
		if errors.Is(err, fs.ErrNotExist) { // a running daemon's
			return nil
		}
		return err
	}))
	return files
}

// files returns what a user sees: the files that are not hidden.
func (m *machine) files() map[string]string {
	files := tree(m.dir)
	for path := range files {
		if strings.Contains("/"+path, "/.") {
			delete(files, path)
		}
	}
	return files
}

func (m *machine) rebuilt() map[string]string {
	m.t.Helper()
	out := m.t.TempDir()
	defer os.RemoveAll(out) // or a long run would fill the disk
	m.run("awp-replay", "rebuild", "--out", out)
	return tree(out)
}

// entries counts the bullets in the daily files, by their text.
func (m *machine) entries() map[string]int {
	counts := map[string]int{}
	for path, content := range m.files() {
		for line := range strings.Lines(content) {
			if _, text, isBullet := strings.Cut(line, "** — "); isBullet && strings.HasPrefix(path, "memory/") {
				counts[strings.TrimSpace(text)]++
			}
		}
	}
	return counts
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(outcome{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	// Asking often starts a process, so it is done ever more seldom.
	for started, timeout := time.Now(), time.After(ample); !holds(); {
		select {
		case <-time.After(min(10*time.Millisecond+time.Since(started)/10, time.Second)):
		case <-timeout:
			t.Fatalf("it never came about that %s", what)
		}
	}
}
