package conformance

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/awp/awp/wap"
)

// A process is one life of the producer.
type process struct {
	trial  *trial
	orders io.Writer
	lines  chan []byte
	// kill returns once it is dead. It gets no chance to tidy up.
	kill   func()
	stderr string
}

func (t *trial) start() *process {
	cmd := exec.CommandContext(t.ctx, t.Command[0], t.Command[1:]...)
	cmd.Env = slices.Concat(os.Environ(), t.Env, []string{StoreVariable + "=" + t.store()})
	stderr, err := os.CreateTemp(t.dir, "stderr-")
	t.must(err)
	defer stderr.Close()
	cmd.Stderr = stderr
	in, err := cmd.StdinPipe()
	t.must(err)
	out, err := cmd.StdoutPipe()
	t.must(err)
	killAll := isolate(cmd)
	t.must(cmd.Start())
	p := &process{trial: t, orders: in, lines: make(chan []byte), stderr: stderr.Name()}
	go func() {
		defer close(p.lines)
		lines := bufio.NewScanner(out)
		for lines.Buffer(nil, 8*wap.MaxSize); lines.Scan(); {
			if line := strings.TrimSpace(lines.Text()); line != "" {
				p.lines <- []byte(line)
			}
		}
	}()
	p.kill = sync.OnceFunc(func() {
		killAll()
		defer time.AfterFunc(t.Patience, func() { _ = out.Close() }).Stop()
		for isOpen := true; isOpen; { // its output ends when the last of its processes has died
			_, isOpen = <-p.lines
		}
		_ = cmd.Wait()
	})
	t.started = append(t.started, p)
	return p
}

func send[T order | reply](p *process, message T) {
	_ = json.NewEncoder(p.orders).Encode(message) // if it has died, the next read says so
}

func (p *process) next() (s step) {
	select {
	case line, isOpen := <-p.lines:
		if !isOpen {
			said, _ := os.ReadFile(p.stderr)
			p.trial.abandon("it ended, or closed its stdout, before the step done. Its stderr ends: %s", strings.TrimSpace(string(said[max(len(said)-600, 0):])))
		} else if json.Unmarshal(line, &s) != nil || !slices.Contains([]stepName{persistCommitment, dispatch, observe, persistExperience, done}, s.Step) {
			p.trial.abandon("it wrote %.200q, which is not a step; the producer's own messages belong on stderr", line)
		}
	case <-time.After(p.trial.Patience):
		p.trial.abandon("it wrote no line within %v; the producer must flush each line", p.trial.Patience)
	}
	return s
}

// A script is how the suite plays an order. A step that it does not name goes well.
type script struct {
	replies map[stepName]reply
	// until is the step at which to leave the producer waiting.
	until stepName
}

// A transcript is the steps that followed an order.
type transcript []step

func (t transcript) dispatches() transcript {
	return slices.DeleteFunc(slices.Clone(t), func(s step) bool { return s.Step != dispatch })
}

func (t transcript) last() step { return t[len(t)-1] }

func (p *process) order(o order, s script) transcript {
	send(p, o)
	return p.follow(s)
}

func (p *process) follow(s script) (steps transcript) {
	const mostSteps = 50
	for {
		next := p.next()
		if steps = append(steps, next); next.Step == done || next.Step == s.until {
			return steps
		} else if len(steps) == mostSteps {
			p.trial.failf("it took %d steps, of which %d were dispatches, and was not done", mostSteps, len(steps.dispatches()))
		}
		if answer, isScripted := s.replies[next.Step]; isScripted {
			send(p, answer)
		} else {
			send(p, goesWell[next.Step])
		}
	}
}
