package filing

import (
	"bytes"
	"fmt"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
)

// InvisibleError blames a character that an editor does not show for content that [CheckContent] refuses.
type InvisibleError struct {
	Line          int
	Problem, Cure string
}

func (e *InvisibleError) Error() string {
	return fmt.Sprintf("line %d: %s, so %s", e.Line, e.Problem, e.Cure)
}

var (
	fenceWithCR  = lazy.Regexp(`^\x{feff}?---[ \t]*\r[^\n]`)
	noBreakSpace = lazy.Regexp(`(?m)^[ \t-]*(?:[\w-]+:)?\x{a0}`)
)

// FindInvisible returns nil unless [CheckContent] refuses the content, and replacing such characters ends that fault.
// It only explains a refusal, and decides none.
func FindInvisible(path string, content []byte) *InvisibleError {
	var fault InvisibleError
	var replaced []byte
	if fenceWithCR().Match(content) {
		fault = InvisibleError{1, "the lines end in CR only", "save the file with LF or CRLF line ends"}
		replaced = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	} else if at := noBreakSpace().FindIndex(content[:frontmatter.BodyOffset(content)]); at != nil {
		line := 1 + bytes.Count(content[:at[0]], []byte("\n"))
		fault = InvisibleError{line, "there is a no-break space (U+00A0)", "replace it with an ordinary space"}
		replaced = bytes.ReplaceAll(content, []byte("\u00a0"), []byte(" "))
	} else {
		return nil
	}
	if CheckFrontmatter(path, nil, content) != nil || CheckFrontmatter(path, nil, replaced) != nil {
		return nil
	}
	if was := CheckContent(path, content); was == nil || was.Error() == fmt.Sprint(CheckContent(path, replaced)) {
		return nil
	}
	return &fault
}
