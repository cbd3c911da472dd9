package folder

import (
	"crypto/rand"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
)

// journalRenames journals the moves of shared files that leave no gap to notice: onto a name in use, or from one
// that is used again, as when two change places. The file system tells those, as a renamed file keeps its identity.
func (d *Folder) journalRenames(suspects []string) error {
	renames, err := d.findRenames(suspects)
	for err == nil && len(renames) > 0 {
		sources := slices.Sorted(maps.Keys(renames))
		ready := slices.DeleteFunc(slices.Clone(sources), func(from string) bool { return renames[renames[from]] != "" })
		if len(ready) == 0 { // a ring, which one file must step out of
			aside := path.Join(path.Dir(sources[0]), "moving-"+strings.ToLower(rand.Text())+".md")
			renames[aside], renames[sources[0]], ready = renames[sources[0]], aside, sources[:1]
		}
		var pairs []pair
		for _, from := range ready {
			var p pair
			if p.from, err = d.candidateAt(from); err != nil {
				return err
			} else if p.to, err = d.candidateAt(renames[from]); err != nil {
				return err
			}
			if delete(renames, from); p.from.want.Exists() && d.mayMake(p.from.file, p.from.moveTo(p.to)) {
				pairs = append(pairs, p)
			}
		}
		err = d.journalPairs(pairs)
	}
	return err
}

func (d *Folder) candidateAt(path string) (*candidate, error) {
	s, _, err := d.observe(path, 0)
	s.content = nil
	return &candidate{sighting: s}, err
}

// findRenames returns the paths that files have now, by those that they had.
func (d *Folder) findRenames(suspects []string) (map[string]string, error) {
	left, came := map[filesys.Identity]string{}, map[string]filesys.Identity{}
	for _, name := range suspects {
		if filing.TypeOf(name) == "" {
			continue
		}
		t, err := d.trailAt(name)
		if err != nil {
			return nil, err
		} else if now := filesys.IdentityOf(d.absolute(name)); now != t.Identity {
			left[t.Identity], came[name] = name, now
		}
	}
	renames := map[string]string{}
	for to, identity := range came {
		from := left[identity]
		if from == "" || identity.Born == 0 || conflictName().MatchString(path.Base(to)) {
			continue
		}
		source, _, err := d.observe(from, 0)
		if err != nil {
			return nil, err
		}
		target, _, err := d.observe(to, 0)
		if err != nil {
			return nil, err
		} else if source.record.Exists() && (source.present || target.record.Exists()) && filing.Qualifies(to, target.content) {
			renames[from] = to
		}
	}
	return renames, nil
}
