package home

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"time"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/op"
)

// Manifest is what .awp/workspace.json holds.
type Manifest struct {
	AWP     string `json:"awp"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Created string `json:"created"`
	Agent   struct {
		IdentityFile string `json:"identityFile"`
		DID          string `json:"did,omitempty"`
	} `json:"agent"`
	Capabilities []string `json:"capabilities"`
	Protocols    struct {
		A2A bool `json:"a2a"`
		MCP bool `json:"mcp"`
	} `json:"protocols"`
}

// WriteManifest makes a new one.
func (l Layout) WriteManifest(name string, agent journal.Key, now time.Time) error {
	var id [8]byte
	rand.Read(id[:])
	m := Manifest{
		AWP: protocol.Version, ID: "urn:awp:workspace:" + hex.EncodeToString(id[:]), Name: name,
		Created: protocol.Stamp(now), Capabilities: []string{},
	}
	m.Agent.IdentityFile, m.Agent.DID = IdentityFile, agent.String()
	m.Protocols.A2A, m.Protocols.MCP = true, true
	return WriteJSON(l.ManifestFile(), m, 0o644)
}

// WriteJSON replaces a file durably.
func WriteJSON[T any](path string, value T, perm fs.FileMode) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(path, append(data, '\n'), perm)
}

// ReadJSON reads a file that a user may have edited.
func ReadJSON[T any](path string) (value T, err error) {
	data, err := filesys.ReadRegular(path, filing.MaxFileSize)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte(frontmatter.BOM)), &value); err != nil {
		return value, op.Failf(op.CodeCorrupt, "%s is not valid (%v); fix the file, or restore it from a backup", path, err)
	}
	return value, nil
}

// IdentityFile is the agent's file that the manifest names.
const IdentityFile = "IDENTITY.md"

// ManifestPath is where the manifest is, inside the workspace.
const ManifestPath = ".awp/" + ManifestName

// KeepManifest has a home in git's folder hold a copy of the manifest, which git clean takes if it is not tracked.
func (l Layout) KeepManifest() error {
	h := l.Home()
	if h == l.OwnHome() {
		return nil
	}
	content, err := ReadSmallFile(l.ManifestFile())
	if kept, _ := ReadSmallFile(h.Inside(ManifestName)); err != nil || bytes.Equal(kept, content) {
		return nil
	}
	return durable.WriteFile(h.Inside(ManifestName), content, 0o644)
}
