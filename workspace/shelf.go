package workspace

import (
	"path"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
)

// A shelf is the shared files of one type in one folder, which are named by slugs.
type shelf[T any] struct {
	noun string
	// lister is the command that lists them.
	lister string
	path   func(slug string) string
	read   func(path string, content []byte) T
}

func (s shelf[T]) of(entry projection.Entry) T { return s.read(entry.ID.Path, entry.Version.Content) }

// topOf returns the first name in a path.
func topOf(path string) string {
	top, _, _ := strings.Cut(path, "/")
	return top
}

// find returns the file with a slug, which need not exist. A file that was made by hand may have a name that is no slug.
func (s shelf[T]) find(d *desk, slug string) (entry projection.Entry, err error) {
	notSlug := protocol.CheckSlug(s.noun, slug)
	if slug == "" || strings.ContainsAny(slug, `/\`) || projection.ScopeOf(s.path(slug)) != projection.Shared {
		return entry, invalid(notSlug)
	}
	if entry, err = d.look(s.path(slug)); err == nil {
		entry, err = d.followMove(entry)
	}
	if err == nil && !entry.Exists && notSlug != nil {
		if err = d.scan(); err == nil {
			entry, err = d.look(s.path(slug))
		}
		if err == nil && !entry.Exists {
			err = invalid(notSlug)
		}
	}
	return entry, err
}

// get returns the file with a slug. While a save of it is held, that is its last good version.
func (s shelf[T]) get(d *desk, slug string) (projection.Entry, error) {
	entry, err := s.find(d, slug)
	if err != nil {
		return entry, err
	}
	obstacle := d.obstacle(entry)
	switch {
	case !entry.Exists && obstacle == nil:
		return s.search(d, slug)
	case !entry.Exists:
		return entry, obstacle
	case obstacle != nil:
		d.notify("This is the last good version: %v", obstacle)
	}
	return entry, nil
}

// search looks among all the files for one that was not at its usual path.
func (s shelf[T]) search(d *desk, slug string) (found projection.Entry, err error) {
	var slugs []string
	folder := path.Dir(s.path(slug))
	err = d.each(func(file string) bool { return strings.EqualFold(path.Dir(file), folder) }, func(entry projection.Entry) {
		if slugs = append(slugs, protocol.SlugOf(entry.ID.Path)); strings.EqualFold(entry.ID.Path, s.path(slug)) {
			found = entry
		}
	})
	if err != nil || found.Exists {
		return found, err
	}
	if gone, err := d.state.File(d.idOf(s.path(slug))); err == nil && len(gone.Removed) > 0 {
		return found, failf(CodeNotFound, "there is no %s %s, as it was deleted; awp restore %s brings it back", s.noun, slug, gone.Path)
	}
	cure := s.lister + " lists them"
	if near := protocol.Nearest(slug, slugs); near != "" {
		cure = "did you mean " + near + "?"
	}
	return found, failf(CodeNotFound, "there is no %s %s; %s", s.noun, slug, cure)
}

// take is [shelf.get] for a file that is about to be changed.
func (s shelf[T]) take(d *desk, slug string) (projection.Entry, error) {
	entry, err := s.find(d, slug)
	if err == nil {
		entry, err = d.clear(entry)
	}
	if err == nil && !entry.Exists {
		return s.search(d, slug)
	}
	return entry, err
}

// create checks that a new file, made without a fault, takes no other's place.
func (s shelf[T]) create(d *desk, c projection.Creation, fault error) (changes, error) {
	if fault != nil {
		return nil, invalid(fault)
	}
	entry, err := d.lookToChange(c.Path)
	if err == nil && entry.Exists {
		err = failf(CodeExists, "the %s %s already exists, in %s; choose another slug", s.noun, protocol.SlugOf(c.Path), entry.Path)
	}
	return changes{c}, err
}
