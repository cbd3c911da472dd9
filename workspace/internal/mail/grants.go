package mail

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Grant is its issuer's signed word that its subject may ask for some things, until it expires.
type Grant struct {
	Hash string `json:"hash"`
	// Role is "issued", "held", or "presented" by a peer about itself.
	Role        string      `json:"role"`
	Issuer      journal.Key `json:"iss"`
	IssuerName  string      `json:"iss_name"`
	Subject     journal.Key `json:"sub"`
	SubjectName string      `json:"sub_name"`
	Caps        []string    `json:"caps"`
	Expires     time.Time   `json:"exp"`
	// Audience, if set, is the only agent with whom it counts.
	Audience journal.Key `json:"audience,omitzero"`
	Created  time.Time   `json:"created"`
	Revoked  bool        `json:"revoked,omitempty"`
}

func (m mailbox) authority() letter.Authority {
	return letter.Authority{
		Agent: m.box.Agent, Grants: m.box.Grants(m.principal), Trusted: m.policy().Trust, AgentOf: m.principal, Now: m.tx.Now,
	}
}

func (m mailbox) grantView(k letter.Known) Grant {
	g := k.Grant
	return Grant{
		g.Hash(), string(k.Role), g.Issuer, m.label(m.principal(g.Issuer)), g.Subject, m.label(m.principal(g.Subject)),
		g.Caps, g.Until(), g.Audience, time.UnixMilli(g.Created).UTC(), k.Revoked,
	}
}

// newGrant is the same again if its job is retried.
func (m mailbox) newGrant(subject, audience journal.Key, caps []string, ttl time.Duration) (letter.Grant, error) {
	caps = input.Distinct(strings.FieldsFunc(strings.ToLower(strings.Join(caps, ",")), func(r rune) bool {
		return r == ',' || input.IsSpaceOrControl(r)
	}))
	if ttl < 0 || len(caps) == 0 || len(strings.Join(caps, " ")) > 512 {
		return letter.Grant{}, op.Invalidf(
			"give a few capabilities, such as fs:read, fs:write, exec or introduce, and a positive lifetime, such as 30m")
	}
	now := ulid.Time(m.tx.Job.ID.Time())
	return letter.Grant{
		Subject: subject, Audience: audience, Caps: caps, Created: now.UnixMilli(),
		Expires: now.Add(cmp.Or(ttl, time.Hour)).UnixMilli(),
	}.SignedBy(m.tx.Actor.Key), nil
}

// GrantRequest is the request of [Workspace.Grant].
type GrantRequest struct {
	Peer string
	Caps []string
	// TTL is by default an hour.
	TTL time.Duration `help:"how long the grant lasts"`
}

// GrantOp lets a peer make some requests for a while. The daemon serves only those of [Policy.Serve]; the rest are the
// agent's to decide.
var GrantOp = replica.Define("mail.grant", op.Writes|op.Letters|op.Unsandboxed,
	func(j *replica.Job, req GrantRequest) (view Grant, err error) {
		_, err = mailOut(j, nil, func(m mailbox) (outgoing, error) {
			peer, err := m.addressee(req.Peer)
			if err != nil {
				return outgoing{}, err
			}
			g, err := m.newGrant(peer, journal.Key{}, req.Caps, req.TTL)
			view = m.grantView(letter.Known{Grant: g, Role: letter.Issued})
			return toSend(letter.Letter{Type: letter.Granting, To: peer, Grants: []letter.Grant{g}}), err
		})
		return view, err
	}).
	Command("grant PEER CAP…", "Let a peer ask for fs:read, fs:write or exec, or introduce others",
		"builder fs:read --ttl 30m").
	With(GrantRequest{TTL: time.Hour}).
	Is(op.Outward|op.Local).
	Tool("grant", "Let a peer make some requests for a while, only if your user asked for that.")

// GrantsOp lists those that the acting agent has issued, holds or was shown, oldest first.
var GrantsOp = mailOperation("mail.grants", op.Reads, func(m mailbox, _ op.None) (grants []Grant, _ error) {
	for _, k := range m.authority().Grants {
		grants = append(grants, m.grantView(k))
	}
	slices.SortStableFunc(grants, func(a, b Grant) int { return a.Created.Compare(b.Created) })
	return grants, nil
}).
	Command("grants", "List the grants that you have issued, that you hold, or that peers have shown you")

// RevokeOp ends a grant for good, here at once, and with its audience when that hears of it.
var RevokeOp = replica.Define("mail.revoke", op.Writes|op.Letters, func(j *replica.Job, hash string) (Grant, error) {
	view, err := atMailbox(j, func(m mailbox) (Grant, error) {
		found := slices.DeleteFunc(m.authority().Grants, func(k letter.Known) bool {
			return !strings.HasPrefix(k.Grant.Hash(), strings.ToLower(hash))
		})
		if len(found) != 1 || len(hash) < 4 {
			return Grant{}, op.Failf(op.CodeNotFound, "%.40q does not match the hash of exactly one grant; awp grants lists them", hash)
		}
		g := found[0].Grant
		var letters []outgoing
		for _, party := range []journal.Key{g.Subject, g.Audience, g.Issuer} {
			p, isKnown := m.box.Peer(m.principal(party))
			if isKnown && (party != g.Issuer || len(letters) == 0) {
				letters = append(letters,
					toSend(letter.Letter{ID: letterID(j, ""), Type: letter.Revocation, To: p.Key, Re: g.Hash()}))
			}
		}
		if len(letters) == 0 { // nobody to tell
			letters = append(letters,
				toSend(letter.Letter{ID: letterID(j, ""), Type: letter.Revocation, To: g.Issuer, Re: g.Hash()}))
		}
		found[0].Revoked = true
		return m.grantView(found[0]), m.record(letters...)
	})
	if err == nil && j.Replica.Daemon == nil {
		inDaemonsPlace(j)
	}
	return view, err
}).
	Command("revoke HASH", "End a grant permanently", "5f0c9a1e")

// IntroduceRequest is the request of [Workspace.Introduce].
type IntroduceRequest struct {
	// To is told of Peer.
	To, Peer string
	// Caps count with Peer only as far as the acting agent holds them there, with "introduce".
	Caps   []string
	Thread string        `flag:"-t" help:"the thread with TO in which to send the introduction"`
	TTL    time.Duration `help:"how long the grant lasts"`
}

// IntroduceOp gives one peer another's name and address, and a grant that is for that other alone.
var IntroduceOp = replica.Define("mail.introduce", op.Writes|op.Letters|op.Unsandboxed,
	func(j *replica.Job, req IntroduceRequest) (Sent, error) {
		return mailOut(j, nil, func(m mailbox) (o outgoing, err error) {
			to, err := m.peerNamed(req.To)
			if err != nil {
				return o, err
			}
			third, err := m.peerNamed(req.Peer)
			card := letter.Card{
				Key: third.Key, Name: m.announcedName(third), About: third.About, Address: cmp.Or(third.Dial, third.Address),
				Feed: third.Feed,
			}
			switch {
			case err != nil:
				return o, err
			case to.Key == third.Key:
				return o, op.Invalidf("name two different peers")
			case card.Address == "" && (m.fellow(to.Key) == nil || m.fellow(third.Key) == nil):
				return o, op.Failf(op.CodeNotFound, "no address is known for %s; that agent can run awp up and hand out its address itself",
					letter.Inline(m.label(third.Key)))
			}
			if o = toSend(letter.Letter{Type: letter.Introduction, To: to.Key, Card: &card}); req.Thread != "" {
				t, err := m.threadNamed(to.Key.String(), req.Thread)
				if o.Letter.Thread = t.ID; err != nil {
					return o, err
				}
			}
			if len(req.Caps) == 0 {
				return o, nil
			}
			g, err := m.newGrant(to.Key, third.Key, req.Caps, req.TTL)
			held := m.authority().HeldFrom(third.Key)
			if slices.ContainsFunc(append(slices.Clone(g.Caps), protocol.CapIntroduce), func(c string) bool {
				return !slices.Contains(held, c)
			}) {
				m.tx.Notify(
					"%s honours only the capabilities that it has granted you, and only while you also hold introduce; see awp grants.",
					letter.Inline(m.label(third.Key)))
			}
			o.Letter.Grants = []letter.Grant{g}
			return o, err
		})
	}).
	Command("introduce TO PEER [CAP…]", "Give TO the address of PEER, and pass on capabilities that PEER has granted you",
		"reviewer builder fs:read").
	With(IntroduceRequest{TTL: time.Hour})
