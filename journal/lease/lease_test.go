package lease

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestMergeDoesNotDependOnTheOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	account := func() Lease {
		return Lease{Token: Token{1, 1 + random.Uint64N(2)}, Expires: random.Int64N(3), Since: random.Int64N(3), Renewals: random.Uint64N(3), Released: random.IntN(4) == 0}
	}
	for range 5000 {
		a, b, c := account(), account(), account()
		if one, other := a.Merge(b).Merge(c), c.Merge(a.Merge(c)).Merge(b); one != other {
			t.Fatalf("%v, %v and %v give %v or %v", a, b, c, one, other)
		}
	}
}

func TestALeaseFromTheFutureLastsItsDurationOnce(t *testing.T) {
	now := time.UnixMilli(1_800_000_000_000)
	for _, ahead := range []time.Duration{2 * time.Minute, 24 * time.Hour, 365 * 24 * time.Hour} {
		granted := Lease{Token: Token{1, 1}, Since: now.Add(ahead).UnixMilli(), Expires: now.Add(ahead + time.Minute).UnixMilli()}
		later := now.Add(59 * time.Second)
		bounded := granted.Bounded(now).Merge(granted).Bounded(later) // the journal goes on saying what was granted
		if !bounded.Live(later) || bounded.Live(now.Add(time.Minute)) {
			t.Errorf("%v ahead: it ends after %v", ahead, time.UnixMilli(bounded.Expires).Sub(now))
		}
	}
	longest := Lease{Since: now.UnixMilli(), Expires: now.Add(MaxTTL).UnixMilli()}
	if longest.Bounded(now.Add(-time.Second)) != longest {
		t.Error("a clock that is a second behind changes a lease")
	}
}
