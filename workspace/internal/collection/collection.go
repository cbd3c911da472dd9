// Package collection reads an area's shared files: one by its slug, or all from an index.
package collection

import (
	"path"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// A Of is the shared files of one type in one folder, which are named by slugs.
type Of[T any] struct {
	noun string
	// lister is the command that lists them.
	lister string
	path   func(slug string) string
	read   func(path string, content []byte) T
}

// Parse reads a file as its type.
func (s Of[T]) Parse(entry projection.Entry) T { return s.read(entry.ID.Path, entry.Version.Content) }

// Find returns the file with a slug, which need not exist. A file that was made by hand may have a name that is no
// slug.
func (s Of[T]) Find(tx *replica.Txn, slug string) (entry projection.Entry, err error) {
	notSlug := protocol.CheckSlug(s.noun, slug)
	if slug == "" || strings.ContainsAny(slug, `/\`) || filing.ScopeOf(s.path(slug)) != filing.Shared {
		return entry, op.Invalid(notSlug)
	}
	if entry, err = tx.File(s.path(slug)); err != nil {
		return entry, err
	} else if entry, err = tx.FollowMove(entry); err != nil || entry.Exists || notSlug == nil {
		return entry, err
	} else if err := tx.Scan(); err != nil {
		return entry, err
	} else if entry, err = tx.File(s.path(slug)); err != nil || entry.Exists {
		return entry, err
	}
	return entry, op.Invalid(notSlug)
}

// Get returns the file with a slug. While a save of it is held, that is its last good version.
func (s Of[T]) Get(tx *replica.Txn, slug string) (projection.Entry, error) {
	entry, err := s.Find(tx, slug)
	if err != nil {
		return entry, err
	}
	obstacle := tx.Obstacle(entry)
	switch {
	case !entry.Exists && obstacle == nil:
		return s.search(tx, slug)
	case !entry.Exists:
		return entry, obstacle
	case obstacle != nil:
		tx.Notify("This is the last good version: %v", obstacle)
	}
	return entry, nil
}

// search looks among all the files for one that was not at its usual path.
func (s Of[T]) search(tx *replica.Txn, slug string) (found projection.Entry, err error) {
	var slugs []string
	folder := path.Dir(s.path(slug))
	err = tx.EachFile(func(file string) bool {
		return strings.EqualFold(path.Dir(file), folder)
	}, func(entry projection.Entry) {
		if slugs = append(slugs, protocol.SlugOf(entry.ID.Path)); strings.EqualFold(entry.ID.Path, s.path(slug)) {
			found = entry
		}
	})
	if err != nil || found.Exists {
		return found, err
	}
	if gone, err := tx.State.File(tx.IDOf(s.path(slug))); err == nil && len(gone.Removed) > 0 {
		return found, op.Failf(op.CodeNotFound, "there is no %s %s, as it was deleted; run awp restore %s to get it back",
			s.noun, slug, gone.Path)
	}
	cure := s.lister + " lists them"
	if near := protocol.Nearest(slug, slugs); near != "" {
		cure = "did you mean " + near + "?"
	}
	return found, op.Failf(op.CodeNotFound, "there is no %s %s; %s", s.noun, slug, cure)
}

// GetToChange is [Of.Get] for a file that is about to be changed.
func (s Of[T]) GetToChange(tx *replica.Txn, slug string) (projection.Entry, error) {
	entry, err := s.Find(tx, slug)
	if err != nil {
		return entry, err
	} else if entry, err = tx.CheckWritable(entry); err != nil || entry.Exists {
		return entry, err
	}
	return s.search(tx, slug)
}

// Create checks that a new file, made without a fault, takes no other's place.
func (s Of[T]) Create(tx *replica.Txn, c projection.Creation, fault error) (replica.Changes, error) {
	if fault != nil {
		return nil, op.Invalid(fault)
	}
	entry, err := tx.FileToChange(c.Path)
	if err == nil && entry.Exists {
		err = op.Failf(op.CodeExists, "the %s %s already exists, in %s; choose another slug",
			s.noun, protocol.SlugOf(c.Path), entry.Path)
	}
	return replica.Changes{c}, err
}

// New returns the collection whose files are at path. Messages call one a noun, and name lister as the command that
// lists them.
func New[T any](noun, lister string, path func(slug string) string, read func(path string, content []byte) T) Of[T] {
	return Of[T]{noun, lister, path, read}
}
