// Package cluster keeps a replica in its swarm: it reaches the hub, which admits members and grants leases.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	gosync "sync"
	"sync/atomic"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/replica"
)

// HubMode says what a replica is to its hub.
type HubMode string

// The modes.
const (
	Solo   HubMode = "solo"   // it has none
	Host   HubMode = "host"   // it runs it
	Client HubMode = "client" // another replica runs it
)

// A Placement is a replica's place in the swarm. It follows from the journal's declarations of hubs, and the settings.
type Placement struct {
	Mode HubMode
	// Address is what its node connects to, unless it has a server of its own.
	Address sync.Address
	server  *sync.HubConfig
}

// PlacementOf returns a replica's place in the swarm, and the hubs.
func PlacementOf(r *replica.Replica) (Placement, authority.Hubs, error) {
	s := r.Settings()
	roster, err := r.Roster()
	if err != nil {
		return Placement{Mode: Solo}, authority.Hubs{}, err
	}
	hubs := roster.Hubs()
	_, active := hubs.Of(s.Member)
	switch {
	case s.Hub != nil && (len(hubs.Active) == 0 || !r.HasEvent(s.Hub.Declared)): // the token knows more than the journal
		return Placement{Mode: Client, Address: s.To(*s.Hub)}, hubs, nil
	case len(hubs.Active) > 0 && (!active || !s.Exists()):
		address := sync.AddressOf(hubs)
		address.Declared = journal.Hash{} // or each declaration would end the connection
		return Placement{Mode: Client, Address: s.To(address)}, hubs, nil
	case !s.Exists():
		return Placement{Mode: Solo}, hubs, nil
	case s.NATS != "":
		return Placement{Mode: Host, Address: externalAddress(s)}, hubs, nil
	}
	server := &sync.HubConfig{Dir: r.Dir.Inside("stream"), Listen: s.Listen, WebSocket: s.WebSocket}
	if len(hubs.Active) > 1 {
		server.Routes = s.Cluster
		for _, hub := range hubs.Active {
			server.Cluster = append(server.Cluster, authority.Hub{Member: hub.Member, Pin: hub.Pin, Route: hub.Route})
		}
	}
	return Placement{Mode: Host, server: server}, hubs, nil
}

func externalAddress(s home.Settings) sync.Address {
	return sync.Address{URLs: input.CommaList(s.NATS), External: s.Member, Credentials: s.Credentials}
}

// Services are what a daemon does when others ask, as [sync.Config] describes them.
type Services struct {
	Witness func(event journal.Hash) []byte
	Visited func(ctx context.Context, frame []byte) ([]byte, error)
}

// Enter has a daemon take its place in the swarm.
func Enter(ctx context.Context, r *replica.Replica, s Services) {
	replica.PartOf[network](r).services = s
	r.LogFailure("declare the hub", redeclare(r))
	_, err := connect(ctx, r, false)
	r.LogFailure("join the swarm", err)
}

// Linger gives what a daemon has not yet sent a moment to reach the hub.
func Linger(r *replica.Replica) {
	if node, _ := replica.PartOf[network](r).current(); node != nil && node.Host == nil && sync.Unsent(r.Store) > 0 {
		node.Linger(context.Background())
	}
}

// Disconnect ends a daemon's connection, and its hub.
func Disconnect(r *replica.Replica) { replica.PartOf[network](r).close() }

// network is an open replica's part in the swarm. Without a daemon, only claims is used.
type network struct {
	// claims is held from a ruling by the workspace's lock until it is journaled. It comes before a transaction.
	claims gosync.Mutex
	// serving is held while the endpoints change.
	serving  gosync.Mutex
	services Services
	// changing is held while the rest is replaced, which can take seconds.
	changing  gosync.Mutex
	placement Placement
	hub       *sync.Hub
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
	n.hub, n.placement = nil, Placement{}
}

// connect has the daemon take its place in the swarm, and returns its node, or nil if it has no hub. Unless it is
// eager, a client keeps a connection that works, through which a mistaken address can still be corrected.
func connect(ctx context.Context, r *replica.Replica, eager bool) (*sync.Node, error) {
	n := replica.PartOf[network](r)
	n.changing.Lock()
	defer n.changing.Unlock()
	next, _, err := PlacementOf(r)
	node, _ := n.current()
	if n.outdated.Store(false); err != nil || reflect.DeepEqual(next, n.placement) {
		return node, err
	}
	if !eager && n.placement.Mode == Client && next.Mode == Client && node.Connected() {
		n.outdated.Store(true)
		return node, nil
	}
	if node != nil {
		node.Linger(ctx) // the others learn of the change through the present hub
	}
	n.closeLocked()
	config := sync.Config{
		Replica: r.ForSync(), Hub: next.Address, Witness: n.services.Witness, Visited: n.services.Visited,
	}
	if next.Mode == Host {
		config.Host = &sync.Host{Lease: func(path string) (lease.Thing, error) {
			return leaseOn(r, path)
		}, Settle: func() error {
			_, err := r.Refresh()
			return err
		}}
	}
	if next.server != nil {
		if n.hub, err = sync.StartHub(config.Replica, *next.server); err != nil {
			n.set(nil, ExplainListen(err))
			return n.current()
		}
		config.Hub = n.hub.LocalAddress()
	}
	if node, n.placement = nil, next; next.Mode != Solo {
		node = sync.Start(config)
	}
	n.set(node, nil)
	r.Log.Info(map[HubMode]string{
		Solo: "now without a hub", Host: "now serving as hub", Client: "now a client of the hub",
	}[next.Mode])
	return node, nil
}

// FollowRoster acts on each change of the membership or the hubs, and tries again to run a hub that failed to start.
func FollowRoster(ctx context.Context, r *replica.Replica) {
	n := replica.PartOf[network](r)
	var seen *authority.Roster
	for retry := time.Tick(2 * time.Second); ; {
		grown := r.Store.Grown()
		_, failure := n.current()
		if roster, _ := r.Roster(); r.Daemon.InPlace() && (roster != seen || failure != nil || n.outdated.Load()) {
			seen = roster
			r.LogFailure("change the sealing key", r.KeepKeys())
			if _, err := connect(ctx, r, false); failure == nil {
				r.LogFailure("join the swarm", err)
			}
			if next, _, _ := PlacementOf(r); n.outdated.Load() && next.Address.Probe(ctx) == nil {
				_, _ = connect(ctx, r, true) // a client always starts
			}
		}
		isUnheardOf := isUnheardOf(r)
		if isUnheardOf {
			r.LogFailure("tell the other hubs of this one", announceItself(ctx, r))
		}
		if _, failure = n.current(); isUnheardOf || failure != nil || n.outdated.Load() {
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

// isUnheardOf reports whether this is one of three hubs that has met no other, and whose offer may be among its unsent
// events.
func isUnheardOf(r *replica.Replica) bool {
	n := replica.PartOf[network](r)
	n.changing.Lock()
	defer n.changing.Unlock()
	hub := n.hub
	return hub != nil && len(hub.Cluster) > 0 && !hub.Ready() && sync.Unsent(r.Store) > 0
}

// announceItself syncs with the other hubs as a client, since without its offer they would never join its cluster.
func announceItself(ctx context.Context, r *replica.Replica) error {
	roster, err := r.Roster()
	if err != nil {
		return err
	}
	node := sync.Start(sync.Config{Replica: r.ForSync(), Hub: sync.AddressOf(roster.Hubs(r.First.ID()))})
	defer node.Close()
	return node.Sync(ctx, time.Second)
}

// WithNode calls use with the daemon's node, or with one that lasts for the call, unless there is no hub to reach.
// use must be safe to repeat.
func WithNode(ctx context.Context, j *replica.Job, use func(*sync.Node) error) error {
	if j.Replica.Daemon != nil {
		return withDaemonNode(ctx, j.Replica, use)
	}
	p, _, err := PlacementOf(j.Replica)
	if p.Mode != Client {
		return err
	} else if err := j.MustBeOnline(); err != nil {
		return err
	}
	node := sync.Start(sync.Config{Replica: j.Replica.ForSync(), Hub: p.Address})
	defer node.Close()
	if err := node.Ready(ctx); err != nil {
		return err
	}
	return use(node)
}

// withDaemonNode calls use again if its node is replaced under it, as it is whenever the hubs change.
func withDaemonNode(ctx context.Context, r *replica.Replica, use func(*sync.Node) error) (failure error) {
	const tries = 4
	var used *sync.Node
	for range tries {
		node, err := connect(ctx, r, false)
		if node == nil || node == used || err != nil {
			return cmp.Or(err, failure)
		}
		if used, failure = node, use(node); !errors.Is(failure, sync.ErrNoHub) || ctx.Err() != nil {
			break
		}
	}
	return failure
}

// Exchange syncs with the hub, if there is one. A large event that is still on its way does not fail it.
func Exchange(j *replica.Job, patience time.Duration) error {
	return WithNode(j.Ctx, j, func(node *sync.Node) error { return UnlessMissing(node.Sync(j.Ctx, patience)) })
}

// UnlessMissing passes over the parts of events that have not yet come.
func UnlessMissing(err error) error {
	if errors.Is(err, sync.ErrMissing) {
		return nil
	}
	return err
}
