// Package merge combines concurrent versions of a Markdown file. It never writes conflict markers:
// where both sides changed one passage or field, the later wins and the other is returned as a [Clash].
//
// Frontmatter is merged by field and list item, and the rest by line. Two insertions at one place both
// stay. [ThreeWay] has the rules of the journal's format 1, and [Combine] those of format 2. The results
// are part of the fold, so they must not change between releases.
package merge

import (
	"bytes"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
)

// Clash is a passage that both sides changed.
type Clash struct {
	// Line is where Kept starts in the result, from 1.
	Line int
	Kept []byte
	Lost []byte
}

// ThreeWay merges two versions that both began as base. With an empty base, it keeps the lines of
// both, and those that they have in common once.
func ThreeWay(base, earlier, later []byte) ([]byte, []Clash) {
	equal := func(a, b string) bool { return a == b }
	return rules{equal, equal, (*output).byPosition, (*output).insertInOrder, false}.merge(base, earlier, later)
}

// Combine is [ThreeWay], but it sees through a formatter's changes, and a moved passage takes the other side's edits with it.
func Combine(base, earlier, later []byte) ([]byte, []Clash) {
	return rules{sameGist, sameLines, (*output).byWording, (*output).insertByStructure, true}.merge(base, earlier, later)
}

// rules are what the two formats do differently.
type rules struct {
	// same says that a field has not changed, and agree that two sides have made one change.
	same, agree func(a, b string) bool
	threeWay    func(o *output, base, earlier, later []string)
	insertions  func(o *output, earlier, later []string)
	// keepsRewrites lets new text in the place of a passage win over a later deletion there. The two sides may only have
	// deleted the same lines, and the deletion would otherwise bring back those that it spared.
	keepsRewrites bool
}

func (r rules) merge(base, earlier, later []byte) ([]byte, []Clash) {
	switch {
	case bytes.Equal(earlier, base), bytes.Equal(earlier, later):
		return later, nil
	case bytes.Equal(later, base):
		return earlier, nil
	}
	forms := [3]form{formOf(base), formOf(earlier), formOf(later)}
	if len(base) == 0 {
		forms[0] = forms[2] // so that the file keeps the form that it has
	}
	result := form{
		bom:     pick(forms[0].bom, forms[1].bom, forms[2].bom),
		lineEnd: pick(forms[0].lineEnd, forms[1].lineEnd, forms[2].lineEnd),
		unended: pick(forms[0].unended, forms[1].unended, forms[2].unended),
	}
	convert := forms[0].lineEnd != forms[1].lineEnd || forms[0].lineEnd != forms[2].lineEnd
	o := r.document(result.level(base, convert), result.level(earlier, convert), result.level(later, convert))

	text := o.text.String()
	if result.unended {
		text = strings.TrimSuffix(text, result.lineEnd)
	}
	if result.bom {
		text = frontmatter.BOM + text
	}
	return []byte(text), o.clashes
}

// form is what an editor decides about a file, apart from its text. It merges on its own, so that
// saving a file with other line ends does not clash with every line.
type form struct {
	bom     bool
	lineEnd string
	unended bool // the last line has no line end
}

func formOf(text []byte) form {
	return form{bytes.HasPrefix(text, []byte(frontmatter.BOM)), frontmatter.LineEnd(text), !bytes.HasSuffix(text, []byte("\n"))}
}

func pick[T comparable](base, earlier, later T) T {
	if later == base {
		return earlier
	}
	return later
}

// level returns text as whole lines, without a BOM.
func (f form) level(data []byte, convert bool) string {
	text := strings.TrimPrefix(string(data), frontmatter.BOM)
	if convert {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", f.lineEnd)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += f.lineEnd
	}
	return text
}

func (o *output) units(base, earlier, later []string) {
	if len(base) == 0 {
		o.union(earlier, later)
	} else {
		o.rules.threeWay(o, base, earlier, later)
	}
}

type outline struct {
	opening, closing, body string
	content                section
}

func (r rules) document(base, earlier, later string) *output {
	var sides [3]outline
	for i, text := range []string{base, earlier, later} {
		d, err := frontmatter.Parse([]byte(text))
		if err != nil {
			o := &output{rules: r}
			o.units(lines(base), lines(earlier), lines(later))
			return o
		}
		sides[i].opening, sides[i].content, sides[i].closing = d.Outline()
		sides[i].body = string(d.Body())
	}
	o := r.frontmatterOf(sides, (*output).field)
	if _, err := frontmatter.Parse([]byte(o.text.String())); err != nil {
		o = r.frontmatterOf(sides, func(o *output, _, earlier, later section) { o.clash(later.Text, earlier.Text) })
	}
	if base == "" {
		o.union(lines(sides[1].body), lines(sides[2].body))
	} else {
		o.rules.threeWay(o, lines(sides[0].body), lines(sides[1].body), lines(sides[2].body))
	}
	return o
}

func (r rules) frontmatterOf(sides [3]outline, merge func(o *output, base, earlier, later section)) *output {
	base, earlier, later := sides[0], sides[1], sides[2]
	opening, closing := pick(base.opening, earlier.opening, later.opening), pick(base.closing, earlier.closing, later.closing)
	o := &output{rules: r}
	if opening != "" {
		o.write(opening)
		merge(o, base.content, earlier.content, later.content)
		o.write(closing)
		return o
	}
	// One side took the frontmatter away.
	for _, side := range []outline{earlier, later} {
		if side.opening != "" && side.content.Text != base.content.Text {
			o.clash("", side.opening+side.content.Text+side.closing)
		}
	}
	return o
}
