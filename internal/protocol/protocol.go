// Package protocol has the small rules that every file of the Agent Workspace Protocol shares.
package protocol

import (
	"fmt"
	"math"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
)

// Version is what files declare in their awp field.
const Version = "0.4.0"

// The limits on what an operation is given.
const (
	MaxSlug = 100
	MaxText = 1 << 20
)

// The types of the shared files.
const (
	ArtifactType = "knowledge-artifact"
	ProfileType  = "reputation-profile"
	ContractType = "delegation-contract"
	ProjectType  = "project"
	TaskType     = "task"
	SwarmType    = "swarm"
)

var subProtocols = map[string]string{ArtifactType: "smp", ProfileType: "rdp", ContractType: "rdp", ProjectType: "cdp", TaskType: "cdp", SwarmType: "cdp"}

// Header returns the fields that a new file of a type starts with.
func Header(kind string) frontmatter.Mapping {
	fields := frontmatter.Mapping{}.Text("awp", Version)
	if subProtocols[kind] != "" {
		fields = fields.Text(subProtocols[kind], "1.0")
	}
	return fields.Text("type", kind)
}

var slugPattern = lazy.Regexp(`^[a-z0-9][a-z0-9-]*$`)

// CheckSlug reports why slug cannot name a thing of some kind.
func CheckSlug(kind, slug string) error {
	if len(slug) > MaxSlug {
		return fmt.Errorf("the %s's slug is past the limit of %d characters", kind, MaxSlug)
	}
	if !slugPattern().MatchString(slug) {
		return fmt.Errorf("%q cannot be the %s's slug; use lower-case letters, digits and hyphens, as in q3-plan", slug, kind)
	}
	return nil
}

// SlugOf returns the slug of the file at a path.
func SlugOf(file string) string { return strings.TrimSuffix(strings.ToLower(path.Base(file)), ".md") }

// TitleOf returns the title that a slug suggests.
func TitleOf(slug string) string {
	words := strings.FieldsFunc(slug, func(r rune) bool { return r == '-' })
	for i, word := range words {
		words[i] = Capitalise(word)
	}
	return strings.Join(words, " ")
}

// Capitalise returns text with its first letter in upper case.
func Capitalise(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

// Heading returns a body's first lines.
func Heading(title string) string { return "\n# " + strings.Join(strings.Fields(title), " ") + "\n" }

// CheckUnit reports a number that is outside 0 to 1, or is not one.
func CheckUnit(what string, value float64) error {
	if !(value >= 0 && value <= 1) {
		return fmt.Errorf("%s is %v; give a number from 0 to 1", what, value)
	}
	return nil
}

// CheckText reports texts that cannot go into a file.
func CheckText(texts ...string) error {
	size := 0
	for _, text := range texts {
		if size += len(text) + 1; size > MaxText {
			return fmt.Errorf("the text is past the limit of %d MiB", MaxText>>20)
		}
		if !utf8.ValidString(text) {
			return fmt.Errorf("%.40q is not UTF-8; convert it first", text)
		}
	}
	return nil
}

// Require reports a text that is blank.
func Require(what, text string) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s is needed", what)
	}
	return nil
}

// Round rounds to the nearest multiple of 1/scale, and a tie upward.
func Round(x, scale float64) float64 { return math.Floor(float64(x*scale)+0.5) / scale }

// TwoDecimals shows a score. Unlike %.2f, it rounds an exact tie upward.
func TwoDecimals(x float64) string {
	if x*8 == math.Floor(x*8) { // only eighths are ties in binary
		x = Round(x, 100)
	}
	return fmt.Sprintf("%.2f", x)
}
