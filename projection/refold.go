package projection

import (
	"bytes"
	"maps"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// folded is a path after all of its family's changes.
type folded struct {
	ID FileID
	snapshot
	// Family is the first of its family's paths, if that has more than one.
	Family string
	// Shown, if set, is its content with the counts of a [Rollup]. Digest is that of what goes to disk.
	Shown  []byte
	Digest Digest
	// Path is where it is on this replica, or "" if it does not exist.
	Path string

	moved bool // it came, went, or changed rank among the names that it collides with
	// hadConflicts are those from before the page.
	hadConflicts []Conflict
}

// kin returns the paths in a stored file's family, in order.
func (s *State) kin(id FileID, f folded) ([]string, error) {
	if f.Family == "" {
		return []string{id.Path}, nil
	}
	paths, _, err := stored.Get[[]string](s.table, keyFamily+FileID{id.Owner, f.Family}.key())
	return paths, err
}

// foldFiles applies the page's changes, and returns the files that they may have touched.
func (p page) foldFiles() (map[FileID]*folded, error) {
	linked := map[FileID][]string{}
	for id, changes := range p.changes {
		for _, c := range changes {
			if to, isMove := c.destination(); isMove {
				linked[id], linked[to] = append(linked[id], to.Path), append(linked[to], id.Path)
			}
		}
	}
	files, done := map[FileID]*folded{}, map[FileID]bool{}
	for id := range p.changes {
		if done[id] {
			continue
		}
		members, err := p.gather(id, linked)
		if err != nil {
			return nil, err
		}
		changed, err := p.foldFamily(id.Owner, members)
		if err != nil {
			return nil, err
		}
		for path, f := range members {
			if done[f.ID] = true; changed[path] {
				files[f.ID] = f
			}
		}
	}
	return files, nil
}

// gather loads a file's family, and those that the page's moves join to it.
func (p page) gather(id FileID, linked map[FileID][]string) (map[string]*folded, error) {
	members, families := map[string]*folded{}, map[string]bool{"": true}
	for queue := []string{id.Path}; len(queue) > 0; queue = queue[1:] {
		if id.Path = queue[0]; members[id.Path] != nil {
			continue
		}
		f, _, err := stored.Get[folded](p.table, keyFile+id.key())
		if err != nil {
			return nil, err
		}
		f.ID, members[id.Path], queue = id, &f, append(queue, linked[id]...)
		if !families[f.Family] {
			kin, err := p.kin(id, f)
			if families[f.Family], queue = true, append(queue, kin...); err != nil {
				return nil, err
			}
		}
	}
	return members, nil
}

// unite makes one family of several, whose checkpoints are then of no use. It reports whether there were several.
func (p page) unite(first FileID, members map[string]*folded) bool {
	grew := false
	for _, f := range members {
		grew = grew || len(members) > 1 && f.Family != first.Path
	}
	if !grew {
		return false
	}
	for _, f := range members {
		if f.Turns >= checkpointEvery || f.Family != "" { // as few have any, and each range that is cleared slows reads
			p.batch.Clear(p.table.Within(keyCheckpoints + f.ID.key()))
		}
		p.batch.Delete(p.table, keyFamily+f.ID.key())
		f.Family = first.Path
	}
	p.batch.Set(p.table, keyFamily+first.key(), codec.Encode(slices.Sorted(maps.Keys(members))))
	return true
}

// foldFamily brings a family's members up to date, and returns the paths of those that must be stored.
func (p page) foldFamily(owner journal.Key, members map[string]*folded) (changed map[string]bool, err error) {
	paths := slices.Sorted(maps.Keys(members))
	first := FileID{owner, paths[0]}
	fam, fresh := &family{state: p.State, owner: owner, files: map[string]*snapshot{}}, map[string]*Placed{}
	last, turns := "", 0
	for path, f := range members {
		maps.Copy(fresh, p.changes[f.ID])
		fam.files[path], last, turns = new(f.snapshot), max(last, string(f.Last)), turns+f.Turns
	}
	orders := slices.Sorted(maps.Keys(fresh))
	earliest, grew := orders[0], p.unite(first, members)
	late := earliest <= last

	var points checkpoints
	useCheckpoints := late || (turns+len(orders))/checkpointEvery > turns/checkpointEvery
	if useCheckpoints && !grew {
		if points, err = p.checkpointsBefore(first, earliest); err != nil {
			return nil, err
		}
	}
	var refs map[string]storedChange
	if late {
		if last, turns, err = fam.rewind(first, points); err != nil {
			return nil, err
		}
		if refs, err = p.changesAfter(owner, paths, last); err != nil {
			return nil, err
		}
		orders = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(orders, maps.Keys(refs)))))
	}

	changed = map[string]bool{}
	for _, order := range orders {
		change, isNew := fresh[order]
		if !isNew {
			if change, err = p.load(refs[order]); err != nil {
				return nil, err
			}
		}
		if change == nil {
			continue
		}
		touched := fam.apply(*change)
		for _, path := range touched {
			changed[path] = true
		}
		if path := touched[len(touched)-1]; order >= earliest {
			if err := p.noteVersions(FileID{owner, path}, fam.at(path).holding, change.Change); err != nil {
				return nil, err
			}
		}
		if turns++; turns%checkpointEvery == 0 {
			points.add(fam, order, turns)
		}
	}
	if useCheckpoints {
		p.storeCheckpoints(first, points)
	}
	p.noteNeeds(first, fam)
	for path, f := range members {
		if changed[path] = changed[path] || late || grew; changed[path] {
			p.update(f, *fam.at(path))
		}
	}
	return changed, fam.err
}

// noteNeeds records what outside a family can change it.
func (p page) noteNeeds(first FileID, fam *family) {
	for _, event := range fam.awaited {
		p.batch.Set(p.table, keyAwaited+string(event[:])+first.key(), codec.Encode(first))
	}
	if fam.isEntangled {
		p.batch.Set(p.table, keyEntangled+first.key(), codec.Encode(first))
	}
}

func (p page) update(f *folded, now snapshot) {
	if len(now.File.Conflicts)+len(now.File.Refused) > 0 {
		p.batch.Set(p.table, keyConflicted+f.ID.key(), codec.Encode(f.ID))
	} else if len(f.File.Conflicts)+len(f.File.Refused) > 0 {
		p.batch.Delete(p.table, keyConflicted+f.ID.key())
	}
	if now.File.Exists && !f.File.Exists {
		p.files[f.ID.Type()]++
	} else if f.File.Exists && !now.File.Exists {
		p.files[f.ID.Type()]--
	}
	f.moved = f.File.Exists != now.File.Exists || !bytes.Equal(f.Created, now.Created)
	f.hadConflicts, f.snapshot, f.Digest = f.File.Conflicts, now, DigestOf(now.File.Content)
}

func versionKey(id FileID, sum Digest) string { return keyVersion + id.key() + string(sum[:]) }

// noteVersions remembers the content that a change led to, and the one that the author of an [Edit] saved.
func (p page) noteVersions(id FileID, h holding, c Change) error {
	if p.config.Folderless {
		return nil
	}
	if edit, isEdit := c.(Edit); isEdit && !slices.Equal(edit.Content, h.File.Content) {
		if known, err := p.table.Get(versionKey(id, DigestOf(edit.Content))); err != nil {
			return err
		} else if known == nil {
			p.batch.Set(p.table, versionKey(id, DigestOf(edit.Content)), codec.Encode(0))
		}
	}
	if h.File.Exists {
		p.batch.Set(p.table, versionKey(id, DigestOf(h.File.Content)), codec.Encode(h.Arrived))
	}
	return nil
}

// storedChange is one that has been folded, with the file that it names.
type storedChange struct {
	file FileID
	changeRef
}

// changesAfter returns, by their order, the changes that name some paths.
func (s *State) changesAfter(owner journal.Key, paths []string, order string) (map[string]storedChange, error) {
	refs := map[string]storedChange{}
	for _, path := range paths {
		id := FileID{owner, path}
		prefix := keyChange + id.key()
		err := s.table.Scan(prefix, prefix+order+"\x00", func(key string, data []byte) error {
			ref, err := codec.Decode[changeRef](data)
			refs[key[len(prefix):]] = storedChange{id, ref}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// load reads a change that was valid when it was folded.
func (s *State) load(ref storedChange) (*Placed, error) {
	e, err := s.store.At(ref.Index)
	if err != nil {
		return nil, err
	}
	author, err := s.judged.Author(e)
	if err != nil {
		return nil, err
	}
	change, err := s.readPart(e, ref.Part, kinds[e.Kind], author)
	change.File = ref.file
	return &change, err
}
