package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
)

// findMissing names only the causes: an event that merely follows a faulty one is counted, not listed.
func (r *Replay) findMissing() error {
	referrers := map[journal.Hash]string{r.store.ID(): "it is the journal's first event"}
	for _, head := range r.source.Claims.Heads {
		referrers[head] = "it is listed among the newest events"
	}
	for event, parent := range r.unplaced {
		if has, err := r.store.Has(event); err != nil {
			return err
		} else if has {
			delete(r.unplaced, event)
		} else if parent != (journal.Hash{}) {
			referrers[parent] = min(cmp.Or(referrers[parent], "~"), "event "+event.Short()+" refers to it")
		}
	}
	for event, referrer := range referrers {
		has, err := r.store.Has(event)
		if err != nil {
			return err
		}
		if _, recorded := r.unplaced[event]; !has && !recorded {
			r.fault(event, "missing: %s", referrer)
		}
	}
	err := r.findIncomplete()
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return slices.Compare(a.Event[:], b.Event[:]) })
	return err
}

func (r *Replay) findIncomplete() error {
	incomplete, err := r.store.Incomplete()
	roster, rosterErr := r.state.Roster()
	if err = cmp.Or(err, rosterErr); err != nil {
		return err
	}
	var redactions Report
	if len(incomplete) > 0 {
		err = r.listRedactions(&redactions)
	}
	for _, event := range incomplete {
		marking := slices.DeleteFunc(slices.Clone(redactions.Redactions), func(x Redaction) bool { return !slices.Contains(x.Masked, event) })
		if copied, _ := r.masked.Get(string(event[:])); copied != nil && len(marking) > 1 {
			r.fault(event, "unattested: several redactions mask it, and none vouches for the combined result. "+
				"If they were concurrent, run awp sync on a machine that made one of them")
		} else if copied != nil {
			r.fault(event, "altered: a part is masked in a way that no valid redaction attests")
		} else if e, err := r.store.Get(event); err != nil || !roster.Disowns(e) { // what is void needs no parts
			r.incomplete = append(r.incomplete, event)
		}
	}
	r.checkIncomplete()
	return err
}

// checkIncomplete tells an event whose parts never came, as its source says, from one whose parts have been cut out.
func (r *Replay) checkIncomplete() {
	if vouched := r.source.Claims; r.source.Signed {
		if vouched.Incomplete = r.incomplete; vouched.Verify() {
			r.source.Claims = vouched
		}
	}
	neverCame := setOf(r.source.Claims.Incomplete)
	r.incomplete = slices.DeleteFunc(r.incomplete, func(event journal.Hash) bool {
		if !neverCame[event] {
			r.fault(event, "missing: its header is there, but not its parts")
		}
		return !neverCame[event]
	})
}

func setOf(hashes []journal.Hash) map[journal.Hash]bool {
	set := map[journal.Hash]bool{}
	for _, h := range hashes {
		set[h] = true
	}
	return set
}

// holdParts adds a fault for each event that was whole when a checkpoint was made, and now lacks its parts.
func (r *Replay) holdParts(c journal.Checkpoint, head journal.Hash, when string) error {
	newest, err := r.store.Get(head)
	lacked := setOf(c.Incomplete)
	for i := 0; err == nil && i < len(r.incomplete); i++ {
		var e *journal.Event
		if e, err = r.store.Get(r.incomplete[i]); err == nil && newest.Includes(e) && !lacked[e.Hash] {
			r.fault(e.Hash, "missing: the checkpoint of %s covers this event's parts, but they are not here", when)
		}
	}
	return err
}

// checkClaims looks for events that were slipped in, unless other faults already explain a difference.
func (r *Replay) checkClaims() error {
	claims, isWhole := r.source.Claims, len(r.faults) == 0
	if r.source.Signed && !claims.Verify() {
		r.fault(journal.Hash{}, "the bundle's header is altered: its signature does not match")
		return nil
	}
	for _, head := range r.store.Heads() {
		if isWhole && !slices.Contains(claims.Heads, head) {
			r.fault(head, "added: it is neither one of the newest events that the bundle lists, nor an ancestor of one")
		}
	}
	roster, err := r.state.Roster()
	if err == nil && isWhole && r.source.Signed && roster.Member(claims.Signer) == nil {
		r.fault(journal.Hash{}, "the bundle's header is signed by %s, who is not a member", claims.Signer)
	}
	return err
}

// shortestPin is in hex digits. A forger could try first events until a shorter start matched.
const shortestPin = 32

// Pin adds a fault unless the journal has an id that starts with these hex digits.
func (r *Replay) Pin(id string) error {
	if id = strings.ToLower(strings.TrimSpace(id)); len(id) < shortestPin || strings.Trim(id, "0123456789abcdef") != "" {
		return fmt.Errorf("a journal's id is 64 hex digits, and at least the first %d are needed; awp status --json and awp-replay verify print the whole id", shortestPin)
	} else if !strings.HasPrefix(r.store.ID().String(), id) {
		r.fault(journal.Hash{}, "this is another journal: %s, not %s", r.store.ID(), id)
	}
	return nil
}

// Hold adds a fault for each way in which the journal falls short of an earlier checkpoint.
func (r *Replay) Hold(c journal.Checkpoint) error {
	when := time.UnixMilli(int64(c.Time)).UTC().Format(time.RFC3339)
	roster, err := r.state.Roster()
	switch {
	case err != nil:
		return err
	case !c.Verify():
		r.fault(journal.Hash{}, "the checkpoint is altered: its signature does not match")
		return nil
	case c.Journal != r.store.ID():
		r.fault(journal.Hash{}, "this is another journal: %s, where the checkpoint of %s names %s", r.store.ID(), when, c.Journal)
		return nil
	}
	before := len(r.faults)
	for _, head := range c.Heads {
		if has, err := r.store.Has(head); err != nil {
			return err
		} else if !has {
			r.fault(head, "missing: the checkpoint of %s covers this event, so the history was cut or replaced", when)
		} else if err := r.holdParts(c, head, when); err != nil {
			return err
		}
	}
	if len(r.faults) == before && roster.Member(c.Signer) == nil {
		r.fault(journal.Hash{}, "the checkpoint is signed by %s, who is not a member", c.Signer)
	}
	return nil
}

// Faults returns those found so far.
func (r *Replay) Faults() []Fault { return append([]Fault{}, r.faults...) }
