package replica

import (
	"errors"
	"fmt"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
)

// foreignJournal returns the one that the marker names, if that is another and awp init has not overruled it.
func (r *Replica) foreignJournal() (id journal.Hash, isNamed bool) {
	id = r.Layout.Marker().Journal
	return id, id != journal.Hash{} && id != r.Store.ID() && id != r.Settings().Forsaken
}

// CheckOwnsTasks keeps a replica that is alone from granting the tasks of the workspace that it was cloned from.
func (r *Replica) CheckOwnsTasks() error {
	if id, isNamed := r.foreignJournal(); isNamed {
		return op.Failf(op.CodeNotJoined, "these tasks belong to the swarm %s, which this folder has not joined; %s",
			id.Short(), home.JoinCure)
	}
	return nil
}

// OverruleMarker records that the user wants this journal, and not the one that the marker names.
func (r *Replica) OverruleMarker(notify func(format string, args ...any)) error {
	id, isNamed := r.foreignJournal()
	if !isNamed {
		return nil
	}
	notify("These files came from the swarm %s. This folder now has a separate journal; "+
		"you can still run awp join to make the folder a replica of that swarm.", id.Short())
	return r.Amend(func(s *home.Settings) { s.Forsaken = id })
}

// Upkeep keeps what a replica says about itself up to date: its journal's format, what git leaves out, and its files in
// .awp/. Those are written only when that changes, since git stash pop fails on a file that has come back.
func (tx *Txn) Upkeep() error {
	if tx.Replica.IsReadOnly {
		return nil
	} else if err := tx.Replica.declareFormat(); err != nil {
		return err
	}
	if err := tx.Replica.excludePrivate(); err != nil {
		return err
	}
	m, err := tx.Replica.ownMarker()
	marked := fmt.Sprintf("%v %q %q", m, tx.Replica.Layout.Root, tx.Replica.Dir)
	if err != nil || marked == tx.Replica.Settings().Marked || tx.Store.End() == 0 {
		return err
	} else if err := tx.Replica.writeMarks(m); err != nil {
		return err
	}
	return tx.Replica.Amend(func(s *home.Settings) { s.Marked = marked })
}

// ownMarker is zero for a replica that is alone and has no project, as a clone of that has nothing to claim.
func (r *Replica) ownMarker() (home.Marker, error) {
	roster, err := r.Roster()
	if err != nil {
		return home.Marker{}, err
	} else if len(roster.Hubs().Active) > 0 || r.Settings().Hub != nil {
		return home.Marker{Journal: r.Store.ID(), Shared: true}, nil
	}
	if hasProjects, err := r.state.HasWithin(project.Files.Top()); !hasProjects {
		return home.Marker{}, err
	}
	return home.Marker{Journal: r.Store.ID()}, nil
}

// declareFormat has an admin's machine say that the journal has events of a new format, which stops the replicas that
// cannot read them.
func (r *Replica) declareFormat() error {
	if !r.state.NeedsUpgrade() {
		return nil
	}
	for _, a := range r.Actors() {
		if member, err := r.MemberFor(a); err == nil && member.Role >= authority.Admin {
			if _, err := r.Store.Append(authority.Upgrade(a.Key)); err != nil {
				return err
			}
			return r.state.Advance()
		}
	}
	return nil
}

func (r *Replica) writeMarks(own home.Marker) error {
	h := r.Layout.Home()
	if err := r.Layout.Prepare(h); err != nil {
		return err
	}
	if found := r.Layout.Marker(); found != own && (own.Shared || found.Journal == journal.Hash{}) {
		if err := home.WriteJSON(r.Layout.Inside(home.MarkerName), own, 0o644); err != nil {
			return err
		}
	}
	return errors.Join(r.Layout.PutSignpost(h), r.Layout.KeepManifest())
}

// RestoreMarks brings back those of the files in .awp/ that git has taken, and returns the manifest's path if that was
// one.
func (tx *Txn) RestoreMarks() (restored []string, err error) {
	l := tx.Replica.Layout
	if l.Home() == l.OwnHome() {
		return nil, nil
	} else if m, err := tx.Replica.ownMarker(); err != nil {
		return nil, err
	} else if err := tx.Replica.writeMarks(m); err != nil {
		return nil, err
	}
	kept, absent := home.ReadSmallFile(l.Home().Inside(home.ManifestName))
	if absent != nil || home.Present(l.ManifestFile()) {
		return nil, nil
	}
	return []string{home.ManifestPath}, durable.WriteFile(l.ManifestFile(), kept, 0o644)
}
