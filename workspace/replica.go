package workspace

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	gosync "sync"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
)

// replica is an open workspace. Its process holds the lock.
type replica struct {
	layout
	dir    replicaDir
	key    ed25519.PrivateKey
	store  *journal.Store
	origin string
	first  actor
	log    *slog.Logger
	// onProgress is the caller's in a short command. A daemon sends the latest progress with each heartbeat.
	onProgress func(Progress)

	// claims is held from a ruling by the lock until it is journaled. It comes before mu.
	claims gosync.Mutex

	// settings are replaced under both mutexes, and so can be read under either.
	settingsMu gosync.Mutex

	// mu guards the rest. Appending needs no lock, so that concurrent operations share an fsync.
	mu        gosync.Mutex
	settings  settings
	state     *projection.State
	directory *folder.Folder
	further   []actor
	// remembered is the store's count of marks when its redactions were last written beside it.
	remembered uint64
	// keyed is the roster that the sealing keys were last checked against.
	keyed *authority.Roster
	// bell closes when a letter is next taken. links, and answering, which marks the peers whose requests
	// are running, are by our key and then theirs.
	bell      chan struct{}
	links     map[[2]journal.Key]*link
	answering map[[2]journal.Key]bool
}

// open opens the workspace's replica, and adopts the folder if it has none.
func (w *Workspace) open() (*replica, error) {
	adopting := !w.hasJournal()
	if adopting {
		if err := w.checkMayAdopt(); err != nil {
			return nil, err
		}
		key, err := w.ensureKey()
		if err == nil {
			err = w.createReplica(key, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := w.replicaDir().checkStore(); err != nil {
		return nil, err
	}
	r, err := w.openReplica(w.replicaDir(), w.keyFile())
	if err != nil {
		return nil, err
	}
	if err = r.found(""); err == nil {
		err = r.keepKeys()
	}
	if err == nil {
		err = r.arrive()
	}
	if err == nil {
		err = r.keepManifest()
	}
	if err == nil && adopting {
		_, err = r.refresh()
		w.notify("Started a journal for these files. To share one that already exists, run awp join.")
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

// loadReplica returns a replica with its settings and key, but no store yet.
func (w *Workspace) loadReplica(dir replicaDir, keyFile string) (r *replica, err error) {
	r = &replica{layout: w.layout, dir: dir, log: slog.New(slog.DiscardHandler), onProgress: w.progress}
	if r.settings, err = dir.load(); err != nil {
		return nil, err
	}
	if r.key, err = r.settings.key(keyFile); err != nil {
		return nil, err
	}
	if r.settings.Format < settingsFormat { // before anything is stored that an earlier release would misread
		if err := r.amend(func(s *settings) { s.Format = settingsFormat }); err != nil {
			return nil, err
		}
	}
	return r, r.noticeCopy(w)
}

func (w *Workspace) openReplica(dir replicaDir, keyFile string) (*replica, error) {
	r, err := w.loadReplica(dir, keyFile)
	if err != nil {
		return nil, err
	}
	return r, r.attach(dir.store(), journal.Options{Journal: r.settings.Journal, Origin: dir.origin(r.settings.Mark), FS: w.disk, Brief: w.isBrief}, dir.inside("swap"))
}

// attach opens the store, and ties it to the folder.
func (r *replica) attach(store string, options journal.Options, spool string) (err error) {
	r.first.key, r.origin = r.key, options.Origin
	r.links, r.answering = map[[2]journal.Key]*link{}, map[[2]journal.Key]bool{}
	if r.first.author, err = projection.NewAuthor(r.key, r.settings.sealingKey()); err != nil {
		return err
	}
	if r.store, err = journal.Open(store, options); err != nil {
		return err
	}
	config := r.settings.fold()
	config.Progress = func(stage string, done, total int) { r.onProgress(Progress{stage, done, total}) }
	if r.state, err = projection.OpenState(r.store, config); err == nil {
		r.directory, err = folder.Open(r.state, r.first.author, r.root, spool)
	}
	for i := 0; err == nil && i < len(r.settings.Agents); i++ {
		err = r.host(r.settings.Agents[i])
	}
	if err != nil {
		return errors.Join(err, r.store.Close())
	}
	return nil
}

// openRecords opens the store alone, without changing it or needing a key.
func (l layout) openRecords() (r *replica, err error) {
	r = &replica{layout: l, dir: l.replicaDir()}
	if r.settings, err = r.dir.load(); err != nil {
		return nil, err
	}
	if err := r.dir.checkStore(); err != nil {
		return nil, err
	}
	r.store, err = journal.Open(r.dir.store(), journal.Options{Journal: r.settings.Journal, ReadOnly: true})
	return r, err
}

// noticeCopy keeps a folder that came from elsewhere from serving on its own say. Its original may still be the hub.
func (r *replica) noticeCopy(w *Workspace) error {
	mark, err := r.dir.mark()
	if err != nil || mark == r.settings.Mark {
		return err
	}
	return r.amend(func(s *settings) {
		if s.exists() {
			s.Copied = s.flags()
			w.notify("This folder is a copy of a hub, so it does not serve. If it is to take the original's place, run awp up%s.", s.Copied)
		}
		for key, p := range s.Presentations {
			p.Policy = Policy{}
			s.Presentations[key] = p
		}
		s.Mark, s.IsCopy, s.offer, s.Metrics, s.Credentials = mark, true, offer{}, "", ""
	})
}

func machineSecret(key ed25519.PrivateKey) journal.SealingSecret {
	return journal.SealingSecret(keys.Derive(key, "machine sealing").Seed())
}

func profileOf(key ed25519.PrivateKey, name string, sealing journal.SealingKey) authority.Profile {
	return authority.Profile{
		Name: name, Sealing: sealing, Transport: journal.KeyOf(sync.TransportKey(key)),
		Machine: machineSecret(key).Key(),
	}
}

func (r *replica) close() error {
	if r.directory != nil {
		_ = r.directory.Close() // it holds only a folder open
	}
	return r.store.Close()
}

func (r *replica) currentSettings() settings {
	r.settingsMu.Lock()
	defer r.settingsMu.Unlock()
	return r.settings
}

func (r *replica) amend(change func(*settings)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.amendLocked(change)
}

func (r *replica) amendLocked(change func(*settings)) error {
	next := r.settings
	change(&next)
	err := r.dir.save(next)
	if err == nil {
		r.settingsMu.Lock()
		defer r.settingsMu.Unlock()
		r.settings = next
	}
	return err
}

// memberFor returns an actor's member, if it may still act.
func (r *replica) memberFor(a actor) (*authority.Member, error) {
	roster, err := r.state.Roster()
	if err != nil {
		return nil, err
	}
	m, err := roster.Present(a.id())
	switch {
	case err == nil:
		return m, nil
	case roster.Removed(a.id()):
		return nil, failf(CodeForbidden, "this machine is no longer a member of the swarm; awp leave makes its files plain ones")
	}
	return nil, failf(CodeForbidden, "this replica's journal does not yet have its admission; run awp sync")
}

func (r *replica) forSync() sync.Replica {
	return sync.Replica{Store: r.store, Key: r.key, Roster: r.state.Roster, Log: r.log, Enforce: func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.state.Enforce()
	}}
}

// refresh journals every hand edit and writes every file that is behind.
func (r *replica) refresh() (folder.Report, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refreshLocked(0)
}

func (r *replica) refreshLocked(mode folder.Mode, within ...string) (folder.Report, error) {
	if err := r.keepKeysLocked(); err != nil {
		return folder.Report{}, err
	}
	report, err := r.directory.Scan(mode, within...)
	if err = cmp.Or(err, r.closeOrphans(), r.eraseLocked()); err != nil {
		return report, err
	}
	unwritten, err := r.directory.Write()
	if err == nil {
		report.Findings, err = r.stillDamaged(report.Findings)
	}
	if err == nil {
		err = r.tendLocked()
	}
	report.Findings = afterWrite(report.Findings, unwritten)
	return report, err
}

// stillDamaged leaves out the damage that a write has just replaced.
func (r *replica) stillDamaged(findings []projection.Finding) ([]projection.Finding, error) {
	var damaged []string
	findings = slices.DeleteFunc(findings, func(f projection.Finding) bool {
		if f.Condition.IsDamage() {
			damaged = append(damaged, f.Path)
		}
		return f.Condition.IsDamage()
	})
	if len(damaged) == 0 {
		return findings, nil
	}
	again, err := r.directory.Capture(folder.KeepMissing, damaged...)
	findings = append(findings, again...)
	slices.SortFunc(findings, func(a, b projection.Finding) int { return strings.Compare(a.Path, b.Path) })
	return findings, err
}

// read runs a query on the state, with every hand edit in it.
func read[T any](r *replica, query func(folder.Report) (T, error)) (T, error) {
	return readIn(r, 0, query)
}

func readIn[T any](r *replica, mode folder.Mode, query func(folder.Report) (T, error)) (result T, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report, err := r.refreshLocked(mode)
	if err != nil {
		return result, err
	}
	return query(report)
}

// due returns when a file that has just gone can be told from one that is being replaced, or zero.
func (r *replica) due() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.directory.Due()
}

// afterWrite adds to a scan's findings those of the write that followed it.
func afterWrite(scanned, unwritten []projection.Finding) []projection.Finding {
	at := map[string]int{}
	for i, f := range scanned {
		at[f.Path] = i
	}
	for _, f := range unwritten {
		if i, seen := at[f.Path]; seen {
			scanned[i] = f
		} else {
			scanned = append(scanned, f)
		}
	}
	return scanned
}

func (l layout) absolute(path string) string { return filepath.Join(l.root, path) }
