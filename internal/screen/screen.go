// Package screen finds credentials in text that is about to leave an agent.
//
// A credential is a long run of letters and digits. So only such runs are looked at, each with the text
// just before it, and only by the rules whose keywords are there. That keeps the cost in proportion to the text.
package screen

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/awp/awp/internal/lazy"
)

// A Secret is a credential in some text. Its String says where and what it is, but not its value.
type Secret struct {
	Kind string
	// Line counts from 1.
	Line       int
	start, end int
	value      []byte
}

func (s Secret) String() string { return fmt.Sprintf("line %d has a secret (%s)", s.Line, s.Kind) }

// In returns the secret as it stands in another text, if that has it.
func (s Secret) In(text []byte) (Secret, bool) {
	at := bytes.Index(text, s.value)
	if at < 0 {
		return s, false
	}
	return Secret{s.Kind, 1 + bytes.Count(text[:at], []byte("\n")), at, at + len(s.value), s.value}, true
}

// First returns the first secret in a text that none of the known texts has.
func First(text []byte, known ...[]byte) (Secret, bool) {
	if s, found := first(text, known); found || bytes.IndexByte(text, 0) < 0 {
		return s, found
	}
	// Without its zeros, UTF-16 is ASCII, wherever in a text it starts.
	narrow := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte{0}, nil) }
	var narrowKnown [][]byte
	for _, other := range known {
		narrowKnown = append(narrowKnown, narrow(other))
	}
	return first(narrow(text), narrowKnown)
}

func first(text []byte, known [][]byte) (Secret, bool) {
	var old map[string]bool // so that a text with many is not searched for each
	for s := range all(text) {
		if old == nil {
			old = map[string]bool{}
			for _, other := range known {
				for s := range all(other) {
					old[string(s.value)] = true
				}
			}
		}
		if !old[string(s.value)] && !slices.ContainsFunc(known, func(other []byte) bool { return bytes.Contains(other, s.value) }) {
			s.Line = 1 + bytes.Count(text[:s.start], []byte("\n"))
			return s, true
		}
	}
	return Secret{}, false
}

// Mask returns a text with each secret's kind, in brackets, in its place.
func Mask(text string) string {
	var masked []byte
	done := 0
	for s := range all([]byte(text)) {
		if s.start >= done {
			masked, done = fmt.Appendf(append(masked, text[done:s.start]...), "[%s]", s.Kind), s.end
		}
	}
	return string(masked) + text[done:]
}

const (
	// A longer run is encoded data, in which any pattern turns up by chance.
	shortestRun, longestRun = 16, 8 << 10
	// lookBehind reaches a key's name, or the first line of an encrypted PEM file.
	lookBehind = 160
)

// keyLines matches the rest of a private key: up to its last line or, if it is cut short, the lines that are there.
var keyLines = lazy.Regexp(`^(?s:.)*?-----END|^(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]{16,})*`)

// all yields the secrets in their order, without their lines.
func all(text []byte) iter.Seq[Secret] {
	return func(yield func(Secret) bool) {
		for at := 0; at < len(text); {
			end := at
			for end < len(text) && isTokenByte[text[end]] {
				end++
			}
			s, found := inRun(text, at, end)
			if !found {
				s, found = passwordAfter(text, at, end)
			}
			if at = end + 1; found {
				if at = max(at, s.end); !yield(s) {
					return
				}
			}
		}
	}
}

var isTokenByte = func() (is [256]bool) {
	for _, b := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/=.~") {
		is[b] = true
	}
	return is
}()

func inRun(text []byte, start, end int) (Secret, bool) {
	end = start + len(bytes.TrimRight(text[start:end], "._~")) // which end a sentence, or its emphasis
	if end-start < shortestRun || end-start > longestRun || isWords(text[start:end]) || identifier().Match(text[start:end]) {
		return Secret{}, false
	}
	if bytes.HasSuffix(text[:start], []byte(`"signature":"`)) { // one in 200,000 would pass for a token
		return Secret{}, false
	}
	from := max(start-lookBehind, 0)
	window := text[from:end]
	for _, escape := range []string{`\n`, `\r`, `\t`} { // as in JSON, where its letter would join the run
		window = bytes.ReplaceAll(window, []byte(escape), []byte("  "))
	}
	for _, r := range rules().near(window) {
		if first, last, found := r.find(window, start-from); found {
			s := Secret{Kind: r.ID, start: from + first, end: from + last, value: text[from+first : from+last]}
			if r.ID == privateKey {
				s.end += len(bytes.TrimSuffix(keyLines().Find(text[s.end:min(s.end+2*longestRun, len(text))]), []byte("-----END")))
			}
			return s, true
		}
	}
	return Secret{}, false
}

// isWords reports a run that no generator made, such as a path.
func isWords(run []byte) bool { return count(run, '0', '9') == 0 && count(run, 'A', 'Z') < 5 }

func count(text []byte, first, last byte) (n int) {
	for _, b := range text {
		if b >= first && b <= last {
			n++
		}
	}
	return n
}
