package sync

import (
	"encoding/base64"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// gate decides, from the journal's own membership, who may connect and with which subjects.
type gate struct {
	subjects subjects
	roster   func() (*authority.Roster, error)
	// host is the member that runs the hub, and keeper the key with which it manages the streams.
	host, keeper journal.Key
	disconnect   func(client uint64) error

	mu sync.Mutex
	// clients are the newest connections of each member and each invitation.
	clients map[journal.Key][]uint64
}

// mostClients keeps one key from using up the server's connections.
const mostClients = 64

var _ server.Authentication = (*gate)(nil)

// Check implements [server.Authentication].
func (g *gate) Check(client server.ClientAuthentication) bool {
	options := client.GetOpts()
	var signer journal.Key
	signature, err := base64.RawURLEncoding.DecodeString(options.Sig)
	if err != nil || signer.UnmarshalText([]byte(options.Nkey)) != nil || !signer.Verify(challenge(client.GetNonce()), signature) {
		return false
	}
	g.mu.Lock() // so that a removal cannot fall between the check and the note
	defer g.mu.Unlock()
	owner, permissions, allowed := g.permissions(nodeName(options.Name), signer)
	if options.Username != "" {
		owner, permissions, allowed = g.ofVisitor(nodeName(options.Name), signer, options.Username)
	}
	if !allowed {
		return false
	}
	client.RegisterUser(&server.User{Username: options.Name, Permissions: permissions})
	if g.clients[owner] = append(g.clients[owner], client.GetID()); len(g.clients[owner]) > mostClients {
		g.drop(owner, 1)
	}
	return true
}

// drop ends the oldest connections of a key. Most have ended by themselves.
func (g *gate) drop(owner journal.Key, count int) {
	for _, id := range g.clients[owner][:count] {
		go g.disconnect(id) //nolint:errcheck // it fails for one that has ended
	}
	g.clients[owner] = g.clients[owner][count:]
}

// expel disconnects the members that have been removed.
func (g *gate) expel() {
	g.mu.Lock()
	defer g.mu.Unlock()
	roster, err := g.roster()
	for owner, ids := range g.clients {
		if err == nil && len(ids) > 0 && roster.Removed(owner) {
			g.drop(owner, len(ids))
		}
	}
}

func (g *gate) permissions(node nodeName, signer journal.Key) (owner journal.Key, _ *server.Permissions, allowed bool) {
	if signer == g.keeper {
		return signer, nil, true
	}
	roster, err := g.roster()
	if err != nil {
		return signer, nil, false
	}
	for _, m := range roster.Members() {
		if m.Transport == signer && node.belongsTo(m.Key) {
			return m.Key, g.ofMember(node, m.Key), !roster.Removed(m.Key)
		}
	}
	return signer, allow([]string{g.subjects.join(anyNode, node)}, []string{g.subjects.inbox(node) + ".>"}),
		node.belongsTo(signer) && roster.Invitation(signer) != nil
}

func (g *gate) ofMember(node nodeName, member journal.Key) *server.Permissions {
	s := g.subjects
	publish := []string{s.events(node), s.heads(node), s.ask(anyNode, node), "$JS.API.STREAM.INFO." + s.stream()}
	for attempt := range consumerNames {
		consumer := s.stream() + "." + node.consumer(attempt)
		publish = append(publish, "$JS.API.CONSUMER.CREATE."+consumer, "$JS.API.CONSUMER.DELETE."+consumer, "$JS.API.CONSUMER.MSG.NEXT."+consumer)
	}
	subscribe := []string{s.inbox(node) + ".>", s.heads(anyNode), s.ask(node, anyNode), s.mail(member, anyNode)}
	if member == g.host {
		hub := hubNodeOf(g.host)
		publish = append(publish, s.leases()+".>", "$JS.API.STREAM.INFO."+s.leaseStream(), "$JS.API.STREAM.MSG.GET."+s.leaseStream(),
			"$JS.API.STREAM.DELETE."+s.stream(), "$JS.API.STREAM.CREATE."+s.stream())
		subscribe = append(subscribe, s.ask(hub, anyNode), s.join(hub, anyNode))
	}
	permissions := allow(publish, subscribe)
	permissions.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: askTimeout}
	return permissions
}

func allow(publish, subscribe []string) *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}
}
