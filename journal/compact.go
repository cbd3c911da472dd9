package journal

import (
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
			if err := g.flush(); err != nil {
				return err
			}
		}
		defer g.awaitDeletions()
		if err := g.db.Compact(context.Background(), []byte{0}, []byte{0xff}, false); err != nil {
			return g.explain(err)
		}
		// A manifest has the first and last key of each table that there has been, and pebble keeps the one before it too.
		for enough := g.manifests.Load() + 2; g.manifests.Load() < enough && !g.scratch; {
			if err := g.flush(); err != nil {
				return err
			}
		}
		return nil
	})
}

// flush writes a table, even if nothing is new.
func (g *engine) flush() error {
	if err := g.db.Set([]byte{keyScratch}, nil, pebble.NoSync); err != nil {
		return g.explain(err)
	}
	return g.explain(g.db.Flush())
}

// awaitDeletions gives pebble a while to delete the tables that it has replaced. One that is still being read goes later.
func (g *engine) awaitDeletions() {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if tables := g.db.Metrics().Table; tables.ObsoleteCount+tables.ZombieCount == 0 {
			return
		}
	}
}
