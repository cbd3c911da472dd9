package folder

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
)

const (
	detailReverted = "it is back at an earlier version"
	detailRival    = "it is the other side of a conflict, and awp resolve removes it"
)

// pendingEdit is noted before an edit is journaled, so that a crash cannot journal it twice.
type pendingEdit struct {
	ID     ulid.ULID
	Digest projection.Digest
}

type keptDraft struct {
	Event  journal.Hash
	Digest projection.Digest
}

// examine decides about content that differs from the newest version that was at its path.
func (d *Folder) examine(s *sighting, newest projection.Version) error {
	member, err := d.state.Judged().Present(d.AuthorOf(s.file).Key())
	if err != nil {
		s.refuse(errors.New("this machine is no longer a member"))
		return nil
	}
	if tooLarge, err := d.checkFrontmatter(s, newest.Content); err != nil {
		return err
	} else if tooLarge != nil {
		return d.hold(s, tooLarge)
	}
	pending, _, err := stored.Get[pendingEdit](d.table, keyPending+s.Path)
	if err != nil {
		return err
	} else if pending.Digest == s.digest {
		s.id = pending.ID
	}
	if err := d.inheritMasks(s, &newest.Content); err != nil {
		return err
	}
	s.newest = newest.Content
	if s.isEarlier, err = d.state.WouldUndo(s.file, s.digest); err != nil {
		return err
	}
	s.isEarlier = s.isEarlier && s.id.IsZero() || ageOf(s.steps, s.digest) > 0

	var origin gitrepo.Origin
	var checkedOut []byte
	if !s.forced && s.id.IsZero() {
		if origin, checkedOut = d.originOf(s); origin == gitrepo.Checkout || origin == gitrepo.Unfinished {
			d.holdForGit(s, origin)
			return nil
		} else if d.findDamage(s); s.Condition.IsDamage() {
			return nil
		}
	}
	if !s.forced {
		if fault, err := d.copyFault(s, s.newest); err != nil {
			return err
		} else if fault != nil {
			return d.hold(s, fault)
		}
	}
	b := d.infer(s, s.newest)
	if origin == gitrepo.EditedCheckout && s.record.Exists() && b.content != nil {
		b = basisOf(checkedOut, s.content, versionMark{After: s.record.After})
	}
	b.isPulled = origin == gitrepo.Pull
	return d.propose(s, member, b)
}

// checkFrontmatter comes before anything parses a save.
func (d *Folder) checkFrontmatter(s *sighting, newest []byte) (fault, err error) {
	if filing.CheckFrontmatter(s.Path, nil, s.content) == nil {
		return nil, nil
	}
	file, err := d.state.File(s.file)
	if file.Exists {
		newest = file.Version.Content
	}
	return filing.CheckFrontmatter(s.Path, newest, s.content), err
}

// propose makes the change for a save, if its member may.
func (d *Folder) propose(s *sighting, member *authority.Member, b basis) error {
	b, err := d.masked(s, b)
	if err != nil {
		return err
	}
	file, err := d.state.File(s.file)
	if err != nil {
		return err
	}
	if s.hasGainedType(file) { // the next look shares it
		s.change = file.Departure()
		return nil
	}
	save := d.saveFrom(file, b, s.content)
	save.Executable = s.newExecutable()
	save.Union, save.Yields, s.basis = save.Creates() && s.record.Exists(), b.isPulled, b.mark

	permitted, reason := d.state.Permit(member, save)
	if reason == nil {
		reason = save.CheckText(s.content)
	}
	switch {
	case s.file.IsRival():
		reason = errors.New(detailRival)
	case permitted != s.file:
		reason = errors.New("it is another agent's file")
	case !s.forced && s.hasNewHole():
		reason = errors.New("it has a run of zero bytes, which a crash can leave behind")
	case reason == nil && s.known() && !s.file.IsStray():
		if reason = projection.CheckRevision(projection.Revision{Path: s.file.Path, Before: b.content, After: s.content, Member: member, Separate: false}); reason != nil && b.isUndo {
			s.is(projection.Reverted, detailReverted) // it has nothing that the journal lacks
			return nil
		}
	case reason == nil && !s.known():
		if other, err := d.state.Namesake(s.file); err != nil {
			return err
		} else if other != "" {
			reason = namesakeError(other)
		}
	}
	if reason == nil && len(file.Guard) > 0 {
		reason = d.state.Try(member, save, d.Now())
	}
	if reason == nil {
		reason = d.leak(s, s.newest, b.content, file.Version.Content)
		s.Secret = reason != nil
	}
	return d.conclude(s, save, reason)
}

func (s *sighting) hasGainedType(file projection.Entry) bool {
	return s.file.IsStray() && file.Exists && filing.Qualifies(s.file.Path, s.content)
}

func (s *sighting) hasNewHole() bool {
	return len(s.newest) > 0 && hasHole(s.content) && !hasHole(s.newest)
}

// masked returns a basis as a redaction since then has left it.
func (d *Folder) masked(s *sighting, b basis) (basis, error) {
	if b.content == nil || b.isUndo || bytes.Equal(b.content, s.newest) {
		return b, nil
	}
	content := b.content
	if err := d.inheritMasks(s, &content); err != nil || bytes.Equal(content, b.content) {
		return b, err
	}
	return basisOf(content, s.content, b.mark), nil
}

// leak reports a secret that a save would give to other members, who have the known texts already.
func (d *Folder) leak(s *sighting, known ...[]byte) error {
	if s.allowsSecrets || s.file.Scope() == filing.Private {
		return nil
	}
	if secret, found := screen.First([]byte(s.file.Path)); found && !s.known() {
		return fmt.Errorf("its name has a secret (%s)", secret.Kind)
	}
	if chunk.IsList(s.content) {
		return d.secretInChunks(s)
	}
	for i := range known {
		known[i] = frontmatter.UTF8(known[i])
	}
	if secret, found := screen.First(frontmatter.UTF8(s.content), known...); found {
		return errors.New(secret.String())
	}
	return nil
}

// conclude settles what becomes of a save, given the reason, if any, why it cannot be an edit.
func (d *Folder) conclude(s *sighting, save projection.Save, reason error) error {
	untyped := "it does not have the frontmatter line type: " + filing.TypeOf(s.Path)
	isUntyped := errors.Is(reason, filing.ErrWrongType)
	if _, isBroken := errors.AsType[*frontmatter.Error](reason); isBroken || isUntyped {
		if invisible := filing.FindInvisible(s.file.Path, s.content); invisible != nil {
			reason, untyped = invisible, invisible.Error()
		}
	}
	switch {
	case reason == nil && s.known():
		s.Condition, s.change = projection.Edited, save
	case reason == nil:
		s.Condition, s.change = projection.Added, save
	case s.known(), s.Secret:
		return d.hold(s, reason)
	case isUntyped, filing.ScopeOf(s.Path) == filing.Shared && !mentionsType(s.content, filing.TypeOf(s.Path)):
		s.is(projection.Unrelated, untyped)
	default:
		s.refuse(reason)
	}
	return nil
}

var typeLine = lazy.Regexp(`(?m)^type: *['"]?([\w-]+)`)

// mentionsType tells a shared file with a typing mistake from one that was never meant as such.
func mentionsType(content []byte, want string) bool {
	match := typeLine().FindSubmatch(content)
	return match != nil && strings.EqualFold(string(match[1]), want)
}

func namesakeError(other string) error {
	return fmt.Errorf("its name differs only in letter case from %s; rename one of them", other)
}

// hold keeps a save out of the journal's files. If it stands in the place of one, a draft keeps its text.
func (d *Folder) hold(s *sighting, reason error) error {
	if s.is(projection.Held, reason.Error()); !s.known() {
		return nil
	}
	kept, _, err := stored.Get[keptDraft](d.table, keyDraft+s.Path)
	if kept.Digest == s.digest {
		s.Draft = kept.Event
	} else {
		s.change, s.id = d.draftOf(s), ulid.ULID{}
	}
	return err
}

func (d *Folder) findDamage(s *sighting) {
	switch {
	case s.known() && isBlank(s.content) && (!s.record.Exists() || !isBlank(s.newest)):
		s.is(projection.Emptied, "it is empty")
		s.standing, s.stands = standing{Condition: projection.Emptied, Detail: s.Detail, Digest: s.digest}, true
	case s.record.Exists() && !s.isEarlier && isTorn(s.newest, s.content):
		s.is(projection.Torn, "it is cut short")
	case s.record.Exists(), s.wasHere && !s.want.Exists():
	case s.isEarlier, d.state.DiffersOnlyInCounts(s.file, s.content): // as in an old copy of a folder that joins
		s.is(projection.Reverted, detailReverted)
	}
}

func isBlank(content []byte) bool {
	return len(bytes.Trim(content, frontmatter.BOM+" \t\r\n\x00")) == 0
}

func hasHole(content []byte) bool { return bytes.Contains(content, make([]byte, 8)) }

// isTorn reports whether content is the start of base, cut where nobody would cut it on purpose:
// inside the frontmatter, or inside a line that was not the last.
func isTorn(base, content []byte) bool {
	rest, isPrefix := bytes.CutPrefix(base, content)
	if !isPrefix || len(content) == 0 || isBlank(rest) {
		return false
	}
	if d, err := frontmatter.Parse(base); err == nil && len(rest) > len(d.Body())+len("\r\n") {
		return true
	}
	restOfLine, furtherLines, _ := bytes.Cut(rest, []byte("\n"))
	return content[len(content)-1] != '\n' && !isBlank(restOfLine) && !isBlank(furtherLines)
}
