package sync

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// Address says where a swarm's hubs are, and how to know them.
type Address struct {
	// URLs are tried together, and the first to answer is used.
	URLs []string `json:"urls" cbor:"1,keyasint"`
	// Pins are the keys of the hubs' TLS certificates.
	Pins []journal.Key `json:"pins" cbor:"2,keyasint"`
	// Declared is the event that the address was taken from. A replica that has it knows as much, or more.
	Declared journal.Hash `json:"declared,omitzero" cbor:"3,keyasint,omitzero"`
	// External is set if URLs are those of a NATS cluster that no replica embeds. It is the member that serves there.
	External journal.Key `json:"external,omitzero" cbor:"4,keyasint,omitzero"`
	// Credentials is the path of a NATS credentials file for that cluster. It is in no token.
	Credentials string `json:"-" cbor:"-"`
}

// AddressOf returns the way to some hubs. It includes those on standby, which may have taken over since.
func AddressOf(hubs authority.Hubs) Address {
	a := Address{Declared: hubs.Event}
	for i, hub := range slices.Concat(hubs.Active, hubs.Standby) {
		if hub.External && i == 0 {
			return Address{URLs: hub.URLs, Declared: hubs.Event, External: hub.Member}
		} else if !hub.External && len(a.URLs)+len(hub.URLs) <= maxURLs {
			a.URLs, a.Pins = append(a.URLs, hub.URLs...), append(a.Pins, hub.Pin)
		}
	}
	return a
}

const maxURLs = 4 * authority.MaxURLs

func (a Address) isExternal() bool { return a.External != journal.Key{} }

// TransportKey returns the key with which a member signs in. A server chooses what that key signs,
// so it is not the key that signs events.
func TransportKey(member ed25519.PrivateKey) ed25519.PrivateKey {
	return keys.Derive(member, "transport")
}

func certificateKey(member ed25519.PrivateKey) ed25519.PrivateKey {
	return keys.Derive(member, "hub certificate")
}

// PinOf returns the key of the certificate that a member has as a hub.
func PinOf(member ed25519.PrivateKey) journal.Key { return journal.KeyOf(certificateKey(member)) }

func certificateOf(member ed25519.PrivateKey) ([]tls.Certificate, error) {
	key, template := certificateKey(member), &x509.Certificate{NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, err
}

var errWrongHub = errors.New("the server at that address is not this swarm's hub")

func pinnedTLS(pins []journal.Key) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, //nolint:gosec // the pin takes the place of names and authorities
		ClientAuth:         tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !slices.ContainsFunc(pins, func(pin journal.Key) bool {
				return ed25519.PublicKey(pin[:]).Equal(state.PeerCertificates[0].PublicKey)
			}) {
				return errWrongHub
			}
			return nil
		},
	}
}

// URLsOf returns the URLs at which a listener on HOST:PORT can be reached. The first works on its own machine.
func URLsOf(listen string) []string {
	host, port, _ := net.SplitHostPort(listen)
	url := func(host string) string { return "tls://" + net.JoinHostPort(host, port) }
	if host != "" && !net.ParseIP(host).IsUnspecified() {
		return []string{url(host)}
	}
	urls := []string{url("127.0.0.1")}
	addresses, _ := net.InterfaceAddrs() // without them, the hub needs an advertised URL
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(urls) < authority.MaxURLs-1 {
			urls = append(urls, url(network.IP.String()))
		}
	}
	return urls
}
