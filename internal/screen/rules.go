package screen

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/awp/awp/internal/lazy"
)

// A rule is one kind of secret, as gitleaks describes it. Its own detector compiles every rule first,
// which would take longer than most commands, so each is compiled here when its keyword is first seen.
type rule struct {
	ID, Regex, Path string
	Keywords        []string
	SecretGroup     int
	Entropy         float64
	Allowlists      []struct {
		Regexes     []string
		RegexTarget string
	}

	// byName is set if only a vendor's name before it tells the secret from an id or a hash. The other two ask for [isMixed] and [isRandom].
	byName, mixed, random bool
	compiled              func() (pattern *regexp.Regexp, exceptions []*regexp.Regexp)
}

const privateKey = "private-key"

// These come before gitleaks' rules, and in place of those with the same id.
var ownRules = []*rule{
	{ID: privateKey, Keywords: []string{"private key"}, Entropy: 4.1, // which no hash in hex has. Its lines may be numbered, or comments
		Regex: `-----BEGIN[ A-Z0-9]* PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-{1,2}[^-])*?([A-Za-z0-9+/=]{40,})$`},
	{ID: "awp-invitation", Keywords: []string{"awp-invite-"}, Regex: `awp-invite-[\w-]{60,}`, Entropy: 3},
	{ID: "awp-token", Keywords: []string{"awp-token-"}, Regex: `awp-token-[A-Z2-7]{52}`, Entropy: 3},
	{ID: "awp-address", Keywords: []string{"awp-to-"}, Regex: `awp-to-[\w-]{60,}`, Entropy: 3},
	{ID: "anthropic-api-key", Keywords: []string{"sk-ant-"}, Regex: `\bsk-ant-[\w-]{32,}`, Entropy: 3.5, mixed: true},
	{ID: "openai-api-key", Keywords: []string{"sk-"}, Regex: `\bsk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{48}\b)`, Entropy: 3.5, mixed: true},
	{ID: "groq-api-key", Keywords: []string{"gsk_"}, Regex: `\bgsk_[A-Za-z0-9]{48,}`, Entropy: 3.5},
	{ID: "xai-api-key", Keywords: []string{"xai-"}, Regex: `\bxai-[A-Za-z0-9]{60,}`, Entropy: 3.5},
	{ID: "openrouter-api-key", Keywords: []string{"sk-or-"}, Regex: `\bsk-or-v1-[0-9a-f]{64}`, Entropy: 3},
	{ID: "sourcegraph-access-token", Keywords: []string{"sgp_"}, Regex: `\bsgp_\w{40,}`, Entropy: 3}, // gitleaks also takes any commit's hash for one
}

// These come last, as any other rule says more.
var generalRules = []*rule{
	{ID: "authorization-header", Keywords: []string{"bearer ", "basic "}, mixed: true, random: true, Regex: `(?i)\b(?:bearer|basic) +([\w.~+/=-]{20,})$`},
	{ID: "generic-api-key", Keywords: append(keyNames(), "secret", "token"), mixed: true, random: true,
		Regex: `(?i)(?:` + strings.Join(keyNames(), "|") + `|secret|(?:^|[^et]|[^gx][et])token)` + assignment + `([\w+/-]{20,150}={0,2})$`}, // but no pageToken or nextToken
	// Only a name that leaves no doubt makes a secret of what could be a hash.
	{ID: "generic-api-key", Keywords: append(keyNames(), "secret", "token", "passw"), Entropy: 3,
		Regex: `(?i)(?:` + strings.Join(keyNames(), "|") + `|\w[_-]secret|clientsecret|(?:api|access|auth)[_-]?token|passw(?:or)?d)` + assignment + `([0-9a-f]{32,128})$`},
}

const assignment = `["'*\x60]{0,2}[ \t]{0,24}[:=][ \t"'*\x60]{0,24}`

// keyNames returns the names of keys that are secret. The word alone is too common.
func keyNames() (names []string) {
	for _, kind := range []string{"api", "access", "auth", "secret", "private", "signing", "encryption", "master", "account"} {
		names = append(names, kind+"key", kind+" key", kind+"_key", kind+"-key")
	}
	return names
}

// isUnfit matches the rules for what is public, and those that need a whole command.
var isUnfit = lazy.Regexp(`-id$|-pub(lic)?-|^curl-`)

type ruleSet struct {
	all []*rule
	// byStart has the keywords by the last 5 bits of their first two bytes, which are the same in either letter case.
	byStart *[32][32][]keyword
}

type keyword struct {
	text []byte
	rule int
}

var rules = sync.OnceValue(func() ruleSet {
	var config struct{ Rules []*rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic(err) // it is compiled in
	}
	theirs := slices.DeleteFunc(config.Rules, func(r *rule) bool {
		isSame := func(own *rule) bool { return own.ID == r.ID }
		return r.Path != "" || isUnfit().MatchString(r.ID) || slices.ContainsFunc(ownRules, isSame) || slices.ContainsFunc(generalRules, isSame)
	})
	set := ruleSet{slices.Concat(ownRules, theirs, generalRules), new([32][32][]keyword)}
	for i, r := range set.all {
		const anyPrefix = `[\w.-]{0,50}?` // which only slows a search down
		r.byName, r.Regex = strings.Contains(r.Regex, anyPrefix), strings.ReplaceAll(r.Regex, anyPrefix, "")
		r.compiled = sync.OnceValues(r.compile)
		for _, word := range r.Keywords {
			same := &set.byStart[word[0]%32][word[1]%32]
			*same = append(*same, keyword{[]byte(word), i})
		}
	}
	return set
})

func (r *rule) compile() (pattern *regexp.Regexp, exceptions []*regexp.Regexp) {
	for _, list := range r.Allowlists {
		for _, text := range list.Regexes {
			if list.RegexTarget == "" {
				exceptions = append(exceptions, regexp.MustCompile(text))
			}
		}
	}
	return regexp.MustCompile(r.Regex), exceptions
}

// near returns, in their order, the rules that have a keyword in some text.
func (s ruleSet) near(text []byte) (found []*rule) {
	var indexes []int
	for ; len(text) > 1; text = text[1:] {
		for _, k := range s.byStart[text[0]%32][text[1]%32] {
			if len(text) >= len(k.text) && bytes.EqualFold(text[:len(k.text)], k.text) {
				indexes = append(indexes, k.rule)
			}
		}
	}
	slices.Sort(indexes)
	for _, i := range slices.Compact(indexes) {
		found = append(found, s.all[i])
	}
	return found
}

var (
	secretName = lazy.Regexp(`(?i)key|token|secret|passw`)
	isAssigned = lazy.Regexp(`(?i)(?:key|token|secret|passw(?:or)?d)` + assignment + `$`)
	// identifier matches a ULID, the end of a DID, a blockchain's address and a digest in base64. One in hex can only be told by its name.
	identifier = lazy.Regexp(`^(?:[0-7][0-9A-HJKMNP-TV-Z]{25}|z6[A-Za-z0-9]{40,}|0x[0-9A-Fa-f]{40}|sha(?:1|256|384|512)-.*)$`)
)

// reach is how far before a run the rule's match may start.
func (r *rule) reach() int {
	switch {
	case r.ID == privateKey:
		return lookBehind
	case r.byName, r.ID == "generic-api-key":
		return 64
	}
	return 24
}

// find returns where a text has the rule's secret, which must end in the run that starts at some offset.
func (r *rule) find(text []byte, run int) (start, end int, found bool) {
	if r.mixed && !isMixed(text[run:]) || r.byName && !secretName().Match(text) {
		return 0, 0, false
	}
	skipped := max(run-r.reach(), 0)
	text, run = text[skipped:], run-skipped
	pattern, exceptions := r.compiled()
	for _, match := range pattern.FindAllSubmatchIndex(text, -1) {
		start, end = match[0], match[1]
		if group := max(r.SecretGroup, 1); pattern.NumSubexp() >= group && match[2*group+1]-match[2*group] >= shortestRun {
			start, end = match[2*group], match[2*group+1]
		}
		secret := text[start:end]
		switch {
		case end <= run, entropy(secret) <= max(r.Entropy, 2), identifier().Match(secret):
		case r.byName && !isAssigned().Match(text[:start]), r.random && !isRandom(secret):
		case !slices.ContainsFunc(exceptions, func(e *regexp.Regexp) bool { return e.Match(secret) }):
			return skipped + start, skipped + end, true
		}
	}
	return 0, 0, false
}

// isMixed is false for hashes and most ids, which have letters of one case.
func isMixed(text []byte) bool {
	return count(text, '0', '9') > 0 && count(text, 'a', 'z') > 2 && count(text, 'A', 'Z') > 2
}

// isRandom tells generated text from names in camel case, whose letters of one case come in longer runs.
func isRandom(text []byte) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		if text[i]>>5 != text[i-1]>>5 { // digits, capitals and small letters each have a block of 32
			changes++
		}
	}
	return isMixed(text) && entropy(text) > 0.8*math.Log2(float64(min(len(text), 24))) && float64(changes) >= 0.45*float64(len(text))
}

// entropy is Shannon's, in bits for each byte.
func entropy(text []byte) (bits float64) {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	for _, n := range counts {
		if share := float64(n) / float64(len(text)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
