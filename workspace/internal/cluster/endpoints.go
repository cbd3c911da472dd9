package cluster

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
)

// Endpoints say where a replica listens, and how it reaches its hub. They are kept for next time:
// what is nil stays as it is, and an empty text turns one off. Several URLs are separated by commas.
type Endpoints struct {
	Listen           string  `json:"listen,omitempty" flag:"HOST:PORT" help:"the address that the hub listens on; port 0 keeps the current port, or picks one (default: loopback)"`
	Advertise        *string `json:"advertise,omitempty" flag:"URLS" help:"where members reach the hub, if not where it listens: tls://, ws:// or wss://"`
	WebSocket        *string `json:"webSocket,omitempty" flag:"--ws HOST:PORT" help:"also accept WebSockets at this address, over plain HTTP, for a reverse proxy"`
	Cluster          *string `json:"cluster,omitempty" flag:"HOST:PORT" help:"offer to be one of three hubs, and listen for the other two at this address"`
	ClusterAdvertise *string `json:"clusterAdvertise,omitempty" flag:"HOST:PORT" help:"where the other hubs reach this one, if not at --cluster"`
	// NATS is the URLs of a cluster to use in place of the embedded server. A password in them stays on this machine.
	NATS        *string `json:"nats,omitempty" flag:"URLS" help:"use this NATS cluster instead of the embedded server"`
	Credentials *string `json:"credentials,omitempty" flag:"--nats-creds FILE" help:"the credentials for an external NATS cluster"`
	Via         *string `json:"via,omitempty" flag:"URLS" help:"reach the hub at these URLs instead of the URLs that it advertises"`
	Metrics     *string `json:"metrics,omitempty" flag:"HOST:PORT" help:"serve /metrics and /healthz at this address"`
}

func (e Endpoints) offers() bool {
	return e.Listen != "" || cmp.Or(e.Advertise, e.WebSocket, e.Cluster, e.ClusterAdvertise, e.NATS) != nil
}

// applyTo returns settings with the changes asked for. It leaves the offer alone unless the replica is to make one.
func (e Endpoints) applyTo(s home.Settings, offering, external bool) (_ home.Settings, err error) {
	if s.Route, err = AmendRoute(s.Route, e.Via, e.Credentials, external); err == nil && offering {
		s.Offer, err = e.amend(s.Offer)
	}
	if err == nil && e.Metrics != nil {
		s.Metrics, err = listenAddress(*e.Metrics, s.Metrics)
	}
	return s, err
}

// amend returns an offer with the changes asked for, if it can then be served.
func (e Endpoints) amend(o home.Offer) (_ home.Offer, err error) {
	set := func(field, asked *string, parse func(string) (string, error)) {
		if asked != nil && err == nil {
			*field, err = parse(*asked)
		}
	}
	listener := func(kept string) func(string) (string, error) {
		return func(asked string) (string, error) { return listenAddress(asked, kept) }
	}
	set(&o.NATS, e.NATS, parseNATSURLs)
	set(&o.Advertise, e.Advertise, parseHubURLs)
	set(&o.WebSocket, e.WebSocket, listener(o.WebSocket))
	set(&o.Cluster, e.Cluster, listener(o.Cluster))
	set(&o.ClusterAdvertise, e.ClusterAdvertise, func(asked string) (string, error) { return asked, checkAddress(asked) })
	if e.Listen != "" || o.Listen == "" && o.NATS == "" {
		set(&o.Listen, new(cmp.Or(e.Listen, net.JoinHostPort(loopback, "0"))), listener(o.Listen))
	}
	switch host, _, _ := net.SplitHostPort(cmp.Or(o.ClusterAdvertise, o.Cluster)); {
	case err != nil:
	case o.NATS != "" && e.Listen+o.Advertise+o.WebSocket+o.Cluster != "":
		err = op.Invalidf("with --nats the hub runs no server of its own, so it cannot also listen; " +
			"either give --nats '', or leave out --listen and give '' for each of --advertise, --ws and --cluster")
	case o.Cluster != "" && (host == "" || net.ParseIP(host).IsUnspecified()):
		err = op.Invalidf("the other hubs need an address at which to reach this hub; add --cluster-advertise HOST:PORT")
	}
	return o, err
}

const loopback = "127.0.0.1"

func isLoopback(listen string) bool {
	host, _, _ := net.SplitHostPort(listen)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func checkAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || portErr != nil) {
		return op.Invalidf("%q is not HOST:PORT; for example, 0.0.0.0:7420 listens on every interface", address)
	}
	return nil
}

// listenAddress returns where to listen, given what was asked for and what was kept. It tries the address first,
// since members that have been told of one that fails would never hear of the next.
func listenAddress(asked, kept string) (string, error) {
	if err := checkAddress(asked); err != nil || asked == "" {
		return "", err
	}
	host, port, _ := net.SplitHostPort(asked)
	_, keptPort, _ := net.SplitHostPort(kept)
	var err error
	switch {
	case keptPort != "" && (port == "0" || port == keptPort): // which this daemon may hold
		port, err = keptPort, sync.CanListen(net.JoinHostPort(host, "0"))
	case port == "0":
		for range 50 { // below the range that outgoing connections use, where it is likely to stay free
			port = strconv.Itoa(20000 + rand.N(12768))
			if err = sync.CanListen(net.JoinHostPort(host, port)); !errors.Is(err, syscall.EADDRINUSE) {
				break
			}
		}
	default:
		err = sync.CanListen(asked)
	}
	return net.JoinHostPort(host, port), ExplainListen(err)
}

// ExplainListen adds the cure to a failure to listen.
func ExplainListen(err error) error {
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return op.Failf(op.CodeFailed,
			"the daemon cannot listen on %v (%v); free that address, or choose another, as in awp up --listen HOST:PORT",
			opErr.Addr, opErr.Err)
	}
	return err
}

func parseHubURLs(list string) (string, error) {
	return parseURLs(list, "tls://HOST:PORT or wss://HOST/PATH",
		map[string]string{"": "tls", "tls": "tls", "ws": "ws", "wss": "wss", "http": "ws", "https": "wss"})
}

func parseNATSURLs(list string) (string, error) {
	return parseURLs(list, "nats://HOST:4222",
		map[string]string{"": "nats", "nats": "nats", "tls": "tls", "ws": "ws", "wss": "wss"})
}

// parseURLs gives each URL of a list the scheme that stands for the one that it has, if any.
func parseURLs(list, example string, schemes map[string]string) (string, error) {
	urls := input.CommaList(list)
	if len(urls) >= authority.MaxURLs {
		return "", op.Invalidf("the list is past the limit of %d URLs", authority.MaxURLs-1)
	}
	for i, text := range urls {
		scheme, rest, hasScheme := strings.Cut(text, "://")
		if !hasScheme {
			scheme, rest = "", text
		}
		scheme = schemes[strings.ToLower(scheme)]
		u, err := url.Parse(scheme + "://" + rest)
		needsPort := scheme == "tls" && schemes["nats"] == "" // only NATS has a default
		if err != nil || u.Hostname() == "" || net.ParseIP(u.Hostname()).IsUnspecified() || needsPort && u.Port() == "" {
			return "", op.Invalidf("%q is not an address to connect to; give an address like %s",
				text[strings.LastIndex(text, "@")+1:], example)
		}
		if urls[i] = u.String(); scheme == "tls" {
			urls[i] = strings.TrimSuffix(urls[i], "/")
		}
	}
	return strings.Join(urls, ","), nil
}

// AmendRoute returns the route with the changes asked for.
func AmendRoute(r home.Route, via, credentials *string, external bool) (_ home.Route, err error) {
	if via != nil && external {
		r.Via, err = parseNATSURLs(*via)
	} else if via != nil {
		r.Via, err = parseHubURLs(*via)
	}
	if credentials != nil {
		r.Credentials = *credentials
	}
	return r, err
}

// LocateCredentials makes a path absolute, as the daemon runs in another folder.
func LocateCredentials(path *string) (*string, error) {
	if path == nil || *path == "" {
		return path, nil
	}
	absolute, err := filepath.Abs(*path)
	if err != nil {
		return nil, op.Invalidf("the NATS credentials cannot be read: %v", err)
	}
	_, err = home.ReadSmallFile(absolute)
	if err != nil {
		return nil, op.Invalidf("the NATS credentials cannot be read: %v", err)
	}
	return &absolute, nil
}
