package e2e

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/awp/awp/internal/keys"
)

// usage is what one run of a program cost.
type usage struct {
	wall, cpu time.Duration
	peakMB    float64
}

// peakMB asks /proc, as a child's rusage starts from its parent's peak. It is 0 for a process that has ended.
func peakMB(pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return float64(status.VmHWM) / 1e6
}

func (m *machine) usageOf(program string, args ...string) usage {
	u, output, err := m.measure(program, args...)
	if err != nil {
		m.t.Fatalf("%s %s: %v\n%s", program, args[0], err, output)
	}
	return u
}

func (m *machine) measure(program string, args ...string) (u usage, _ string, _ error) {
	var output strings.Builder
	cmd, ended, started := m.command(program, args...), make(chan error), time.Now()
	cmd.Stdout, cmd.Stderr = &output, &output
	check(cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			u.peakMB = max(u.peakMB, peakMB(cmd.Process.Pid))
		case err := <-ended:
			u.wall, u.cpu = time.Since(started), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return u, output.String(), err
		}
	}
}

func standardVerificationsPerSecond() float64 {
	const count = 20_000
	key, header := keys.New(), make([]byte, 240)
	public, signature := key.Public().(ed25519.PublicKey), ed25519.Sign(key, header)
	return count / timed(func() {
		for range count {
			if !ed25519.Verify(public, header, signature) {
				panic("the signature does not verify")
			}
		}
	}).Seconds()
}

// A specimen is a hub of some size. What is slow to measure is measured when it is first asked for, and once.
type specimen struct {
	hub          func() *machine
	verify, join func() usage
}

func specimenOf(b *testing.B, events int) (s specimen) {
	s.hub = sync.OnceValue(func() *machine {
		m := seasoned(b, events)
		m.awp("up")
		m.awaitQuiet()
		return m
	})
	s.verify = sync.OnceValue(func() usage { return s.hub().usageOf("awp-replay", "verify") })
	s.join = sync.OnceValue(func() usage {
		token, second := s.hub().invite("--self"), newMachine(b)
		u := second.usageOf("awp", "join", token)
		second.awp("down")
		equal(b, "files", len(second.files()), len(s.hub().files()))
		return u
	})
	return s
}

// BenchmarkScale needs Linux. With -short, the larger journal has 100,000 events and not a million.
func BenchmarkScale(b *testing.B) {
	events := 1_000_000
	if testing.Short() {
		events /= 10
	}
	small, large := specimenOf(b, events/10), specimenOf(b, events)
	report := func(name string, metrics func() map[string]float64) {
		metrics = sync.OnceValue(metrics) // as one that took under a second is asked again
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			for unit, value := range metrics() {
				b.ReportMetric(value, unit)
			}
		})
	}
	report("verify small", func() map[string]float64 {
		u := small.verify()
		perCore := float64(events/10) / u.cpu.Seconds()
		return map[string]float64{"s": u.wall.Seconds(), "events/cpu-s": perCore, "×crypto/ed25519": perCore / standardVerificationsPerSecond()}
	})
	report("join small", func() map[string]float64 {
		return map[string]float64{"s": small.join().wall.Seconds(), "×verify": small.join().wall.Seconds() / small.verify().wall.Seconds()}
	})
	growth := func(from, to usage) map[string]float64 {
		return map[string]float64{"s": to.wall.Seconds(), "×small": to.wall.Seconds() / from.wall.Seconds(), "MB": to.peakMB}
	}
	report("verify large", func() map[string]float64 { return growth(small.verify(), large.verify()) })
	report("join large", func() map[string]float64 { return growth(small.join(), large.join()) })

	for _, command := range []string{"memory log entry-%d", "task update p0 t9 --title title-%d", "artifact show p%d-a0", "task show p%d t0"} {
		b.Run(strings.Join(strings.Fields(command)[:2], " "), func(b *testing.B) {
			on := func(m *machine) func() {
				n := 0
				return func() { n++; m.awp(strings.Fields(fmt.Sprintf(command, n%10))...) }
			}
			compare(b, "small", on(large.hub()), on(small.hub()))
		})
	}
	report("daemon", func() map[string]float64 {
		const idle = 2 * time.Minute // which has the longest gap between two scans twice
		pid := large.hub().daemonPID()
		large.hub().awp("search", "w0x")
		cpu := func() float64 { return must(must(procfs.NewProc(pid)).Stat()).CPUTime() }
		before := cpu()
		time.Sleep(idle)
		return map[string]float64{"%core-idle": 100 * (cpu() - before) / idle.Seconds(), "MB": peakMB(pid)}
	})
}
