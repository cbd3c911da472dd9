package erasure

import (
	"bytes"
	"io"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/chunked"
	"github.com/awp/awp/projection/internal/erased"
)

// Shown returns, for a replica that has lost its mementos too, the erasure that its files on disk show: of the texts
// that they have filler for, from the files that have filler and none of those texts.
func Shown(s *projection.State, onDisk func(path string) string) (x Erasure, err error) {
	x.text = erased.NewSet()
	var masked []projection.Entry
	err = s.Files(func(string) bool { return true }, func(file projection.Entry) error {
		if x.compare(s, file, onDisk(file.Path)) {
			masked = append(masked, projection.Entry{ID: file.ID, Path: file.Path})
		}
		return nil
	})
	for _, file := range masked {
		if len(x.text.Sums) > 0 && !x.In(onDisk(file.Path)) {
			x.Confine(file.ID.Path)
		}
	}
	if err == nil && !x.Confined() {
		err = ErrNothingToErase
	}
	return x, err
}

// compare takes the texts that a file has, where the one at a path has filler. It reports whether that has any filler.
func (x Erasure) compare(s *projection.State, file projection.Entry, path string) (hasFiller bool) {
	if !chunk.IsList(file.Version.Content) {
		content, _ := filesys.ReadRegular(path, filing.MaxFileSize) // one that is gone shows nothing
		return x.addMasked(file.Version.Content, content)
	}
	onDisk, err := filesys.OpenRegular(path)
	if err != nil {
		return false
	}
	defer onDisk.Close()
	c := comparison{x: x, onDisk: onDisk}
	_ = chunked.Copy(&c, s, file.ID.Owner, file.Version.Content) // nor does a chunk that is missing
	c.flush()
	return c.hasFiller
}

// A comparison is written a file's chunks, and holds each against the same stretch on disk, as a mask keeps its length.
type comparison struct {
	x      Erasure
	onDisk io.ReaderAt
	// plain has been written and not yet compared. It lies at an offset, which is within a line if isWithinLine is set.
	plain        []byte
	offset       int
	isWithinLine bool
	hasFiller    bool
}

func (c *comparison) read(start, end int) []byte {
	data := make([]byte, end-start)
	n, _ := c.onDisk.ReadAt(data, int64(start)) // the file may be shorter
	return data[:n]
}

func (c *comparison) Write(data []byte) (int, error) {
	if len(c.plain) > 0 && !c.isMaskedAcross(data) {
		c.flush()
	}
	c.plain = append(c.plain, data...)
	return len(data), nil
}

// isMaskedAcross reports whether a mask may go on from the stretch into the next chunk.
func (c *comparison) isMaskedAcross(next []byte) bool {
	const near = 256
	seam := c.offset + len(c.plain)
	before, after := c.plain[max(0, len(c.plain)-near):], next[:min(near, len(next))]
	return bytes.Equal(c.read(seam-1, seam+1), erased.Filler[:2]) &&
		!bytes.Equal(c.read(seam-len(before), seam+len(after)), slices.Concat(before, after))
}

// flush also looks a little before and after the stretch, as edits since the bundle may have shifted its lines. That
// alone would not do where lines repeat, since they then fit at the wrong place.
func (c *comparison) flush() {
	const slack = chunk.MaxSize
	start, end := max(0, c.offset-slack), c.offset+len(c.plain)
	if c.isWithinLine {
		start = c.offset
	}
	c.x.addMasked(c.plain, c.read(c.offset, end))
	c.hasFiller = c.x.addMasked(c.plain, c.read(start, end+slack)) || c.hasFiller
	c.plain, c.offset, c.isWithinLine = nil, end, !bytes.HasSuffix(c.plain, []byte("\n"))
}

// addMasked takes the texts that one version of a file has, where another has filler of the same length. It
// reports whether the other has any filler.
func (x Erasure) addMasked(plain, masked []byte) (hasFiller bool) {
	if !bytes.Contains(masked, erased.Filler) {
		return false
	}
	for _, h := range merge.Diff(plain, masked) {
		others := slices.DeleteFunc(slices.Collect(bytes.Lines(h.Text)), func(line []byte) bool { return !bytes.Contains(line, erased.Filler) })
		for line := range bytes.Lines(plain[h.Start:h.End]) {
			for i, other := range others {
				if texts := maskedIn(bytes.TrimRight(line, "\r\n"), bytes.TrimRight(other, "\r\n")); len(texts) > 0 {
					for _, text := range texts {
						x.addInSections(string(text))
					}
					others = others[i+1:]
					break
				}
			}
		}
	}
	return true
}

// maskedIn returns the texts of a line that another has filler for, if it differs in nothing else but what follows.
func maskedIn(line, masked []byte) (texts [][]byte) {
	if len(line) > len(masked) {
		return nil
	}
	masked = masked[:len(line)]
	for start := 0; start < len(line); {
		end := len(line) - len(bytes.TrimLeft(masked[start:], string(journal.Filler)))
		switch {
		case bytes.Equal(line[start:max(end, start+1)], masked[start:max(end, start+1)]):
		case end-start < erased.Shortest:
			return nil
		default:
			texts = append(texts, line[start:end])
		}
		start = max(end, start+1)
	}
	return texts
}
