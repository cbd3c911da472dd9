package home

import (
	"cmp"
	"crypto/ed25519"
	"strings"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/input"
)

// An Offer is how a replica serves when it is a hub.
type Offer struct {
	Listen           string `json:"listen,omitempty"`
	Advertise        string `json:"advertise,omitempty"`
	WebSocket        string `json:"webSocket,omitempty"`
	Cluster          string `json:"cluster,omitempty"`
	ClusterAdvertise string `json:"clusterAdvertise,omitempty"`
	NATS             string `json:"nats,omitempty"`
}

// Exists reports whether the replica has offered to be a hub.
func (o Offer) Exists() bool { return o.Listen != "" || o.NATS != "" }

// Repeats reports whether a lone hub's offer is an earlier one again, as when a service restarts it.
func (o Offer) Repeats(earlier Offer) bool { return o == earlier && o.Cluster == "" }

// Flags returns the options of awp up that make the offer.
func (o Offer) Flags() (text string) {
	nats := strings.Join(sync.Address{URLs: input.CommaList(o.NATS)}.Public(), ",")
	for _, f := range [][2]string{
		{"listen", o.Listen}, {"advertise", o.Advertise}, {"ws", o.WebSocket}, {"cluster", o.Cluster},
		{"cluster-advertise", o.ClusterAdvertise}, {"nats", nats},
	} {
		if f[1] != "" {
			text += " --" + f[0] + " " + f[1]
		}
	}
	return text
}

// Declaration returns what the other members learn of the offer.
func (o Offer) Declaration(key ed25519.PrivateKey) authority.Hub {
	hub := authority.Hub{Member: journal.KeyOf(key)}
	if hub.External = o.NATS != ""; hub.External {
		hub.URLs = sync.Address{URLs: input.CommaList(o.NATS)}.Public()
		return hub
	}
	if hub.URLs = input.CommaList(o.Advertise); len(hub.URLs) == 0 {
		hub.URLs = sync.URLsOf(o.Listen)
	}
	if hub.Pin = sync.PinOf(key); o.Cluster != "" {
		hub.Route = cmp.Or(o.ClusterAdvertise, o.Cluster)
	}
	return hub
}

// A Route is how one machine reaches a hub that it does not run.
type Route struct {
	Via         string `json:"via,omitempty"`
	Credentials string `json:"credentials,omitempty"`
}

// To returns a hub's address as this machine uses it.
func (r Route) To(hub sync.Address) sync.Address {
	if hub.Credentials = r.Credentials; r.Via != "" {
		hub.URLs = input.CommaList(r.Via)
	}
	return hub
}
