package replica

import (
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/workspace/internal/op"
)

// MembersNamed returns the present members that a [MemberRequest] names. They are all of one agent.
func (r *Replica) MembersNamed(name string) (named []*authority.Member, err error) {
	roster, err := r.Roster()
	if err != nil {
		return nil, err
	}
	return membersNamed(roster, name, roster.Removed)
}

// AgentEverNamed returns the agent that has a name or a key or, failing that, a removed one that had it.
func (tx *Txn) AgentEverNamed(name string) (*authority.Agent, error) {
	named, err := membersNamed(tx.Roster, name, tx.Roster.Removed)
	if op.HasCode(err, op.CodeNotFound) {
		named, err = membersNamed(tx.Roster, name, func(journal.Key) bool { return false })
	}
	if err != nil {
		return nil, err
	}
	return named[0].Agent, nil
}

func membersNamed(roster *authority.Roster, name string, isLeftOut func(journal.Key) bool) (named []*authority.Member, err error) {
	const enough = 8
	folders := roster.Folders()
	for _, matches := range []func(*authority.Member) bool{ // keys first, so that no name can pass for one
		func(m *authority.Member) bool { return len(name) >= enough && strings.HasSuffix(m.Key.String(), name) },
		func(m *authority.Member) bool {
			return strings.EqualFold(name, m.Agent.Name) || name == path.Base(folders[m.Agent.ID])
		},
	} {
		named = slices.DeleteFunc(slices.Clone(roster.Members()), func(m *authority.Member) bool {
			return isLeftOut(m.Key) || !matches(m)
		})
		if slices.ContainsFunc(named, func(m *authority.Member) bool { return m.Agent != named[0].Agent }) {
			return nil, op.Invalidf("several agents are called %q; give a key, from awp members", name)
		} else if len(named) > 0 {
			return named, nil
		}
	}
	return nil, op.Failf(op.CodeNotFound, "there is no member %.100q; awp members lists them", name)
}

// AgentNamed returns the agent that has a DID or, as people write in a DID's place, a name. Otherwise it returns nil.
func (tx *Txn) AgentNamed(text string) *authority.Agent {
	var key journal.Key
	switch {
	case text == "":
	case !strings.HasPrefix(text, "did:"):
		if named, err := tx.Replica.MembersNamed(text); err == nil {
			return named[0].Agent
		}
	case key.UnmarshalText([]byte(text)) == nil && tx.Roster.Member(key) != nil:
		return tx.Roster.Member(key).Agent
	}
	return nil
}

// DIDOf returns the DID of the agent that a text names. Any other text stays, as other tools store whatever they are
// given.
func (tx *Txn) DIDOf(text string) (string, error) {
	if text == "" || strings.HasPrefix(text, "did:") {
		return text, nil
	}
	named, err := tx.Replica.MembersNamed(text)
	if op.HasCode(err, op.CodeNotFound) {
		tx.Warn("%.100q is neither a DID nor a member's name; awp members lists the members", text)
		return text, nil
	} else if err != nil {
		return text, err
	}
	return named[0].Agent.ID.String(), nil
}

// OwnSlug is [Txn.SlugOf] the acting agent.
func (tx *Txn) OwnSlug() string {
	if tx.slug == "" {
		tx.slug = tx.SlugOf(tx.Me.Agent.ID)
	}
	return tx.slug
}

// SlugOf returns the name of an agent's folder.
func (tx *Txn) SlugOf(agent journal.Key) string {
	return path.Base(tx.Roster.Folders()[agent])
}

// IsGone reports whether a DID is that of an agent whose machines have all been removed.
func (tx *Txn) IsGone(did string) bool {
	var key journal.Key
	return did != "" && key.UnmarshalText([]byte(did)) == nil && tx.Roster.Removed(key) &&
		!slices.ContainsFunc(tx.Roster.Members(), func(m *authority.Member) bool {
			return m.Agent == tx.Roster.Member(key).Agent && !tx.Roster.Removed(m.Key)
		})
}

// AgentIn returns a member's agent, or zero.
func AgentIn(roster *authority.Roster, member journal.Key) (agent journal.Key) {
	if m := roster.Member(member); m != nil {
		agent = m.Agent.ID
	}
	return agent
}

// AgentOf is [AgentIn] its roster.
func (r *Replica) AgentOf(member journal.Key) (agent journal.Key) {
	if roster, err := r.Roster(); err == nil {
		agent = AgentIn(roster, member)
	}
	return agent
}

// NameIn returns the name of the member with a DID, or "".
func NameIn(roster *authority.Roster, did string) string {
	if key, err := keys.ParseDID(did); err == nil && roster.Member(key) != nil {
		return roster.Member(key).Agent.Name
	}
	return ""
}
