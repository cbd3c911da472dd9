package replica

import (
	"crypto/ed25519"
	"errors"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// Open opens the workspace's replica, and adopts the folder if it has none.
func Open(w *op.Handle) (*Replica, error) {
	adopting := !home.Of(w).HasJournal()
	if adopting {
		if err := home.Of(w).CheckMayAdopt(); err != nil {
			return nil, err
		}
		key, err := home.Of(w).EnsureKey()
		if err != nil {
			return nil, err
		} else if err := Create(w, key, nil); err != nil {
			return nil, err
		}
	}
	if err := home.Of(w).ReplicaDir().CheckStore(); err != nil {
		return nil, err
	}
	r, err := OpenAt(w, home.Of(w).ReplicaDir(), home.Of(w).KeyFile())
	if err != nil {
		return nil, err
	}
	if err := r.start(adopting); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if adopting {
		w.Notifyf("Started a journal for these files. To share an existing journal instead, run awp join.")
	}
	return r, nil
}

// start finishes what an earlier process left undone.
func (r *Replica) start(adopting bool) error {
	if err := r.Found(""); err != nil {
		return err
	} else if err := r.KeepKeys(); err != nil {
		return err
	} else if err := r.Maintain((*Txn).arrive); err != nil {
		return err
	} else if err := r.Layout.KeepManifest(); err != nil || !adopting {
		return err
	}
	_, err := r.Refresh()
	return err
}

// Load returns a replica with its settings and key, but no store yet.
func Load(w *op.Handle, dir home.ReplicaDir, keyFile string) (r *Replica, err error) {
	s, err := dir.Load()
	if err != nil {
		return nil, err
	}
	r = newReplica(w, dir, s)
	if r.Key, err = r.Settings().Key(keyFile); err != nil {
		return nil, err
	}
	if r.Settings().Format < home.SettingsFormat { // before anything is stored that an earlier release would misread
		if err := r.Amend(func(s *home.Settings) { s.Format = home.SettingsFormat }); err != nil {
			return nil, err
		}
	}
	return r, r.noticeCopy(w)
}

// OpenAt opens a replica as it is, which need not be in its place.
func OpenAt(w *op.Handle, dir home.ReplicaDir, keyFile string) (*Replica, error) {
	r, err := Load(w, dir, keyFile)
	if err != nil {
		return nil, err
	}
	options := journal.Options{
		Journal: r.Settings().Journal, Origin: dir.Origin(r.Settings().Mark), FS: w.Disk, Brief: w.IsBrief,
	}
	if options.Snapshot = w.IsReadOnly; options.Snapshot {
		return r, r.Attach(dir.Store(), options, "")
	}
	return r, r.Attach(dir.Store(), options, dir.Inside("swap"))
}

// Attach opens the store, and ties it to the folder.
func (r *Replica) Attach(store string, options journal.Options, spool string) (err error) {
	r.First.Key, r.Origin = r.Key, options.Origin
	options.Now = r.Now
	if r.First.Author, err = projection.NewAuthor(r.Key, r.Settings().SealingKey()); err != nil {
		return err
	}
	if r.Store, err = journal.Open(store, options); err != nil {
		return err
	}
	config := r.Settings().FoldConfig()
	config.Aside = r.aside
	config.Progress = func(stage string, done, total int) {
		r.OnProgress(op.Progress{Stage: stage, Done: done, Total: total})
	}
	if err := r.openFolder(config, spool); err != nil {
		return errors.Join(err, r.Store.Close())
	}
	return nil
}

func (r *Replica) openFolder(config projection.Config, spool string) (err error) {
	if r.state, err = projection.OpenState(r.Store, config); err != nil {
		return err
	}
	if r.folder, err = folder.Open(r.state, r.First.Author, r.Layout.Root, spool); err != nil {
		return err
	}
	r.folder.Now = r.Now
	for _, agent := range r.Settings().Agents {
		if err := r.host(agent); err != nil {
			return err
		}
	}
	return nil
}

// openRecords opens the store alone, without changing it or needing a key.
func openRecords(w *op.Handle) (*Replica, error) {
	s, err := home.Of(w).ReplicaDir().Load()
	if err != nil {
		return nil, err
	}
	r := newReplica(w, home.Of(w).ReplicaDir(), s)
	if err := r.Dir.CheckStore(); err != nil {
		return nil, err
	}
	r.Store, err = journal.Open(r.Dir.Store(),
		journal.Options{Journal: r.Settings().Journal, ReadOnly: true, Snapshot: w.IsReadOnly})
	return r, err
}

// noticeCopy keeps a folder that came from elsewhere from serving on its own say. Its original may still be the hub.
func (r *Replica) noticeCopy(w *op.Handle) error {
	mark, err := r.Dir.Mark()
	if err != nil || mark == r.Settings().Mark {
		return err
	}
	return r.Amend(func(s *home.Settings) {
		if s.Exists() {
			s.Copied = s.Flags()
			w.Notifyf("This folder is a copy of a hub, so it does not serve as a hub. To make it replace the original, run awp up%s.", s.Copied)
		}
		for key, p := range s.Presentations {
			p.Policy = home.Policy{}
			s.Presentations[key] = p
		}
		s.Mark, s.IsCopy, s.Offer, s.Metrics, s.Credentials = mark, true, home.Offer{}, "", ""
	})
}

func founderSettings(key ed25519.PrivateKey) home.Settings {
	return home.Settings{Member: journal.KeyOf(key), Secrets: []home.Secret{home.Secret(journal.NewSealingSecret())}}
}

// Create prepares a new journal, whose first event is made when it is opened.
func Create(w *op.Handle, key ed25519.PrivateKey, scaffolds map[string]journal.Hash) error {
	s := founderSettings(key)
	if m, _ := home.ReadJSON[home.Manifest](home.Of(w).ManifestFile()); m.Agent.DID != "" &&
		m.Agent.DID != s.Member.String() {
		w.Notifyf("The manifest names %s, whose key is not here, so this machine signs as %s.", m.Agent.DID, s.Member)
	}
	s.Scaffolds = scaffolds
	return home.Of(w).ReplicaDir().Create(s)
}

// Found makes the first event of a new journal, unless that is done.
func (r *Replica) Found(name string) error {
	switch empty := r.Store.End() == 0; {
	case r.Settings().Journal != journal.Hash{} && empty:
		return home.ErrNoStore
	case r.Settings().Journal != journal.Hash{}:
		return nil
	case empty:
		if _, err := r.Store.Append(authority.Found(r.Key,
			ProfileOf(r.Key, scaffold.AgentName(r.Layout, name), r.Settings().SealingKey()))); err != nil {
			return err
		}
	}
	return r.Amend(func(s *home.Settings) { s.Journal = r.Store.ID() })
}

// Rehearse shows read what a new journal would make of the folder's files. That journal is only in memory, and only until then.
func Rehearse(w *op.Handle, agentName string, read func(folder.Report)) (err error) {
	r, err := openInMemory(w)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if _, err := r.Store.Append(authority.Found(r.Key, authority.Profile{Name: agentName})); err != nil {
		return err
	}
	report, err := r.folder.Scan(folder.DryRun)
	read(report)
	return err
}
