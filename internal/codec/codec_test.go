package codec_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/internal/codec"
)

func TestStringsYieldsValuesAndNoKeys(t *testing.T) {
	type inner struct {
		Key  string
		List [][]byte
		Next *inner
		Size float64
	}
	long := strings.Repeat("long ", 100)
	data := codec.Encode([]inner{{"Key", [][]byte{[]byte("first"), []byte(long)}, &inner{Key: "nested"}, 0.1}, {Key: "last"}})
	var got []string
	for offset, text := range codec.Strings(data) {
		if got = append(got, string(text)); !bytes.HasPrefix(data[offset:], text) {
			t.Errorf("%q is not at %d", text, offset)
		}
	}
	if want := []string{"Key", "first", long, "nested", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for range codec.Strings(data) {
		break // which panics if the walk goes on
	}
}
