package workspace

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/sync"
)

// replicaDir holds all that belongs to one journal, so that one rename archives or installs it.
type replicaDir string

func (d replicaDir) inside(name string) string { return filepath.Join(string(d), name) }
func (d replicaDir) store() string             { return d.inside("journal") }
func (d replicaDir) settingsFile() string      { return d.inside("replica.json") }

const settingsFormat = 2

// settings are what a replica knows that is not in its journal.
type settings struct {
	Format int `json:"format"`
	// Journal is zero until a founder's first event is durable.
	Journal journal.Hash `json:"journal,omitzero"`
	Member  journal.Key  `json:"member"`
	// Secrets open the agent's sealed parts. New parts are sealed to the last.
	Secrets []storedSecret `json:"secrets"`

	// Agents are the further ones that it holds.
	Agents []storedAgent `json:"agents,omitempty"`

	// Hub is the last address that it has learned, from a token or the journal. A repair needs it.
	Hub *sync.Address `json:"hub,omitempty"`
	offer
	route
	Metrics string `json:"metrics,omitempty"`
	// Presentations are by the members that it holds.
	Presentations map[journal.Key]presentation `json:"presentations,omitempty"`
	// Mark is that of the folder where these were written. IsCopy is set once they have been found in
	// another, and Copied is then the offer, as flags, that a hub gave up.
	Mark   string `json:"mark"`
	IsCopy bool   `json:"isCopy,omitempty"`
	Copied string `json:"copied,omitempty"`

	// Marked is what the files in .awp/ were last written for. Forsaken is the journal of a marker that awp init has overruled.
	Marked   string       `json:"marked,omitempty"`
	Forsaken journal.Hash `json:"forsaken,omitzero"`

	// Excluded says where private files were last kept out of git. That is done once, so that the user can undo it.
	// Untold is the notice of that, until a user has had it.
	Excluded string `json:"excluded,omitempty"`
	Untold   string `json:"untold,omitempty"`

	// Scaffolds holds, by path, the digests of the files that init wrote.
	Scaffolds map[string]journal.Hash `json:"scaffolds,omitempty"`
	// Arrival is set from a join until the folder's files are in the new journal.
	Arrival *arrival `json:"arrival,omitempty"`
}

type storedSecret journal.SealingSecret

func (s storedSecret) MarshalText() ([]byte, error) { return journal.Hash(s).MarshalText() }
func (s *storedSecret) UnmarshalText(text []byte) error {
	return (*journal.Hash)(s).UnmarshalText(text)
}

func (s settings) secrets() (secrets []journal.SealingSecret) {
	for _, secret := range s.Secrets {
		secrets = append(secrets, journal.SealingSecret(secret))
	}
	return secrets
}

func (s settings) sealingKey() journal.SealingKey {
	return journal.SealingSecret(s.Secrets[len(s.Secrets)-1]).Key()
}

// key loads the first member's.
func (s settings) key(file string) (ed25519.PrivateKey, error) {
	key, err := keys.Load(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && journal.KeyOf(key) != s.Member {
		return nil, failf(CodeCorrupt, "%s should hold the key of %s; bring it back with awp key restore, or move the folder replica beside it away and run awp init to start a new journal from the files", file, s.Member)
	}
	return key, err
}

func (s settings) fold() projection.Config {
	config := projection.Config{Members: []journal.Key{s.Member}, Secrets: s.secrets()}
	for _, agent := range s.Agents {
		config.Members, config.Secrets = append(config.Members, agent.member()), append(config.Secrets, journal.SealingSecret(agent.Secret))
	}
	return config
}

func (d replicaDir) load() (s settings, err error) {
	// A later format may have other fields, so its number is read alone.
	switch first, err := readJSON[signpost](d.settingsFile()); {
	case first.Format > settingsFormat:
		return s, failf(CodeNewerRelease, "a newer release of awp made this workspace; upgrade to open it")
	case err != nil:
		return s, err
	case first.Home != "":
		return s, fs.ErrNotExist
	}
	if s, err = readJSON[settings](d.settingsFile()); err == nil && len(s.Secrets) == 0 {
		err = failf(CodeCorrupt, "%s has no secrets; restore it from a backup", d.settingsFile())
	}
	return s, err
}

var errNoStore = failf(CodeCorrupt, "this replica's journal is gone%s", repairCure)

// checkStore keeps an empty store from taking the place of one that is gone.
func (d replicaDir) checkStore() error {
	if present(d.store()) {
		return nil
	} else if s, err := d.load(); err != nil || s.Journal == (journal.Hash{}) {
		return err
	}
	return errNoStore
}

func (d replicaDir) save(s settings) error { return writeJSON(d.settingsFile(), s, 0o600) }

// create makes the folder, with new settings.
func (d replicaDir) create(s settings) (err error) {
	if err := makePrivateDir(string(d)); err != nil {
		return err
	}
	s.Format = settingsFormat
	if s.Mark, err = d.mark(); err != nil {
		return err
	}
	return d.save(s)
}

// mark returns what no copy, clone or restored backup of the folder has in common with it.
func (d replicaDir) mark() (string, error) {
	path := d.inside("mark")
	info, err := filesys.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = durable.WriteFile(path, nil, 0o600); err == nil {
			info, err = filesys.Stat(path)
		}
	}
	return fmt.Sprintf("%d.%d", info.Stamp.Inode, info.Stamp.Changed), err
}

// origin changes when the folder is copied, moved or restored, and its members then start new feeds.
func (d replicaDir) origin(mark string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%q %q %s", host, d, mark)
}
