package sync

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
)

func TestInvitationAdmitsOnce(t *testing.T) {
	host := newHost(t)
	token, joiner := host.invite(false, time.Hour), newMachine(t, host.Store.ID())
	must(joiner.apply(token))
	events := host.Store.Count()
	must(joiner.apply(token)) // as after a lost answer
	if host.Store.Count() != events {
		t.Error("a repeat made an event")
	}
	unknown := token
	unknown.Seed[0]++
	for want, token := range map[string]Token{"has been used": token, "has expired": host.invite(false, -time.Hour), "does not know": unknown} {
		if _, err := newMachine(t, host.Store.ID()).apply(token); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFurtherMachineGetsTheSecrets(t *testing.T) {
	host := newHost(t)
	token, secrets := host.invite(true, time.Hour), []journal.SealingSecret{journal.NewSealingSecret()}
	check(host.node.Deposit(t.Context(), token, time.Now().Add(time.Hour), secrets))
	check(host.node.deposits().Scan("", "", func(_ string, stored []byte) error {
		if bytes.Contains(stored, secrets[0][:]) {
			t.Error("the hub can read the secret")
		}
		return nil
	}))
	if got := must(newMachine(t, host.Store.ID()).apply(token)); !slices.Equal(got, secrets) {
		t.Errorf("got %x", got)
	}
	if got, err := newMachine(t, host.Store.ID()).apply(token); err == nil || got != nil {
		t.Errorf("a spent token gave %x, %v", got, err)
	}
}

func TestHubIsPinned(t *testing.T) {
	host := newHost(t)
	address := host.hub.LocalAddress()
	address.Pins = []journal.Key{journal.KeyOf(keys.New())}
	as := login{subjectsOf(host.Store.ID()), newNodeName(journal.KeyOf(host.Key)), TransportKey(host.Key), ""}
	if _, _, err := address.dial(t.Context(), as, ""); !errors.Is(err, errWrongHub) {
		t.Errorf("got %v", err)
	}
}

func visitor(host *machine, issuer ed25519.PrivateKey) login {
	key := keys.New()
	return login{subjectsOf(host.Store.ID()), newNodeName(journal.KeyOf(key)), key, codec.Word("", NewTicket(host.Store.ID(), issuer, [8]byte{}))}
}

func TestGateKeepsOut(t *testing.T) {
	host := newHost(t)
	member, removed := host.admit(), host.admit()
	journaltest.Append(t, host.Store, authority.Remove(host.Key, journal.KeyOf(removed.Key)))
	s, stranger := subjectsOf(host.Store.ID()), keys.New()
	for who, as := range map[string]login{
		"a stranger":                     {s, newNodeName(journal.KeyOf(stranger)), stranger, ""},
		"a removed member":               {s, newNodeName(journal.KeyOf(removed.Key)), TransportKey(removed.Key), ""},
		"another member's name":          {s, newNodeName(journal.KeyOf(host.Key)), TransportKey(member.Key), ""},
		"a ticket of a stranger's":       visitor(host, stranger),
		"a ticket of a removed member's": visitor(host, removed.Key),
		"a name with a dot":              {s, nodeName(nodePrefix(journal.KeyOf(member.Key)) + "x.y"), TransportKey(member.Key), ""},
	} {
		if _, _, err := host.hub.LocalAddress().dial(t.Context(), as, ""); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: got %v", who, err)
		}
	}
}

func TestSubjectsAreAllowListed(t *testing.T) {
	host := newHost(t)
	s, key, pass := subjectsOf(host.Store.ID()), host.admit().Key, host.invite(false, time.Hour).Key()
	member, guest := login{s, newNodeName(journal.KeyOf(key)), TransportKey(key), ""}, login{s, newNodeName(journal.KeyOf(pass)), pass, ""}
	peer := visitor(host, key)
	other, hubNode := newNodeName(journal.KeyOf(host.Key)), hubNodeOf(journal.KeyOf(host.Key))
	for _, c := range []struct {
		as                 login
		publish, subscribe string
	}{
		{as: member, publish: "$JS.API.STREAM.DELETE." + s.stream()},
		{as: member, publish: "$JS.API.STREAM.PURGE." + s.stream()},
		{as: member, publish: "$JS.API.STREAM.MSG.DELETE." + s.stream()},
		{as: member, publish: "$JS.API.STREAM.UPDATE." + s.stream()},
		{as: member, publish: "$JS.API.STREAM.PURGE." + s.leaseStream()},
		{as: member, publish: "$JS.API.STREAM.INFO." + s.leaseStream()},
		{as: member, publish: "$JS.API.CONSUMER.DELETE." + s.stream() + "." + other.consumer(0)},
		{as: member, publish: s.leases() + ".x.y"},
		{as: member, subscribe: s.leases() + ".>"},
		{as: member, publish: s.events(other)},
		{as: member, publish: s.inbox(other) + ".x"},
		{as: member, subscribe: s.inbox(other) + ".>"},
		{as: member, subscribe: s.ask(hubNode, anyNode)},
		{as: member, subscribe: s.join(hubNode, anyNode)},
		{as: guest, publish: s.ask(hubNode, guest.node)},
		{as: guest, publish: "$JS.API.STREAM.INFO." + s.stream()},
		{as: guest, subscribe: s.heads(anyNode)},
		{as: guest, subscribe: s.events(anyNode)},
		{as: member, subscribe: s.mail(journal.KeyOf(host.Key), anyNode)},
		{as: peer, subscribe: s.events(anyNode)},
		{as: peer, subscribe: s.heads(anyNode)},
		{as: peer, subscribe: s.mail(journal.KeyOf(key), anyNode)},
		{as: peer, publish: s.mail(journal.KeyOf(host.Key), peer.node)},
		{as: peer, publish: s.ask(hubNode, peer.node)},
		{as: peer, publish: s.join(hubNode, peer.node)},
		{as: peer, publish: "$JS.API.STREAM.MSG.GET." + s.stream()},
		{as: peer, publish: "$JS.API.CONSUMER.CREATE." + s.stream() + "." + peer.node.consumer(0)},
	} {
		conn, _, err := host.hub.LocalAddress().dial(t.Context(), c.as, "")
		check(err)
		if c.publish != "" {
			check(conn.Publish(c.publish, nil))
		} else {
			must(conn.SubscribeSync(c.subscribe))
		}
		check(conn.Flush())
		if !errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
			t.Errorf("%s%s: got %v", c.publish, c.subscribe, conn.LastError())
		}
		conn.Close()
	}
}

func TestTokenText(t *testing.T) {
	token := Token{Journal: journal.Hash{1}, Hub: Address{URLs: []string{"tls://127.0.0.1:1"}, Pins: []journal.Key{{2}}}, Seed: [32]byte{3}, Self: true}
	text := token.Text()
	if diff := cmp.Diff(token, must(ParseToken(" "+text[:70]+"\r\n"+text[70:]+"\n"))); diff != "" {
		t.Error(diff)
	}
	for _, bad := range []string{"", "hello", tokenPrefix, text[:len(text)-4], text[:40] + "_" + text[41:]} {
		if _, err := ParseToken(bad); err == nil {
			t.Errorf("%q parses", bad)
		}
	}
}

// The checksum is put right, or nothing would get past it.
func FuzzToken(f *testing.F) {
	f.Add(codec.Encode(Token{Hub: Address{URLs: []string{"tls://127.0.0.1:1", "wss://user:secret@hub.invalid/x"}, Pins: []journal.Key{{2}}}, Self: true}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = ParseToken(string(data))
		sum := blake3.Sum256(data)
		token, err := ParseToken(tokenPrefix + base64.RawURLEncoding.EncodeToString(append(sum[:4], data...)))
		if err != nil {
			return
		}
		if again, err := ParseToken(token.Text()); err != nil || again.Text() != token.Text() || len(token.Hub.Public()) > maxURLs {
			t.Errorf("it does not survive printing: %v", err)
		}
	})
}
