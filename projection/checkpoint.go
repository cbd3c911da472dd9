package projection

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/projection/internal/stored"
)

// A family has a checkpoint, which is all its files at one moment, after each of its last two runs of so many changes.
// That bounds the work for a change that is only a little late, as most are. Earlier checkpoints stay as far as they cost
// each change no more than checkpointShare bytes, so that an old version is not far from one either.
const checkpointEvery, checkpointShare = 32, 2048

type checkpoint struct {
	// Last is the order of its last change, and Turns counts the changes.
	Last  []byte
	Turns int
	files map[string]snapshot // until it is stored
}

// checkpoints are a family's, oldest first, and the stored ones that no longer count.
type checkpoints struct{ kept, dropped []checkpoint }

// checkpointsBefore takes a family's first file, and an order.
func (s *State) checkpointsBefore(first FileID, order string) (checkpoints, error) {
	all, _, err := stored.Get[[]checkpoint](s.table, keyCheckpoints+first.key())
	end, _ := slices.BinarySearchFunc(all, order, func(c checkpoint, order string) int { return cmp.Compare(string(c.Last), order) })
	return checkpoints{slices.Clip(all[:end]), all[end:]}, err
}

func (c *checkpoints) add(f *family, order string, turns int) {
	files, size := map[string]snapshot{}, 0
	for path, s := range f.files {
		files[path], size = *s, size+len(s.File.Content)
	}
	if old := len(c.kept) - 2; old >= 0 {
		since := c.kept[old].Turns
		if old > 0 {
			since -= c.kept[old-1].Turns
		}
		if since*checkpointShare < size || f.state.config.Folderless {
			c.dropped = append(c.dropped, checkpoint{Last: c.kept[old].Last})
			c.kept = slices.Delete(c.kept, old, old+1)
		}
	}
	c.kept = append(c.kept, checkpoint{[]byte(order), turns, files})
}

func (p page) storeCheckpoints(first FileID, c checkpoints) {
	key := keyCheckpoints + first.key()
	for _, point := range c.dropped {
		p.batch.Delete(p.table, key+string(point.Last))
	}
	for _, point := range c.kept {
		if point.files != nil {
			p.batch.Set(p.table, key+string(point.Last), codec.Encode(point.files))
		}
	}
	p.batch.Set(p.table, key, codec.Encode(c.kept))
}

// rewind goes back to the last of some checkpoints, or to the start, and returns its order and its count of changes.
func (f *family) rewind(first FileID, c checkpoints) (last string, turns int, err error) {
	if clear(f.files); len(c.kept) == 0 {
		return "", 0, nil
	}
	point := c.kept[len(c.kept)-1]
	files, _, err := stored.Get[map[string]snapshot](f.state.table, keyCheckpoints+first.key()+string(point.Last))
	for path, s := range files {
		f.files[path] = &s
	}
	return string(point.Last), point.Turns, err
}
