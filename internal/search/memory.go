package search

import "strings"

// InMemory is an [Index] for documents that are searched once.
type InMemory struct {
	Totals   Totals
	stemmer  Stemmer
	postings map[string]map[string][]byte
}

// NewInMemory returns an empty one.
func NewInMemory() *InMemory {
	return &InMemory{stemmer: Stemmer{}, postings: map[string]map[string][]byte{}}
}

// Add takes a file's document.
func (m *InMemory) Add(file string, d Document) {
	postings, totals := m.stemmer.Postings(d)
	m.Totals = m.Totals.Plus(totals, 1)
	for term, data := range postings {
		if m.postings[term] == nil {
			m.postings[term] = map[string][]byte{}
		}
		m.postings[term][file] = data
	}
}

// Postings implements [Index].
func (m *InMemory) Postings(term string, visit func(file string, data []byte)) error {
	for file, data := range m.postings[term] {
		visit(file, data)
	}
	return nil
}

// Terms implements [Index].
func (m *InMemory) Terms(prefix string, visit func(term string)) error {
	for term := range m.postings {
		if strings.HasPrefix(term, prefix) {
			visit(term)
		}
	}
	return nil
}
