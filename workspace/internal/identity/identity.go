// Package identity describes the acting agent.
package identity

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/tidwall/sjson"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// Identity is who acts, by the journal and by IDENTITY.md and SOUL.md.
type Identity struct {
	// DID is the agent's, and Key the one that signs on this machine. They differ on its further machines.
	DID          journal.Key    `json:"did"`
	Key          journal.Key    `json:"key"`
	Role         authority.Role `json:"role"`
	Name         string         `json:"name"`
	Creature     string         `json:"creature,omitempty"`
	Emoji        string         `json:"emoji,omitempty"`
	Vibe         string         `json:"vibe,omitempty"`
	Capabilities []string       `json:"capabilities"`
}

// Describe returns who acts.
func Describe(tx *replica.Txn) (Identity, error) {
	identityEntry, err := tx.OwnFile(scaffold.IdentityFile)
	if err != nil {
		return Identity{}, err
	}
	soul, err := tx.OwnFile(scaffold.SoulFile)
	if err != nil {
		return Identity{}, err
	}
	me := In(identityEntry)
	me.DID, me.Key, me.Role = tx.Me.Agent.ID, tx.Me.Key, tx.Me.Role
	me.Name, me.Vibe = cmp.Or(me.Name, tx.Me.Agent.Name), cmp.Or(In(soul).Vibe, me.Vibe)
	return me, nil
}

// In returns as much of it as one file says.
func In(file projection.Entry) Identity {
	fields := collection.FieldsOf(file)
	return Identity{
		Name: fields.Text("name"), Creature: fields.Text("creature"), Emoji: fields.Text("emoji"), Vibe: fields.Text("vibe"),
		Capabilities: input.Distinct(fields.Texts("capabilities")),
	}
}

// IdentityOp describes the acting agent.
var IdentityOp = replica.Query("identity", func(tx *replica.Txn, _ op.None) (Identity, error) { return Describe(tx) })

// GenerateResult is the result of [Workspace.GenerateIdentity].
type GenerateResult struct {
	DID journal.Key `json:"did"`
	// Written are the files that gained the DID.
	Written []string `json:"written"`
}

// GenerateIdentityOp writes the acting agent's DID into the manifest and IDENTITY.md, where they have none.
// The key is made with the journal, and is never replaced.
var GenerateIdentityOp = replica.Write("identity.generate", generateIdentity).
	Command("identity generate", "Write the agent's DID into the manifest and IDENTITY.md")

func generateIdentity(tx *replica.Txn, _ op.None) (GenerateResult, error) {
	result := GenerateResult{DID: tx.Me.Agent.ID}
	lacks := func(path, did string) bool {
		if did != "" && did != tx.DID() {
			tx.Notify("%s names %s, whose key is not on this machine. To name this agent instead, remove that line and run this command again.", path, did)
		}
		return did == ""
	}
	m, err := home.ReadJSON[home.Manifest](tx.Replica.Layout.ManifestFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	if err == nil && tx.Actor.ID() == tx.Replica.First.ID() && lacks(home.ManifestPath, m.Agent.DID) {
		if err := nameInManifest(tx.Replica.Layout, tx.DID()); err != nil {
			return result, err
		}
		result.Written = append(result.Written, home.ManifestPath)
	}
	file, err := tx.OwnFile(scaffold.IdentityFile)
	document, broken := frontmatter.Parse(file.Version.Content)
	if err != nil || broken != nil || !document.HasFrontmatter() || !lacks(file.Path, document.Text("did")) {
		return result, err
	}
	if errors.Join(document.Set(frontmatter.String(tx.DID()), "did"),
		document.Set(frontmatter.String(protocol.Stamp(tx.Now)), "lastModified")) != nil {
		return result, op.Invalidf("%s cannot be changed in place; add the line did: %s by hand", file.Path, tx.DID())
	}
	_, err = tx.ApplyOnce(func() (replica.Changes, error) {
		return replica.Changes{tx.State.NewSave(file, file.Version.Content, document.Bytes())}, nil
	})
	result.Written = append(result.Written, file.Path)
	return result, err
}

// nameInManifest leaves the manifest's other keys, and their order, as they are.
func nameInManifest(l home.Layout, did string) error {
	content, err := home.ReadSmallFile(l.ManifestFile())
	if err != nil {
		return err
	}
	content, err = sjson.SetBytes(content, "agent.did", did)
	if err != nil {
		return err
	}
	return durable.WriteFile(l.ManifestFile(), content, 0o644)
}

// ReadFileOp returns one of the acting agent's own files.
var ReadFileOp = replica.Query("read", func(tx *replica.Txn, name scaffold.AgentFile) (collection.Document, error) {
	if !slices.Contains(scaffold.AgentFileNames, name) {
		return collection.Document{}, op.Invalidf("%q is not one of %s", name, scaffold.AgentFileNames)
	}
	entry, err := tx.OwnFile(name)
	if err == nil && !entry.Exists {
		err = op.Failf(op.CodeNotFound, "there is no %s; write one, as plain Markdown if you like", entry.Path)
	}
	return collection.DocumentOf(entry), err
})
