// Package codec is the one CBOR configuration for everything that awp signs, stores or sends:
// core deterministic encoding (RFC 8949, 4.2.1), and a decoder that refuses ambiguity.
package codec

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"

	"github.com/fxamacker/cbor/v2"
)

var encoder, decoder = modes()

func modes() (cbor.EncMode, cbor.DecMode) {
	options := cbor.CoreDetEncOptions()
	options.NilContainers = cbor.NilContainerAsEmpty
	encoder, err := options.EncMode()
	if err != nil {
		panic(err)
	}
	decoder, err := cbor.DecOptions{
		DupMapKey:        cbor.DupMapKeyEnforcedAPF,
		IndefLength:      cbor.IndefLengthForbidden,
		TagsMd:           cbor.TagsForbidden,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode()
	if err != nil {
		panic(err)
	}
	return encoder, decoder
}

// Encode returns the bytes of v. It panics on a type that CBOR cannot hold, which no input can cause.
func Encode[T any](v T) []byte {
	data, err := encoder.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("codec: encode %T: %v", v, err))
	}
	return data
}

// Decode parses data, which must be exactly one value. The result shares no memory with data.
func Decode[T any](data []byte) (T, error) {
	var v T
	err := decoder.Unmarshal(data, &v)
	return v, err
}

// DecodeAll parses values that follow each other, up to the first that is malformed.
func DecodeAll[T any](data []byte) (values []T) {
	for len(data) > 0 {
		var v T
		var err error
		if data, err = decoder.UnmarshalFirst(data, &v); err != nil {
			break
		}
		values = append(values, v)
	}
	return values
}

// LeadingNumber returns the first item of an array of under 24, if that is a number. It reads no further.
func LeadingNumber(data []byte) (n uint64, isThere bool) {
	const shortArray = 0x80
	if len(data) < 2 || data[0] <= shortArray || data[0] >= shortArray+24 {
		return 0, false
	}
	_, err := decoder.UnmarshalFirst(data[1:], &n)
	return n, err == nil
}

// The major types of CBOR that hold more than their head.
const (
	byteString = 2 + iota
	textString
	array
	pairs
)

// Strings yields the contents of each text and byte string in an encoded value, with their offset. It leaves out the
// keys of maps, which name fields. What is not well formed counts as one string.
func Strings(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		if decoder.Wellformed(data) != nil {
			yield(0, data)
			return
		}
		walk(data, 0, false, yield)
	}
}

// walk yields the strings of the item at an offset, and returns where that ends.
func walk(data []byte, at int, isKey bool, yield func(int, []byte) bool) (end int, wantsMore bool) {
	major, argument := data[at]>>5, uint64(data[at]&31)
	if at++; argument >= 24 {
		width := 1 << (argument - 24)
		argument, at = binary.BigEndian.Uint64(append(make([]byte, 8-width), data[at:at+width]...)), at+width
	}
	switch major {
	case byteString, textString:
		end = at + int(argument)
		return end, isKey || yield(at, data[at:end])
	case array, pairs:
		if major == pairs {
			argument *= 2
		}
		for i := range argument {
			if at, wantsMore = walk(data, at, major == pairs && i%2 == 0, yield); !wantsMore {
				return at, false
			}
		}
	}
	return at, true
}

// Diagnose returns an encoded value in CBOR's diagnostic notation, with byte strings as text where they are text.
func Diagnose(data []byte) (string, error) {
	mode, _ := cbor.DiagOptions{ByteStringText: true}.DiagMode() // the options are valid
	return mode.Diagnose(data)
}
