package workspace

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
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
)

const repairCure = "; awp repair restores it from the swarm or, with --bundle FILE, from an export"

// RepairRequest is the request of [Workspace.Repair].
type RepairRequest struct {
	// Bundle, if set, is the file to restore from, in place of the hub.
	Bundle string `json:"bundle,omitempty"`
	// Timeout, if set, is how long to wait for the hub.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// RepairResult is its result.
type RepairResult struct {
	Events uint64 `json:"events"`
	// Damaged is where the old store now is, if it may hold events that the new one lacks.
	Damaged string `json:"damaged,omitempty"`
	// SetAside is where the files now are that differed from the journal's and may have had redacted text.
	SetAside []string `json:"setAside,omitempty"`
}

// Repair replaces a store that is corrupt or gone with one made of its readable events, and those of the hub or a bundle.
// A file that has lines which none of those give keeps them. It stops the daemon. Until it succeeds, it changes nothing.
func (w *Workspace) Repair(ctx context.Context, req RepairRequest) (result RepairResult, err error) {
	defer classify(&err)
	if err := w.mustHaveJournal(); err != nil {
		return result, err
	}
	err = w.withoutDaemon(ctx, func() error {
		stage := w.replicaDir().inside("repairing")
		defer os.RemoveAll(stage)
		stock, err := w.restock(ctx, req, stage)
		if err != nil {
			return err
		}
		result, err = w.replaceStore(filepath.Join(stage, "journal"), stock)
		return err
	})
	return result, err
}

// stock describes a new store.
type stock struct {
	// whole is set if it has all that the old one says it had.
	whole bool
	// suspect are the files on disk that must not be merged into it, lest they bring redacted text back.
	suspect []string
}

func (w *Workspace) restock(ctx context.Context, req RepairRequest, stage string) (s stock, err error) {
	r, err := w.loadReplica(w.replicaDir(), w.keyFile())
	if err = cmp.Or(err, os.RemoveAll(stage)); err != nil {
		return s, err
	}
	if err := r.attach(filepath.Join(stage, "journal"), journal.Options{Journal: r.settings.Journal}, filepath.Join(stage, "swap")); err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	old, unopened := journal.Open(r.dir.store(), journal.Options{Journal: r.settings.Journal, ReadOnly: true})
	if unopened == nil {
		defer old.Close()
	}
	salvage := func() bool { return unopened == nil && r.salvage(old) }
	for pass := 0; pass < 2 && !s.whole; pass++ { // what is masked is accepted only after its redaction
		s.whole = salvage()
	}
	if req.Bundle != "" {
		var fault string
		if fault, err = pour(req.Bundle, r.settings.Journal, r.takeIn); fault != "" {
			err = failf(CodeCorrupt, "%s is damaged too: %s; use another", req.Bundle, fault)
		}
	} else if err = r.refetch(ctx, cmp.Or(req.Timeout, hubPatience)); s.whole && hasCode(err, CodeNoHub) {
		err = nil
	}
	if err != nil {
		return s, err
	}
	s.whole = s.whole || salvage() // what follows a damaged event now has its parents
	if roster, err := r.state.Roster(); err != nil || roster.Member(r.first.id()) == nil {
		return s, cmp.Or[error](err, failf(CodeRefused, "that is from before this machine joined; use a newer bundle"))
	}
	if unopened == nil {
		err = r.state.InheritErasures(old)
	}
	if err = cmp.Or(err, r.redactAgain(w.notify)); err != nil {
		return s, err
	}
	report, err := r.directory.Scan(folder.DryRun)
	for _, f := range report.Findings {
		if file, _ := r.state.FileAt(f.Path); file.Redacted && f.Condition != projection.Unrelated {
			s.suspect = append(s.suspect, f.Path)
		}
	}
	return s, err
}

// salvage takes the events of a damaged store that can be read, and reports whether none is now lacking.
func (r *replica) salvage(old *journal.Store) bool {
	for from := uint64(0); from < old.End(); {
		records, next, err := old.Records(from, old.End())
		if _, takeErr := r.takeIn(records); takeErr != nil {
			return false
		} else if err != nil && next == from || len(records) == 0 {
			next = from + 1
		}
		from = next
	}
	missing, _ := r.forSync().Missing()
	neverCame, _ := old.Incomplete()
	missing = slices.DeleteFunc(missing, func(h journal.Hash) bool { return slices.Contains(neverCame, h) })
	return old.End() > 0 && len(missing) == 0 && !slices.ContainsFunc(old.Heads(), func(head journal.Hash) bool { return !r.has(head) })
}

func (r *replica) refetch(ctx context.Context, patience time.Duration) error {
	p, hubs, err := r.post()
	if p.mode != Client {
		p.address = r.settings.to(sync.AddressOf(hubs)) // where the other two of three answer
	}
	if err != nil {
		return err
	} else if len(p.address.URLs) == 0 {
		return failf(CodeNoHub, "this replica has no swarm; give an export with --bundle, or move %s away and run awp init to start a new journal from the files", r.dir)
	}
	node := sync.Start(sync.Config{Replica: r.forSync(), Hub: p.address})
	defer node.Close()
	if err = unlessMissing(node.Sync(ctx, patience)); errors.Is(err, sync.ErrNoHub) {
		return failf(CodeNoHub, "%v; start the hub or, if this replica is the hub, run awp-replay export on another and give that file with --bundle", err)
	}
	return err
}

// replaceStore installs a new store, and has the files join it. After a crash between its steps, a repair works again.
func (w *Workspace) replaceStore(staged string, stock stock) (result RepairResult, err error) {
	dir := w.replicaDir()
	s, err := dir.load()
	if err != nil {
		return result, err
	}
	s.Arrival = &arrival{Self: true}
	if err := dir.save(s); err != nil {
		return result, err
	}
	damaged := dir.inside("damaged-" + time.Now().UTC().Format("2006-01-02T150405.000"))
	for _, path := range stock.suspect {
		to := filepath.Join(damaged, "files", path)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(w.absolute(path), to)); err != nil {
			return result, err
		}
		result.SetAside = append(result.SetAside, to)
	}
	if old := dir.store(); present(old) && stock.whole {
		err = os.Rename(old, filepath.Join(filepath.Dir(staged), "old"))
	} else if present(old) {
		result.Damaged = filepath.Join(damaged, "journal")
		err = cmp.Or(os.MkdirAll(damaged, 0o700), os.Rename(old, result.Damaged))
	}
	if err = cmp.Or(err, os.Rename(staged, dir.store())); err != nil {
		return result, err
	}
	if err := durable.SyncDir(os.Open(string(dir))); err != nil {
		return result, err
	}
	r, err := w.open()
	if err != nil {
		return result, err
	}
	result.Events = r.store.Count()
	return result, r.close()
}
