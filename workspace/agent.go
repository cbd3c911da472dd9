package workspace

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
)

// An actor is a member whose key is on this replica.
type actor struct {
	key    ed25519.PrivateKey
	author *projection.Author
}

func (a actor) id() journal.Key { return journal.KeyOf(a.key) }

// storedAgent is a further agent of a replica.
type storedAgent struct {
	Seed   storedSecret `json:"seed"`
	Secret storedSecret `json:"secret"`
}

func (s storedAgent) key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(s.Seed[:]) }

func (s storedAgent) member() journal.Key { return journal.KeyOf(s.key()) }

// host lets a further agent act on the replica.
func (r *replica) host(s storedAgent) error {
	author, err := projection.NewAuthor(s.key(), journal.SealingSecret(s.Secret).Key())
	if err == nil {
		r.further = append(r.further, actor{s.key(), author})
		r.directory.AddAuthor(author)
	}
	return err
}

// holds reports whether a member's key is on this replica.
func (r *replica) holds(member journal.Key) bool {
	s := r.currentSettings()
	return member == s.Member || slices.ContainsFunc(s.Agents, func(a storedAgent) bool { return a.member() == member })
}

// actorNamed returns the local agent with a name, a folder or a DID. The caller holds the mutex.
func (r *replica) actorNamed(name string) (actor, error) {
	roster, err := r.state.Roster()
	if err != nil {
		return actor{}, err
	}
	var names []string
	folders := projection.Folders(roster)
	for _, a := range r.actors() {
		m := roster.Member(a.id())
		if m == nil {
			continue
		}
		if strings.EqualFold(name, m.Agent.Name) || name == path.Base(folders[m.Agent.ID]) || name == m.Agent.ID.String() || name == m.Key.String() {
			return a, nil
		}
		names = append(names, m.Agent.Name)
	}
	return actor{}, failf(CodeNotFound, "this replica has no agent %.100q, only %s; awp agent add makes one", name, strings.Join(names, ", "))
}

func (j *job) actAs(name string) (err error) {
	if j.actor = j.first; name != "" {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.actor, err = j.actorNamed(name)
	}
	return err
}

// member returns the acting member, if it may still act.
func (j *job) member() (*authority.Member, error) { return j.memberFor(j.actor) }

// AgentRequest is the request of [Workspace.AddAgent].
type AgentRequest struct {
	Name string `json:"name"`
	// Role is by default writer.
	Role authority.Role `json:"role,omitempty"`
}

var addAgentOperation = query("agent.add", (*desk).addAgent)

// AddAgent admits a further agent whose key is on this replica, with its files under agents/. It takes an admin
// or an owner, and fails with [CodeExists] if the name is taken. To act as it, set [Workspace.Agent].
func (w *Workspace) AddAgent(ctx context.Context, req AgentRequest) (Member, error) {
	return addAgentOperation.call(ctx, w, req)
}

func (d *desk) addAgent(req AgentRequest) (Member, error) {
	req.Name = strings.TrimSpace(req.Name)
	admitted, err := d.store.Retried(d.actor.id(), d.id)
	if err == nil && admitted == nil {
		err = d.admitAgent(req)
	}
	if err != nil {
		return Member{}, err
	}
	added, err := d.actorNamed(req.Name)
	if err != nil {
		return Member{}, err
	}
	var drafts []journal.Draft
	for _, s := range agentFiles(req.Name, added.id()) {
		drafts = append(drafts, d.identify(added.author.Event(projection.NewFile(s.path, s.content)), s.path))
	}
	if _, err := d.store.Append(drafts...); err != nil {
		return Member{}, err
	}
	findings, err := d.directory.Write()
	d.warnUnwritten(findings, err)
	members, err := d.members()
	if err != nil {
		return Member{}, err
	}
	return members[slices.IndexFunc(members, func(m Member) bool { return m.DID == added.id() })], nil
}

func (d *desk) admitAgent(req AgentRequest) error {
	admin, err := d.member()
	members, listErr := d.members()
	if err = cmp.Or(err, listErr, invalid(authority.CheckName(req.Name)), checkGivenName(req.Name)); err != nil {
		return err
	}
	_, notLocal := d.actorNamed(req.Name)
	if notLocal == nil || slices.ContainsFunc(members, func(m Member) bool { return !m.Removed && strings.EqualFold(m.Name, req.Name) }) {
		return failf(CodeExists, "there is already an agent %q; choose another name", req.Name)
	}
	pass, agent := keys.New(), storedAgent{storedSecret(keys.New().Seed()), storedSecret(journal.NewSealingSecret())}
	terms := authority.Invitation{Key: journal.KeyOf(pass), Role: cmp.Or(req.Role, authority.Writer), Uses: 1, Expires: uint64(d.now.Add(time.Hour).UnixMilli())}
	if err := terms.Check(admin); err != nil {
		return failf(CodeForbidden, "%v; ask an admin for an invitation, and join with it in a folder of its own", err)
	}
	// The key is stored first: one that was never admitted does no harm, and an admitted one that is lost would.
	if err := d.amendLocked(func(s *settings) { s.Agents = append(slices.Clip(s.Agents), agent) }); err != nil {
		return err
	}
	profile := profileOf(agent.key(), req.Name, journal.SealingSecret(agent.Secret).Key())
	admission := authority.Admit(d.actor.key, authority.Apply(d.store.ID(), pass, agent.key(), profile))
	admission.ID = d.id
	if _, err := d.store.Append(authority.Invite(d.actor.key, terms), admission); err != nil {
		return err
	}
	fold := d.settings.fold()
	d.state.SetMembers(fold.Members, fold.Secrets)
	return d.host(agent)
}
