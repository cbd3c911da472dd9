package setup

import (
	"context"
	"errors"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// LeaveRequest is the request of [Workspace.Leave].
type LeaveRequest struct {
	Force bool `json:"force,omitempty" help:"leave even if the hub cannot be told, or the swarm depends on this replica"`
}

// LeaveResult is its result.
type LeaveResult struct {
	// Released are the tasks whose leases were given up.
	Released []string `json:"released"`
	// Archive is where the journal now is. awp-replay reads it as a workspace.
	Archive string `json:"archive"`
}

var leaveStep = replica.Define("leave", op.Writes, leave)

// LeaveOp sends what is unsent, releases the replica's claims, and ends the membership of its keys. It then stops
// the daemon and archives the journal. The files stay. If it fails, it can be repeated.
var LeaveOp = op.Declare("leave", op.Writes,
	func(ctx context.Context, w *op.Handle, req LeaveRequest) (result LeaveResult, err error) {
		if err := home.Of(w).MustHaveJournal(); err != nil {
			return result, err
		}
		if result, err = leaveStep.Call(ctx, w.AsFirst(), req); err != nil {
			return result, err
		}
		err = replica.WithoutDaemon(ctx, w, func() (err error) {
			if result.Archive, err = home.Of(w).Archive(); err != nil {
				return err
			}
			return home.Of(w).DropMarks()
		})
		return result, err
	}).
	Command("leave", "Leave the swarm: send unsent events, release claims and end this machine's membership, keeping the files")

func leave(j *replica.Job, req LeaveRequest) (result LeaveResult, err error) {
	if _, err := j.Replica.Refresh(); err != nil {
		return result, err
	}
	// tell goes on once the hub has what there is, or has shown that this machine is out already.
	tell := func(obstacle error) error {
		switch {
		case obstacle == nil, errors.Is(obstacle, sync.ErrRefused) && !errors.Is(obstacle, sync.ErrCredentials):
		case req.Force:
			j.Notify("Left anyway: %s", op.ErrorOf(obstacle).Message)
		default:
			return op.Failf(op.ErrorOf(obstacle).Code, "%s. To leave anyway, add --force", op.ErrorOf(obstacle).Message)
		}
		return nil
	}
	first := cluster.Exchange(j, cluster.HubPatience)
	if errors.Is(first, sync.ErrRefused) && sync.Unsent(j.Replica.Store) > 1 {
		j.Notify("The hub no longer accepts this machine's events, so this machine's newest changes exist only in these files.")
	}
	if err := tell(first); err != nil {
		return result, err
	}
	if _, hubs, _ := cluster.PlacementOf(j.Replica); j.Replica.Settings().IsCopy && len(hubs.Active) > 0 &&
		!errors.Is(first, sync.ErrRefused) {
		j.Notify("This folder is a copy, so its key and claims stay with the original folder. "+
			"If the original is gone, run awp member remove %s on an admin's machine.", j.Replica.First.ID())
		return result, nil
	}
	if err := tell(indispensable(j)); err != nil {
		return result, err
	}
	if first != nil && !errors.Is(first, sync.ErrRefused) {
		j.Notify("The swarm has not been told, so this machine's claims stay in force until they run out. "+
			"To end them, run awp member remove %s on an admin's machine.", j.Replica.First.ID())
	}
	if first != nil {
		return result, nil
	}
	if result.Released, err = replica.Update(j, depart); err != nil {
		return result, err
	}
	return result, tell(cluster.Exchange(j, cluster.HubPatience))
}

// indispensable says why the other members cannot do without this replica, if they cannot.
func indispensable(j *replica.Job) error {
	members, err := cluster.ListMembers(j.Replica)
	others := slices.DeleteFunc(slices.Clone(members), func(m cluster.Member) bool { return m.Here || m.Removed })
	switch {
	case err != nil || len(others) == 0:
		return err
	case slices.ContainsFunc(members, func(m cluster.Member) bool { return m.Here && m.Hub == "active" }):
		return op.Failf(op.CodeRefused,
			"this replica is a hub; first run awp hub move on another admin's machine or, with three hubs, awp hub retire here")
	case !slices.ContainsFunc(others, func(m cluster.Member) bool {
		return m.Role == authority.Owner
	}) && slices.ContainsFunc(members, func(m cluster.Member) bool {
		return m.Here && !m.Removed && m.Role == authority.Owner
	}):
		return op.Failf(op.CodeRefused, "the swarm would have no owner; first appoint one, with awp member role NAME owner")
	}
	return nil
}

// depart journals the release of each lease that a local member holds, and then those members' leaving.
func depart(tx *replica.Txn) (released []string, err error) {
	var drafts, departures []journal.Draft
	actors := map[journal.Key]replica.Actor{}
	for _, a := range tx.Replica.Actors() {
		if _, err := tx.Replica.MemberFor(a); err == nil {
			actors[a.ID()], departures = a, append(departures, authority.Leave(a.Key))
		}
	}
	err = tx.EachFile(project.TaskFiles.Holds, func(entry projection.Entry) {
		held := project.TenureOf(entry.Ledger).Lease
		if a, isLocal := actors[held.Member]; isLocal && !held.Released {
			drafts = append(drafts, a.Author.Event(project.Release{Path: entry.ID.Path, Token: held.Token}))
			released = append(released, entry.Path)
		}
	})
	if err == nil && len(departures) > 0 {
		_, err = tx.Append(append(drafts, departures...)...)
	}
	if err != nil {
		return nil, err
	}
	_, err = tx.Folder.Write()
	return released, err
}
