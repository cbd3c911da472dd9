package form

import (
	"fmt"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
)

// Parse reads a file of the journal. A shared one always parses; any other then reads as empty.
func Parse(content []byte) *frontmatter.Document {
	d, err := frontmatter.Parse(content)
	if err != nil {
		d, _ = frontmatter.Parse(nil)
	}
	return d
}

// CheckTarget reports a path that is not that of a shared file of this type.
func CheckTarget(path, kind string) error {
	if filing.TypeOf(path) != kind {
		return fmt.Errorf("%s is not a file of the type %s", path, kind)
	}
	return nil
}

// Fault places a reason at the line of a field.
func Fault(d *frontmatter.Document, reason error, path ...string) error {
	return fmt.Errorf("line %d: %w", d.Line(path...), reason)
}

// Drops reports whether an item of before is not in after, judged by what matters about each.
func Drops[T any, Key comparable](before, after []T, key func(T) Key) bool {
	left := map[Key]int{}
	for _, item := range after {
		left[key(item)]++
	}
	for _, item := range before {
		if left[key(item)]--; left[key(item)] < 0 {
			return true
		}
	}
	return false
}

// Quoting returns a sentence with the start of someone's text, if there is any.
func Quoting(sentence, text string) string {
	if text == "" {
		return sentence
	}
	return fmt.Sprintf("%s: %.60q", sentence, text)
}

type namedNumber interface {
	~struct {
		Name  string  `cbor:"1,keyasint"`
		Value float64 `cbor:"2,keyasint"`
	}
}

type number struct {
	Name  string
	Value float64
}

// Scores reads a mapping of numbers, and leaves out the fields that hold something else.
func Scores[T namedNumber](mapping frontmatter.Node) (scores []T) {
	for name, field := range mapping.Fields() {
		if value, isNumber := field.Number(); isNumber {
			scores = append(scores, T{name, value})
		}
	}
	return scores
}

// Numbers returns scores as a mapping.
func Numbers[T namedNumber](scores []T) (mapping frontmatter.Mapping) {
	for _, score := range scores {
		mapping = mapping.With(number(score).Name, frontmatter.Number(number(score).Value))
	}
	return mapping
}
