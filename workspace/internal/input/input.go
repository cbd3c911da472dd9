// Package input reads the values of a request as people type them.
package input

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/workspace/internal/op"
)

// SlugRequest names one artifact, contract, project or swarm.
type SlugRequest struct {
	Slug string `json:"slug"`
}

// ListRequest asks for the contracts, projects or swarms.
type ListRequest struct {
	Status string `json:"status,omitempty" jsonschema:"only those with this status"`
}

// Tidy reads in place a value as people type it, if there is one.
func Tidy(value *string, parse func(string) (string, error)) (err error) {
	if value != nil {
		*value, err = parse(*value)
	}
	return op.Invalid(err)
}

// Distinct trims texts, and drops the blank and the repeated.
func Distinct(given []string) (texts []string) {
	seen := map[string]bool{"": true}
	for _, text := range given {
		if text = strings.TrimSpace(text); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return texts
}

// Having keeps the items with a status, as people type it, or all if none is given.
func Having[T any](items []T, choice protocol.Choice, wanted string, statusOf func(T) string) ([]T, error) {
	wanted, err := choice.Parse(wanted)
	return slices.DeleteFunc(items, func(item T) bool { return wanted != "" && statusOf(item) != wanted }), op.Invalid(err)
}

// CheckLimit refuses one below zero.
func CheckLimit(limit int) error {
	if limit < 0 {
		return op.Invalidf("the limit must be a positive number")
	}
	return nil
}

// AtMost cuts items to a limit, unless that is 0.
func AtMost[T any](items []T, limit int) []T {
	return items[:min(cmp.Or(limit, len(items)), len(items))]
}

// IsSpaceOrControl reports whether a character has no place within a word.
func IsSpaceOrControl(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// CheckInside refuses paths that lead out of the workspace.
func CheckInside(paths []string) error {
	for _, path := range paths {
		if !fs.ValidPath(path) {
			return op.Invalidf("%q is not a path inside the workspace", path)
		}
	}
	return nil
}

// IsWithin reports whether a path is a folder's, or is below it.
func IsWithin(path, folder string) bool {
	return folder == "." || path == folder || strings.HasPrefix(path, folder+"/")
}

// CheckGivenName refuses a name that an agent may not have. An empty one passes.
func CheckGivenName(name string) error {
	if err := authority.CheckName(name); name != "" && err != nil {
		return op.Invalid(err)
	}
	if secret, found := screen.First([]byte(name)); found {
		return op.Failf(op.CodeSecret, "the name has a secret (%s), and a name can never be redacted; choose another name",
			secret.Kind)
	}
	return nil
}

// CommaList returns the distinct items between commas.
func CommaList(list string) []string { return Distinct(strings.Split(list, ",")) }
