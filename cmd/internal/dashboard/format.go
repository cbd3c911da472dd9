package dashboard

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"net/url"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/awp/awp/internal/protocol"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"marked": markedHTML, "contrasted": contrasted, "once": rand.Text, "base": path.Base, "escaped": escapedPath, "local": local,
		// line returns a text as a field of one line sends it back.
		"line": strings.NewReplacer("\r", "", "\n", "").Replace,
		"diff": diffLines, "seg": url.PathEscape, "short": shortened, "clip": clipped, "sentence": sentence,
		"number": func(n any) string { return message.NewPrinter(language.English).Sprint(n) },
		"score":  protocol.TwoDecimals,
		// hundred returns a share as a length, out of 100.
		"hundred": func(x float64) string { return fmt.Sprintf("%.0f", 100*min(max(x, 0), 1)) },
		"due":     func(t time.Time) time.Time { return protocol.Due(t, time.Local) },
		"ago":     ago, "stamp": stamp, "isPast": func(t time.Time) bool { return !t.IsZero() && t.Before(time.Now()) },
		"statuses": func() []string { return protocol.TaskStatus.Values },
		"pair":     func(a, b string) [2]string { return [2]string{a, b} },
	}
}

func local(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04:05 MST") }

// stamp returns a file's time, or zero for one that cannot be read.
func stamp(text string) time.Time {
	t, _ := protocol.ParseStamp(text)
	return t
}

func ago(t time.Time) string {
	const day = 24 * time.Hour
	age, form := time.Since(t), "%d %s ago"
	if age < -time.Second {
		age, form = -age, "in %d %s"
	} else if age < time.Minute {
		return "just now"
	}
	switch {
	case age < time.Minute:
		return fmt.Sprintf(form, age/time.Second, "s")
	case age < time.Hour:
		return fmt.Sprintf(form, age/time.Minute, "min")
	case age < 2*day:
		return fmt.Sprintf(form, age/time.Hour, "h")
	case age < 14*day:
		return fmt.Sprintf(form, age/day, "days")
	}
	return t.Local().Format("2 Jan 2006")
}

// shortened returns the end of a key, which is enough to name its member in a command.
func shortened(did string) string {
	if strings.HasPrefix(did, "did:key:") && len(did) > 24 {
		return "…" + strings.ToValidUTF8(did[len(did)-8:], "")
	}
	return clipped(40, did)
}

func clipped(most int, text string) string {
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		_, last := utf8.DecodeLastRuneInString(cut)
		return cut[:len(cut)-last] + "…"
	}
	return text
}

func sentence(message string) string {
	if !strings.HasSuffix(message, "?") {
		message = strings.TrimSuffix(message, ".") + "."
	}
	if first, _, _ := strings.Cut(message, " "); strings.ContainsAny(first, "/.") { // a path
		return message
	}
	return protocol.Capitalise(message)
}
