package sync

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// A deposit is an agent's sealing secrets, which the hub keeps for that agent's next machine. Only the token
// opens it, and only an admitted applicant is given it. So the hub learns nothing, and a spent token is harmless.
type deposit struct {
	Invitation journal.Key `cbor:"1,keyasint"`
	Expires    int64       `cbor:"2,keyasint"`
	Sealed     []byte      `cbor:"3,keyasint"`
	Signature  []byte      `cbor:"4,keyasint"`
}

func (d deposit) signedBytes() []byte {
	d.Signature = nil
	return append([]byte("awp deposit 1\n"), codec.Encode(d)...)
}

func (t Token) depositSecret() journal.SealingSecret {
	return journal.SealingSecret(keys.Derive(t.Key(), "deposit").Seed())
}

// Deposit leaves secrets at the hub for the holder of a token. The hub must already have its invitation.
func (n *Node) Deposit(ctx context.Context, t Token, expires time.Time, secrets []journal.SealingSecret) error {
	d := deposit{Invitation: journal.KeyOf(t.Key()), Expires: expires.UnixMilli()}
	sealer, err := journal.NewSealer(d.Invitation, t.depositSecret().Key())
	if err != nil {
		return err
	}
	d.Sealed = sealer.Seal(codec.Encode(secrets)).Body
	d.Signature = ed25519.Sign(t.Key(), d.signedBytes())
	s, _, err := n.askHub(ctx, question{Deposit: &d})
	if err != nil {
		return err
	}
	for _, hub := range s.otherHubs() {
		brief, cancel := context.WithTimeout(ctx, 2*settleSlice)
		_, _ = s.ask(brief, hub, question{Deposit: &d}) // an applicant tries each hub
		cancel()
	}
	return nil
}

func (n *Node) deposits() journal.Table { return n.Store.Table("deposits") }

func (s *session) keep(d deposit) error {
	s.gather()
	roster, err := s.Roster()
	if err != nil {
		return err
	}
	if roster.Invitation(d.Invitation) == nil || !d.Invitation.Verify(d.signedBytes(), d.Signature) {
		return errors.New("the deposit is not an invitation's")
	}
	batch := s.Store.NewBatch()
	batch.Set(s.deposits(), string(d.Invitation[:]), codec.Encode(d))
	return batch.Commit(true)
}

func (n *Node) sweepDeposits() error {
	roster, err := n.Roster()
	if err != nil {
		return err
	}
	batch := n.Store.NewBatch()
	err = n.deposits().Scan("", "", func(key string, data []byte) error {
		d, _ := codec.Decode[deposit](data)
		if i := roster.Invitation(d.Invitation); d.Expires < time.Now().UnixMilli() || i != nil && i.IsRevoked() {
			batch.Delete(n.deposits(), key)
		}
		return nil
	})
	return errors.Join(err, batch.Commit(false))
}

type admission struct {
	// Deposit is the invitation's, if it has one.
	Deposit []byte `cbor:"1,keyasint,omitempty"`
	// KeyTaken is set in place of an admission.
	KeyTaken bool `cbor:"2,keyasint,omitempty"`
}

// admit answers an application. Calls must not overlap.
func (s *session) admit(_ nodeName, a authority.Application) (result admission, err error) {
	if len(s.otherHubs()) > 0 {
		s.gather() // the invitation may have been used there
	}
	roster, err := s.Roster()
	if err != nil {
		return result, err
	}
	admitted, err := roster.Consider(a, time.Now())
	if err == nil && !admitted {
		_, err = s.Store.Append(authority.Admit(s.Key, a))
	}
	if errors.Is(err, authority.ErrKeyTaken) {
		return admission{KeyTaken: true}, nil
	} else if err == nil {
		result.Deposit, err = s.deposits().Get(string(a.Invitation[:]))
	}
	return result, err
}

// Apply has the hub admit a member, and returns the agent's secrets if the token is for a further machine.
// It is safe to repeat. It waits for a hub to answer until ctx ends, and may return [authority.ErrKeyTaken].
func Apply(ctx context.Context, t Token, member ed25519.PrivateKey, profile authority.Profile) ([]journal.SealingSecret, error) {
	application := authority.Apply(t.Journal, t.Key(), member, profile)
	as := login{subjects: subjectsOf(t.Journal), node: newNodeName(application.Invitation), signer: t.Key()}
	for retry := (backoff{}); ; {
		data, err := applyOnce(ctx, t.Hub, as, application)
		switch {
		case err == nil && t.Self:
			for i := 0; len(data) == 0 && i < len(t.Hub.URLs); i++ { // that hub was down when the others got the deposit
				one := t.Hub
				one.URLs = t.Hub.URLs[i : i+1]
				data, _ = applyOnce(ctx, one, as, application)
			}
			return t.open(data)
		case !errors.Is(err, ErrNoHub) || !retry.wait(ctx, time.Second):
			return nil, err
		}
	}
}

func applyOnce(ctx context.Context, hub Address, as login, a authority.Application) ([]byte, error) {
	conn, _, err := hub.dial(ctx, as, "")
	if errors.Is(err, ErrRefused) && !hub.isExternal() {
		return nil, fmt.Errorf("%w: it does not know this invitation", err)
	} else if err != nil {
		return nil, err
	}
	defer conn.Close()
	result, err := request[admission](ctx, conn, as.subjects.join(hub.hubOf(conn), as.node), a)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrConnectionClosed) || errors.Is(err, context.DeadlineExceeded) {
		err = hub.silent()
	} else if result.KeyTaken {
		err = authority.ErrKeyTaken
	}
	return result.Deposit, err
}

func (t Token) open(data []byte) ([]journal.SealingSecret, error) {
	invitation := journal.KeyOf(t.Key())
	d, err := codec.Decode[deposit](data)
	if err != nil || !invitation.Verify(d.signedBytes(), d.Signature) {
		return nil, fmt.Errorf("%w: it no longer has the agent's keys for this invitation", ErrRefused)
	}
	if data, err = journal.NewKeyring(t.depositSecret()).Open(invitation, d.Sealed); err != nil {
		return nil, err
	}
	return codec.Decode[[]journal.SealingSecret](data)
}
