package journal_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/awp/awp/journal"
)

// Pebble's manifest names the first and last key of each table that there has been.
func TestCompactLeavesADeletedKeyInNoFile(t *testing.T) {
	const word = "qz7lw0rt4yb9mn2k"
	for _, isBrief := range []bool{false, true} {
		dir := t.TempDir()
		store := must(journal.Open(dir, journal.Options{Brief: isBrief}))
		batch, table := store.NewBatch(), store.Table("words")
		batch.Set(table, word, nil)
		must(0, batch.Commit(true))
		must(0, store.Compact())
		batch.Delete(table, word)
		must(0, batch.Commit(true))
		must(0, store.Compact())
		must(0, store.Close())
		for _, file := range must(os.ReadDir(dir)) {
			if bytes.Contains(must(os.ReadFile(filepath.Join(dir, file.Name()))), []byte(word)) {
				t.Errorf("it is in %s of a store that is brief: %t", file.Name(), isBrief)
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
