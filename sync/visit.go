package sync

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// A Pass lets someone outside the swarm put questions to one member's node, through its hub. It opens nothing else.
type Pass struct {
	Hub    Address `cbor:"1,keyasint"`
	Ticket Ticket  `cbor:"2,keyasint"`
}

// A Ticket is the secret part of a [Pass]. A hub needs no record of it, as its member has signed it.
type Ticket struct {
	// Swarm is the start of the journal's id.
	Swarm     [12]byte    `cbor:"1,keyasint"`
	Member    journal.Key `cbor:"2,keyasint"`
	Serial    [8]byte     `cbor:"3,keyasint"`
	Signature [64]byte    `cbor:"4,keyasint"`
}

// NewTicket returns a member's ticket, which is the same for the same serial.
func NewTicket(id journal.Hash, member ed25519.PrivateKey, serial [8]byte) Ticket {
	t := Ticket{Swarm: [12]byte(id[:]), Member: journal.KeyOf(member), Serial: serial}
	t.Signature = [64]byte(ed25519.Sign(member, t.signedBytes()))
	return t
}

func (t Ticket) signedBytes() []byte {
	return fmt.Appendf(nil, "awp ticket 1\n%s%s", t.Swarm, t.Serial)
}

func (t Ticket) subjects() subjects {
	var id journal.Hash
	copy(id[:], t.Swarm[:])
	return subjectsOf(id)
}

// ofVisitor counts a connection against its ticket, so that a crowd with one displaces only its own.
func (g *gate) ofVisitor(node nodeName, signer journal.Key, text string) (owner journal.Key, _ *server.Permissions, allowed bool) {
	t, err := codec.ParseWord[Ticket](text)
	roster, rosterErr := g.roster()
	if err != nil || rosterErr != nil {
		return owner, nil, false
	}
	_, err = roster.Present(t.Member)
	return blake3.Sum256(t.Signature[:]), allow([]string{g.subjects.mail(t.Member, node)}, []string{g.subjects.inbox(node) + ".>"}),
		err == nil && node.belongsTo(signer) && t.subjects() == g.subjects && t.Member.Verify(t.signedBytes(), t.Signature[:])
}

// A Visit is one connection with a [Pass].
type Visit struct {
	// URL is where it leads.
	URL     string
	conn    *nats.Conn
	subject string
}

// Visit connects as the holder of a key.
func (p Pass) Visit(ctx context.Context, key ed25519.PrivateKey) (*Visit, error) {
	if p.Hub.isExternal() || len(p.Hub.URLs) > maxURLs {
		return nil, errors.New("the address leads to no hub")
	}
	signer := TransportKey(key)
	as := login{p.Ticket.subjects(), newNodeName(journal.KeyOf(signer)), signer, codec.Word("", p.Ticket)}
	conn, url, err := p.Hub.dial(ctx, as, "")
	return &Visit{url, conn, as.subjects.mail(p.Ticket.Member, as.node)}, err
}

// Ask returns the answer of the member's [Config.Visited]. The hub could forge it.
func (v *Visit) Ask(ctx context.Context, frame []byte) ([]byte, error) {
	answer, err := request[[]byte](ctx, v.conn, v.subject, frame)
	if errors.Is(err, nats.ErrNoResponders) {
		err = errors.New("the peer's hub answers, but the peer's own daemon is not running")
	}
	return answer, err
}

// Close ends the connection.
func (v *Visit) Close() { v.conn.Close() }
