package home

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/op"
)

// A Marker says which journal a workspace's files belong to. git tracks it, so that a clone can tell that it has not
// joined.
type Marker struct {
	Journal journal.Hash `json:"journal"`
	// Shared is set once the journal has a hub.
	Shared bool `json:"shared"`
}

// MarkerName is that of the marker in .awp/.
const MarkerName = "swarm.json"

// Marker returns the folder's, or the zero one.
func (l Layout) Marker() Marker {
	m, _ := ReadJSON[Marker](l.Inside(MarkerName)) // without one, nothing speaks against a new journal
	return m
}

// JoinCure ends the messages about a folder that has not joined.
const JoinCure = "run awp join TOKEN, with a token from awp invite on one of the swarm's machines, " +
	"or start a separate journal from these files with awp init"

// CheckMayAdopt keeps a command from starting a journal for files that have one elsewhere.
func (l Layout) CheckMayAdopt() error {
	if earlier := l.Signpost(); earlier != "" {
		return op.Failf(op.CodeNotJoined,
			"this folder's keys and journal were in %s, which is gone or belongs to another folder; %s", earlier, JoinCure)
	} else if m := l.Marker(); m.Shared {
		return op.Failf(op.CodeNotJoined, "these files belong to the swarm %s, which this folder has not joined; %s",
			m.Journal.Short(), JoinCure)
	}
	return nil
}

// DropMarks makes the files plain ones again, once their journal has been archived.
func (l Layout) DropMarks() error {
	if err := os.Remove(l.Inside(MarkerName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if l.Signpost() == "" {
		return nil
	}
	return os.RemoveAll(string(l.OwnHome().ReplicaDir()))
}

// keepGitIgnore shows git the manifest, the marker and the canary, unless the user has changed what it sees.
func (l Layout) keepGitIgnore() error {
	const manifestOnly = "*\n!" + ManifestName + "\n"
	file := l.Inside(".gitignore")
	if content, err := ReadSmallFile(file); !errors.Is(err, fs.ErrNotExist) && string(content) != manifestOnly {
		return nil
	}
	return durable.WriteFile(file, []byte(manifestOnly+"!"+MarkerName+"\n!"+path.Base(folder.Canary)+"/\n"), 0o644)
}
