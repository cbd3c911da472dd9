package mail

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

func (m mailbox) presentation() home.Presentation {
	return m.tx.Replica.Settings().Presentations[m.tx.Actor.ID()]
}

func (m mailbox) policy() home.Policy { return m.presentation().Policy }

func (m mailbox) ticket() sync.Ticket {
	serial := blake3.Sum256(fmt.Append(nil, m.tx.Actor.ID(), m.presentation().Rotations))
	return sync.NewTicket(m.tx.Store.ID(), m.tx.Replica.Key, [8]byte(serial[:]))
}

// address is empty if the swarm has no hub of its own.
func (m mailbox) address() string {
	hubs := m.tx.Roster.Hubs()
	if len(hubs.Active) == 0 && m.tx.Replica.Settings().Exists() {
		hubs.Active = append(hubs.Active, m.tx.Replica.Settings().Declaration(m.tx.Replica.Key))
	}
	hub := sync.AddressOf(hubs)
	if hub.Declared = (journal.Hash{}); len(hub.Pins) == 0 {
		return ""
	}
	return letter.Address{
		Pass: sync.Pass{Hub: hub, Ticket: m.ticket()}, Key: m.tx.Actor.ID(),
		Sealing: replica.MachineSecret(m.tx.Actor.Key).Key(),
	}.Text()
}

func (m mailbox) card(withAddress bool) letter.Card {
	card := letter.Card{Key: m.tx.Actor.ID(), Name: m.tx.Me.Agent.Name, About: m.presentation().About}
	if withAddress {
		card.Address = m.address()
	}
	return card
}

// Self is the acting agent as a party to letters.
type Self struct {
	Key     journal.Key `json:"key"`
	Short   string      `json:"short"`
	Name    string      `json:"name"`
	About   string      `json:"about,omitempty"`
	Harness string      `json:"harness,omitempty"`
	Model   string      `json:"model,omitempty"`
	// Addresses has one once the replica has a hub. It is a secret: whoever has it can write to the agent.
	Addresses []string `json:"addresses"`
	home.Policy
	ShareWith []Contact `json:"share_with,omitempty"`
	// Unread leaves out the Notices. Outbox counts the letters that have not been acknowledged.
	Unread  int `json:"unread"`
	Notices int `json:"notices"`
	Outbox  int `json:"outbox"`
}

func (m mailbox) self() Self {
	p := m.presentation()
	s := Self{
		Key: m.box.Agent, Short: keys.Short(m.box.Agent), Name: m.tx.Me.Agent.Name, About: p.About, Harness: p.Harness,
		Model:     p.Model,
		Addresses: input.Distinct([]string{m.address()}), Policy: p.Policy, ShareWith: m.contacts(m.box.Hosts()),
	}
	if m.tx.Job.IsRemote { // the address would outlast the token
		s.Addresses, s.Policy = []string{}, home.Policy{}
	}
	for _, u := range m.box.Unread() {
		if u.Notice {
			s.Notices++
		} else {
			s.Unread++
		}
	}
	for _, peer := range m.box.Peers() {
		s.Outbox += len(m.box.Outbox(peer.Key))
	}
	return s
}

// PresentRequest is the request of [Workspace.Present]. What is nil stays as it is.
type PresentRequest struct {
	About, Harness, Model *string
	// Serve, Root and Trust make the [Policy]. Trust takes keys, or the names of peers.
	Serve, Trust *[]string
	Root         *string
	// Rotate replaces the address. The old one then works only for the peers that have used it.
	Rotate bool
}

var presentStep = mailOperation("mail.present", op.Reads, func(m mailbox, req PresentRequest) (_ Self, err error) {
	was := m.presentation()
	p := was
	p.About, p.Harness, p.Model = *cmp.Or(req.About, &p.About), *cmp.Or(req.Harness,
		&p.Harness), *cmp.Or(req.Model, &p.Model)
	if text := p.About + p.Harness + p.Model; len(text) > 2000 || letter.Inline(text) != text {
		return Self{}, op.Invalidf("a description, a harness and a model must each be one short line of text")
	} else if err := m.tx.Job.ScreenTexts("the description", [][]byte{[]byte(p.About)}, []byte(was.About)); err != nil {
		return Self{}, err
	} else if p.Policy, err = m.policyFrom(req); err != nil {
		return Self{}, err
	}
	if req.Rotate {
		p.Rotations++
	}
	if m.tx.Job.IsSandboxed && !reflect.DeepEqual(p.Policy, was.Policy) {
		return Self{}, op.Sandboxed("change what the daemon serves, or whom it trusts")
	} else if !reflect.DeepEqual(p, was) {
		if err := m.tx.Replica.MustWrite(); err != nil {
			return Self{}, err
		}
		m.live.announceChange()
		err = m.tx.Replica.Amend(func(s *home.Settings) {
			s.Presentations = maps.Collect(maps.All(s.Presentations))
			s.Presentations[m.tx.Actor.ID()] = p
		})
	}
	if err != nil {
		return Self{}, err
	}
	err = m.announceService()
	return m.self(), err
})

// PresentOp changes how the acting agent appears to its peers from this replica, and returns that.
var PresentOp = op.Declare("mail.present", op.Writes|op.Letters,
	func(ctx context.Context, w *op.Handle, req PresentRequest) (Self, error) {
		if req.Root != nil && *req.Root != "" {
			at, err := op.At(*req.Root)
			if err != nil {
				return Self{}, err
			}
			req.Root = &at.Root
		}
		return presentStep.Call(ctx, w, req)
	})

func (m mailbox) policyFrom(req PresentRequest) (home.Policy, error) {
	p := m.policy()
	if req.Trust != nil {
		p.Trust = nil
		for _, name := range input.Distinct(*req.Trust) {
			peer, err := m.peerNamed(name)
			if err != nil && peer.Key.UnmarshalText([]byte(name)) != nil {
				return p, err
			}
			p.Trust = append(p.Trust, m.principal(peer.Key))
		}
	}
	if req.Serve == nil && req.Root == nil {
		return p, nil
	}
	p.Serve = input.Distinct(strings.Fields(strings.ToLower(strings.Join(*cmp.Or(req.Serve, &p.Serve), " "))))
	p.Root = *cmp.Or(req.Root, &p.Root)
	contains := func(outer, inner string) bool {
		relative, err := filepath.Rel(outer, inner)
		return err == nil && filepath.IsLocal(relative)
	}
	switch info, err := os.Stat(p.Root); {
	case len(p.Serve) == 0:
	case slices.ContainsFunc(p.Serve, func(c string) bool {
		return c != protocol.CapExec && c != protocol.CapReadFile && c != protocol.CapWriteFile
	}):
		return p, op.Invalidf("the daemon serves only exec, fs:read and fs:write")
	case err != nil || !info.IsDir():
		return p, op.Invalidf("give the folder that requests work in, as in --root ./shared")
	case contains(p.Root, m.tx.Replica.Layout.Inside()) || contains(m.tx.Replica.Layout.Inside(), p.Root) || contains(
		p.Root, string(m.tx.Replica.Layout.ProperHome())) || contains(string(m.tx.Replica.Layout.ProperHome()), p.Root):
		return p, op.Invalidf(
			"the root %s would expose this workspace's keys; choose a folder that holds neither .awp nor .git", p.Root)
	}
	return p, nil
}

// SelfOf describes the acting agent.
func SelfOf(j *replica.Job) (Self, error) {
	return atMailbox(j, func(m mailbox) (Self, error) { return m.self(), nil })
}
