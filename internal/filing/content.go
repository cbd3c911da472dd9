package filing

import (
	"errors"
	"fmt"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
)

// MaxFileSize is the largest file that is journaled.
const MaxFileSize = 16 << 20

// Frontmatter takes over a hundred times its size to parse. Past its limit it may still grow by a little at a time,
// as logs of signals and of provenance do.
const (
	MaxFrontmatter    = 1 << 20
	frontmatterGrowth = 64 << 10
)

// CheckFrontmatter reports, without parsing it, frontmatter that is too large for the next version of a file.
func CheckFrontmatter(path string, before, after []byte) error {
	if size := frontmatter.BodyOffset(after); size > MaxFrontmatter && size > frontmatter.BodyOffset(before)+frontmatterGrowth && strings.HasSuffix(FoldCase(path), ".md") {
		return ErrFrontmatterTooLarge
	}
	return nil
}

// These say why some content cannot be a file.
var (
	ErrFileTooLarge        = fmt.Errorf("it is past the limit of %d MiB for a file", MaxFileSize>>20)
	ErrFrontmatterTooLarge = fmt.Errorf("its frontmatter is past the limit of %d MiB, and the bulk of that belongs in the body", MaxFrontmatter>>20)
	ErrWrongType           = errors.New("a shared file here needs frontmatter with type")
)

// Qualifies reports whether content can be the file at a path: a shared one must have that place's type.
func Qualifies(path string, content []byte) bool {
	return CheckFrontmatter(path, nil, content) == nil && CheckContent(path, content) == nil
}

// CheckContent reports why content cannot be the file at path.
func CheckContent(path string, content []byte) error {
	if len(content) > MaxFileSize {
		return ErrFileTooLarge
	}
	want := TypeOf(path)
	if want == "" {
		return nil
	}
	d, err := frontmatter.Parse(content)
	if err != nil {
		return err
	}
	if !strings.EqualFold(d.Text("type"), want) {
		return fmt.Errorf("line 1: %w: %s", ErrWrongType, want)
	}
	return nil
}
