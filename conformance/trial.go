package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/awp/awp/wap"
)

// A trial is one check, with a store of its own.
type trial struct {
	Options
	ctx     context.Context
	dir     string
	started []*process
}

// A verdict ends a trial early, by panic, so that the checks read as plain stories.
type verdict struct {
	failure string
	// unusable is set if the producer does not speak the protocol.
	unusable bool
}

func (t *trial) failf(format string, args ...any) {
	panic(verdict{failure: fmt.Sprintf(format, args...)})
}

func (t *trial) abandon(format string, args ...any) {
	panic(verdict{fmt.Sprintf(format, args...), true})
}

func (t *trial) must(err error) {
	if err != nil {
		t.abandon("%v", err)
	}
}

func try(ctx context.Context, o Options, check func(*trial)) (v verdict) {
	t := &trial{Options: o, ctx: ctx}
	defer func() {
		for _, p := range t.started {
			p.kill()
		}
		_ = os.RemoveAll(t.dir)
		switch ended := recover().(type) {
		case nil:
		case verdict:
			v = ended
		default:
			panic(ended)
		}
	}()
	var err error
	t.dir, err = os.MkdirTemp("", "wap-conformance-")
	t.must(err)
	t.must(os.Mkdir(t.store(), 0o700))
	check(t)
	return v
}

func (t *trial) store() string { return filepath.Join(t.dir, "store") }

// run has a new process act on the usual intent, and kills it where the script stops, or else once it is done.
func (t *trial) run(s script) transcript {
	p := t.start()
	defer p.kill()
	steps := p.order(order{Order: orderRun, Intent: wap.JSON(usualIntent)}, s)
	if last := steps.last(); s.until != "" && last.Step != s.until {
		t.failf("the producer was done without sending the step %q: %s", s.until, last.Error)
	}
	return steps
}

// record returns the one in a step, which must be valid.
func record[T wap.Body](t *trial, s step) (signed wap.Signed[T]) {
	if len(s.Record) == 0 || string(s.Record) == "null" {
		t.failf("the producer's step %q has no record. %s", s.Step, s.Error)
	} else if err := signed.UnmarshalJSON(s.Record); err != nil {
		t.failf("the record in the step %q is invalid: %v", s.Step, err)
	}
	return signed
}

// dispatched returns the commitment on which the producer acted.
func (t *trial) dispatched(steps transcript) wap.Signed[wap.Commitment] {
	if len(steps.dispatches()) == 0 {
		t.failf("the producer did not dispatch a valid intent. %s", steps.last().Error)
	}
	return record[wap.Commitment](t, steps.dispatches()[0])
}

// obey gives an order that must succeed.
func (p *process) obey(o order) transcript {
	steps := p.order(o, script{})
	if failure := steps.last().Error; failure != "" {
		p.trial.failf("the order %q failed: %s", o.Order, failure)
	}
	return steps
}

// stored returns the experience that stands for a commitment, or else that itself, or else the zero record.
func (p *process) stored(id string) (stands wap.Record) {
	for _, data := range p.obey(order{Order: orderList}).last().Records {
		r, err := wap.Parse(data)
		if err != nil {
			p.trial.failf("a record in the producer's store is invalid: %v", err)
		}
		if c, _ := r.Commitment(); c.ID == id && (stands.Type == "" || r.Type == wap.TypeExperience) {
			stands = r
		}
	}
	return stands
}

// recovered returns a new process that has recovered the store.
func (t *trial) recovered() *process {
	p := t.start()
	p.obey(order{Order: orderRecover})
	return p
}
