// Package tokens keeps the bearer tokens of the HTTP API. They belong to one replica, and are in no event.
package tokens

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// TokenRequest is the request of [Workspace.CreateToken].
type TokenRequest struct {
	ReadOnly bool          `json:"readOnly,omitempty" help:"the token can read, but not write"`
	TTL      time.Duration `json:"ttl,omitempty" flag:"positive" help:"how long the token is valid (default: until it is revoked)"`
	Name     string        `json:"name,omitempty" help:"a label that tells this token from others in the list"`
}

// TokenInfo is all that is known of a token but its secret.
type TokenInfo struct {
	// ID names it, and is no secret.
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Member is the key that it acts with, and Agent is that agent's name.
	Member   journal.Key `json:"member"`
	Agent    string      `json:"agent"`
	ReadOnly bool        `json:"readOnly"`
	Created  time.Time   `json:"created"`
	Expires  time.Time   `json:"expires,omitzero"`
}

// IsExpired reports whether its time is up.
func (t TokenInfo) IsExpired(now time.Time) bool {
	return !t.Expires.IsZero() && !now.Before(t.Expires)
}

// NewToken is the result of [Workspace.CreateToken].
type NewToken struct {
	TokenInfo
	// Token is the secret. Only its digest is stored.
	Token string `json:"token"`
}

const (
	prefix   = "awp-token-"
	idLength = 12
)

// Each token is a file that its digest names, so a server sees a new or a revoked one at once.
func folder(d home.ReplicaDir) string { return d.Inside("tokens") }

func fileOf(d home.ReplicaDir, digest string) string { return filepath.Join(folder(d), digest+".json") }

func digestOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// CreateTokenOp returns a token with which the acting agent is reached through awp serve.
var CreateTokenOp = replica.Define("token.create", op.Writes|op.Unsandboxed, create).
	Command("token create", "Print a token for the HTTP API, which acts as the agent", "", "--as builder --read-only --ttl 24h")

func create(j *replica.Job, req TokenRequest) (t NewToken, err error) {
	member, err := j.Member()
	if err != nil {
		return t, err
	} else if req.TTL < 0 || len(req.Name) > 200 {
		return t, op.Invalidf("a token's lifetime must be above zero, and its name at most 200 bytes")
	}
	t.Token = prefix + rand.Text() + rand.Text()
	digest, now := digestOf(t.Token), j.Replica.Now().UTC().Truncate(time.Millisecond)
	t.TokenInfo = TokenInfo{
		ID: digest[:idLength], Name: req.Name, Member: member.Key, Agent: member.Agent.Name, ReadOnly: req.ReadOnly, Created: now,
	}
	if req.TTL > 0 {
		t.Expires = now.Add(req.TTL)
	}
	if err := home.MakePrivateDir(folder(j.Replica.Dir)); err != nil {
		return NewToken{}, err
	}
	return t, home.WriteJSON(fileOf(j.Replica.Dir, digest), t.TokenInfo, 0o600)
}

// TokensResult is the result of [Workspace.Tokens].
type TokensResult struct {
	Tokens []TokenInfo `json:"tokens"`
}

func files(d home.ReplicaDir) ([]string, error) {
	entries, err := os.ReadDir(folder(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			paths = append(paths, filepath.Join(folder(d), entry.Name()))
		}
	}
	return paths, err
}

// TokensOp returns those of all the replica's agents that are not revoked, oldest first.
var TokensOp = replica.Query("token.list", func(tx *replica.Txn, _ op.None) (TokensResult, error) {
	paths, err := files(tx.Replica.Dir)
	all := []TokenInfo{}
	for _, path := range paths {
		t, err := home.ReadJSON[TokenInfo](path)
		if err != nil {
			tx.Notify("%v; that token is refused", err)
			continue
		} else if tx.Roster.Removed(t.Member) {
			continue
		} else if m := tx.Roster.Member(t.Member); m != nil {
			t.Agent = m.Agent.Name
		}
		all = append(all, t)
	}
	slices.SortFunc(all, func(a, b TokenInfo) int { return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.ID, b.ID)) })
	return TokensResult{all}, err
}).Command("token list", "List the tokens of the HTTP API")

// RevokeTokenOp ends a token, by its id or its secret. Requests and feeds that are open with it end within a second.
var RevokeTokenOp = replica.Define("token.revoke", op.Writes, func(j *replica.Job, name string) (t TokenInfo, err error) {
	id := strings.ToLower(strings.TrimSpace(name))
	if strings.HasPrefix(id, prefix) {
		id = digestOf(strings.TrimSpace(name))[:idLength]
	}
	paths, err := files(j.Replica.Dir)
	at := slices.IndexFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), id) })
	if err != nil {
		return t, err
	} else if len(id) != idLength || at < 0 {
		return t, op.Failf(op.CodeNotFound, "this replica has no such token; awp token list shows their ids")
	}
	t, _ = home.ReadJSON[TokenInfo](paths[at]) // a damaged one can be revoked too
	t.ID = id
	return t, errors.Join(os.Remove(paths[at]), durable.SyncDir(os.Open(folder(j.Replica.Dir))))
}).Command("token revoke ID", "Revoke a token, by its id or its secret", `"$ID"`)

// CheckTokenOp returns what a token is for. It fails with [CodeUnauthorized] unless that is valid now.
var CheckTokenOp = op.Declare("token.check", op.Reads, func(_ context.Context, w *op.Handle, token string) (TokenInfo, error) {
	t, err := home.ReadJSON[TokenInfo](fileOf(home.Of(w).ReplicaDir(), digestOf(token)))
	switch {
	case errors.Is(err, fs.ErrNotExist), op.HasCode(err, op.CodeCorrupt), err == nil && t.Member == (journal.Key{}):
		err = op.Failf(op.CodeUnauthorized, "the token is unknown here, or was revoked; run awp token create to get a new token")
	case err == nil && t.IsExpired(w.Now()):
		err = op.Failf(op.CodeUnauthorized, "the token expired at %s; run awp token create to get a new token", t.Expires.Format(time.RFC3339))
	}
	return t, err
})
