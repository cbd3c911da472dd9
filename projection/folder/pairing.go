package folder

import (
	"path"
	"slices"

	"github.com/awp/awp/internal/closest"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
	"github.com/awp/awp/projection/reference"
)

const (
	// nearlySame is the share of their words that two files must have in common to be one. With two ids, it takes more.
	nearlySame, nearlySameDespiteID = 0.8, 0.9
	// mostComparisons bounds the search for files that were changed as well as moved, and have no id.
	mostComparisons = 10_000
)

// A candidate is one end of a possible move.
type candidate struct {
	*sighting
	id    string
	sum   projection.Digest
	lines closest.Lines
	taken bool
}

func candidateOf(s *sighting, content []byte) *candidate {
	s.content = nil
	return &candidate{sighting: s, id: idIn(content), sum: projection.DigestOf(content), lines: closest.LinesOf(content)}
}

type pair struct {
	from, to *candidate
	// isMade is set if another replica has made the same move.
	isMade bool
}

// journalMoves finds the files that have gone under new names, and journals that. It returns those that are still gone.
func (d *Folder) journalMoves(gone []*sighting, others []string) ([]*sighting, error) {
	movable := slices.DeleteFunc(slices.Clone(gone), func(s *sighting) bool { return s.loss == gitrepo.Withdrawn || s.loss == gitrepo.Undecided })
	if len(movable) == 0 {
		return gone, nil
	}
	fresh, err := d.newFiles(movable, others)
	if err != nil || len(fresh) == 0 {
		return gone, err
	}
	var sources []*candidate
	for _, s := range movable {
		base, err := d.base(s.Path, s.record)
		if err != nil {
			return nil, err
		} else if !isBlank(base.Content) {
			sources = append(sources, candidateOf(s, base.Content))
		}
	}
	pairs := d.pairUp(sources, fresh)
	moved := map[*sighting]bool{}
	for _, p := range pairs {
		moved[p.from.sighting] = true
	}
	return slices.DeleteFunc(gone, func(s *sighting) bool { return moved[s] }), d.journalPairs(pairs)
}

// newFiles returns the files that have no record. One that awp add had named is looked for beside its old name too.
func (d *Folder) newFiles(gone []*sighting, paths []string) (fresh []*candidate, err error) {
	sizes, folders := map[int64]bool{}, map[string]bool{}
	for _, s := range gone {
		if !filing.IsStandard(s.file.Path) {
			sizes[int64(s.record.Size)], folders[path.Dir(s.Path)] = true, true
		}
	}
	for folder := range folders {
		entries, _ := filesys.ReadDir(d.absolute(folder)) // which may have gone too
		for _, entry := range entries {
			paths = append(paths, path.Join(folder, entry.Name()))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		var mode Mode
		if info, err := filesys.Stat(d.absolute(name)); err == nil && sizes[info.Stamp.Size] {
			mode = Force
		}
		s, differs, err := d.observe(name, mode)
		if err != nil {
			return nil, err
		} else if differs && !s.record.Exists() && !conflictName().MatchString(path.Base(name)) && filing.Qualifies(s.file.Path, s.content) {
			fresh = append(fresh, candidateOf(s, s.content))
		}
	}
	return fresh, nil
}

// pairUp matches files by their bytes, then by their ids, and then by their lines.
func (d *Folder) pairUp(sources, fresh []*candidate) (pairs []pair) {
	try := func(from, to *candidate) {
		if !from.taken && !to.taken && d.mayMove(from, to) {
			from.taken, to.taken, pairs = true, true, append(pairs, pair{from, to, to.want.Exists()})
		}
	}
	byKey := func(key func(*candidate) string) {
		index := map[string][]*candidate{}
		for _, to := range fresh {
			index[key(to)] = append(index[key(to)], to)
		}
		delete(index, "")
		for _, from := range sources {
			for _, to := range index[key(from)] {
				try(from, to)
			}
		}
	}
	byKey(func(c *candidate) string { return path.Base(c.Path) + string(c.sum[:]) })
	byKey(func(c *candidate) string { return string(c.sum[:]) })
	byKey(func(c *candidate) string { return c.id })

	isTaken := func(c *candidate) bool { return c.taken }
	if sources, fresh = slices.DeleteFunc(sources, isTaken), slices.DeleteFunc(fresh, isTaken); len(sources)*len(fresh) > mostComparisons {
		return pairs
	}
	for _, from := range sources {
		var best *candidate
		score := 0.0
		for _, to := range fresh {
			enough := nearlySame
			if from.id != to.id {
				enough = nearlySameDespiteID
			}
			if s := min(from.lines.Within(to.lines), to.lines.Within(from.lines)); !to.taken && s >= enough && s > score {
				best, score = to, s
			}
		}
		if best != nil {
			try(from, best)
		}
	}
	return pairs
}

func (d *Folder) mayMove(from, to *candidate) bool {
	file, err := d.state.File(from.file)
	switch {
	case err != nil, from.file.Owner != to.file.Owner, from.file.IsRival(), !filing.IsStandard(to.file.Path) && filing.IsStandard(from.file.Path):
		return false
	case filing.IsRootFile(from.file.Path) && filing.FoldCase(from.Path) != filing.FoldCase(to.Path):
		return false
	case to.want.Exists():
		return file.MovedTo == to.file.Path // another replica has made the same move
	}
	_, leaks := screen.First([]byte(to.file.Path), []byte(from.file.Path))
	other, err := d.state.Namesake(to.file)
	return err == nil && (!leaks || to.file.Scope() == filing.Private) && (other == "" || other == from.Path) && (file.Exists || file.MovedTo != "") && d.mayMake(from.file, from.moveTo(to))
}

func (c *candidate) moveTo(to *candidate) projection.Move {
	return projection.Move{Path: c.file.Path, Scope: c.file.Scope(), To: to.file.Path, After: c.record.After, ByHand: true}
}

// journalPairs appends the moves and hands each record on, in one step. What was changed as well is then a save like any other.
func (d *Folder) journalPairs(pairs []pair) error {
	batch, moves := d.store.NewBatch(), map[*projection.Author][]projection.Move{}
	for _, p := range pairs {
		if author := d.AuthorOf(p.from.file); !p.isMade {
			moves[author] = append(moves[author], p.from.moveTo(p.to))
		}
		if err := d.handOn(batch, p.from.sighting, p.to.sighting); err != nil {
			return err
		}
	}
	var drafts []journal.Draft
	for author, theirs := range moves {
		events, err := reference.WithRelinks(d.state, theirs)
		if err != nil {
			return err
		}
		for _, parts := range events {
			drafts = append(drafts, author.Event(parts[0], parts[1:]...))
		}
	}
	if len(drafts) == 0 {
		return batch.Commit(false)
	}
	if _, err := d.store.AppendWith(batch, drafts...); err != nil {
		return err
	}
	return d.state.Advance()
}

func (d *Folder) handOn(batch *journal.Batch, from, to *sighting) error {
	base, err := d.base(from.Path, from.record)
	if err != nil {
		return err
	}
	t, err := d.trailAt(from.Path)
	if err != nil {
		return err
	}
	file, err := d.state.File(to.file)
	if err != nil {
		return err
	}
	next := record{Placement: from.record.Placement, LookedExecutable: from.record.LookedExecutable}
	next.File, next.After, file.MovedFrom = to.file, file.After, from.file.Path
	if err := d.remember(batch, to.Path, record{}, nil, arrival{content: base.Content, arrived: t.Arrived, file: file}); err != nil {
		return err
	}
	batch.Set(d.table, baseKey(to.Path, next.Digest), base.Content)
	d.setRecord(batch, to.Path, to.record, next)
	return d.bury(batch, from.Path, from.record, true)
}

// haunt takes a new file for a save of the one that has moved away or been removed from its path, if it was made from that.
// It then gives the sighting that one's record, and returns its last content there.
func (d *Folder) haunt(s *sighting) (newest []byte, err error) {
	g, found, err := stored.Get[ghost](d.table, keyGhost+s.Path)
	if s.wasHere = found; err != nil || len(g.Content) == 0 || s.want.Exists() || s.forced {
		return nil, err
	}
	if file, err := d.state.File(s.file); err != nil || file.MovedTo == "" && len(file.Removed) == 0 {
		return nil, err
	}
	if err := d.loadTrail(s); err != nil {
		return nil, err
	}
	base := d.historyOf(s.trail, s.steps, g.Content, journal.Key{}).Choose(s.content).Base
	isCopiedBack := s.file.Scope() != filing.Shared && slices.Equal(base, s.content)
	isSame := s.file.Scope() == filing.Shared && isSameThing(base, s.content) || closest.LinesOf(base).Within(closest.LinesOf(s.content)) >= nearlySameDespiteID
	if isCopiedBack || !isSame {
		return nil, nil
	}
	s.record = g.Record
	return g.Content, nil
}
