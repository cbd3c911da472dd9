package screen

import (
	"bytes"

	"github.com/awp/awp/internal/lazy"
)

var (
	urlPassword   = lazy.Regexp(`^://[^/:@\s"'<>]*:([^/@\s"'<>${}\[\]]{8,})@([\w.-]*)`)
	namedPassword = lazy.Regexp(`^[\w./-]*?(?i:passw(?:or)?d)` + assignment + `([^\s"'\x60<>(){}\[\]\\]{12,})`)
	exampleHost   = lazy.Regexp(`(?i)^(localhost|127\.0\.0\.1|host|hostname)$|(^|\.)(example(\.(com|org|net))?|test|invalid)$`)
	placeholder   = lazy.Regexp(`(?i)pass|secret|change|example`)
)

// passwordAfter looks behind a run that is a URL's scheme, or a name for a password. A password need not be one run, nor a long one.
func passwordAfter(text []byte, start, end int) (Secret, bool) {
	const farthest = 320
	found := func(kind string, offset int, match []int) Secret {
		return Secret{Kind: kind, start: offset + match[2], end: offset + match[3], value: text[offset+match[2] : offset+match[3]]}
	}
	if rest := text[end:min(end+farthest, len(text))]; bytes.HasPrefix(rest, []byte("://")) {
		if match := urlPassword().FindSubmatchIndex(rest); match != nil && !exampleHost().Match(rest[match[4]:match[5]]) {
			s := found("password-in-url", end, match)
			return s, count(s.value, '0', '9') > 0 && entropy(s.value) > 2.5 && !placeholder().Match(s.value)
		}
	} else if run := text[start:end]; bytes.Contains(run, []byte("assw")) || bytes.Contains(run, []byte("ASSW")) {
		if match := namedPassword().FindSubmatchIndex(text[start:min(start+farthest, len(text))]); match != nil {
			s := found("password", start, match)
			return s, isRandom(s.value) && !placeholder().Match(s.value) && !identifier().Match(s.value)
		}
	}
	return Secret{}, false
}
