package workspace

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
)

// UpRequest is the request of [Workspace.Up] and [Workspace.MoveHub].
type UpRequest struct {
	Endpoints
	// Name renames the agent.
	Name string `json:"name,omitempty"`
}

// UpResult is the result of [Workspace.Up].
type UpResult struct {
	Daemon DaemonInfo `json:"daemon"`
	Hub    HubInfo    `json:"hub"`
	// Metrics is where /metrics and /healthz are served, if anywhere.
	Metrics string `json:"metrics,omitempty"`
	Self
}

var (
	upOperation      = define("up", needsDaemon, func(j *job, req UpRequest) (UpResult, error) { return j.up(req, false) })
	moveHubOperation = define("hub.move", needsDaemon, func(j *job, req UpRequest) (UpResult, error) { return j.up(req, true) })
)

// Up keeps the running daemon, and has it serve as the hub unless another replica is. With Cluster,
// an admin's replica stands by until three have offered, and those then serve together.
func (w *Workspace) Up(ctx context.Context, req UpRequest) (_ UpResult, err error) {
	if req.Credentials, err = locateCredentials(req.Credentials); err != nil {
		return UpResult{}, err
	}
	return upOperation.call(ctx, w, req)
}

// MoveHub makes this replica the only hub. It takes an admin or an owner, and a running daemon. Members that are
// connected follow by themselves, and the others need [Workspace.HubAddress].
func (w *Workspace) MoveHub(ctx context.Context, req UpRequest) (_ UpResult, err error) {
	if req.Credentials, err = locateCredentials(req.Credentials); err != nil {
		return UpResult{}, err
	}
	return moveHubOperation.call(ctx, w, req)
}

func (j *job) up(req UpRequest, alone bool) (result UpResult, err error) {
	if err = checkGivenName(req.Name); err == nil {
		err = j.serve(req.Endpoints, alone)
	}
	if err == nil && req.Name != "" {
		err = j.rename(req.Name)
	}
	if err != nil {
		return result, err
	}
	self, _ := atMailbox(j, func(m mailbox) (Self, error) { return m.self(), nil }) // status says why there is none
	return UpResult{j.daemon.info, j.hubInfo(), j.currentSettings().Metrics, self}, nil
}

func (j *job) rename(name string) error {
	member, err := j.member()
	if err == nil && member.Agent.Name != name {
		_, err = j.store.Append(j.identify(authority.Rename(j.actor.key, name), "rename"))
	}
	return err
}

// serve changes the daemon's endpoints, and tells the swarm if it is a hub's that change.
func (j *job) serve(e Endpoints, alone bool) error {
	j.daemon.idleAfter.Store(0)
	j.daemon.serving.Lock()
	defer j.daemon.serving.Unlock()
	was := j.currentSettings()
	p, hubs, err := j.post()
	if err != nil {
		return err
	}
	own, _ := hubs.Of(was.Member)
	external := p.address.External != journal.Key{}
	isPlainClient := p.mode == Client && own == nil && !alone
	if isPlainClient && external && e.NATS != nil { // only its own way to that cluster
		e.Via, e.NATS = e.NATS, nil
	}
	offering := alone || p.mode != Client || e.offers()
	next, err := e.applyTo(was, offering, external)
	if isPlainClient && offering && next.repeats(was.offer) {
		offering = false
		j.notify("Another machine has taken over as the hub, so this one does not listen. awp hub move takes it back.")
	}
	if err == nil && offering {
		err = j.checkOffer(p, next, hubs, alone)
	}
	if err != nil {
		return err
	}
	if err := j.amend(func(s *settings) { s.adopt(next, offering, alone) }); err != nil {
		return err
	}
	if offering && (alone || len(hubs.Active) > 0) {
		if err := j.declare(alone); err != nil {
			return err
		}
	}
	if _, err = j.daemon.connect(j.ctx, cmp.Or(e.Via, e.Credentials) != nil); err == nil {
		j.noteNewAddress(own, next)
	}
	return cmp.Or(err, j.daemon.monitor.listen(next.Metrics))
}

func (j *job) noteNewAddress(was *authority.Hub, now settings) {
	hub := now.declaration(j.key)
	switch {
	case was == nil || !now.exists() || slices.Equal(was.URLs, hub.URLs):
	case sync.AddressOf(authority.Hubs{Active: []authority.Hub{hub}}).Probe(j.ctx) != nil:
		j.notify("From this machine, the hub does not answer at %s. If that is a mistake, correct it now, while members are still connected the old way.", strings.Join(hub.URLs, ", "))
	default:
		j.notify("The hub's address has changed. A member that was not connected needs the token from awp hub address, for awp join.")
	}
}

// checkOffer keeps the swarm from being sent to a NATS cluster that does not take even this replica.
func (j *job) checkOffer(p post, next settings, hubs authority.Hubs, alone bool) error {
	if next.NATS != "" && (next.NATS != j.currentSettings().NATS || alone) {
		if err := next.external().Prepare(j.ctx, j.store.ID()); errors.Is(err, sync.ErrNoHub) {
			return failf(CodeNoHub, "%v, so nothing has changed; check the URL, and that the NATS server runs", err)
		} else if err != nil {
			return err
		}
	}
	if p.mode == Client {
		return j.mayOffer(next, hubs, alone)
	}
	return nil
}

// adopt takes the endpoints of next, and drops what they outdate.
func (s *settings) adopt(next settings, offering, alone bool) {
	if s.offer, s.route, s.Metrics = next.offer, next.route, next.Metrics; offering {
		s.Copied, s.IsCopy = "", false
	}
	if alone {
		s.Hub = nil
	}
}

// mayOffer judges the offer of a replica that is no hub now.
func (j *job) mayOffer(next settings, hubs authority.Hubs, alone bool) error {
	member, err := j.memberFor(j.first)
	own, _ := hubs.Of(next.Member)
	switch {
	case err != nil:
		return err
	case own == nil && !alone && next.Cluster == "":
		return failf(CodeInvalid, "another machine runs this swarm's hub; set this there, take over with awp hub move, or add --cluster to be one of three")
	case member.Role < authority.Admin:
		return failf(CodeForbidden, "only an admin's or an owner's replica is a hub; ask an owner for awp member role")
	case own != nil && !own.External && !j.currentSettings().exists() && sync.AddressOf(authority.Hubs{Active: []authority.Hub{*own}}).Probe(j.ctx) == nil:
		return failf(CodeBusy, "the hub that this folder is a copy of is still running; stop that one first")
	}
	if own == nil && !alone {
		return j.exchange(hubPatience) // to know of the other offers, and be able to send this one
	}
	_ = j.exchange(time.Second) // the old hub may be gone
	return nil
}

// declare journals the replica's offer, unless the swarm has it as it is.
func (r *replica) declare(alone bool) error {
	r.claims.Lock() // the first declaration ends the lock's time as the arbiter
	defer r.claims.Unlock()
	roster, err := r.state.Roster()
	if err != nil {
		return err
	}
	hubs, offered := roster.Hubs(), r.currentSettings().declaration(r.key)
	if own, _ := hubs.Of(offered.Member); reflect.DeepEqual(own, &offered) && (!alone || len(hubs.Active)+len(hubs.Standby) == 1) {
		return nil
	}
	_, err = r.store.Append(authority.Declare(r.key, offered, alone))
	return err
}

// redeclare tells the swarm of addresses that the machine has gained or lost since the daemon last ran.
func (d *daemon) redeclare() error {
	if p, hubs, err := d.post(); p.mode != Host || len(hubs.Active) == 0 {
		return err
	}
	return d.declare(false)
}

// HubAddress is the result of [Workspace.HubAddress].
type HubAddress struct {
	// Token is for [Workspace.Join] in a folder that is a replica already. It admits nobody.
	Token string   `json:"token"`
	URLs  []string `json:"urls"`
}

var hubAddressOperation = define("hub.address", needsReplica, func(j *job, _ none) (HubAddress, error) {
	_, hubs, err := j.post()
	if err == nil && len(hubs.Active) == 0 {
		err = failf(CodeNotFound, "this workspace has no hub yet; awp invite makes this replica one")
	}
	token := sync.Token{Journal: j.store.ID(), Hub: sync.AddressOf(hubs)}
	return HubAddress{token.Text(), token.Hub.URLs}, err
})

// HubAddress returns the way to the hubs, for members that have lost it.
func (w *Workspace) HubAddress(ctx context.Context) (HubAddress, error) {
	return hubAddressOperation.call(ctx, w, none{})
}

var retireHubOperation = define("hub.retire", needsReplica, (*job).retireHub)

// RetireHub withdraws a member's replica as a hub: by default, this one. It takes an admin or an owner.
// Of three, one that stood by takes its place, or else the first serves alone.
func (w *Workspace) RetireHub(ctx context.Context, req MemberRequest) (HubInfo, error) {
	return retireHubOperation.call(ctx, w, req)
}

func (j *job) retireHub(req MemberRequest) (HubInfo, error) {
	me, err := j.member()
	roster, rosterErr := j.state.Roster()
	named, namedErr := j.membersNamed(cmp.Or(req.Member, j.first.id().String()))
	if err = cmp.Or(err, rosterErr, namedErr); err != nil {
		return HubInfo{}, err
	}
	hubs := roster.Hubs()
	named = slices.DeleteFunc(named, func(m *authority.Member) bool { hub, _ := hubs.Of(m.Key); return hub == nil })
	switch retried, _ := j.store.Retried(me.Key, j.id); {
	case retried != nil:
		return j.hubInfo(), nil
	case me.Role < authority.Admin:
		return HubInfo{}, failf(CodeForbidden, "only an admin or an owner retires a hub")
	case len(named) != 1:
		return HubInfo{}, failf(CodeNotFound, "that names %d hubs; give the key of one, from awp members", len(named))
	}
	if err := j.checkSuccessors([]journal.Key{named[0].Key}, false); err != nil {
		return HubInfo{}, err
	}
	draft := authority.Declare(j.actor.key, authority.Hub{Member: named[0].Key}, false)
	draft.ID = j.id
	if err := j.announce(draft); err != nil {
		return HubInfo{}, err
	}
	return j.hubInfo(), nil
}

// checkSuccessors refuses to leave the swarm with no hub or, unless that is to go unchecked, with hubs that do not answer.
func (j *job) checkSuccessors(leaving []journal.Key, unchecked bool) error {
	roster, err := j.state.Roster()
	if err != nil {
		return err
	}
	next := roster.Hubs(leaving...).Active
	if reflect.DeepEqual(next, roster.Hubs().Active) {
		return nil
	} else if len(next) == 0 {
		return failf(CodeRefused, "that is the swarm's only hub; first run awp hub move on another admin's machine")
	}
	members, err := j.members()
	if err = cmp.Or(err, j.markPresence(members)); unchecked {
		return nil
	}
	silent := slices.DeleteFunc(members, func(m Member) bool {
		return m.Presence != nil && m.Presence.Online || !slices.ContainsFunc(next, func(h authority.Hub) bool { return h.Member == m.DID })
	})
	if err == nil && 2*len(silent) > len(next) {
		err = failf(CodeRefused, "the swarm would then depend on the hub of %s, which does not answer; retire that one first, or run awp hub move", silent[0].Name)
	}
	return err
}

// announce journals a change of membership or hubs, and gives it to the hub that there was before it.
func (j *job) announce(drafts ...journal.Draft) error {
	journaled := false
	err := j.withNode(j.ctx, func(node *sync.Node) error {
		if _, err := j.store.Append(drafts...); err != nil {
			return err
		}
		journaled = true
		return unlessMissing(node.Sync(j.ctx, hubPatience))
	})
	if !journaled {
		if _, err := j.store.Append(drafts...); err != nil {
			return err
		}
	}
	if err != nil && j.daemon != nil { // the change may have replaced its node
		err = j.exchange(hubPatience)
	}
	if err != nil || j.isAbsentHub() {
		j.notify("Recorded here, but no hub has it yet: %s. It takes effect elsewhere after awp sync.", ErrorOf(cmp.Or[error](err, errAbsentHub)).Message)
	}
	return nil
}
