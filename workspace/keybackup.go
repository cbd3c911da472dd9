package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/text/unicode/norm"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
)

const backupFormat = 1

// keyBackup is what no other replica can give back. It is stored as JSON, encrypted by age.
type keyBackup struct {
	Format  int            `json:"format"`
	Journal journal.Hash   `json:"journal"`
	Seed    storedSecret   `json:"seed"`
	Secrets []storedSecret `json:"secrets"`
	Agents  []storedAgent  `json:"agents,omitempty"`
	Hub     *sync.Address  `json:"hub,omitempty"`
}

// KeyRequest is the request of [Workspace.BackUpKeys] and [Workspace.RestoreKeys].
type KeyRequest struct {
	File       string `json:"file"`
	Passphrase string `json:"-"`
}

// KeyResult is their result.
type KeyResult struct {
	File    string       `json:"file"`
	Journal journal.Hash `json:"journal"`
	// Members are the keys that it holds.
	Members []journal.Key `json:"members"`
	// NeedsJournal is set if the folder now has the keys, but no events: see [Workspace.Repair].
	NeedsJournal bool `json:"needsJournal,omitempty"`
}

// BackUpKeys writes the replica's signing keys and sealing secrets to a new file, under a passphrase.
// It stays good when a sealing key changes, but lacks the agents that are added later.
func (w *Workspace) BackUpKeys(ctx context.Context, req KeyRequest) (result KeyResult, err error) {
	defer classify(&err)
	const shortest = 8
	if err := w.mustHaveJournal(); err != nil {
		return result, err
	} else if utf8.RuneCountInString(req.Passphrase) < shortest {
		return result, failf(CodeInvalid, "a passphrase has %d characters or more", shortest)
	} else if present(req.File) {
		return result, failf(CodeExists, "%s exists; name a new file, so that no backup is lost", req.File)
	}
	s, err := w.replicaDir().load()
	if err != nil {
		return result, err
	}
	key, err := s.key(w.keyFile())
	recipient, recipientErr := age.NewScryptRecipient(norm.NFC.String(req.Passphrase))
	if err = cmp.Or(err, recipientErr); err != nil {
		return result, err
	}
	err = durable.Stream(req.File, 0o600, func(out io.Writer) error {
		armoured := armor.NewWriter(interruptible{ctx, out})
		sealed, err := age.Encrypt(armoured, recipient)
		if err != nil {
			return err
		}
		backup := keyBackup{backupFormat, s.Journal, storedSecret(key.Seed()), s.Secrets, s.Agents, s.Hub}
		return cmp.Or(json.NewEncoder(sealed).Encode(backup), sealed.Close(), armoured.Close())
	})
	return KeyResult{File: req.File, Journal: s.Journal, Members: s.fold().Members}, err
}

func readKeyBackup(req KeyRequest) (backup keyBackup, err error) {
	content, err := readSmallFile(req.File)
	identity, identityErr := age.NewScryptIdentity(norm.NFC.String(req.Passphrase))
	if err = cmp.Or(err, identityErr); err != nil {
		return backup, invalid(err)
	}
	var lines bytes.Buffer // as a backup may have been pasted from a password manager or a terminal
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte(frontmatter.BOM))) {
		lines.Write(bytes.TrimSpace(line))
		lines.WriteByte('\n')
	}
	opened, err := age.Decrypt(armor.NewReader(&lines), identity)
	if err == nil {
		content, err = io.ReadAll(opened)
	}
	var first struct{ Format int } // read alone, as a later format may have other fields
	if err == nil && json.Unmarshal(content, &first) == nil && first.Format <= backupFormat {
		err = json.Unmarshal(content, &backup)
	}
	switch _, isWrong := errors.AsType[*age.NoIdentityMatchError](err); {
	case isWrong:
		return backup, failf(CodeForbidden, "the passphrase does not open %s; try it again", req.File)
	case first.Format > backupFormat:
		return backup, failf(CodeNewerRelease, "a newer release of awp made this backup; upgrade to restore it")
	case err != nil || len(backup.Secrets) == 0:
		return backup, failf(CodeInvalid, "%s is not a whole file from awp key backup; get another copy", req.File)
	}
	return backup, nil
}

// RestoreKeys puts a backup's keys into the replica that lost them, or into a folder with no journal. It replaces no other key.
func (w *Workspace) RestoreKeys(ctx context.Context, req KeyRequest) (result KeyResult, err error) {
	defer classify(&err)
	backup, err := readKeyBackup(req)
	if err = cmp.Or(err, os.MkdirAll(w.root, 0o777)); err != nil {
		return result, err
	}
	key := ed25519.NewKeyFromSeed(backup.Seed[:])
	err = w.withoutDaemon(ctx, func() error {
		dir := w.replicaDir()
		s, unreadable := dir.load()
		other, _ := keys.Load(w.keyFile())
		switch {
		case unreadable == nil && (s.Journal != backup.Journal || s.Member != journal.KeyOf(key)), other != nil && !other.Equal(key):
			return failf(CodeRefused, "this folder has another member's key; restore into a new folder")
		case unreadable != nil:
			s = settings{Journal: backup.Journal, Member: journal.KeyOf(key), Hub: backup.Hub, IsCopy: true}
		}
		s.Secrets = append(slices.DeleteFunc(backup.Secrets, func(secret storedSecret) bool { return slices.Contains(s.Secrets, secret) }), s.Secrets...)
		s.Agents = append(s.Agents, slices.DeleteFunc(backup.Agents, func(agent storedAgent) bool { return slices.Contains(s.Agents, agent) })...)
		result = KeyResult{req.File, s.Journal, s.fold().Members, !present(dir.store())}
		if unreadable == nil {
			return cmp.Or(keys.Save(w.keyFile(), key), dir.save(s))
		}
		return cmp.Or(keys.Save(w.keyFile(), key), dir.create(s))
	})
	return result, err
}
