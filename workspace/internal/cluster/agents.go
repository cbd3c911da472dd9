package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// AgentRequest is the request of [Workspace.AddAgent].
type AgentRequest struct {
	Name string `json:"name"`
	// Role is by default writer.
	Role authority.Role `json:"role,omitempty" help:"reader, writer, admin or owner"`
}

// AddAgentOp admits a further agent whose key is on this replica, with its files under agents/. It takes an admin
// or an owner, and fails with [CodeExists] if the name is taken. To act as it, set [Workspace.Agent].
var AddAgentOp = replica.Write("agent.add", addAgent).
	Command("agent add NAME", "Add an agent whose key is kept on this replica; use --as NAME to act as that agent", "Reviewer").
	With(AgentRequest{Role: authority.Writer})

func addAgent(tx *replica.Txn, req AgentRequest) (Member, error) {
	req.Name = strings.TrimSpace(req.Name)
	admitted, err := tx.Store.Retried(tx.Actor.ID(), tx.Job.ID)
	if err == nil && admitted == nil {
		err = admitAgent(tx, req)
	}
	if err != nil {
		return Member{}, err
	}
	added, err := tx.Replica.ActorNamed(req.Name)
	if err != nil {
		return Member{}, err
	}
	var drafts []journal.Draft
	for _, s := range scaffold.AgentFiles(req.Name, added.ID(), tx.Now) {
		drafts = append(drafts, tx.Job.Identify(added.Author.Event(projection.NewFile(s.Path, s.Content)), s.Path))
	}
	if _, err := tx.Append(drafts...); err != nil {
		return Member{}, err
	}
	tx.WriteFiles()
	members, err := ListMembers(tx.Replica)
	if err != nil {
		return Member{}, err
	}
	return members[slices.IndexFunc(members, func(m Member) bool { return m.DID == added.ID() })], nil
}

func admitAgent(tx *replica.Txn, req AgentRequest) error {
	admin, err := tx.Job.Member()
	if err != nil {
		return err
	}
	members, err := ListMembers(tx.Replica)
	if err != nil {
		return err
	}
	if err := op.Invalid(authority.CheckName(req.Name)); err != nil {
		return err
	}
	if err := input.CheckGivenName(req.Name); err != nil {
		return err
	}
	_, notLocal := tx.Replica.ActorNamed(req.Name)
	if notLocal == nil || slices.ContainsFunc(members, func(m Member) bool {
		return !m.Removed && strings.EqualFold(m.Name, req.Name)
	}) {
		return op.Failf(op.CodeExists, "there is already an agent %q; choose another name", req.Name)
	}
	pass := keys.New()
	agent := home.Agent{Seed: home.Secret(keys.New().Seed()), Secret: home.Secret(journal.NewSealingSecret())}
	terms := authority.Invitation{
		Key: journal.KeyOf(pass), Role: cmp.Or(req.Role, authority.Writer), Uses: 1,
		Expires: uint64(tx.Now.Add(time.Hour).UnixMilli()),
	}
	if err := terms.Check(admin); err != nil {
		return op.Failf(op.CodeForbidden, "%v; ask an admin for an invitation, and run awp join with it in a separate folder", err)
	}
	// The key is stored first: one that was never admitted does no harm, and an admitted one that is lost would.
	if err := tx.Replica.Amend(func(s *home.Settings) { s.Agents = append(slices.Clip(s.Agents), agent) }); err != nil {
		return err
	}
	profile := replica.ProfileOf(agent.Key(), req.Name, journal.SealingSecret(agent.Secret).Key())
	admission := authority.Admit(tx.Actor.Key, authority.Apply(tx.Store.ID(), pass, agent.Key(), profile))
	admission.ID = tx.Job.ID
	if _, err := tx.Append(authority.Invite(tx.Actor.Key, terms), admission); err != nil {
		return err
	}
	return tx.AddActor(agent)
}
