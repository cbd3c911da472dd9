package chunk

import (
	"errors"
	"io"
)

// A Source keeps chunks.
type Source struct {
	// Find returns the places that have a chunk, and Read the bytes at one.
	Find func(Name) ([]uint64, error)
	Read func(place uint64) ([]byte, error)
}

var errMissing = errors.New("not all of its bytes are in the journal yet")

// Copy writes the file that some content is, or stands for. It writes nothing if a chunk is missing.
func Copy(w io.Writer, content []byte, from Source) error {
	if !IsList(content) {
		_, err := w.Write(content)
		return err
	}
	list, err := Parse(content)
	if err != nil {
		return err
	}
	places := make([]uint64, len(list.Names))
	for i, name := range list.Names {
		found, err := from.Find(name)
		if err != nil {
			return err
		} else if len(found) == 0 {
			return errMissing
		}
		places[i] = found[0]
	}
	left := list.Size
	for i, name := range list.Names {
		data, err := from.Read(places[i])
		if err != nil {
			return err
		}
		if left -= len(data); left < 0 || NameOf(data) != name {
			return errMissing
		} else if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}
