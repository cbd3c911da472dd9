package workspace

import (
	"context"
	"errors"
	"reflect"
	gosync "sync"
	"sync/atomic"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
)

// HubMode says what a replica is to its hub.
type HubMode string

// The modes.
const (
	Solo   HubMode = "solo"   // it has none
	Host   HubMode = "host"   // it runs it
	Client HubMode = "client" // another replica runs it
)

// A post is a replica's place in the swarm. It follows from the journal's declarations of hubs, and the settings.
type post struct {
	mode HubMode
	// address is what its node connects to, unless it has a server of its own.
	address sync.Address
	server  *sync.HubConfig
}

func (r *replica) post() (post, authority.Hubs, error) {
	s := r.currentSettings()
	roster, err := r.state.Roster()
	if err != nil {
		return post{mode: Solo}, authority.Hubs{}, err
	}
	hubs := roster.Hubs()
	_, active := hubs.Of(s.Member)
	switch {
	case s.Hub != nil && (len(hubs.Active) == 0 || !r.has(s.Hub.Declared)): // the token knows more than the journal
		return post{mode: Client, address: s.to(*s.Hub)}, hubs, nil
	case len(hubs.Active) > 0 && (!active || !s.exists()):
		address := sync.AddressOf(hubs)
		address.Declared = journal.Hash{} // or each declaration would end the connection
		return post{mode: Client, address: s.to(address)}, hubs, nil
	case !s.exists():
		return post{mode: Solo}, hubs, nil
	case s.NATS != "":
		return post{mode: Host, address: s.external()}, hubs, nil
	}
	server := &sync.HubConfig{Dir: r.dir.inside("stream"), Listen: s.Listen, WebSocket: s.WebSocket}
	if len(hubs.Active) > 1 {
		server.Routes = s.Cluster
		for _, hub := range hubs.Active {
			server.Cluster = append(server.Cluster, authority.Hub{Member: hub.Member, Pin: hub.Pin, Route: hub.Route})
		}
	}
	return post{mode: Host, server: server}, hubs, nil
}

// noteHubs keeps their address outside the store, where it outlasts damage to that. The caller holds the mutex.
func (r *replica) noteHubs(hubs authority.Hubs) error {
	if known := r.settings.Hub; len(hubs.Active) == 0 || known != nil && (known.Declared == hubs.Event || !r.has(known.Declared)) {
		return nil
	}
	return r.amendLocked(func(s *settings) { s.Hub = new(sync.AddressOf(hubs)) })
}

func (s settings) external() sync.Address {
	return sync.Address{URLs: urlsIn(s.NATS), External: s.Member, Credentials: s.Credentials}
}

func (r *replica) has(event journal.Hash) bool {
	has, _ := r.store.Has(event)
	return has
}

// network is a daemon's part in the swarm.
type network struct {
	// changing is held while the rest is replaced, which can take seconds.
	changing gosync.Mutex
	post     post
	hub      *sync.Hub
	// outdated is set while a client stays on an address that is no longer declared.
	outdated atomic.Bool

	mu   gosync.Mutex
	node *sync.Node
	// failure is why the hub that this replica should run is not running.
	failure error
}

func (n *network) current() (*sync.Node, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.node, n.failure
}

func (n *network) set(node *sync.Node, failure error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.node, n.failure = node, failure
}

func (n *network) close() {
	n.changing.Lock()
	defer n.changing.Unlock()
	n.closeLocked()
}

func (n *network) closeLocked() {
	if node, _ := n.current(); node != nil {
		node.Close()
	}
	if n.hub != nil {
		n.hub.Close()
	}
	n.hub, n.post = nil, post{}
}

// connect has the daemon take up its post, and returns its node, or nil if it has no hub. Unless it is eager,
// a client keeps a connection that works, through which a mistaken address can still be corrected.
func (d *daemon) connect(ctx context.Context, eager bool) (*sync.Node, error) {
	n := &d.network
	n.changing.Lock()
	defer n.changing.Unlock()
	next, _, err := d.post()
	node, _ := n.current()
	if n.outdated.Store(false); err != nil || reflect.DeepEqual(next, n.post) {
		return node, err
	}
	if !eager && n.post.mode == Client && next.mode == Client && node.Connected() {
		n.outdated.Store(true)
		return node, nil
	}
	if node != nil {
		node.Linger(ctx) // the others learn of the change through the present hub
	}
	n.closeLocked()
	config := sync.Config{Replica: d.forSync(), Hub: next.address, Witness: d.testify, Visited: d.visited}
	if next.mode == Host {
		config.Host = &sync.Host{Lease: d.leaseOn, Settle: func() error {
			_, err := d.refresh()
			return err
		}}
	}
	if next.server != nil {
		if n.hub, err = sync.StartHub(config.Replica, *next.server); err != nil {
			n.set(nil, explainListen(err))
			return n.current()
		}
		config.Hub = n.hub.LocalAddress()
	}
	if node, n.post = nil, next; next.mode != Solo {
		node = sync.Start(config)
	}
	n.set(node, nil)
	d.log.Info("took up its post", "mode", next.mode)
	return node, nil
}

// followRoster acts on each change of the membership or the hubs, and tries again to run a hub that failed to start.
func (d *daemon) followRoster(ctx context.Context) {
	var seen *authority.Roster
	for retry := time.Tick(2 * time.Second); ; {
		grown := d.store.Grown()
		_, failure := d.network.current()
		if roster, _ := d.state.Roster(); d.inPlace() && (roster != seen || failure != nil || d.network.outdated.Load()) {
			seen = roster
			d.report("change the sealing key", d.keepKeys())
			if _, err := d.connect(ctx, false); failure == nil {
				d.report("join the swarm", err)
			}
			if next, _, _ := d.post(); d.network.outdated.Load() && next.address.Probe(ctx) == nil {
				_, _ = d.connect(ctx, true) // a client always starts
			}
		}
		isUnheardOf := d.isUnheardOf()
		if isUnheardOf {
			d.report("tell the other hubs of this one", d.introduceItself(ctx))
		}
		if _, failure = d.network.current(); isUnheardOf || failure != nil || d.network.outdated.Load() {
			grown = nil
		}
		select {
		case <-grown:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// isUnheardOf reports whether this is one of three hubs that has met no other, and whose offer may be among its unsent events.
func (d *daemon) isUnheardOf() bool {
	d.network.changing.Lock()
	defer d.network.changing.Unlock()
	hub := d.network.hub
	return hub != nil && len(hub.Cluster) > 0 && !hub.Ready() && sync.Unsent(d.store) > 0
}

// introduceItself syncs with the other hubs as a client, since without its offer they would never join its cluster.
func (d *daemon) introduceItself(ctx context.Context) error {
	roster, err := d.state.Roster()
	if err != nil {
		return err
	}
	node := sync.Start(sync.Config{Replica: d.forSync(), Hub: sync.AddressOf(roster.Hubs(d.first.id()))})
	defer node.Close()
	return node.Sync(ctx, time.Second)
}

// withNode calls use with the daemon's node, or with one that lasts for the call, unless there is no hub to reach.
func (j *job) withNode(ctx context.Context, use func(*sync.Node) error) error {
	if j.daemon != nil {
		node, err := j.daemon.connect(ctx, false)
		if node == nil || err != nil {
			return err
		}
		return use(node)
	}
	p, _, err := j.post()
	if p.mode != Client {
		return err
	}
	node := sync.Start(sync.Config{Replica: j.forSync(), Hub: p.address})
	defer node.Close()
	if err := node.Ready(ctx); err != nil {
		return err
	}
	return use(node)
}

// exchange syncs with the hub, if there is one. A large event that is still on its way does not fail it.
func (j *job) exchange(patience time.Duration) error {
	return j.withNode(j.ctx, func(node *sync.Node) error { return unlessMissing(node.Sync(j.ctx, patience)) })
}

func unlessMissing(err error) error {
	if errors.Is(err, sync.ErrMissing) {
		return nil
	}
	return err
}
