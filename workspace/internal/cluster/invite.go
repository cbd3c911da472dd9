package cluster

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
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

// InviteRequest is the request of [Workspace.Invite].
type InviteRequest struct {
	// Self invites a further machine of this agent, which has its role and reads its private files.
	Self bool           `json:"self,omitempty" help:"invite another machine of this agent"`
	Role authority.Role `json:"role,omitempty" help:"a new agent's role: reader, writer (the default), admin or owner"`
	// TTL is by default a day, and Uses 1.
	TTL  time.Duration `json:"ttl,omitempty" help:"how long the invitation is valid"`
	Uses uint64        `json:"uses,omitempty" help:"how many machines may join with the invitation"`
	// Ephemeral, if set, is how long one who came by it may be gone before a hub ends its membership. Its work stays.
	Ephemeral time.Duration `json:"ephemeral,omitempty" flag:"positive" help:"for sandboxes: the new member leaves the swarm automatically once it has been offline this long"`
}

// Invitation is its result.
type Invitation struct {
	// ID names it in [Workspace.Invitations], and is no secret.
	ID string `json:"id"`
	// Token is a secret, for [Workspace.Join].
	Token     string         `json:"token"`
	Self      bool           `json:"self"`
	Role      authority.Role `json:"role"`
	Expires   time.Time      `json:"expires"`
	Uses      uint64         `json:"uses"`
	Ephemeral time.Duration  `json:"ephemeral,omitempty"`
}

type inviteOrder struct {
	InviteRequest
	// Seed is chosen by the caller, so that a retry gives the token that was journaled.
	Seed [32]byte
}

var inviteStep = replica.Define("invite", op.Writes|op.Unsandboxed, invite)

// InviteOp issues an invitation, and returns once the hub knows it. On the replica that is to be the hub,
// it fails with [CodeNoDaemon] unless the daemon is running.
var InviteOp = op.Declare("invite", op.Writes,
	func(ctx context.Context, w *op.Handle, req InviteRequest) (Invitation, error) {
		order := inviteOrder{InviteRequest: req}
		rand.Read(order.Seed[:])
		return inviteStep.Call(ctx, w, order)
	}).
	Command("invite", "Print a secret token that admits another agent, or another machine of this agent", "--self").
	With(InviteRequest{TTL: 24 * time.Hour, Uses: 1})

func invite(j *replica.Job, order inviteOrder) (Invitation, error) {
	token := sync.Token{Journal: j.Replica.Store.ID(), Seed: order.Seed, Self: order.Self}
	result, terms, err := termsOf(j, order.InviteRequest)
	if err != nil {
		return result, err
	}
	terms.Key = journal.KeyOf(token.Key())
	result.ID = invitationID(terms.Key)
	if token.Hub, err = hubAddress(j); err != nil {
		return result, err
	}
	if _, err := j.Replica.Refresh(); err != nil { // so that the newcomer gets the files as they are now
		return result, err
	}
	err = WithNode(j.Ctx, j, func(node *sync.Node) error {
		if _, err := j.Replica.Store.Append(j.Identify(authority.Invite(j.Actor.Key, terms), "invite")); err != nil {
			return err
		}
		if err := UnlessMissing(node.Sync(j.Ctx, HubPatience)); err != nil {
			return err
		}
		if !order.Self {
			return nil
		}
		return node.Deposit(j.Ctx, token, result.Expires, j.Replica.Settings().SealingSecrets())
	})
	if result.Token = token.Text(); err != nil {
		return result, err
	}
	// The next commit must say that the files belong to a swarm.
	return result, j.Replica.Maintain((*replica.Txn).Upkeep)
}

func termsOf(j *replica.Job, req InviteRequest) (result Invitation, terms authority.Invitation, err error) {
	member, err := j.Member()
	switch {
	case err != nil:
		return result, terms, err
	case req.Self && req.Role != 0:
		return result, terms, op.Invalidf("another machine of this agent always gets this agent's role; give --self or --role, not both")
	case req.Self && member.Key != j.Replica.First.ID():
		return result, terms, op.Invalidf("only a replica's first agent can have more machines; leave out --as")
	case req.TTL < 0:
		return result, terms, op.Invalidf("an invitation's lifetime must be above zero, such as 30m or 48h")
	case req.Ephemeral != 0 && req.Ephemeral < shortestAbsence:
		return result, terms, op.Invalidf("--ephemeral must be %v or more; give a time like 30m", shortestAbsence)
	}
	expires := j.Replica.Now().Add(cmp.Or(req.TTL, 24*time.Hour)).UTC().Truncate(time.Millisecond)
	result = Invitation{Self: req.Self, Role: member.Role, Expires: expires, Uses: cmp.Or(req.Uses, 1)}
	terms = authority.Invitation{Self: req.Self, Expires: uint64(expires.UnixMilli()), Uses: result.Uses}
	if result.Ephemeral, terms.Ephemeral = req.Ephemeral, req.Ephemeral; !req.Self {
		terms.Role = cmp.Or(req.Role, authority.Writer)
		result.Role = terms.Role
	}
	if err := terms.Check(member); err != nil {
		return result, terms, op.Failf(op.CodeForbidden, "%v; ask an owner, or use --self to invite another machine of your own",
			err)
	}
	return result, terms, nil
}

// hubAddress returns the address to put in an invitation, starting the hub if this replica is to run it.
func hubAddress(j *replica.Job) (sync.Address, error) {
	p, hubs, err := PlacementOf(j.Replica)
	switch {
	case err != nil:
	case p.Mode == Client:
		err = Exchange(j, HubPatience) // the hubs may have changed
	case j.Replica.Daemon == nil:
		err = socket.ErrNoDaemon
	default:
		if err = ServeHub(j, Endpoints{}, false); err == nil && len(hubs.Active) == 0 {
			err = declareHub(j.Replica, false)
		}
	}
	if err != nil {
		return sync.Address{}, err
	}
	_, hubs, err = PlacementOf(j.Replica)
	address := sync.AddressOf(hubs)
	if err == nil && !slices.ContainsFunc(address.URLs, isRemote) {
		j.Notify("The hub is at %s, so this invitation works only on the hub's machine. "+
			"To invite another machine, first run awp up --listen 0.0.0.0:7420 on the hub's machine.", strings.Join(address.URLs, ", "))
	}
	return address, err
}

func isRemote(hub string) bool {
	u, err := url.Parse(hub)
	return err != nil || !isLoopback(net.JoinHostPort(u.Hostname(), "0"))
}
