// Package stored reads the CBOR values in a table.
package stored

import (
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// Get returns the value at key, or the zero value.
func Get[T any](t journal.Table, key string) (value T, found bool, err error) {
	data, err := t.Get(key)
	if err != nil || data == nil {
		return value, false, err
	}
	value, err = codec.Decode[T](data)
	return value, true, err
}

// Each visits the values whose keys start with prefix, and gives it the rest of each key.
func Each[T any](t journal.Table, prefix string, visit func(rest string, value T) error) error {
	return t.Scan(prefix, "", func(key string, data []byte) error {
		value, err := codec.Decode[T](data)
		if err != nil {
			return err
		}
		return visit(key[len(prefix):], value)
	})
}
