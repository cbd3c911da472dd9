package chunk

import (
	"cmp"
	"slices"
	"strings"
)

// A Mask says what name a redaction has given a chunk, and how many of its bytes are filler now.
type Mask struct {
	Was, Now Name
	Filler   int
}

// Masks may have several for one chunk, if it was stored twice. The one with the most filler counts.
type Masks []Mask

// Apply returns a list with the names that its chunks have now.
func (all Masks) Apply(list []byte) []byte {
	return all.rename(list, func(m Mask) (from, to Name) { return m.Was, m.Now })
}

// Undo returns a list with the names that its chunks had at first.
func (all Masks) Undo(list []byte) []byte {
	return all.rename(list, func(m Mask) (from, to Name) { return m.Now, m.Was })
}

func (all Masks) rename(list []byte, namesOf func(Mask) (from, to Name)) []byte {
	var pairs []string
	for _, m := range slices.SortedStableFunc(slices.Values(all), func(a, b Mask) int { return cmp.Compare(b.Filler, a.Filler) }) {
		from, to := namesOf(m)
		pairs = append(pairs, from.String(), to.String())
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(list)))
}
