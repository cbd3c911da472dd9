package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/awp/awp/workspace"
)

// checkRetained demands each acknowledged entry once, any other at most once, and no edit that nobody made.
func checkRetained(t *testing.T, m *machine, acknowledged []string) {
	t.Helper()
	status := ask[workspace.Status](m, "status")
	equal(t, "problems", fmt.Sprint(status.Problems, status.Conflicts), "[] 0")
	entries := m.entries()
	for _, text := range acknowledged {
		equal(t, text, entries[text], 1)
	}
	for text, n := range entries {
		equal(t, text, n, 1)
	}
	equal(t, "rebuilt files", m.rebuilt(), m.files())
	if log := m.run("awp-replay", "log", "--path", "memory"); strings.Count(log, " logged ") != strings.Count(log, "\n") {
		t.Errorf("a crash invented an edit:\n%s", log)
	}
}

func TestKilledCommandsLoseNothing(t *testing.T) {
	t.Parallel()
	m, random := initialised(t), rand.New(rand.NewPCG(1, 0))
	var acknowledged []string
	// The span follows the command's own duration, so that kills fall all over it on any machine.
	for span, killed, i := 20*time.Millisecond, 0, 0; killed < 60 || len(acknowledged) < 20; i++ {
		text := fmt.Sprint("entry ", i)
		cmd := m.command("awp", "memory", "log", text)
		check(cmd.Start())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		timer.Stop()
		switch {
		case err == nil:
			acknowledged, span = append(acknowledged, text), span*9/10
		case cmd.ProcessState.Exited():
			t.Fatalf("after %d kills: %v", killed, err)
		default:
			killed, span = killed+1, span*21/20
		}
	}
	checkRetained(t, m, acknowledged)
}

func TestKilledDaemonsLoseNothing(t *testing.T) {
	t.Parallel()
	hub, random := initialised(t), rand.New(rand.NewPCG(2, 0))
	machines := []*machine{hub, hub.secondMachine()}
	var acknowledged []string
	for round := range 12 {
		m := machines[round%2]
		pid := ask[workspace.UpResult](m, "up").Daemon.PID
		var writers sync.WaitGroup
		finished := make(chan struct{}, 8)
		for i := range cap(finished) {
			text := fmt.Sprintf("round %d entry %d", round, i)
			acknowledged = append(acknowledged, text) // a command outlives its daemon
			writers.Go(func() {
				if o := m.try("awp", "memory", "log", text); o.exit != 0 {
					t.Errorf("%s: %s", text, o.stderr)
				}
				finished <- struct{}{}
			})
		}
		for range 1 + random.IntN(cap(finished)-1) {
			<-finished
		}
		signal(pid, syscall.SIGKILL)
		writers.Wait()
		m.awp("up")
	}
	settle(machines...)
	for _, m := range machines {
		checkRetained(t, m, acknowledged)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	for name, withDaemon := range map[string]bool{"with a daemon": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			disk := t.TempDir()
			if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk).CombinedOutput(); err != nil {
				t.Skipf("a small disk cannot be mounted here, so only package journal's simulated one is tested: %s", out)
			}
			t.Cleanup(func() { check(exec.Command("umount", "-l", disk).Run()) })
			m := machineAt(t, disk+"/workspace")
			m.awp("init")
			if withDaemon {
				m.awp("up")
			}
			m.awp("memory", "log", "before")

			if err := os.WriteFile(disk+"/filler", make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("the disk is not full: %v", err)
			}
			failure := m.failure("memory", "log", "refused")
			equal(t, "code", failure.Code, workspace.CodeDiskFull)
			contains(t, "the error", failure.Message, "disk is full", "free some space")

			check(os.Remove(disk + "/filler"))
			m.awp("memory", "log", "after")
			equal(t, "entries", m.entries(), map[string]int{"before": 1, "after": 1})
			checkRetained(t, m, nil)
		})
	}
}

func TestHubLosesItsStream(t *testing.T) {
	t.Parallel()
	for name, whileRunning := range map[string]bool{"while it runs": true, "while it is down": false} {
		t.Run(name, func(t *testing.T) {
			hub := initialised(t)
			member := hub.secondMachine()
			member.awp("memory", "log", "before")
			settle(member)
			if !whileRunning {
				hub.awp("down")
			}
			stream := hub.path(".awp/replica/stream")
			contains(t, "the stream", fmt.Sprint(tree(stream)), "memory.log")
			check(os.RemoveAll(stream))
			hub.awp("up")
			member.awp("memory", "log", "after")
			settle(member)

			newcomer := hub.secondMachine()
			equal(t, "entries", newcomer.entries(), map[string]int{"before": 1, "after": 1})
			equal(t, "files", newcomer.files(), member.files())
			member.awp("memory", "log", "live")
			await(t, "the hub has a stream again", func() bool { return len(tree(stream)) > 0 })
			await(t, "a new entry arrives unasked", func() bool { return newcomer.entries()["live"] == 1 })
		})
	}
}
