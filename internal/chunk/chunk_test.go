package chunk_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/awp/awp/internal/chunk"
)

// A list has one spelling. A file's chunks add up to the file, and its list reads back.
func FuzzChunkList(f *testing.F) {
	f.Add(chunk.List{Size: 300_000, Names: []chunk.Name{{1}, {2}}}.Bytes(), uint16(1))
	f.Add([]byte("a line of a file that takes a few chunks\n"), uint16(20_000))
	f.Fuzz(func(t *testing.T, data []byte, times uint16) {
		if l, err := chunk.Parse(data); err == nil {
			if !chunk.IsList(data) || !bytes.Equal(l.Bytes(), data) || l.Size < 0 || l.Size > chunk.MaxFile || chunk.SizeOf(data) != l.Size {
				t.Fatalf("it reads as %v", l)
			}
		}
		var joined []byte
		file := bytes.Repeat(data, min(int(times), 3*chunk.MaxSize/(len(data)+1)))
		l, err := chunk.Cut(bytes.NewReader(file), func(name chunk.Name, piece []byte) error {
			if joined = append(joined, piece...); len(piece) == 0 || len(piece) > chunk.MaxSize || name != chunk.NameOf(piece) {
				t.Fatalf("a chunk has %d bytes, and the name %s", len(piece), name)
			}
			return nil
		})
		if err != nil || !bytes.Equal(joined, file) || l.Size != len(file) {
			t.Fatalf("%d bytes became %d, listed as %d: %v", len(file), len(joined), l.Size, err)
		}
		if again, err := chunk.Parse(l.Bytes()); err != nil || !reflect.DeepEqual(again, l) {
			t.Fatalf("%v reads as %v, %v", l, again, err)
		}
	})
}

func TestTheCopyWithTheMostFillerCounts(t *testing.T) {
	listOf := func(text string) []byte {
		return chunk.List{Size: len(text), Names: []chunk.Name{chunk.NameOf([]byte(text))}}.Bytes()
	}
	maskOf := func(now string) chunk.Mask {
		return chunk.Mask{Was: chunk.NameOf([]byte("abcd")), Now: chunk.NameOf([]byte(now)), Filler: strings.Count(now, "x")}
	}
	masks := chunk.Masks{maskOf("xbcd"), maskOf("xxcd"), maskOf("abxx")}
	if got := masks.Apply(listOf("abcd")); !bytes.Equal(got, listOf("xxcd")) {
		t.Errorf("the list with masks is %q", got)
	}
	if got := masks.Undo(listOf("xbcd")); !bytes.Equal(got, listOf("abcd")) {
		t.Errorf("the list without masks is %q", got)
	}
}
