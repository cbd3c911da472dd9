package journal

import "slices"

// Receipt says what [Store.Ingest] did. Events that the store already had are not counted.
type Receipt struct {
	Stored int
	// Hashes are what the inputs' headers hash to.
	Hashes   []Hash
	Rejected []Rejection
	Waiting  []Orphan
	// Unattested are the inputs with a masked part that no mark vouches for yet. Only their headers were taken.
	Unattested []int
	// Unmasked counts the inputs that still have text which this store has erased.
	Unmasked int
}

// Rejection is an event that is malformed or forged. It was not stored.
type Rejection struct {
	// Input is its position among the inputs, or -1 if it had waited since an earlier call.
	Input  int
	Event  Hash
	Reason error
}

// Orphan is a well-signed event that names a parent which the store lacks.
type Orphan struct {
	Event, Parent Hash
}

// Ingest verifies encoded events, in any order, and returns once the new ones are durable.
// A complete copy of an incomplete event completes it. The error is the store's own:
// bad input shows only in the receipt.
func (s *Store) Ingest(events ...[]byte) (Receipt, error) {
	var receipt Receipt
	candidates, err := s.examine(events)
	if err != nil {
		return receipt, err
	}
	var arrivals []arrival
	size := 0
	for i, c := range candidates {
		if receipt.Hashes = append(receipt.Hashes, c.event.Hash); c.unmasked {
			receipt.Unmasked++
		}
		if c.unattested && c.err == nil {
			receipt.Unattested = append(receipt.Unattested, i)
		}
		if c.err != nil {
			receipt.Rejected = append(receipt.Rejected, Rejection{i, c.event.Hash, c.err})
		} else if !c.known {
			arrivals = append(arrivals, arrival{c.event, i, len(c.data)})
			size += len(c.data)
		}
	}
	if len(arrivals) == 0 {
		return receipt, nil
	}
	if err := s.commit(size, func(tx *transaction) error { return tx.admit(arrivals, &receipt) }); err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

type arrival struct {
	*Event
	input int
	size  int
}

func (tx *transaction) admit(queue []arrival, receipt *Receipt) error {
	for ; len(queue) > 0; queue = queue[1:] {
		a := queue[0]
		if stored, err := tx.place(a.Hash); err != nil {
			return err
		} else if stored != nil {
			if err := tx.fill(a.Event, *stored, receipt); err != nil {
				return err
			}
			continue
		}
		parents, err := tx.knownParents(a.Event)
		if err != nil {
			return err
		}
		if len(parents) < len(a.Parents) {
			missing := a.Parents[len(parents)]
			tx.waiting.add(missing, a)
			receipt.Waiting = append(receipt.Waiting, Orphan{a.Hash, missing})
			continue
		}
		if err := checkLinks(a.Event, parents); err != nil {
			receipt.Rejected = append(receipt.Rejected, Rejection{a.input, a.Hash, err})
			continue
		}
		if err := tx.write(a.Event, tx.graph.link(a.Event, parents, false), nil); err != nil {
			return err
		}
		receipt.Stored++
		queue = append(queue, tx.waiting.release(a.Hash)...)
	}
	receipt.Waiting = slices.DeleteFunc(receipt.Waiting, func(o Orphan) bool { return tx.added[o.Parent] != nil })
	return nil
}

// knownParents returns the places of e's parents, up to the first that is missing.
func (tx *transaction) knownParents(e *Event) (parents []*place, err error) {
	for _, h := range e.Parents {
		p, err := tx.place(h)
		if p == nil {
			return parents, err
		}
		parents = append(parents, p)
	}
	return parents, nil
}

// fill logs a stored event again if e brings the parts that it lacks.
func (tx *transaction) fill(e *Event, stored place, receipt *Receipt) error {
	if stored.Complete || !e.Complete() {
		return nil
	}
	earlier, err := tx.list(hashKey(prefixHash, e.Hash))
	if err != nil {
		return err
	}
	receipt.Stored++
	tx.filled = append(tx.filled, tx.graph.Length)
	return tx.write(e, &stored, earlier)
}

// waitingRoom holds events until their parents come. It may forget them, as repair fetches them again.
type waitingRoom struct {
	byParent map[Hash][]arrival
	size     int
}

const waitingLimit = 32 << 20

func (w *waitingRoom) add(parent Hash, a arrival) {
	if w.byParent == nil || w.size > waitingLimit {
		*w = waitingRoom{byParent: map[Hash][]arrival{}}
	}
	a.input = -1
	w.byParent[parent] = append(w.byParent[parent], a)
	w.size += a.size
}

func (w *waitingRoom) release(parent Hash) []arrival {
	children := w.byParent[parent]
	delete(w.byParent, parent)
	for _, a := range children {
		w.size -= a.size
	}
	return children
}
