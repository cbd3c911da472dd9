package erased

import (
	"bytes"
	"errors"
	"io"
)

// block is how much of a file is read at a time.
const block = 256 << 10

// In reports whether a file has any of its texts.
func (s Set) In(file io.Reader) (bool, error) {
	var window bytes.Buffer
	for {
		_, err := io.CopyN(&window, file, block)
		if isFound := len(s.Find(window.Bytes(), 0)) > 0; isFound || errors.Is(err, io.EOF) {
			return isFound, nil
		} else if err != nil {
			return false, err
		}
		window.Next(max(0, window.Len()-s.Longest()))
	}
}

// A Reader reads a file with filler for some texts and their halves, and never holds it whole.
type Reader struct {
	From  io.Reader
	Texts []Set
	// masked has been read from there. Only its first ready bytes cannot be the start of a text that has not come whole.
	masked []byte
	ready  int
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.ready == 0 {
		more := make([]byte, block)
		n, err := io.ReadFull(r.From, more)
		isLast := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if r.masked = append(r.masked, more[:n]...); err != nil && (!isLast || len(r.masked) == 0) {
			return 0, err
		}
		r.ready = len(r.masked)
		for _, set := range r.Texts {
			found := append(set.Find(r.masked, 0), set.halves().Find(r.masked, 0)...)
			if r.masked = Mask(r.masked, 0, found); !isLast {
				r.ready = min(r.ready, max(0, len(r.masked)-set.Longest()))
			}
		}
	}
	n := copy(p, r.masked[:r.ready])
	r.masked, r.ready = r.masked[n:], r.ready-n
	return n, nil
}
