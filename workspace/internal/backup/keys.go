package backup

import (
	"bytes"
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
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

const backupFormat = 1

// keyBackup is what no other replica can give back. It is stored as JSON, encrypted by age.
type keyBackup struct {
	Format  int           `json:"format"`
	Journal journal.Hash  `json:"journal"`
	Seed    home.Secret   `json:"seed"`
	Secrets []home.Secret `json:"secrets"`
	Agents  []home.Agent  `json:"agents,omitempty"`
	Hub     *sync.Address `json:"hub,omitempty"`
}

// KeyRequest is the request of [Workspace.BackUpKeys] and [Workspace.RestoreKeys].
type KeyRequest struct {
	File       string `json:"file"`
	Passphrase string `json:"-" flag:"-"`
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

// BackUpKeysOp writes the replica's signing keys and sealing secrets to a new file, under a passphrase.
// It stays good when a sealing key changes, but lacks the agents that are added later.
var BackUpKeysOp = op.Declare("key.backup", op.Reads,
	func(ctx context.Context, w *op.Handle, req KeyRequest) (result KeyResult, err error) {
		const shortest = 8
		if err := home.Of(w).MustHaveJournal(); err != nil {
			return result, err
		} else if utf8.RuneCountInString(req.Passphrase) < shortest {
			return result, op.Invalidf("a passphrase must have %d characters or more", shortest)
		} else if home.Present(req.File) {
			return result, op.Failf(op.CodeExists, "%s exists; name a new file, so that no backup is lost", req.File)
		}
		s, err := home.Of(w).ReplicaDir().Load()
		if err != nil {
			return result, err
		}
		key, err := s.Key(home.Of(w).KeyFile())
		if err != nil {
			return result, err
		}
		recipient, err := age.NewScryptRecipient(norm.NFC.String(req.Passphrase))
		if err != nil {
			return result, err
		}
		err = durable.Stream(req.File, 0o600, func(out io.Writer) error {
			armoured := armor.NewWriter(interruptible{ctx, out})
			sealed, err := age.Encrypt(armoured, recipient)
			if err != nil {
				return err
			}
			backup := keyBackup{backupFormat, s.Journal, home.Secret(key.Seed()), s.Secrets, s.Agents, s.Hub}
			return errors.Join(json.NewEncoder(sealed).Encode(backup), sealed.Close(), armoured.Close())
		})
		return KeyResult{File: req.File, Journal: s.Journal, Members: s.FoldConfig().Members}, err
	}).
	Command("key backup FILE",
		"Write the keys to a new file\nThe passphrase is asked for on a terminal, and otherwise read from stdin.",
		"~/team-keys.age")

func readKeyBackup(req KeyRequest) (backup keyBackup, err error) {
	content, err := home.ReadSmallFile(req.File)
	if err != nil {
		return backup, op.Invalid(err)
	}
	identity, err := age.NewScryptIdentity(norm.NFC.String(req.Passphrase))
	if err != nil {
		return backup, op.Invalid(err)
	}
	var lines bytes.Buffer // as a backup may have been pasted from a password manager or a terminal
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte(frontmatter.BOM))) {
		lines.Write(bytes.TrimSpace(line))
		lines.WriteByte('\n')
	}
	opened, err := age.Decrypt(armor.NewReader(&lines), identity)
	broken := op.Invalidf("%s is not a complete file from awp key backup; get another copy", req.File)
	if _, isWrong := errors.AsType[*age.NoIdentityMatchError](err); isWrong {
		return backup, op.Failf(op.CodeForbidden, "the passphrase does not open %s; try it again", req.File)
	} else if err != nil {
		return backup, broken
	}
	var first struct{ Format int } // read alone, as a later format may have other fields
	switch content, err := io.ReadAll(opened); {
	case err != nil || json.Unmarshal(content, &first) != nil:
		return backup, broken
	case first.Format > backupFormat:
		return backup, op.Failf(op.CodeNewerRelease, "a newer release of awp made this backup; upgrade to restore it")
	case json.Unmarshal(content, &backup) != nil || len(backup.Secrets) == 0:
		return backup, broken
	}
	return backup, nil
}

// RestoreKeysOp puts a backup's keys into the replica that lost them, or into a folder with no journal. It replaces no
// other key.
var RestoreKeysOp = op.Declare("key.restore", op.Writes,
	func(ctx context.Context, w *op.Handle, req KeyRequest) (result KeyResult, err error) {
		backup, err := readKeyBackup(req)
		if err != nil {
			return result, err
		}
		if err := os.MkdirAll(w.Root, 0o777); err != nil {
			return result, err
		}
		key := ed25519.NewKeyFromSeed(backup.Seed[:])
		err = replica.WithoutDaemon(ctx, w, func() error {
			dir := home.Of(w).ReplicaDir()
			s, unreadable := dir.Load()
			other, _ := keys.Load(home.Of(w).KeyFile())
			switch {
			case unreadable == nil && (s.Journal != backup.Journal || s.Member != journal.KeyOf(key)),
				other != nil && !other.Equal(key):
				return op.Failf(op.CodeRefused, "this folder has another member's key; restore into a new folder")
			case unreadable != nil:
				s = home.Settings{Journal: backup.Journal, Member: journal.KeyOf(key), Hub: backup.Hub, IsCopy: true}
			}
			s.Secrets = append(slices.DeleteFunc(backup.Secrets, func(secret home.Secret) bool {
				return slices.Contains(s.Secrets, secret)
			}), s.Secrets...)
			s.Agents = append(s.Agents, slices.DeleteFunc(backup.Agents, func(agent home.Agent) bool {
				return slices.Contains(s.Agents, agent)
			})...)
			result = KeyResult{req.File, s.Journal, s.FoldConfig().Members, !home.Present(dir.Store())}
			if err := keys.Save(home.Of(w).KeyFile(), key); err != nil {
				return err
			}
			if unreadable == nil {
				return dir.Save(s)
			}
			return dir.Create(s)
		})
		return result, err
	}).
	Command("key restore FILE [DIR]", "Restore the keys from a backup, into the replica or a new folder\nThe passphrase is asked "+
		"for on a terminal, and otherwise read from stdin.", "~/team-keys.age team && awp repair -w team")
