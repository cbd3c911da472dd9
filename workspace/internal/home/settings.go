package home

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
	"github.com/awp/awp/workspace/internal/op"
)

// ReplicaDir holds all that belongs to one journal, so that one rename archives or installs it.
type ReplicaDir string

// Inside returns a path in it.
func (d ReplicaDir) Inside(name string) string { return filepath.Join(string(d), name) }

// Store returns pebble's folder.
func (d ReplicaDir) Store() string { return d.Inside("journal") }

// SettingsFile returns the path of its [Settings].
func (d ReplicaDir) SettingsFile() string { return d.Inside("replica.json") }

// SettingsFormat is the newest that this release reads.
const SettingsFormat = 2

// Settings are what a replica knows that is not in its journal.
type Settings struct {
	Format int `json:"format"`
	// Journal is zero until a founder's first event is durable.
	Journal journal.Hash `json:"journal,omitzero"`
	Member  journal.Key  `json:"member"`
	// Secrets open the agent's sealed parts. New parts are sealed to the last.
	Secrets []Secret `json:"secrets"`

	// Agents are the further ones that it holds.
	Agents []Agent `json:"agents,omitempty"`

	// Hub is the last address that it has learned, from a token or the journal. A repair needs it.
	Hub *sync.Address `json:"hub,omitempty"`
	Offer
	Route
	Metrics string `json:"metrics,omitempty"`
	// Presentations are by the members that it holds.
	Presentations map[journal.Key]Presentation `json:"presentations,omitempty"`
	// Mark is that of the folder where these were written. IsCopy is set once they have been found in
	// another, and Copied is then the offer, as flags, that a hub gave up.
	Mark   string `json:"mark"`
	IsCopy bool   `json:"isCopy,omitempty"`
	Copied string `json:"copied,omitempty"`

	// Marked is what the files in .awp/ were last written for. Forsaken is the journal of a marker that awp init has
	// overruled.
	Marked   string       `json:"marked,omitempty"`
	Forsaken journal.Hash `json:"forsaken,omitzero"`

	// Excluded says where private files were last kept out of git. That is done once, so that the user can undo it.
	// Untold is the notice of that, until a user has had it.
	Excluded string `json:"excluded,omitempty"`
	Untold   string `json:"untold,omitempty"`

	// Scaffolds holds, by path, the digests of the files that init wrote.
	Scaffolds map[string]journal.Hash `json:"scaffolds,omitempty"`
	// Arrival is set from a join until the folder's files are in the new journal.
	Arrival *Arrival `json:"arrival,omitempty"`
}

// Secret is a key or a seed, as it is stored.
type Secret journal.SealingSecret

// MarshalText writes it in hex.
func (s Secret) MarshalText() ([]byte, error) { return journal.Hash(s).MarshalText() }

// UnmarshalText reads that.
func (s *Secret) UnmarshalText(text []byte) error {
	return (*journal.Hash)(s).UnmarshalText(text)
}

// SealingSecrets returns the first agent's.
func (s Settings) SealingSecrets() (secrets []journal.SealingSecret) {
	for _, secret := range s.Secrets {
		secrets = append(secrets, journal.SealingSecret(secret))
	}
	return secrets
}

// SealingKey returns the one that new parts are sealed to.
func (s Settings) SealingKey() journal.SealingKey {
	return journal.SealingSecret(s.Secrets[len(s.Secrets)-1]).Key()
}

// Key loads the first member's.
func (s Settings) Key(file string) (ed25519.PrivateKey, error) {
	key, err := keys.Load(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && journal.KeyOf(key) != s.Member {
		return nil, op.Failf(op.CodeCorrupt, "%s should hold the key of %s; bring the key back with awp key restore, "+
			"or move away the folder named replica that is beside the file, and run awp init to start a new journal from the files", file, s.Member)
	}
	return key, err
}

// FoldConfig tells the fold whose files the replica has, and what it can open.
func (s Settings) FoldConfig() projection.Config {
	config := projection.Config{Members: []journal.Key{s.Member}, Secrets: s.SealingSecrets()}
	for _, agent := range s.Agents {
		config.Members = append(config.Members, agent.Member())
		config.Secrets = append(config.Secrets, journal.SealingSecret(agent.Secret))
	}
	return config
}

// Load reads its settings.
func (d ReplicaDir) Load() (s Settings, err error) {
	// A later format may have other fields, so its number is read alone.
	switch first, err := ReadJSON[signpost](d.SettingsFile()); {
	case first.Format > SettingsFormat:
		return s, op.Failf(op.CodeNewerRelease, "a newer release of awp made this workspace; upgrade to open it")
	case err != nil:
		return s, err
	case first.Home != "":
		return s, fs.ErrNotExist
	}
	if s, err = ReadJSON[Settings](d.SettingsFile()); err == nil && len(s.Secrets) == 0 {
		err = op.Failf(op.CodeCorrupt, "%s has no secrets; restore it from a backup", d.SettingsFile())
	}
	return s, err
}

// ErrNoStore is for a replica whose settings name a journal that is not there.
var ErrNoStore = op.Failf(op.CodeCorrupt, "this replica's journal is gone%s", op.RepairCure)

// CheckStore keeps an empty store from taking the place of one that is gone.
func (d ReplicaDir) CheckStore() error {
	if Present(d.Store()) {
		return nil
	} else if s, err := d.Load(); err != nil || s.Journal == (journal.Hash{}) {
		return err
	}
	return ErrNoStore
}

// Save replaces its settings.
func (d ReplicaDir) Save(s Settings) error { return WriteJSON(d.SettingsFile(), s, 0o600) }

// Create makes the folder, with new settings.
func (d ReplicaDir) Create(s Settings) (err error) {
	if err := MakePrivateDir(string(d)); err != nil {
		return err
	}
	s.Format = SettingsFormat
	if s.Mark, err = d.Mark(); err != nil {
		return err
	}
	return d.Save(s)
}

// Mark returns what no copy, clone or restored backup of the folder has in common with it.
func (d ReplicaDir) Mark() (string, error) {
	path := d.Inside("mark")
	info, err := filesys.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = durable.WriteFile(path, nil, 0o600); err == nil {
			info, err = filesys.Stat(path)
		}
	}
	return fmt.Sprintf("%d.%d", info.Stamp.Inode, info.Stamp.Changed), err
}

// Origin changes when the folder is copied, moved or restored, and its members then start new feeds.
func (d ReplicaDir) Origin(mark string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%q %q %s", host, d, mark)
}

// Agent is a further agent of a replica.
type Agent struct {
	Seed   Secret `json:"seed"`
	Secret Secret `json:"secret"`
}

// Key returns the one that it signs with.
func (s Agent) Key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(s.Seed[:]) }

// Member returns the public half of that.
func (s Agent) Member() journal.Key { return journal.KeyOf(s.Key()) }

// Arrival is what remains of a join once its replica is in place. Whoever opens that next finishes it.
type Arrival struct {
	// Self is set for a further machine of an agent.
	Self bool `json:"self"`
	// Dropped are scaffolds to delete if nobody has touched them.
	Dropped map[string]journal.Hash `json:"dropped,omitempty"`
	// Carried are the files of the earlier journal, so that those from awp add stay journaled.
	Carried []string `json:"carried,omitempty"`
}

// Policy says which requests the daemon serves for an agent. A copy of its folder serves none.
type Policy struct {
	// Serve holds some of exec, fs:read and fs:write. Root is the folder that they work in.
	Serve []string `json:"serve,omitempty"`
	Root  string   `json:"root,omitempty"`
	// Trust are the keys whose grants count as the agent's own.
	Trust []journal.Key `json:"trust,omitempty"`
}

// A Presentation is how an agent appears to its peers from one replica.
type Presentation struct {
	About   string `json:"about,omitempty"`
	Harness string `json:"harness,omitempty"`
	Model   string `json:"model,omitempty"`
	// Rotations counts the addresses that it has given up.
	Rotations int `json:"rotations,omitempty"`
	Policy
}
