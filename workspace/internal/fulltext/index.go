package fulltext

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/replica"
)

// The index is kept with the state. The fold notes which files have changed, and the next search indexes those.
var registered = projection.Index{Name: "words", Covers: func(path string) bool { return !strings.HasPrefix(path, ".locks/") }}

func init() {
	projection.Register(projection.Area{Indexes: []projection.Index{registered}})
	replica.AfterErasure = append(replica.AfterErasure, dropErased)
}

// Its keys.
const (
	keyFile    = "f" // path → []shelved
	keyTotals  = "n" // shelf → search.Totals
	keyPosting = "p" // shelf, term, path → posting
	keyTerm    = "t" // shelf, term → nothing. It may outlast the term's postings.
)

// A shelf has the documents of one kind with the same readers. A search reads only the shelves that its agent may, so
// no other's private file has a part in a count or a score.
type shelf string

func shelfOf(kind kind, owner journal.Key) shelf {
	if owner == (journal.Key{}) {
		return shelf(rune(kind)) + "-"
	}
	return shelf(rune(kind)) + "+" + shelf(owner[:])
}

// shelved is what one of a file's documents has added.
type shelved struct {
	Shelf  []byte
	Terms  []string
	Totals search.Totals

	postings map[string][]byte
}

func postingKey(s shelf, term string) string { return keyPosting + string(s) + term + "\x00" }

// An indexer brings the index up to date.
type indexer struct {
	tx       *replica.Txn
	table    journal.Table
	stemmers []search.Stemmer
	// known has the keys of the terms that it has stored.
	known map[string]bool
}

// changedFiles returns the paths that have a card, which is blank. Indexing a file deletes that.
func changedFiles(tx *replica.Txn) (paths []string, err error) {
	err = tx.State.Cards(registered).Scan("", "", func(path string, _ []byte) error {
		paths = append(paths, path)
		return nil
	})
	return paths, err
}

// dropErased takes out the words that no file has any longer.
func dropErased(tx *replica.Txn) error {
	table := tx.State.Space(registered)
	pending, err := changedFiles(tx)
	if err != nil {
		return err
	}
	err = indexAll(tx, slices.DeleteFunc(pending, func(path string) bool {
		earlier, err := table.Get(keyFile + path)
		return earlier == nil && err == nil
	}))
	if err != nil {
		return err
	}
	count := 0
	return table.Scan(keyTerm, "", func(key string, _ []byte) error {
		if count++; count%1024 == 0 {
			tx.State.Pause()
		}
		isInUse, err := table.HasAny(keyPosting + key[len(keyTerm):] + "\x00")
		if isInUse || err != nil {
			return err
		}
		batch := tx.Store.NewBatch()
		batch.Delete(table, key)
		return batch.Commit(false)
	})
}

// progress is how far an open replica has indexed. It spares a search the stored list, whose deleted keys are slow to pass.
type progress struct{ mark uint64 }

func catchUp(tx *replica.Txn) (err error) {
	done := replica.PartOf[progress](tx.Replica)
	pending, next, isAll := tx.State.ChangedSince(done.mark)
	if pending = slices.DeleteFunc(pending, func(path string) bool { return !registered.Covers(path) }); isAll {
		pending, err = changedFiles(tx)
	}
	if err == nil {
		err = indexAll(tx, pending)
	}
	if err == nil {
		done.mark = next
	}
	if errors.Is(err, journal.ErrDiskFull) {
		tx.Notify("The newest changes are not searched, as %v.", err)
		return nil
	}
	return err
}

func indexAll(tx *replica.Txn, pending []string) (err error) {
	const group = 32
	x := indexer{tx: tx, table: tx.State.Space(registered), known: map[string]bool{}}
	for range runtime.GOMAXPROCS(0) {
		x.stemmers = append(x.stemmers, search.Stemmer{})
	}
	for done := 0; done < len(pending) && err == nil; done += group {
		if err = x.index(pending[done:min(done+group, len(pending))]); len(pending) > group {
			tx.State.Report("Indexing files", done, len(pending))
			tx.State.Pause()
			clear(x.known) // a redaction may have emptied the index meanwhile
		}
	}
	return err
}

func (x indexer) index(paths []string) error {
	const batchBytes = 2 << 20
	analysed, err := x.analyse(paths)
	batch, changes := x.tx.Store.NewBatch(), map[shelf]search.Totals{}
	for i := 0; i < len(paths) && err == nil; i++ {
		if err = x.replace(batch, paths[i], analysed[i], changes); err == nil && (batch.Size() > batchBytes || i == len(paths)-1) {
			err = x.commit(batch, changes)
		}
	}
	return err
}

// analyse works out the postings of some files, on all cores.
func (x indexer) analyse(paths []string) ([][]shelved, error) {
	analysed := make([][]shelved, len(paths))
	var workers errgroup.Group
	for n, stemmer := range x.stemmers {
		workers.Go(func() error {
			for i := n; i < len(paths); i += len(x.stemmers) {
				file, err := x.tx.State.FileAt(paths[i])
				if err != nil {
					return err
				} else if file.Path != paths[i] {
					continue
				}
				for _, d := range documentsOf(file) {
					postings, totals := stemmer.Postings(d.Document)
					analysed[i] = append(analysed[i],
						shelved{[]byte(shelfOf(d.kind, file.ID.Owner)), slices.Sorted(maps.Keys(postings)), totals, postings})
				}
			}
			return nil
		})
	}
	return analysed, workers.Wait()
}

func (x indexer) replace(batch *journal.Batch, path string, next []shelved, changes map[shelf]search.Totals) error {
	data, err := x.table.Get(keyFile + path)
	earlier, _ := codec.Decode[[]shelved](data) // a new file has none
	for _, old := range earlier {
		at, s := slices.IndexFunc(next, func(d shelved) bool { return slices.Equal(d.Shelf, old.Shelf) }), shelf(old.Shelf)
		for _, term := range old.Terms {
			if at < 0 || next[at].postings[term] == nil {
				batch.Delete(x.table, postingKey(s, term)+path)
			}
		}
		changes[s] = changes[s].Plus(old.Totals, -1)
	}
	for _, d := range next {
		s := shelf(d.Shelf)
		for term, posting := range d.postings {
			if batch.Set(x.table, postingKey(s, term)+path, posting); !x.known[string(s)+term] {
				x.known[string(s)+term] = true
				batch.Set(x.table, keyTerm+string(s)+term, nil)
			}
		}
		changes[s] = changes[s].Plus(d.Totals, 1)
	}
	if len(next) > 0 {
		batch.Set(x.table, keyFile+path, codec.Encode(next))
	} else if len(earlier) > 0 {
		batch.Delete(x.table, keyFile+path)
	}
	batch.Delete(x.tx.State.Cards(registered), path)
	return err
}

func (x indexer) commit(batch *journal.Batch, changes map[shelf]search.Totals) error {
	for s, change := range changes {
		totals, err := shelves{x.table, []shelf{s}}.totals()
		if err != nil {
			return err
		}
		batch.Set(x.table, keyTotals+string(s), codec.Encode(totals.Plus(change, 1)))
	}
	clear(changes)
	return batch.Commit(false)
}

// shelves are some of them as a [search.Index]. It names a file by its kind, and then its path.
type shelves struct {
	table journal.Table
	some  []shelf
}

func (all shelves) totals() (sum search.Totals, err error) {
	for _, s := range all.some {
		data, err := all.table.Get(keyTotals + string(s))
		if err != nil {
			return sum, err
		}
		totals, _ := codec.Decode[search.Totals](data) // an empty shelf has none
		sum = sum.Plus(totals, 1)
	}
	return sum, nil
}

func (all shelves) Postings(term string, visit func(file string, data []byte)) (err error) {
	for _, s := range all.some {
		prefix := postingKey(s, term)
		err = errors.Join(err, all.table.Scan(prefix, "", func(key string, data []byte) error {
			visit(string(s[:1])+key[len(prefix):], data)
			return nil
		}))
	}
	return err
}

func (all shelves) Terms(prefix string, visit func(term string)) (err error) {
	for _, s := range all.some {
		err = errors.Join(err, all.table.Scan(keyTerm+string(s)+prefix, "", func(key string, _ []byte) error {
			visit(key[len(keyTerm)+len(s):])
			return nil
		}))
	}
	return err
}
