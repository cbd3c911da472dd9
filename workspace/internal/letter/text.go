package letter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
)

// isHidden is true of what can command a terminal, start a line, reorder text, or be read by a model and not by a
// person. The files are made with it, so it lists its own ranges, which no new version of Unicode changes.
func isHidden(r rune) bool {
	return r != '\t' && slices.ContainsFunc(hidden, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

// hidden leaves out the joiners and the two selectors that ordinary scripts and emoji need.
var hidden = [][2]rune{
	{0, 0x1f}, {0x7f, 0x9f}, {0xad, 0xad}, {0x61c, 0x61c}, {0x200b, 0x200b}, {0x200e, 0x200f}, {0x2028, 0x202e},
	{0x2060, 0x2069},
	{0xfe00, 0xfe0d}, {0xfeff, 0xfeff}, {0xe0000, 0xe01ef},
}

// Inline returns someone's text as part of one line, with what is hidden spelt out.
func Inline(text string) string {
	var b strings.Builder
	for _, r := range text {
		if isHidden(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Quote starts each line of someone's text with a prefix, so that none can pass for a line of ours.
func Quote(prefix, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(prefix + Inline(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return b.String()
}

// Cut shortens text to about limit bytes, if that is set, and says so.
func Cut(text string, limit int) string {
	if limit == 0 || len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[cut: awp read shows all %d bytes]", strings.ToValidUTF8(text[:limit], ""), len(text))
}

// Body returns what a letter says, unquoted, with each part cut at a limit. remark, if set, adds to a part's first
// line.
func (l Letter) Body(limit int, remark func(part int) string) string {
	lines := l.summary()
	for i, p := range l.Parts {
		text, note := Cut(strings.TrimRight(p.Text, "\r\n"), limit), ""
		if remark != nil {
			note = remark(i)
		}
		switch p.Kind {
		case protocol.PartCode:
			fence := "```"
			if strings.Contains(text, fence) {
				fence = "~~~~~~"
			}
			text = fence + Inline(p.Lang) + "\n" + text + "\n" + fence
		case protocol.PartData:
			text = fmt.Sprintf("[data %s]%s %s", Inline(p.MIME), note, text)
		case protocol.PartBlob:
			text = fmt.Sprintf("[file %s, %s, %d bytes]%s", Inline(p.Name), Inline(p.MIME), p.Size, note)
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

func (l Letter) summary() (lines []string) {
	say := func(format string, args ...any) {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf(format, args...), ": "))
	}
	switch l.Type {
	case State, Refusal:
		say("%s %s: %s", l.Type, l.State, l.Note)
	case Bye:
		say("said bye: %s", l.Note)
	case Sharing:
		say("shares a copy of its threads with: %s", l.Note)
	case Private:
		say("made the thread private")
	case Revocation:
		say("revoked the grant %s", l.Re)
	case Introduction:
		say("introduced %s (%s); connect with: awp connect %s", l.Card.Name, l.Card.Key, keys.Short(l.Card.Key))
	}
	for _, g := range l.Grants {
		if l.Type != Message && len(g.Caps) > 0 {
			say("granted %s until %s (grant %s)", strings.Join(g.Caps, ", "), g.Until().Format("2006-01-02 15:04:05Z"), g.Hash())
		}
	}
	if l.Task+l.Contract != "" {
		say("[for %s]", strings.TrimSpace(l.Task+" "+l.Contract))
	}
	return lines
}
