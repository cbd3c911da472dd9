package dashboard

import (
	"crypto/rand"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/search"
)

// These stand around a passage of a text until that is HTML. They are random, so that no member's text can spell one.
var markStart, markEnd = newMark(), newMark()

// newMark returns some of the 32 code points that Unicode keeps for such use.
func newMark() string {
	return strings.Map(func(r rune) rune { return '\ufdd0' + r%32 }, rand.Text()[:12])
}

var (
	unmarker = strings.NewReplacer(markStart, "", markEnd, "")
	// The tags have no quotes, so that they do nothing even inside an attribute.
	marker = strings.NewReplacer(markStart, "<mark>", markEnd, "</mark>")
)

func withoutMarks(text string) string { return unmarker.Replace(text) }

// markedHTML shows a text as it is. Of a very long one it shows the start, or the part from its first mark on.
func markedHTML(text string) template.HTML {
	if at := strings.Index(text, markStart); at > mostToShow/2 {
		text = lastOf(unchangedReach, text[:at]) + text[at:]
	}
	if shown := clipped(mostToShow, text); len(shown) < len(text) {
		text = shown + markEnd + "\n(The rest is too long to show here.)"
	}
	return template.HTML(marker.Replace(template.HTMLEscapeString(text))) //nolint:gosec // it has just been escaped
}

// Marked returns a text with marks around the words of the search that led here, if it has the passage that was found.
func (v *visit) Marked(text string) string {
	words := strings.Fields(strings.Trim(v.Param("found"), "…"))
	if len(words) == 0 {
		return text
	}
	for i := range words {
		words[i] = regexp.QuoteMeta(words[i])
	}
	passage, err := regexp.Compile(strings.Join(words, `\s+`))
	if err != nil {
		return text
	} else if at := passage.FindStringIndex(text); at != nil {
		return text[:at[0]] + v.MarkedWords(text[at[0]:at[1]]) + text[at[1]:]
	}
	return text
}

// MarkedWords is [visit.Marked] for a text in which those words may be anywhere, such as a title.
func (v *visit) MarkedWords(text string) string {
	if v.Param("for") == "" {
		return text
	}
	for _, span := range slices.Backward(search.Parse(v.Param("for"), time.Now()).Shortened().Spans(text)) {
		text = text[:span[0]] + markStart + text[span[0]:span[1]] + markEnd + text[span[1]:]
	}
	return text
}
