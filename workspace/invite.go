package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
)

// InviteRequest is the request of [Workspace.Invite].
type InviteRequest struct {
	// Self invites a further machine of this agent, which has its role and reads its private files.
	Self bool `json:"self,omitempty"`
	// Role is a new agent's; by default, writer.
	Role authority.Role `json:"role,omitempty"`
	// TTL is by default a day, and Uses 1.
	TTL  time.Duration `json:"ttl,omitempty"`
	Uses uint64        `json:"uses,omitempty"`
}

// Invitation is its result.
type Invitation struct {
	// ID names it in [Workspace.Invitations], and is no secret.
	ID string `json:"id"`
	// Token is a secret, for [Workspace.Join].
	Token   string         `json:"token"`
	Self    bool           `json:"self"`
	Role    authority.Role `json:"role"`
	Expires time.Time      `json:"expires"`
	Uses    uint64         `json:"uses"`
}

type inviteOrder struct {
	InviteRequest
	// Seed is chosen by the caller, so that a retry gives the token that was journaled.
	Seed [32]byte
}

var inviteOperation = define("invite", needsReplica, (*job).invite)

// Invite issues an invitation, and returns once the hub knows it. On the replica that is to be the hub,
// it fails with [CodeNoDaemon] unless the daemon is running.
func (w *Workspace) Invite(ctx context.Context, req InviteRequest) (Invitation, error) {
	order := inviteOrder{InviteRequest: req}
	rand.Read(order.Seed[:])
	return inviteOperation.call(ctx, w, order)
}

func (j *job) invite(order inviteOrder) (Invitation, error) {
	token := sync.Token{Journal: j.store.ID(), Seed: order.Seed, Self: order.Self}
	result, terms, err := j.termsOf(order.InviteRequest)
	if err != nil {
		return result, err
	}
	terms.Key = journal.KeyOf(token.Key())
	result.ID = invitationID(terms.Key)
	if token.Hub, err = j.hubAddress(); err != nil {
		return result, err
	}
	if _, err := j.refresh(); err != nil { // so that the newcomer gets the files as they are now
		return result, err
	}
	err = j.withNode(j.ctx, func(node *sync.Node) error {
		if _, err := j.store.Append(j.identify(authority.Invite(j.actor.key, terms), "invite")); err != nil {
			return err
		}
		if err := unlessMissing(node.Sync(j.ctx, hubPatience)); err != nil {
			return err
		}
		if !order.Self {
			return nil
		}
		return node.Deposit(j.ctx, token, result.Expires, j.currentSettings().secrets())
	})
	if result.Token = token.Text(); err == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		err = j.tendLocked() // so that the next commit says that the files belong to a swarm
	}
	return result, err
}

func (j *job) termsOf(req InviteRequest) (result Invitation, terms authority.Invitation, err error) {
	member, err := j.member()
	switch {
	case err != nil:
		return result, terms, err
	case req.Self && req.Role != 0:
		return result, terms, failf(CodeInvalid, "a further machine has its agent's role; give --self or --role, not both")
	case req.Self && member.Key != j.first.id():
		return result, terms, failf(CodeInvalid, "only a replica's first agent can have further machines; leave out --as")
	case req.TTL < 0:
		return result, terms, failf(CodeInvalid, "an invitation's lifetime is positive, such as 30m or 48h")
	}
	expires := time.Now().Add(cmp.Or(req.TTL, 24*time.Hour)).UTC().Truncate(time.Millisecond)
	result = Invitation{Self: req.Self, Role: member.Role, Expires: expires, Uses: cmp.Or(req.Uses, 1)}
	terms = authority.Invitation{Self: req.Self, Expires: uint64(expires.UnixMilli()), Uses: result.Uses}
	if !req.Self {
		terms.Role = cmp.Or(req.Role, authority.Writer)
		result.Role = terms.Role
	}
	if err := terms.Check(member); err != nil {
		return result, terms, failf(CodeForbidden, "%v; ask an owner, or use --self for a further machine of your own", err)
	}
	return result, terms, nil
}

// hubAddress returns the address to put in an invitation, starting the hub if this replica is to run it.
func (j *job) hubAddress() (sync.Address, error) {
	p, hubs, err := j.post()
	switch {
	case err != nil:
	case p.mode == Client:
		err = j.exchange(hubPatience) // the hubs may have changed
	case j.daemon == nil:
		err = errNoDaemon
	default:
		if err = j.serve(Endpoints{}, false); err == nil && len(hubs.Active) == 0 {
			err = j.declare(false)
		}
	}
	if err == nil {
		_, hubs, err = j.post()
	}
	address := sync.AddressOf(hubs)
	if err == nil && !slices.ContainsFunc(address.URLs, isRemote) {
		j.notify("The hub is at %s, so this invitation works on its machine only. For another, first run awp up --listen 0.0.0.0:0 there.", strings.Join(address.URLs, ", "))
	}
	return address, err
}

func isRemote(hub string) bool {
	u, err := url.Parse(hub)
	return err != nil || !isLoopback(net.JoinHostPort(u.Hostname(), "0"))
}
