package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

func (m *machine) peer(name string) workspace.Peer {
	peers := ask[[]workspace.Peer](m, "peers")
	return peers[slices.IndexFunc(peers, func(p workspace.Peer) bool { return p.Name == name })]
}

func TestAPeerCanBeBlocked(t *testing.T) {
	t.Parallel()
	for name, meet := range map[string]func(own, peer *machine){
		"that dials":      func(own, peer *machine) { peer.connect(own) },
		"that is dialled": func(own, peer *machine) { own.connect(peer) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own, peer := initialised(t), stranger(t, "Peer")
			meet(own, peer)
			thread := peer.send("founder", "first", "--wait-ack", ample.String()).Thread
			peer.delivered()
			own.secondMachine().awp("block", "peer", "--json")
			await(t, "the block reaches the machine that the peer knows", func() bool { return own.peer("Peer").Blocked })
			equal(t, "a letter to it", own.failure("send", "peer", "hello").Code, workspace.CodeForbidden)
			own.awp("down")
			own.awp("up")
			peer.send("-t", thread, "second", "--wait-ack", "0")
			await(t, "the peer is cut off", func() bool {
				p := peer.peer("Founder")
				return !p.Connected && (!p.Outbound || strings.Contains(p.DialError, "blocked"))
			})
			equal(t, "while it is blocked", own.story(thread), []string{"in first"})

			own.awp("unblock", "peer")
			peer.delivered()
			equal(t, "once it is unblocked", own.story(thread), []string{"in first", "in second"})
		})
	}
}

func TestAPeerHasAnAllowance(t *testing.T) {
	t.Parallel()
	own := initialised(t)
	peer := stranger(t, "Peer").connect(own)
	equal(t, "its allowance at first", own.peer("Peer").Allowance, 256<<20)
	own.admit("Member")
	contains(t, "blocking a member", own.failure("block", "member").Message, "awp member remove")
	own.awp("unblock", "peer", "--allowance", "1MiB")
	peer.save("file", strings.Repeat("x", 600<<10))
	thread := peer.send("founder", "first", "--file", "file", "--wait-ack", ample.String()).Thread
	peer.send("-t", thread, "second", "--file", "file", "--wait-ack", "0")
	await(t, "the peer is told", func() bool {
		return strings.Contains(peer.awp("status"), "refuses your letters: your letters are past")
	})
	equal(t, "what has come", own.story(thread), []string{"in first"})
	contains(t, "the status", own.awp("status"), "used up its allowance", "awp unblock")

	own.awp("unblock", "peer")
	peer.delivered()
	equal(t, "with a new allowance", own.story(thread), []string{"in first", "in second"})
	equal(t, "the health then", ask[workspace.Status](own, "status").Health.Warnings, []string{})
}
