package workspace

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
	"github.com/awp/awp/workspace/internal/letter"
)

// Policy says which requests the daemon serves for an agent. A copy of its folder serves none.
type Policy struct {
	// Serve holds some of exec, fs:read and fs:write. Root is the folder that they work in.
	Serve []string `json:"serve,omitempty"`
	Root  string   `json:"root,omitempty"`
	// Trust are the keys whose grants count as the agent's own.
	Trust []journal.Key `json:"trust,omitempty"`
}

// A presentation is how an agent appears to its peers from one replica.
type presentation struct {
	About   string `json:"about,omitempty"`
	Harness string `json:"harness,omitempty"`
	Model   string `json:"model,omitempty"`
	// Rotations counts the addresses that it has given up.
	Rotations int `json:"rotations,omitempty"`
	Policy
}

func (m mailbox) presentation() presentation { return m.settings.Presentations[m.actor.id()] }

func (m mailbox) policy() Policy { return m.presentation().Policy }

func (m mailbox) ticket() sync.Ticket {
	serial := blake3.Sum256(fmt.Append(nil, m.actor.id(), m.presentation().Rotations))
	return sync.NewTicket(m.store.ID(), m.key, [8]byte(serial[:]))
}

// address is empty if the swarm has no hub of its own.
func (m mailbox) address() string {
	hubs := m.roster.Hubs()
	if len(hubs.Active) == 0 && m.settings.exists() {
		hubs.Active = append(hubs.Active, m.settings.declaration(m.key))
	}
	hub := sync.AddressOf(hubs)
	if hub.Declared = (journal.Hash{}); len(hub.Pins) == 0 {
		return ""
	}
	return letter.Address{Pass: sync.Pass{Hub: hub, Ticket: m.ticket()}, Key: m.actor.id(), Sealing: machineSecret(m.actor.key).Key()}.Text()
}

func (m mailbox) card(withAddress bool) letter.Card {
	card := letter.Card{Key: m.actor.id(), Name: m.me.Agent.Name, About: m.presentation().About}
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
	Policy
	ShareWith []Contact `json:"share_with,omitempty"`
	// Unread leaves out the Notices. Outbox counts the letters that have not been acknowledged.
	Unread  int `json:"unread"`
	Notices int `json:"notices"`
	Outbox  int `json:"outbox"`
}

func (m mailbox) self() Self {
	p := m.presentation()
	s := Self{
		Key: m.Agent, Short: keys.Short(m.Agent), Name: m.me.Agent.Name, About: p.About, Harness: p.Harness, Model: p.Model,
		Addresses: distinct([]string{m.address()}), Policy: p.Policy, ShareWith: m.contacts(m.Hosts()),
	}
	for _, u := range m.Unread() {
		if u.Notice {
			s.Notices++
		} else {
			s.Unread++
		}
	}
	for _, peer := range m.Peers() {
		s.Outbox += len(m.Outbox(peer.Key))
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

var presentOperation = postal("mail.present", func(m mailbox, req PresentRequest) (_ Self, err error) {
	was := m.presentation()
	p := was
	p.About, p.Harness, p.Model = *cmp.Or(req.About, &p.About), *cmp.Or(req.Harness, &p.Harness), *cmp.Or(req.Model, &p.Model)
	if text := p.About + p.Harness + p.Model; len(text) > 2000 || letter.Inline(text) != text {
		return Self{}, failf(CodeInvalid, "a description, a harness and a model are each one short line of text")
	} else if err := m.screenTexts("the description", [][]byte{[]byte(p.About)}, []byte(was.About)); err != nil {
		return Self{}, err
	} else if p.Policy, err = m.policyFrom(req); err != nil {
		return Self{}, err
	}
	if req.Rotate {
		p.Rotations++
	}
	if !reflect.DeepEqual(p, was) {
		m.ring()
		err = m.amendLocked(func(s *settings) {
			s.Presentations = maps.Collect(maps.All(s.Presentations))
			s.Presentations[m.actor.id()] = p
		})
	}
	if err == nil {
		err = m.announceService()
	}
	return m.self(), err
})

// Present changes how the acting agent appears to its peers from this replica, and returns that.
func (w *Workspace) Present(ctx context.Context, req PresentRequest) (Self, error) {
	if req.Root != nil && *req.Root != "" {
		at, err := At(*req.Root)
		if err != nil {
			return Self{}, err
		}
		req.Root = &at.root
	}
	return presentOperation.call(ctx, w, req)
}

func (m mailbox) policyFrom(req PresentRequest) (Policy, error) {
	p := m.policy()
	if req.Trust != nil {
		p.Trust = nil
		for _, name := range distinct(*req.Trust) {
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
	p.Serve, p.Root = distinct(strings.Fields(strings.ToLower(strings.Join(*cmp.Or(req.Serve, &p.Serve), " ")))), *cmp.Or(req.Root, &p.Root)
	contains := func(outer, inner string) bool {
		relative, err := filepath.Rel(outer, inner)
		return err == nil && filepath.IsLocal(relative)
	}
	switch info, err := os.Stat(p.Root); {
	case len(p.Serve) == 0:
	case slices.ContainsFunc(p.Serve, func(c string) bool {
		return c != protocol.CapExec && c != protocol.CapReadFile && c != protocol.CapWriteFile
	}):
		return p, failf(CodeInvalid, "the daemon serves only exec, fs:read and fs:write")
	case err != nil || !info.IsDir():
		return p, failf(CodeInvalid, "give the folder that requests work in, as in --root ./shared")
	case contains(p.Root, m.inside()) || contains(m.inside(), p.Root) || contains(p.Root, string(m.properHome())) || contains(string(m.properHome()), p.Root):
		return p, failf(CodeInvalid, "the root %s would lay open this workspace's keys; choose a folder that holds neither .awp nor .git", p.Root)
	}
	return p, nil
}

// Personal returns the user's own workspace, for letters outside any other: $AWP_HOME, or else awp in the user's
// data folder. It need not exist yet.
func Personal() (*Workspace, error) {
	if dir := os.Getenv("AWP_HOME"); dir != "" {
		return At(dir)
	} else if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return At(filepath.Join(dir, "awp"))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, failf(CodeNoWorkspace, "%v; set AWP_HOME to a folder", err)
	}
	return At(filepath.Join(home, ".local", "share", "awp"))
}

// HasJournal reports whether the workspace has one, so that using it adopts nothing.
func (w *Workspace) HasJournal() bool { return w.hasJournal() }
