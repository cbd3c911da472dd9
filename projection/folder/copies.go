package folder

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/projection"
)

// conflictName matches what Dropbox, Nextcloud, Syncthing, Seafile, rclone, pCloud, Unison and git mergetool call their copies.
var conflictName = lazy.Regexp(`(?i)conflicted copy|[(\[](?:case |sf)?conflict(?:ed)?(?:[)\]]| .*\d)|\.sync-conflict-|[_-]conflict-\d{8}|\.conflict\d+\.|[._](?-i:BACKUP|BASE|LOCAL|REMOTE)[._]\d+\.`)

var (
	errConflictName = errors.New("it is named like a copy made by a sync or merge tool; " +
		"move what you need into the original and delete the copy, or keep the copy with awp add")
	errConflictMarkers = errors.New("it has conflict markers (<<<<<<<); remove them, or keep them with awp add")
)

// hasMarkers reports whether content has a whole conflict as git writes one, other than as an example in a block of code.
func hasMarkers(content []byte) bool {
	if !bytes.Contains(content, []byte("<<<<<<<")) {
		return false
	}
	markers, inCode := []string{"<<<<<<<", "=======", ">>>>>>>"}, false
	found := 0
	for line := range strings.Lines(strings.TrimPrefix(string(content), frontmatter.BOM)) {
		word, _, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if fence := strings.TrimSpace(line); found == 0 && (strings.HasPrefix(fence, "```") || strings.HasPrefix(fence, "~~~")) {
			inCode = !inCode
		} else if !inCode && word == markers[found] {
			if found++; found == len(markers) {
				return true
			}
		}
	}
	return false
}

// parseUnjudged is for a file on disk, which may be past the limit.
func parseUnjudged(content []byte) (*frontmatter.Document, error) {
	if frontmatter.BodyOffset(content) > filing.MaxFrontmatter {
		return nil, filing.ErrFrontmatterTooLarge
	}
	return frontmatter.Parse(content)
}

// idIn returns the id that a file's frontmatter gives it, in its usual spelling, or "".
func idIn(content []byte) string {
	d, err := parseUnjudged(content)
	if err != nil {
		return ""
	}
	return filing.UsualID(d.Text("id"))
}

// isSameThing reports whether two shared files have one id, and one time of creation or else one title.
func isSameThing(a, b []byte) bool {
	one, err := parseUnjudged(a)
	other, otherErr := parseUnjudged(b)
	if err != nil || otherErr != nil || filing.UsualID(one.Text("id")) != filing.UsualID(other.Text("id")) {
		return false
	} else if created := one.Text("created"); created != "" {
		return created == other.Text("created")
	}
	return one.Text("title") != "" && one.Text("title") == other.Text("title")
}

// copyFault says why a file is a tool's leftover or a copy, and no file of its own, if it is.
func (d *Folder) copyFault(s *sighting, newest []byte) (fault, err error) {
	isShared := s.file.Scope() == filing.Shared
	switch {
	case !s.known() && conflictName().MatchString(path.Base(s.Path)):
		return errConflictName, nil
	case hasMarkers(s.content) && !hasMarkers(newest) && (isShared || !d.adopting): // an agent's own old notes are taken as they are
		return errConflictMarkers, nil
	case s.known() || !isShared || s.file.IsPlain() || !filing.Qualifies(s.Path, s.content):
		return nil, nil
	}
	id := idIn(s.content)
	if id == "" || id == filing.IDOf(s.Path) {
		return nil, nil
	}
	original, err := d.holderOf(id, s.Path)
	if original != "" {
		fault = fmt.Errorf("it has the id of %s, so it is a copy; give it the id %s to make it a file of its own, or delete it", original, filing.IDOf(s.Path))
	}
	return fault, err
}

// holderOf returns the path of another file in the folder that has an id, or "".
func (d *Folder) holderOf(id, self string) (string, error) {
	has := func(other string) bool {
		content, _ := filesys.ReadRegular(d.absolute(other), filing.MaxFileSize)
		return other != "" && filing.FoldCase(other) != filing.FoldCase(self) && idIn(content) == id
	}
	if usual := filing.PathOfID(id); has(usual) {
		return usual, nil
	}
	if d.ids == nil {
		d.ids = map[string]string{}
		err := d.state.Files(func(path string) bool { return filing.ScopeOf(path) == filing.Shared }, func(file projection.Entry) error {
			d.ids[filing.TypeOf(file.Path)+" "+idIn(file.Version.Content)] = file.Path
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	key := filing.TypeOf(self) + " " + id
	if has(d.ids[key]) {
		return d.ids[key], nil
	}
	d.ids[key] = self
	return "", nil
}
