package journal

import (
	"cmp"
	"context"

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
		return g.explain(g.db.Compact(context.Background(), []byte{0}, []byte{0xff}, false))
	})
}
