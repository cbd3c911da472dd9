package cluster

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	gosync "sync"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RenameAgent gives the acting agent a name, unless that is empty.
func RenameAgent(j *replica.Job, name string) error {
	if name == "" {
		return nil
	} else if member, err := j.Member(); err != nil || member.Agent.Name == name {
		return err
	}
	_, err := j.Replica.Store.Append(j.Identify(authority.Rename(j.Actor.Key, name), "rename"))
	return err
}

// ServeHub changes the daemon's endpoints, and tells the swarm if it is a hub's that change.
func ServeHub(j *replica.Job, e Endpoints, alone bool) error {
	j.Replica.Daemon.Keep()
	n := replica.PartOf[network](j.Replica)
	n.serving.Lock()
	defer n.serving.Unlock()
	was := j.Replica.Settings()
	p, hubs, err := PlacementOf(j.Replica)
	if err != nil {
		return err
	}
	own, _ := hubs.Of(was.Member)
	external := p.Address.External != journal.Key{}
	isPlainClient := p.Mode == Client && own == nil && !alone
	if isPlainClient && external && e.NATS != nil { // only its own way to that cluster
		e.Via, e.NATS = e.NATS, nil
	}
	offering := alone || p.Mode != Client || e.offers()
	next, err := e.applyTo(was, offering, external)
	if isPlainClient && offering && next.Repeats(was.Offer) {
		offering = false
		j.Notify("Another machine has taken over as the hub, so this machine does not listen. To make it the hub again, run awp hub move.")
	}
	if err == nil && offering {
		err = checkOffer(j, p, next, hubs, alone)
	}
	if err != nil {
		return err
	}
	if err := j.Replica.Amend(func(s *home.Settings) { adopt(s, next, offering, alone) }); err != nil {
		return err
	}
	if offering && (alone || len(hubs.Active) > 0) {
		if err := declareHub(j.Replica, alone); err != nil {
			return err
		}
	}
	if _, err = connect(j.Ctx, j.Replica, e.Via != nil || e.Credentials != nil); err == nil {
		noteNewAddress(j, own, next)
	}
	return errors.Join(err, j.Replica.Daemon.ServeMetrics(next.Metrics))
}

func noteNewAddress(j *replica.Job, was *authority.Hub, now home.Settings) {
	hub := now.Declaration(j.Replica.Key)
	switch {
	case was == nil || !now.Exists() || slices.Equal(was.URLs, hub.URLs):
	case sync.AddressOf(authority.Hubs{Active: []authority.Hub{hub}}).Probe(j.Ctx) != nil:
		j.Notify("From this machine, the hub does not answer at %s. "+
			"If that is a mistake, correct it now, while members are still connected the old way.", strings.Join(hub.URLs, ", "))
	default:
		j.Notify("The hub's address has changed. For each member that was not connected, " +
			"run awp hub address here, and give that token to awp join there.")
	}
}

// checkOffer keeps the swarm from being sent to a NATS cluster that does not take even this replica.
func checkOffer(j *replica.Job, p Placement, next home.Settings, hubs authority.Hubs, alone bool) error {
	if next.NATS != "" && (next.NATS != j.Replica.Settings().NATS || alone) {
		if err := externalAddress(next).Prepare(j.Ctx, j.Replica.Store.ID()); errors.Is(err, sync.ErrNoHub) {
			return op.Failf(op.CodeNoHub, "%v, so nothing has changed; check the URL, and that the NATS server runs", err)
		} else if err != nil {
			return err
		}
	}
	if p.Mode == Client {
		return mayOffer(j, next, hubs, alone)
	}
	return nil
}

// adopt takes the endpoints of next, and drops what they outdate.
func adopt(s *home.Settings, next home.Settings, offering, alone bool) {
	if s.Offer, s.Route, s.Metrics = next.Offer, next.Route, next.Metrics; offering {
		s.Copied, s.IsCopy = "", false
	}
	if alone {
		s.Hub = nil
	}
}

// mayOffer judges the offer of a replica that is no hub now.
func mayOffer(j *replica.Job, next home.Settings, hubs authority.Hubs, alone bool) error {
	member, err := j.Replica.MemberFor(j.Replica.First)
	own, _ := hubs.Of(next.Member)
	switch {
	case err != nil:
		return err
	case own == nil && !alone && next.Cluster == "":
		return op.Invalidf("another machine runs this swarm's hub; " +
			"run this command on that machine, take over as the hub with awp hub move, or add --cluster to be one of three hubs")
	case member.Role < authority.Admin:
		return op.Failf(op.CodeForbidden, "only an admin's or an owner's replica can be a hub; ask an owner to raise your role with awp member role")
	case own != nil && !own.External && !j.Replica.Settings().Exists() &&
		sync.AddressOf(authority.Hubs{Active: []authority.Hub{*own}}).Probe(j.Ctx) == nil:
		return op.Failf(op.CodeBusy, "this folder is a copy of a hub that is still running; stop the original hub first")
	}
	if own == nil && !alone {
		return Exchange(j, HubPatience) // to know of the other offers, and be able to send this one
	}
	_ = Exchange(j, time.Second) // the old hub may be gone
	return nil
}

// declareHub journals the replica's offer, unless the swarm has it as it is.
func declareHub(r *replica.Replica, alone bool) error {
	n := replica.PartOf[network](r)
	n.claims.Lock() // the first declaration ends the lock's time as the arbiter
	defer n.claims.Unlock()
	roster, err := r.Roster()
	if err != nil {
		return err
	}
	hubs, offered := roster.Hubs(), r.Settings().Declaration(r.Key)
	if own, _ := hubs.Of(offered.Member); reflect.DeepEqual(own, &offered) &&
		(!alone || len(hubs.Active)+len(hubs.Standby) == 1) {
		return nil
	}
	_, err = r.Store.Append(authority.Declare(r.Key, offered, alone))
	return err
}

// redeclare tells the swarm of addresses that the machine has gained or lost since the daemon last ran.
func redeclare(r *replica.Replica) error {
	if p, hubs, err := PlacementOf(r); p.Mode != Host || len(hubs.Active) == 0 {
		return err
	}
	return declareHub(r, false)
}

// HubAddress is the result of [Workspace.HubAddress].
type HubAddress struct {
	// Token is for [Workspace.Join] in a folder that is a replica already. It admits nobody.
	Token string   `json:"token"`
	URLs  []string `json:"urls"`
}

// HubAddressOp returns the way to the hubs, for members that have lost it.
var HubAddressOp = replica.Define("hub.address", op.Reads, func(j *replica.Job, _ op.None) (HubAddress, error) {
	_, hubs, err := PlacementOf(j.Replica)
	if err == nil && len(hubs.Active) == 0 {
		err = op.Failf(op.CodeNotFound, "this workspace has no hub yet; run awp invite to make this replica the hub")
	}
	token := sync.Token{Journal: j.Replica.Store.ID(), Hub: sync.AddressOf(hubs)}
	return HubAddress{token.Text(), token.Hub.URLs}, err
}).
	Command("hub address", "Print a token that tells a member where the hub now is; it admits nobody")

// RetireHubOp withdraws a member's replica as a hub: by default, this one. It takes an admin or an owner.
// Of three, one that stood by takes its place, or else the first serves alone.
var RetireHubOp = replica.Define("hub.retire", op.Writes, retireHub).
	Command("hub retire [NAME|KEY]", "Stop a replica from being a hub; by default, this replica", "hub2")

func retireHub(j *replica.Job, req MemberRequest) (HubInfo, error) {
	me, err := j.Member()
	if err != nil {
		return HubInfo{}, err
	}
	roster, err := j.Replica.Roster()
	if err != nil {
		return HubInfo{}, err
	}
	named, err := j.Replica.MembersNamed(cmp.Or(req.Member, j.Replica.First.ID().String()))
	if err != nil {
		return HubInfo{}, err
	}
	hubs := roster.Hubs()
	named = slices.DeleteFunc(named, func(m *authority.Member) bool { hub, _ := hubs.Of(m.Key); return hub == nil })
	switch retried, _ := j.Replica.Store.Retried(me.Key, j.ID); {
	case retried != nil:
		return DescribeHub(j), nil
	case me.Role < authority.Admin:
		return HubInfo{}, op.Failf(op.CodeForbidden, "only an admin or an owner can retire a hub")
	case len(named) != 1:
		return HubInfo{}, op.Failf(op.CodeNotFound, "that name matches %d hubs; give the key of one hub, from awp members", len(named))
	}
	if err := checkSuccessors(j, []journal.Key{named[0].Key}, false); err != nil {
		return HubInfo{}, err
	}
	draft := authority.Declare(j.Actor.Key, authority.Hub{Member: named[0].Key}, false)
	draft.ID = j.ID
	if err := announce(j, draft); err != nil {
		return HubInfo{}, err
	}
	return DescribeHub(j), nil
}

// checkSuccessors refuses to leave the swarm with no hub or, unless that is to go unchecked, with hubs that do not
// answer.
func checkSuccessors(j *replica.Job, leaving []journal.Key, unchecked bool) error {
	roster, err := j.Replica.Roster()
	if err != nil {
		return err
	}
	next := roster.Hubs(leaving...).Active
	if reflect.DeepEqual(next, roster.Hubs().Active) {
		return nil
	} else if len(next) == 0 {
		return op.Failf(op.CodeRefused, "that replica is the swarm's only hub; first run awp hub move on another admin's machine")
	}
	if unchecked {
		return nil
	}
	members, err := ListMembers(j.Replica)
	if err != nil {
		return err
	}
	if err := MarkPresence(j, members); err != nil {
		return err
	}
	silent := slices.DeleteFunc(members, func(m Member) bool {
		return m.Presence != nil && m.Presence.Online || !slices.ContainsFunc(next, func(h authority.Hub) bool {
			return h.Member == m.DID
		})
	})
	if 2*len(silent) > len(next) {
		return op.Failf(op.CodeRefused,
			"the swarm would then depend on the hub of %s, which does not answer; retire that hub first, or run awp hub move",
			silent[0].Name)
	}
	return nil
}

// announce journals a change of membership or hubs, and gives it to the hub that there was before it.
func announce(j *replica.Job, drafts ...journal.Draft) error {
	record := gosync.OnceValue(func() error {
		_, err := j.Replica.Store.Append(drafts...)
		return err
	})
	err := WithNode(j.Ctx, j, func(node *sync.Node) error {
		if err := record(); err != nil {
			return err
		}
		return UnlessMissing(node.Sync(j.Ctx, HubPatience))
	})
	if err := record(); err != nil {
		return err
	}
	if err != nil || IsAbsentHub(j) {
		j.Notify("The change is recorded here, but no hub has it yet: %s. Run awp sync for it to take effect on other machines.",
			op.ErrorOf(cmp.Or[error](err, ErrAbsentHub)).Message)
	}
	return nil
}
