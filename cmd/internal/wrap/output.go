package wrap

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/wap/secrets"
)

const (
	tailSize = 4 << 10
	// linger is how long a command's output stays open for the processes that outlive it.
	linger = 250 * time.Millisecond
)

// A stream passes on what a command writes, and keeps the end of it.
type stream struct {
	secrets      secrets.Set
	read, writer *os.File
	done         chan struct{}
	size         int
	kept         []byte
	// lost is why the output could not be passed on, unless its reader has just gone.
	lost error
}

func newStream(to io.Writer, masked secrets.Set) (_ *stream, err error) {
	s := &stream{secrets: masked, done: make(chan struct{})}
	if s.read, s.writer, err = os.Pipe(); err == nil {
		go s.relay(io.MultiWriter(s, to))
	}
	return s, err
}

func (s *stream) relay(to io.Writer) {
	defer close(s.done)
	defer s.read.Close() // so that the command learns of a reader that has gone
	_, err := io.Copy(to, s.read)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// A slow reader may have used up the time, with the command's last words still in the pipe.
		const largestPipe = 1 << 20
		rest := make([]byte, largestPipe)
		_ = s.read.SetReadDeadline(time.Now().Add(linger))
		n, _ := s.read.Read(rest)
		if err = nil; n > 0 {
			_, err = to.Write(rest[:n])
		}
	}
	if !errors.Is(err, syscall.EPIPE) {
		s.lost = err
	}
}

// Write keeps enough before the tail to see a secret that the cut would split.
func (s *stream) Write(data []byte) (int, error) {
	s.size, s.kept = s.size+len(data), append(s.kept, data...)
	s.kept = append(s.kept[:0], s.kept[max(len(s.kept)-2*tailSize-s.secrets.Longest(), 0):]...)
	return len(data), nil
}

// Output is the end of what a command wrote to one stream.
type Output struct {
	Tail string `json:"tail"`
	// Bytes is the size of the whole.
	Bytes int `json:"bytes"`
}

// finish is called once the command has ended.
func (s *stream) finish(screened bool) Output {
	_, _ = s.writer.Close(), s.read.SetReadDeadline(time.Now().Add(linger))
	<-s.done
	text := string(s.kept)
	if screened {
		text = screen.Mask(text)
	}
	return Output{strings.ToValidUTF8(s.secrets.Mask(text[s.secrets.CutAt(text, max(len(text)-tailSize, 0)):]), "\ufffd"), s.size}
}

// isStderr reports whether a writer leads where stderr does, so that one pipe must keep the order of both.
func isStderr(w io.Writer) bool {
	file, _ := w.(*os.File)
	ours, err := file.Stat()
	stderr, otherErr := os.Stderr.Stat()
	return err == nil && otherErr == nil && os.SameFile(ours, stderr)
}
