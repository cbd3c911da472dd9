package backup

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/erasure"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

// RepairRequest is the request of [Workspace.Repair].
type RepairRequest struct {
	Bundle  string        `json:"bundle,omitempty" flag:"FILE" help:"restore from this bundle instead of from the hub"`
	Timeout time.Duration `json:"timeout,omitempty" help:"how long to wait for the hub (default 5s without progress)"`
}

// RepairResult is its result.
type RepairResult struct {
	Events uint64 `json:"events"`
	// Damaged is where the old store now is, if it may hold events that the new one lacks.
	Damaged string `json:"damaged,omitempty"`
	// SetAside is where the files now are that differed from the journal's and may have had redacted text.
	SetAside []string `json:"setAside,omitempty"`
}

// RepairOp replaces a store that is corrupt or gone with one made of its readable events, and those of the hub or a
// bundle. A file that has lines which none of those give keeps them. It stops the daemon. Until it succeeds, it changes
// nothing.
var RepairOp = op.Declare("repair", op.Writes,
	func(ctx context.Context, w *op.Handle, req RepairRequest) (result RepairResult, err error) {
		if err := home.Of(w).MustHaveJournal(); err != nil {
			return result, err
		} else if req.Bundle == "" && socket.IsDenied(ctx, home.Of(w)) {
			return result, op.Sandboxed("reach the hub")
		}
		err = replica.WithoutDaemon(ctx, w, func() error {
			stage := home.Of(w).ReplicaDir().Inside("repairing")
			defer os.RemoveAll(stage)
			stock, err := buildStore(ctx, w, req, stage)
			if err != nil {
				return err
			}
			result, err = replaceStore(w, filepath.Join(stage, "journal"), stock)
			return err
		})
		return result, err
	}).
	Command("repair", "Restore a journal that is corrupt or gone, from the swarm or a bundle", "", "--bundle team.awp")

// newStore describes a new store.
type newStore struct {
	// whole is set if it has all that the old one says it had.
	whole bool
	// suspect are the files on disk that must not be merged into it, lest they bring redacted text back.
	suspect []string
}

func buildStore(ctx context.Context, w *op.Handle, req RepairRequest, stage string) (s newStore, err error) {
	r, err := replica.Load(w, home.Of(w).ReplicaDir(), home.Of(w).KeyFile())
	if err != nil {
		return s, err
	}
	if err := os.RemoveAll(stage); err != nil {
		return s, err
	}
	if err := r.Attach(filepath.Join(stage, "journal"), journal.Options{Journal: r.Settings().Journal},
		filepath.Join(stage, "swap")); err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	old, unopened := journal.Open(r.Dir.Store(), journal.Options{Journal: r.Settings().Journal, ReadOnly: true})
	if unopened == nil {
		defer old.Close()
	}
	salvage := func() bool { return unopened == nil && salvage(r, old) }
	for pass := 0; pass < 2 && !s.whole; pass++ { // what is masked is accepted only after its redaction
		s.whole = salvage()
	}
	if req.Bundle != "" {
		var fault string
		if fault, err = importBundle(req.Bundle, r.Settings().Journal, func(page []journal.Record) (intake, error) {
			return takeIn(r, page)
		}); fault != "" {
			err = op.Failf(op.CodeCorrupt, "%s is damaged too: %s; use another bundle", req.Bundle, fault)
		}
	} else if err = refetch(ctx, r, cmp.Or(req.Timeout, cluster.HubPatience)); s.whole && op.HasCode(err, op.CodeNoHub) {
		err = nil
	}
	if err != nil {
		return s, err
	}
	s.whole = s.whole || salvage() // what follows a damaged event now has its parents
	if roster, err := r.Roster(); err != nil {
		return s, err
	} else if roster.Member(r.First.ID()) == nil {
		return s, op.Failf(op.CodeRefused, "that copy of the journal is from before this machine joined; use a newer bundle")
	}
	err = r.Maintain(func(tx *replica.Txn) error {
		if unopened == nil {
			if err := erasure.Inherit(tx.State, old); err != nil {
				return err
			}
		}
		if err := tx.RedactAgain(w.Notifyf); err != nil {
			return err
		}
		report, err := tx.Folder.Scan(folder.DryRun)
		for _, f := range report.Findings {
			if file, _ := tx.State.FileAt(f.Path); file.Redacted && f.Condition != projection.Unrelated {
				s.suspect = append(s.suspect, f.Path)
			}
		}
		return err
	})
	return s, err
}

// salvage takes the events of a damaged store that can be read, and reports whether none is now lacking.
func salvage(r *replica.Replica, old *journal.Store) bool {
	for from := uint64(0); from < old.End(); {
		records, next, err := old.Records(from, old.End())
		if _, takeErr := takeIn(r, records); takeErr != nil {
			return false
		} else if err != nil && next == from || len(records) == 0 {
			next = from + 1
		}
		from = next
	}
	missing, _ := r.ForSync().Missing()
	neverCame, _ := old.Incomplete()
	missing = slices.DeleteFunc(missing, func(h journal.Hash) bool { return slices.Contains(neverCame, h) })
	return old.End() > 0 && len(missing) == 0 && !slices.ContainsFunc(old.Heads(), func(head journal.Hash) bool {
		return !r.HasEvent(head)
	})
}

func refetch(ctx context.Context, r *replica.Replica, patience time.Duration) error {
	p, hubs, err := cluster.PlacementOf(r)
	if p.Mode != cluster.Client {
		p.Address = r.Settings().To(sync.AddressOf(hubs)) // where the other two of three answer
	}
	if err != nil {
		return err
	} else if len(p.Address.URLs) == 0 {
		return op.Failf(op.CodeNoHub, "this replica has no swarm to restore from; "+
			"give an exported bundle with --bundle, or move %s away and run awp init to start a new journal from the files", r.Dir)
	}
	node := sync.Start(sync.Config{Replica: r.ForSync(), Hub: p.Address})
	defer node.Close()
	if err = cluster.UnlessMissing(node.Sync(ctx, patience)); errors.Is(err, sync.ErrNoHub) {
		return op.Failf(op.CodeNoHub, "%v; start the hub or, if this replica is the hub, run awp-replay export on another replica and give that file with --bundle", err)
	}
	return err
}

// replaceStore installs a new store, and has the files join it. After a crash between its steps, a repair works again.
func replaceStore(w *op.Handle, staged string, stock newStore) (result RepairResult, err error) {
	dir := home.Of(w).ReplicaDir()
	s, err := dir.Load()
	if err != nil {
		return result, err
	}
	s.Arrival = &home.Arrival{Self: true}
	if err := dir.Save(s); err != nil {
		return result, err
	}
	damaged := dir.Inside("damaged-" + time.Now().UTC().Format("2006-01-02T150405.000"))
	for _, path := range stock.suspect {
		to := filepath.Join(damaged, "files", path)
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return result, err
		}
		if err := os.Rename(home.Of(w).Absolute(path), to); err != nil {
			return result, err
		}
		result.SetAside = append(result.SetAside, to)
	}
	if old := dir.Store(); home.Present(old) && stock.whole {
		if err := os.Rename(old, filepath.Join(filepath.Dir(staged), "old")); err != nil {
			return result, err
		}
	} else if home.Present(old) {
		result.Damaged = filepath.Join(damaged, "journal")
		if err := os.MkdirAll(damaged, 0o700); err != nil {
			return result, err
		}
		if err := os.Rename(old, result.Damaged); err != nil {
			return result, err
		}
	}
	if err := os.Rename(staged, dir.Store()); err != nil {
		return result, err
	}
	if err := durable.SyncDir(os.Open(string(dir))); err != nil {
		return result, err
	}
	r, err := replica.Open(w)
	if err != nil {
		return result, err
	}
	result.Events = r.Store.Count()
	return result, r.Close()
}
