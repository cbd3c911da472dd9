package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/sync"
)

// LeaveRequest is the request of [Workspace.Leave].
type LeaveRequest struct {
	// Force leaves although the hub cannot be told, or the swarm depends on this replica.
	Force bool `json:"force,omitempty"`
}

// LeaveResult is its result.
type LeaveResult struct {
	// Released are the tasks whose leases were given up.
	Released []string `json:"released"`
	// Archive is where the journal now is. awp-replay reads it as a workspace.
	Archive string `json:"archive"`
}

var leaveOperation = define("leave", needsReplica, (*job).leave)

// Leave sends what is unsent, releases the replica's claims, and ends the membership of its keys. It then stops
// the daemon and archives the journal. The files stay. If it fails, it can be repeated.
func (w *Workspace) Leave(ctx context.Context, req LeaveRequest) (result LeaveResult, err error) {
	defer classify(&err)
	if err := w.mustHaveJournal(); err != nil {
		return result, err
	}
	if result, err = leaveOperation.call(ctx, w.asFirst(), req); err != nil {
		return result, err
	}
	err = w.withoutDaemon(ctx, func() (err error) {
		if result.Archive, err = w.archive(); err != nil {
			return err
		}
		return w.dropMarks()
	})
	return result, err
}

func (j *job) leave(req LeaveRequest) (result LeaveResult, err error) {
	if _, err := j.refresh(); err != nil {
		return result, err
	}
	// tell goes on once the hub has what there is, or has shown that this machine is out already.
	tell := func(obstacle error) error {
		switch {
		case obstacle == nil, errors.Is(obstacle, sync.ErrRefused) && !errors.Is(obstacle, sync.ErrCredentials):
		case req.Force:
			j.notify("Left all the same: %s", ErrorOf(obstacle).Message)
		default:
			return failf(ErrorOf(obstacle).Code, "%s. To leave all the same, add --force", ErrorOf(obstacle).Message)
		}
		return nil
	}
	first := j.exchange(hubPatience)
	if errors.Is(first, sync.ErrRefused) && sync.Unsent(j.store) > 1 {
		j.notify("The hub no longer takes this machine's events, so its newest changes are only in these files.")
	}
	if err := tell(first); err != nil {
		return result, err
	}
	if _, hubs, _ := j.post(); j.currentSettings().IsCopy && len(hubs.Active) > 0 && !errors.Is(first, sync.ErrRefused) {
		j.notify("This folder is a copy, so its key and claims stay with the original. If that is gone, run awp member remove %s on an admin's machine.", j.first.id())
		return result, nil
	}
	if err := tell(j.indispensable()); err != nil {
		return result, err
	}
	if first != nil && !errors.Is(first, sync.ErrRefused) {
		j.notify("The swarm has not been told, so this machine's claims hold until they run out. To end them, run awp member remove %s on an admin's machine.", j.first.id())
	}
	if first != nil {
		return result, nil
	}
	if result.Released, err = atDesk(j, (*desk).depart); err != nil {
		return result, err
	}
	return result, tell(j.exchange(hubPatience))
}

// indispensable says why the other members cannot do without this replica, if they cannot.
func (j *job) indispensable() error {
	members, err := j.members()
	others := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Here || m.Removed })
	switch {
	case err != nil || len(others) == 0:
		return err
	case slices.ContainsFunc(members, func(m Member) bool { return m.Here && m.Hub == "active" }):
		return failf(CodeRefused, "this replica is a hub; first run awp hub move on another admin's machine or, with three hubs, awp hub retire here")
	case !slices.ContainsFunc(others, func(m Member) bool { return m.Role == authority.Owner }) && slices.ContainsFunc(members, func(m Member) bool {
		return m.Here && !m.Removed && m.Role == authority.Owner
	}):
		return failf(CodeRefused, "the swarm would have no owner; first appoint one, with awp member role NAME owner")
	}
	return nil
}

// depart journals the release of each lease that a local member holds, and then those members' leaving.
func (d *desk) depart() (released []string, err error) {
	var drafts, departures []journal.Draft
	actors := map[journal.Key]actor{}
	for _, a := range append([]actor{d.first}, d.further...) {
		if _, err := d.memberFor(a); err == nil {
			actors[a.id()], departures = a, append(departures, authority.Leave(a.key))
		}
	}
	err = d.each(project.TaskFiles.Holds, func(entry projection.Entry) {
		held := project.TenureOf(entry.Ledger).Lease
		if a, isLocal := actors[held.Member]; isLocal && !held.Released {
			drafts, released = append(drafts, a.author.Event(project.Release{Path: entry.ID.Path, Token: held.Token})), append(released, entry.Path)
		}
	})
	if err == nil && len(departures) > 0 {
		_, err = d.store.Append(append(drafts, departures...)...)
	}
	if err == nil {
		_, err = d.directory.Write()
	}
	return released, err
}
