package wap

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits on a record. An experience holds its commitment whole, so that has less.
const (
	MaxCommitmentSize = 1 << 20
	MaxSize           = 2 << 20
	maxDepth          = 64
)

// Canonical returns the RFC 8785 form of a JSON value. It refuses duplicate keys and invalid UTF-8.
func Canonical(data []byte) ([]byte, error) {
	value := jsontext.Value(bytes.Clone(data))
	return value, value.Canonicalize()
}

// checkJSON refuses what two languages might read differently, and what is nested too deep.
func checkJSON(data []byte, depth int, options ...jsontext.Options) error {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(data), options...); ; {
		token, err := decoder.ReadToken()
		switch {
		case err != nil:
			return fmt.Errorf("it is not valid JSON: %w", err)
		case decoder.StackDepth() > depth:
			return fmt.Errorf("it is nested deeper than the limit of %d", depth)
		case token.Kind() == '0' && isUnsafe(token.String()):
			return fmt.Errorf("the number %.40s, at %s, is an integer beyond 2^53; write it as a string", token, decoder.StackPointer())
		case decoder.StackDepth() == 0:
			return nil
		}
	}
}

// isUnsafe reports whether a number is written as such an integer, or would be in its canonical form.
func isUnsafe(number string) bool {
	const largest = 1 << 53
	if !strings.ContainsAny(number, ".eE") {
		n, err := strconv.ParseUint(strings.TrimPrefix(number, "-"), 10, 64)
		return err != nil || n > largest
	}
	f, err := strconv.ParseFloat(number, 64)
	return err != nil || math.Abs(f) > largest && math.Abs(f) < 1e21
}

var emptyAsNull = jsonv2.WithMarshalers(jsonv2.MarshalFunc(func(value json.RawMessage) ([]byte, error) {
	if len(value) == 0 {
		return []byte("null"), nil
	}
	return value, nil
}))

// JSON returns a value as a record holds it. One that cannot be encoded becomes a string that says why.
func JSON[T any](value T) json.RawMessage {
	data, err := jsonv2.Marshal(value, jsontext.AllowInvalidUTF8(true), jsonv2.Deterministic(true))
	if err != nil {
		return JSON(err.Error())
	}
	return data
}

// Bounded returns JSON as it is if it has at most limit bytes and any record can hold it. Otherwise it returns
// {"excerpt", "size", "sha256"}: the start of its text, and what identifies the whole.
func Bounded(data json.RawMessage, limit int) json.RawMessage {
	if len(data) == 0 || len(data) <= limit && checkJSON(data, maxDepth/2) == nil && json.Valid(data) {
		return data
	}
	return JSON(struct {
		Excerpt string `json:"excerpt"`
		Size    int    `json:"size"`
		SHA256  string `json:"sha256"`
	}{string(data[:min(len(data), limit/8)]), len(data), fmt.Sprintf("%x", sha256.Sum256(data))})
}
