package cluster

import (
	"context"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

// HubInfo describes a replica's hub.
type HubInfo struct {
	Mode HubMode `json:"mode"`
	// Listen is set for a host with a server of its own. URLs are the hub's, or those that a client tries.
	Listen string   `json:"listen,omitempty"`
	URLs   []string `json:"urls,omitempty"`
	// Active counts the hubs that serve, and Standby those that wait for there to be three.
	Active    int  `json:"active"`
	Standby   int  `json:"standby"`
	Connected bool `json:"connected"`
	// Problem is why a running daemon is not connected.
	Problem string `json:"problem,omitempty"`
	// Unsent counts a client's own events that no hub is known to have.
	Unsent uint64 `json:"unsent"`
	// SkewMillis is how far a connected client's clock is ahead of the hub's.
	SkewMillis int64 `json:"skewMillis"`
}

// DescribeHub waits a second at most for the daemon's connection.
func DescribeHub(j *replica.Job) HubInfo {
	p, hubs, err := PlacementOf(j.Replica)
	info := HubInfo{Mode: p.Mode, URLs: p.Address.Public(), Active: len(hubs.Active), Standby: len(hubs.Standby)}
	if p.server != nil {
		info.Listen, info.URLs = p.server.Listen, j.Replica.Settings().Declaration(j.Replica.Key).URLs
	}
	if j.Replica.Daemon != nil && err == nil {
		var node *sync.Node
		if node, err = replica.PartOf[network](j.Replica).current(); node != nil {
			ctx, cancel := context.WithTimeout(j.Ctx, socket.Heartbeat)
			defer cancel()
			err = node.Ready(ctx)
			info.Connected, info.SkewMillis = err == nil, node.Skew().Milliseconds()
		}
	}
	if p.Mode == Client {
		info.Unsent = sync.Unsent(j.Replica.Store)
	}
	if err != nil {
		info.Problem = err.Error()
	}
	return info
}

// ErrAbsentHub goes with [IsAbsentHub].
var ErrAbsentHub = op.Failf(op.CodeNoHub,
	"this replica is the hub, and its daemon is not running; start it with awp up")

// IsAbsentHub reports whether other members depend on a daemon here that is not running.
func IsAbsentHub(j *replica.Job) bool {
	p, hubs, _ := PlacementOf(j.Replica)
	return j.Replica.Daemon == nil && p.Mode == Host && len(hubs.Active) > 0
}

// Presence is what the hub knows of a member's machine. One that runs no daemon is online only while it syncs.
type Presence struct {
	Online bool `json:"online"`
	// Seen is when the hub last heard of it, if it has since it started.
	Seen time.Time `json:"seen,omitzero"`
	// The rest are for one that is online. Lag is how many fewer events it has than the hub, Unsent how
	// many of its own the hub lacks, and SkewMillis how far its clock is ahead of the hub's.
	Lag        uint64 `json:"lag"`
	Unsent     uint64 `json:"unsent"`
	SkewMillis int64  `json:"skewMillis"`
}

// MarkPresence asks the hub about the members, if there is one, and returns why it could not.
func MarkPresence(j *replica.Job, members []Member) error {
	if _, hubs, err := PlacementOf(j.Replica); len(hubs.Active) == 0 {
		return err
	} else if IsAbsentHub(j) {
		return ErrAbsentHub
	}
	ctx, cancel := context.WithTimeout(j.Ctx, 3*time.Second)
	defer cancel()
	return WithNode(ctx, j, func(node *sync.Node) error {
		_ = node.Ready(ctx) // it may be new; the census says why it is not connected
		census, err := node.Census(ctx)
		if err != nil {
			return err
		}
		known := map[journal.Key]Presence{}
		for _, p := range census {
			known[p.Member] = Presence{p.Online, time.UnixMilli(p.Seen).UTC(), p.Lag, p.Unsent, p.Skew.Milliseconds()}
		}
		if !known[j.Replica.First.ID()].Online { // the hub has answered it, but not yet heard its heads
			known[j.Replica.First.ID()] = Presence{Online: true, Seen: time.Now().UTC()}
		}
		for i, m := range members {
			if m.Here {
				m.DID = j.Replica.First.ID() // which connects for all of the replica's agents
			}
			if !m.Removed {
				members[i].Presence = new(known[m.DID])
			}
		}
		return nil
	})
}
