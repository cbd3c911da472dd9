package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/awp/awp/journal/lease"
)

var epoch = time.Now()

func monotonic() int64 { return int64(time.Since(epoch)) }

type verdict string

const (
	// unknown is for a call that no hub confirmed. It may take effect at any later time, or never.
	unknown verdict = ""
	granted verdict = "granted"
	refused verdict = "refused"
)

// A leaseCall is a claim or a release, with its outcome.
type leaseCall struct {
	task, agent string
	isClaim     bool
	// givesBack marks the release by which a claim that could not be journaled ends its lease, if it got one.
	givesBack bool
	verdict   verdict
	// token is the one won or released or, with holder, the one that was in the way.
	token  lease.Token
	holder string
	// excuse is what was said of an unknown one.
	excuse string
}

// leaseState is one task's. While it is held, a zero token is one that nobody has been told yet.
type leaseState struct {
	holder         string
	token, highest lease.Token
	// isUntold is set if no claim has returned the lease to its holder.
	isUntold bool
}

// admits reports whether the present lease can be an agent's with a token.
func (s leaseState) admits(agent string, token lease.Token) bool {
	return s.holder == agent && (s.token == token || s.token.IsZero() && token.Compare(s.highest) > 0)
}

func (s leaseState) step(c leaseCall) (legal bool, next leaseState) {
	switch {
	case c.isClaim && c.verdict == granted:
		return s.holder == "" && c.token.Compare(s.highest) > 0, leaseState{c.agent, c.token, c.token, false}
	case c.isClaim && c.verdict == refused:
		return s.admits(c.holder, c.token), leaseState{c.holder, c.token, c.token, s.isUntold}
	case c.isClaim && s.holder == "":
		return true, leaseState{holder: c.agent, highest: s.highest, isUntold: true}
	case c.givesBack && s.holder == c.agent && s.isUntold:
		return true, leaseState{highest: s.highest}
	case !c.isClaim && !c.givesBack && s.admits(c.agent, c.token): // even if it was refused, since a retry can find its own work done
		return true, leaseState{highest: c.token}
	}
	return c.verdict != granted, s
}

var leaseModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byTask := map[string][]porcupine.Operation{}
		for _, op := range history {
			call, _ := op.Input.(leaseCall)
			byTask[call.task] = append(byTask[call.task], op)
		}
		var parts [][]porcupine.Operation
		for _, ops := range byTask {
			parts = append(parts, withoutIdleClaims(ops))
		}
		return parts
	},
	Init: func() any { return leaseState{} },
	Step: func(state, input, _ any) (bool, any) {
		s, _ := state.(leaseState)
		call, _ := input.(leaseCall)
		return s.step(call)
	},
}

// withoutIdleClaims keeps only as many of an agent's unconfirmed claims, and of their give-backs, as it had leases that
// it was not told of. Each doubles the search, and leaving one out can only make the check stricter.
func withoutIdleClaims(history []porcupine.Operation) []porcupine.Operation {
	untold, told := map[string]int{}, map[lease.Token]bool{}
	for _, wanted := range []verdict{granted, refused} {
		for _, op := range history {
			if call, _ := op.Input.(leaseCall); call.isClaim && call.verdict == wanted && !told[call.token] {
				told[call.token] = true
				untold[call.holder]++
			}
		}
	}
	toGiveBack := maps.Clone(untold)
	return slices.DeleteFunc(history, func(op porcupine.Operation) bool {
		call, _ := op.Input.(leaseCall)
		if call.givesBack {
			toGiveBack[call.agent]--
			return toGiveBack[call.agent] < 0
		} else if !call.isClaim || call.verdict != unknown {
			return false
		}
		untold[call.agent]--
		return untold[call.agent] < 0
	})
}

func describeHistory(history []porcupine.Operation) string {
	var text strings.Builder
	for _, op := range history {
		fmt.Fprintf(&text, "%v to %v: %+v\n", time.Duration(op.Call), time.Duration(op.Return), op.Input)
	}
	return text.String()
}

func TestLeaseModelFindsFaults(t *testing.T) {
	one, two := lease.Token{Sequence: 1}, lease.Token{Sequence: 2}
	claim := func(agent string, token lease.Token) leaseCall {
		return leaseCall{agent: agent, isClaim: true, verdict: granted, token: token}
	}
	release := func(token lease.Token) leaseCall { return leaseCall{agent: "a", verdict: granted, token: token} }
	unconfirmed, giveBack := leaseCall{agent: "a", isClaim: true}, leaseCall{agent: "a", givesBack: true}
	refusal := leaseCall{isClaim: true, verdict: refused, holder: "a", token: one}
	for name, c := range map[string]struct {
		calls []leaseCall
		legal bool
	}{
		"in turn":                       {[]leaseCall{claim("a", one), release(one), claim("b", two)}, true},
		"two holders":                   {[]leaseCall{claim("a", one), claim("b", two)}, false},
		"a lower token":                 {[]leaseCall{claim("a", two), release(two), claim("b", one)}, false},
		"a stale refusal":               {[]leaseCall{claim("a", one), release(one), {isClaim: true, verdict: refused, holder: "a", token: one}}, false},
		"a lease given back":            {[]leaseCall{unconfirmed, refusal, giveBack, claim("b", two)}, true},
		"a lease that nobody gave back": {[]leaseCall{unconfirmed, refusal, claim("b", two)}, false},
		"a made-up release":             {[]leaseCall{release(one)}, false},
	} {
		var history []porcupine.Operation
		for i, call := range c.calls {
			history = append(history, porcupine.Operation{Input: call, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		equal(t, name, porcupine.CheckOperations(leaseModel, history), c.legal)
	}
	_, held := leaseState{}.step(claim("a", one))
	_, after := held.step(giveBack)
	equal(t, "the holder of a confirmed lease after a give-back", after.holder, "a")
}
