// Package secrets masks the values of secret-looking environment variables.
package secrets

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/wap"
)

var (
	secretName  = lazy.Regexp(`(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|(^|_)(KEYS?|PASS|AUTH|COOKIE|PAT|DSN|JWT)(_|$)|._PWD$`)
	urlPassword = lazy.Regexp(`(://[^/:@\s]*:)([^/\s"']+)@`)
)

// shortestSecret spares values like "true", whose masks would garble a record.
const shortestSecret = 6

// A Set is some values that no record may hold. The zero value has none.
type Set struct {
	values   []string // the longest first
	replacer *strings.Replacer
}

// In returns the values of the variables with secret-looking names, and the passwords in any URL.
func In(environ []string) Set {
	names := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		var found []string
		if secretName().MatchString(name) {
			found = strings.Split(value, "\n") // a program may print a key's lines apart
		}
		for _, match := range urlPassword().FindAllStringSubmatch(value, -1) {
			found = append(found, match[2])
		}
		for _, secret := range found {
			if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
				names[secret] = name
			}
		}
	}
	s := Set{values: slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })}
	var pairs []string
	for _, value := range s.values {
		pairs = append(pairs, value, "[$"+names[value]+"]")
	}
	s.replacer = strings.NewReplacer(pairs...)
	return s
}

// Mask puts its variable's name in the place of each secret, and hides the password of any URL.
func (s Set) Mask(text string) string {
	if len(s.values) > 0 {
		text = s.replacer.Replace(text)
	}
	return urlPassword().ReplaceAllString(text, "${1}[password]@")
}

// MaskIntent is [Set.Mask] for all that an intent says.
func (s Set) MaskIntent(i wap.Intent) wap.Intent {
	i.Environment, i.State, i.Action = s.MaskJSON(i.Environment), s.MaskJSON(i.State), wap.Action{Name: s.Mask(i.Action.Name), Input: s.MaskJSON(i.Action.Input)}
	i.Predictions = slices.Clone(i.Predictions)
	for n, p := range i.Predictions {
		i.Predictions[n].Statement = s.Mask(p.Statement)
	}
	return i
}

// MaskJSON is [Set.Mask] for the strings and numbers in JSON, however they are escaped.
func (s Set) MaskJSON(data json.RawMessage) json.RawMessage { return maskJSON(data, s.Mask) }

// ScreenJSON is [Set.MaskJSON], and also masks whatever looks like a credential.
func (s Set) ScreenJSON(data json.RawMessage) json.RawMessage {
	data = maskJSON(data, func(text string) string { return screen.Mask(s.Mask(text)) })
	return json.RawMessage(screen.Mask(string(data))) // for a value that only its field's name gives away
}

func maskJSON(data json.RawMessage, mask func(string) string) json.RawMessage {
	var out bytes.Buffer
	for decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(data)), jsontext.NewEncoder(&out); ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes())
		} else if kind := token.Kind(); kind == '"' || kind == '0' {
			if masked := mask(token.String()); masked != token.String() {
				token = jsontext.String(masked)
			}
		}
		if err != nil || encoder.WriteToken(token) != nil {
			return wap.JSON(mask(string(data)))
		}
	}
}

// Longest returns the length of the longest value.
func (s Set) Longest() int {
	if len(s.values) == 0 {
		return 0
	}
	return len(s.values[0])
}

// CutAt returns the first offset from at on that is not inside a secret.
func (s Set) CutAt(text string, at int) int {
	for _, value := range s.values {
		from := max(at-len(value)+1, 0)
		if i := strings.Index(text[from:], value); i >= 0 && from+i < at {
			return s.CutAt(text, from+i+len(value))
		}
	}
	return at
}
