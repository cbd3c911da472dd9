// Package chunk cuts a file into pieces that are named by their content, so that it is never held whole.
package chunk

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/thrift"
)

const (
	// MaxSize is the most bytes in a chunk.
	MaxSize = 256 << 10
	// MaxFile is the most in a file of them.
	MaxFile = 256 << 20

	// start has a zero byte, so a file that begins with it is itself cut into chunks.
	start = "\x00chunks of bytes: "
)

// ErrTooLarge is returned for a file past [MaxFile].
var ErrTooLarge = fmt.Errorf("it is past the limit of %d MiB for a file", MaxFile>>20)

// Name is the BLAKE3 hash of a chunk.
type Name [32]byte

// NameOf returns that of some bytes.
func NameOf(data []byte) Name { return blake3.Sum256(data) }

func (n Name) String() string { return hex.EncodeToString(n[:]) }

// A List stands for a file wherever its content would.
type List struct {
	Size  int
	Names []Name
}

// IsList reports whether some content is meant as a list.
func IsList(content []byte) bool { return bytes.HasPrefix(content, []byte(start)) }

// Bytes returns it as content: a line for its size, and one for each name.
func (l List) Bytes() []byte {
	content := fmt.Appendf(nil, "%s%d\n", start, l.Size)
	for _, name := range l.Names {
		content = fmt.Appendln(content, name)
	}
	return content
}

// Parse reads a list.
func Parse(content []byte) (l List, err error) {
	size, names, _ := bytes.Cut(bytes.TrimPrefix(content, []byte(start)), []byte("\n"))
	l.Size, _ = strconv.Atoi(string(size))
	for line := range bytes.FieldsSeq(names) {
		var name Name
		_, _ = hex.Decode(name[:], line[:min(len(line), 2*len(name))])
		l.Names = append(l.Names, name)
	}
	switch {
	case l.Size > MaxFile:
		return l, ErrTooLarge
	case l.Size < len(l.Names), !bytes.Equal(l.Bytes(), content):
		return l, errors.New("its list of chunks is malformed")
	}
	return l, nil
}

// SizeOf returns that of the file which some content is, or stands for.
func SizeOf(content []byte) int {
	if !IsList(content) {
		return len(content)
	}
	l, _ := Parse(content)
	return l.Size
}

// Cut reads a file, and returns its list. The data that visit gets is valid only during the call.
// A chunk ends with a line where it can, so that a search for a line need not look across two.
func Cut(r io.Reader, visit func(name Name, data []byte) error) (l List, err error) {
	pieces := bufio.NewScanner(r)
	pieces.Buffer(nil, 2*MaxSize)
	pieces.Split(func(data []byte, isAtEnd bool) (int, []byte, error) {
		end := min(len(data), MaxSize)
		if end == 0 || end < MaxSize && !isAtEnd {
			return 0, nil, nil
		} else if lineEnd := bytes.LastIndexByte(data[:end], '\n'); end == MaxSize && lineEnd >= MaxSize/2 {
			end = lineEnd + 1
		}
		return end, data[:end], nil
	})
	for pieces.Scan() {
		if len(l.Names) > 0 {
			thrift.Garbage.Prolong()
		}
		name := NameOf(pieces.Bytes())
		if l.Size, l.Names = l.Size+len(pieces.Bytes()), append(l.Names, name); l.Size > MaxFile {
			return l, ErrTooLarge
		} else if err := visit(name, pieces.Bytes()); err != nil {
			return l, err
		}
	}
	return l, pieces.Err()
}
