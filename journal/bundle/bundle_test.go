package bundle_test

import (
	"bytes"
	"testing"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
)

func write(t testing.TB, header bundle.Header, records []journal.Record) []byte {
	var out bytes.Buffer
	err := bundle.Write(&out, header, func(yield func(journal.Record, error) bool) {
		for _, record := range records {
			yield(record, nil)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func read(data []byte) (header bundle.Header, records []journal.Record, err error) {
	reader, err := bundle.NewReader(bytes.NewReader(data))
	if err != nil {
		return header, nil, err
	}
	for page, pageErr := range reader.Pages {
		records, err = append(records, page...), pageErr
	}
	return reader.Header, records, err
}

// What reads is written again as something that reads the same.
func FuzzFrames(f *testing.F) {
	f.Add(write(f, bundle.Header{Checkpoint: journal.Checkpoint{Heads: []journal.Hash{{1}}}, Disclosed: []journal.PartKey{{2}}}, []journal.Record{{Bytes: []byte("one")}, {}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		header, records, err := read(data)
		if err != nil {
			return
		}
		written := write(t, header, records)
		if header, records, err = read(written); err != nil || !bytes.Equal(write(t, header, records), written) {
			t.Errorf("it does not survive writing: %v", err)
		}
	})
}
