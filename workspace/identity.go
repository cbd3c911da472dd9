package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/tidwall/sjson"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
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

func (d *desk) identity() (Identity, error) {
	identityEntry, err := d.own(IdentityFile)
	soul, soulErr := d.own(SoulFile)
	fields := stored(identityEntry)
	return Identity{
		d.me.Agent.ID, d.me.Key, d.me.Role, cmp.Or(fields.Text("name"), d.me.Agent.Name), fields.Text("creature"), fields.Text("emoji"),
		cmp.Or(stored(soul).Text("vibe"), fields.Text("vibe")), distinct(fields.Texts("capabilities")),
	}, cmp.Or(err, soulErr)
}

var identityOperation = query("identity", func(d *desk, _ none) (Identity, error) { return d.identity() })

// Identity describes the acting agent.
func (w *Workspace) Identity(ctx context.Context) (Identity, error) {
	return identityOperation.call(ctx, w, none{})
}

// GenerateResult is the result of [Workspace.GenerateIdentity].
type GenerateResult struct {
	DID journal.Key `json:"did"`
	// Written are the files that gained the DID.
	Written []string `json:"written"`
}

var generateOperation = query("identity.generate", (*desk).generateIdentity)

// GenerateIdentity writes the acting agent's DID into the manifest and IDENTITY.md, where they have none.
// The key is made with the journal, and is never replaced.
func (w *Workspace) GenerateIdentity(ctx context.Context) (GenerateResult, error) {
	return generateOperation.call(ctx, w, none{})
}

func (d *desk) generateIdentity(none) (GenerateResult, error) {
	result := GenerateResult{DID: d.me.Agent.ID}
	lacks := func(path, did string) bool {
		if did != "" && did != d.did() {
			d.notify("%s names %s, whose key is not here. Remove that line to have it name this agent.", path, did)
		}
		return did == ""
	}
	m, err := readJSON[manifest](d.manifestFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	if err == nil && d.actor.id() == d.first.id() && lacks(manifestPath, m.Agent.DID) {
		if err := d.nameInManifest(d.did()); err != nil {
			return result, err
		}
		result.Written = append(result.Written, manifestPath)
	}
	file, err := d.own(IdentityFile)
	document, broken := frontmatter.Parse(file.Version.Content)
	if err != nil || broken != nil || !document.HasFrontmatter() || !lacks(file.Path, document.Text("did")) {
		return result, err
	}
	if cmp.Or(document.Set(frontmatter.String(d.did()), "did"), document.Set(frontmatter.String(protocol.Stamp(d.now)), "lastModified")) != nil {
		return result, failf(CodeInvalid, "%s cannot be changed in place; add the line did: %s by hand", file.Path, d.did())
	}
	_, err = d.once(func() (changes, error) {
		return changes{d.state.NewSave(file, file.Version.Content, document.Bytes())}, nil
	})
	result.Written = append(result.Written, file.Path)
	return result, err
}

// nameInManifest leaves the manifest's other keys, and their order, as they are.
func (l layout) nameInManifest(did string) error {
	content, err := readSmallFile(l.manifestFile())
	if err == nil {
		content, err = sjson.SetBytes(content, "agent.did", did)
	}
	if err != nil {
		return err
	}
	return durable.WriteFile(l.manifestFile(), content, 0o644)
}
