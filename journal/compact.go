package journal

import (
	"cmp"
	"context"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// Compact rewrites the store's files, so that none holds what has been overwritten or deleted.
func (s *Store) Compact() error {
	g := s.engine
	usage := g.db.Metrics().DiskSpaceUsage()
	if err := g.checkRoom(int(min(usage, 256<<20)) + eventReserve); err != nil {
		return err
	}
	g.fs.forgetting.Store(true)
	defer g.fs.forgetting.Store(false)
	return g.guard(func() error {
		const keptLogs = 3 // each flush starts a log, and so uses up one of those that pebble keeps
		for range keptLogs + 2 {
			if err := cmp.Or(g.db.Set([]byte{keyScratch}, nil, pebble.NoSync), g.db.Flush()); err != nil {
				return g.explain(err)
			}
		}
		defer g.awaitDeletions()
		return g.explain(g.db.Compact(context.Background(), []byte{0}, []byte{0xff}, false))
	})
}

// awaitDeletions gives pebble a while to delete the tables that it has replaced. One that is still being read goes later.
func (g *engine) awaitDeletions() {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if tables := g.db.Metrics().Table; tables.ObsoleteCount+tables.ZombieCount == 0 {
			return
		}
	}
}
