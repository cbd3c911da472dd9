package harness

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// settings is a piece made of entries in a file of the user's.
type settings struct {
	name string
	// alternative is a name that the harness reads as well.
	alternative string
	// blank is the text of a file that has no settings.
	blank   string
	entries []entry
}

// entry edits the text of a file. Both edits leave every other byte, and return the text itself if there is nothing to do.
type entry interface {
	part() Part
	// add adds the entry, or points the one that is there at the binary and keeps what the user has set on it.
	add(text string, r registration) (string, error)
	// drop also drops the containers that this empties, unless the text from before the installation has them.
	drop(text, before string, r registration) (string, error)
}

// registration is the awp that entries run.
type registration struct {
	harness, bin string
	earlierBins  []string
}

func (r registration) bins() []string { return append([]string{r.bin}, r.earlierBins...) }

var dailyTools = []string{"--tools", "daily"}

func (r registration) serverArgs() []string {
	return slices.Concat([]string{"mcp", "--harness", r.harness}, dailyTools)
}

// isServer reports whether a command line is our MCP server's, whose flags the user may have added to or changed.
func (r registration) isServer(argv []string) bool {
	const fixed = 3
	return len(argv) > fixed && slices.Contains(r.bins(), argv[0]) && slices.Equal(argv[1:1+fixed], r.serverArgs()[:fixed])
}

// lackingArgs returns what to add to our server's command line. A user's own choice of tools stays.
func lackingArgs(argv []string) []string {
	if slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, dailyTools[0]) }) {
		return nil
	}
	return dailyTools
}

var errForeignServer = errors.New("the file has an MCP server named awp that this awp did not add, so it is left alone; rename or remove that entry")

func jsonSettings(name string, entries ...entry) settings {
	return settings{name: name, blank: "{}\n", entries: entries}
}

func (s settings) parts() (parts []Part) {
	for _, e := range s.entries {
		parts = append(parts, e.part())
	}
	return parts
}

// path prefers the file that names awp already, and then the alternative if it exists.
func (s settings) path(p *plan) string {
	usual, other := filepath.Join(p.dir, s.name), filepath.Join(p.dir, s.alternative)
	if s.alternative != "" {
		first, _ := readFile(usual)
		if second, _ := readFile(other); second.exists && !strings.Contains(first.text, `"awp"`) {
			return other
		}
	}
	return usual
}

func (s settings) installed(p *plan) (parts []Part) {
	now, _ := readFile(s.path(p))
	_, text := s.open(now.text)
	for _, e := range s.entries {
		if without, err := e.drop(text, s.blank, p.registration); err == nil && without != text {
			parts = append(parts, e.part())
		}
	}
	return parts
}

func (s settings) install(p *plan) error {
	now, err := readFile(s.path(p))
	if err != nil {
		return err
	}
	text, err := s.edit(now, func(e entry, text string) (string, error) { return e.add(text, p.registration) })
	if err != nil {
		return err
	}
	undo, err := s.withoutUs(p, now)
	p.change(now, now.with(text, 0o600), &undo) // users keep tokens in these files
	return err
}

func (s settings) uninstall(p *plan) error {
	now, err := readFile(s.path(p))
	if err != nil {
		return err
	}
	without, err := s.withoutUs(p, now)
	p.change(now, without, nil)
	return err
}

// withoutUs returns the backup if the file is as we left it, and otherwise takes our entries out.
func (s settings) withoutUs(p *plan, now file) (file, error) {
	old, known, untouched := p.ledger.before(p.dir, now)
	if !now.exists {
		return now, nil
	} else if untouched {
		return old, nil
	}
	_, before := s.open(old.text)
	text, err := s.edit(now, func(e entry, text string) (string, error) { return e.drop(text, before, p.registration) })
	isLinked := now.path != s.path(p)
	if madeByUs := !old.exists && (known || !isLinked); madeByUs && text != now.text && squeeze(text) == squeeze(s.blank) {
		return file{path: now.path}, err
	}
	return now.with(text, 0), err
}

const byteOrderMark = "\ufeff"

// open splits off a byte order mark, and reads an empty file as a blank one.
func (s settings) open(content string) (bom, text string) {
	text, hasBOM := strings.CutPrefix(content, byteOrderMark)
	if hasBOM {
		bom = byteOrderMark
	}
	if strings.TrimSpace(text) == "" {
		text = s.blank
	}
	return bom, text
}

func (s settings) edit(f file, step func(entry, string) (string, error)) (string, error) {
	if strings.ContainsRune(f.text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8, and run this again", f.path)
	}
	bom, opened := s.open(f.text)
	text := opened
	for _, e := range s.entries {
		var err error
		if text, err = step(e, text); err != nil {
			return "", fmt.Errorf("%s: %w, and run this again", f.path, err)
		}
	}
	if text == opened {
		return f.text, nil
	}
	return bom + text, nil
}

func squeeze(text string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(text, byteOrderMark)), "")
}

// lineEnd returns the line end that a text uses.
func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }
