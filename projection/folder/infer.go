package folder

import (
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/closest"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
)

// basis is what a save was made from.
type basis struct {
	// content is nil for a new file, and for one that was written into an empty one.
	content []byte
	mark    versionMark
	hunks   []merge.Hunk
	doubts  []closest.Doubt
	// isUndo is set if the save is exactly an earlier version, and isPulled if git brought it from elsewhere.
	isUndo, isPulled bool
}

func basisOf(content, saved []byte, mark versionMark) basis {
	return basis{content: content, mark: mark, hunks: merge.Patch(content, saved)}
}

// ageOf returns how many steps back a version with some digest is, or 0.
func ageOf(steps []trailStep, sum projection.Digest) int {
	return 1 + slices.IndexFunc(steps, func(step trailStep) bool { return step.Older.Digest == sum })
}

// infer returns what a save was made from, given the newest version that was at its path.
func (d *Folder) infer(s *sighting, newest []byte) basis {
	mark := versionMark{s.record.Digest, s.trail.Arrived, s.record.After}
	switch {
	case !s.record.Exists():
		return basisOf(nil, s.content, versionMark{})
	case s.forced, chunk.IsList(s.content), chunk.IsList(newest):
		return basisOf(append([]byte{}, newest...), s.content, mark)
	}
	h := d.historyOf(s.trail, s.steps, append([]byte{}, newest...), d.AuthorOf(s.file).Key())
	if age := ageOf(s.steps, s.digest); s.isEarlier {
		if age == 0 {
			age = len(s.steps) + 1
		}
		c := h.Undo(s.content, age)
		return basis{c.Base, mark, c.Hunks, c.Doubts, true, false}
	}
	// What a program or a script holds is as it was last saved here. It only gains what came from elsewhere since.
	isProse := filing.IsMarkdown(s.Path)
	if own := slices.IndexFunc(h.Steps, func(step closest.Step) bool { return !step.Foreign }); own >= 0 && !isProse {
		h.Steps = h.Steps[:own]
	}
	c := h.Choose(s.content)
	if isProse && h.IsFresh(s.content, c, s.gap()) {
		return basisOf(nil, s.content, versionMark{})
	} else if c.Age > 0 {
		mark = s.steps[c.Age-1].Older
	}
	return basis{c.Base, mark, c.Hunks, c.Doubts, false, false}
}

// saveFrom returns the change for a save with a basis.
func (d *Folder) saveFrom(file projection.Entry, b basis, saved []byte) projection.Save {
	save := d.state.SaveOfHunks(file, b.content, b.hunks)
	if b.content != nil {
		save.After = b.mark.After
	}
	dropsEntries := len(b.doubts) > 0 && projection.Drops(file.ID.Path, b.content, saved)
	for _, doubt := range b.doubts {
		if doubt.Foreign || dropsEntries {
			save.Listed = append(save.Listed, doubt.Hunk)
		}
	}
	return save
}

// SaveBody returns the change that gives a file a whole new body, and whether that was made from an earlier one.
// A nil base is inferred, as for a save by hand.
func (d *Folder) SaveBody(file projection.Entry, base *string, body []byte, saver journal.Key) (save projection.Save, isStale bool, err error) {
	content := file.Version.Content
	head, now := content[:frontmatter.BodyOffset(content)], content[frontmatter.BodyOffset(content):]
	if len(head) > 0 && head[len(head)-1] != '\n' {
		head = slices.Concat(head, []byte(frontmatter.LineEnd(head)))
	}
	r, _, err := stored.Get[record](d.table, keyRecord+file.Path)
	if err != nil {
		return save, false, err
	}
	isInFolder := r.Digest == projection.DigestOf(content)
	var c closest.Choice
	if base != nil {
		c = closest.Choice{Base: []byte(*base), Hunks: merge.Patch([]byte(*base), body)}
	} else {
		h := closest.History{Newest: now}
		if isInFolder {
			if h, err = d.bodiesAt(file.Path, now, saver); err != nil {
				return save, false, err
			}
		}
		if c = h.Choose(body); c.Age > 0 && len(c.Hunks) == 0 {
			c = h.Undo(body, c.Age)
		}
	}
	saved := slices.Concat(head, body)
	if isStale = !slices.Equal(c.Base, now); isStale && isInFolder {
		err = d.rememberAside(file.Path, r, content, saved, saver)
	}
	b := basis{content: slices.Concat(head, c.Base), mark: versionMark{After: file.After}, hunks: shifted(c.Hunks, len(head)), doubts: c.Doubts}
	return d.saveFrom(file, b, saved), isStale, err
}

// bodiesAt returns the history of the body at a path.
func (d *Folder) bodiesAt(path string, newest []byte, saver journal.Key) (h closest.History, err error) {
	t, err := d.trailAt(path)
	if err != nil {
		return h, err
	}
	steps, err := d.stepsAt(path)
	whole := d.historyOf(t, steps, nil, saver)
	h = closest.History{Newest: newest, Cut: whole.Cut}
	for i, step := range whole.Steps {
		start := steps[i].Body
		first := slices.IndexFunc(step.Back, func(hunk merge.Hunk) bool { return hunk.End >= start })
		if first < 0 {
			continue
		} else if step.Back[first].Start < start { // the frontmatter's end has changed too, so no earlier body can be told
			h.Cut = true
			break
		}
		// Two processes of one agent are as likely here as one that revises its own line.
		h.Steps = append(h.Steps, closest.Step{Back: shifted(step.Back[first:], -start), Added: step.Added[first:], Foreign: step.Foreign})
	}
	return h, err
}

func shifted(hunks []merge.Hunk, by int) []merge.Hunk {
	hunks = slices.Clone(hunks)
	for i := range hunks {
		hunks[i].Start, hunks[i].End = hunks[i].Start+by, hunks[i].End+by
	}
	return hunks
}
