package letter

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
)

// An address that is read is not taken for a name, and reads the same once it is printed and wrapped.
func FuzzAddress(f *testing.F) {
	address := Address{Key: journal.KeyOf(testKey(1)), Pass: sync.Pass{Hub: sync.Address{URLs: []string{"tls://127.0.0.1:7420"}}}}
	f.Add(address.Text(), codec.Encode(address))
	f.Add("tcp:127.0.0.1:7420", []byte{0xa0})
	f.Fuzz(func(t *testing.T, typed string, body []byte) {
		sum := blake3.Sum256(body)
		// The second has the right checksum, which the first would seldom have.
		for _, text := range []string{typed, addressPrefix + base64.RawURLEncoding.EncodeToString(slices.Concat(sum[:4], body))} {
			a, err := ParseAddress(text)
			if err != nil {
				continue
			}
			printed := a.Text()
			again, err := ParseAddress(printed[:20] + "\r\n  " + printed[20:])
			if err != nil || again.Text() != printed || !LooksLikeAddress(printed) || strings.ContainsAny(printed, " \"'$") {
				t.Fatalf("%s reads as %+v, %v", printed, again, err)
			}
		}
	})
}

// Whatever grants an agent has seen, a peer may ask only for what the agent has granted to someone, and has not let
// expire. A grant keeps its name when it is sent on, whatever its signature.
func FuzzGrants(f *testing.F) {
	me, friend, stranger, now := journal.Key{1}, journal.Key{2}, journal.Key{3}, time.UnixMilli(1000)
	f.Add(codec.Encode([]Grant{
		{Issuer: me, Subject: friend, Caps: []string{protocol.CapIntroduce, protocol.CapReadFile}, Expires: 2000},
		{Issuer: friend, Subject: stranger, Audience: me, Caps: []string{protocol.CapReadFile, protocol.CapExec}, Expires: 2000},
		{Issuer: me, Subject: stranger, Caps: []string{protocol.CapWriteFile}, Expires: 1000},
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		grants, err := codec.Decode[[]Grant](data)
		if err != nil {
			return
		}
		a := Authority{Agent: me, Now: now, AgentOf: func(key journal.Key) journal.Key { return key }}
		var given []string
		for _, g := range grants {
			if a.Grants = append(a.Grants, Known{Grant: g}); g.Issuer == me && g.Expires > now.UnixMilli() {
				given = append(given, g.Caps...)
			}
			again, err := codec.Decode[Grant](codec.Encode(g))
			if again.Signature = []byte("another"); err != nil || again.Hash() != g.Hash() {
				t.Fatalf("%+v reads as %+v, %v", g, again, err)
			}
		}
		for _, g := range grants {
			caps := a.CapsOf(g.Subject)
			if slices.ContainsFunc(caps, func(c string) bool { return !slices.Contains(given, c) }) {
				t.Fatalf("%s may ask for %q, but only %q was granted", g.Subject, caps, given)
			}
			if slices.Reverse(a.Grants); !slices.Equal(a.CapsOf(g.Subject), caps) {
				t.Fatalf("what %s may ask for depends on the order", g.Subject)
			}
		}
	})
}
