package authority_test

import (
	"crypto/ed25519"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
)

// party is a member with a replica of its own.
type party struct {
	t     *testing.T
	key   ed25519.PrivateKey
	store *journal.Store
}

func found(t *testing.T) party {
	p := party{t, keys.New(), journaltest.Open(t, journal.Options{})}
	p.append(authority.Found(p.key, authority.Profile{Name: "founder"}))
	return p
}

func (p party) append(d journal.Draft) *journal.Event { return journaltest.Append(p.t, p.store, d) }
func (p party) note() *journal.Event                  { return p.append(journaltest.Note(p.key, "text")) }
func (p party) remove(other party) *journal.Event {
	return p.append(authority.Remove(p.key, journal.KeyOf(other.key)))
}

func (p party) invite(i authority.Invitation) (ed25519.PrivateKey, *journal.Event) {
	secret := keys.New()
	i.Key = journal.KeyOf(secret)
	return secret, p.append(authority.Invite(p.key, i))
}

func (p party) admitWith(secret ed25519.PrivateKey) (party, *journal.Event) {
	member := party{p.t, keys.New(), journaltest.Open(p.t, journal.Options{Journal: p.store.ID()})}
	e := p.append(authority.Admit(p.key, authority.Apply(p.store.ID(), secret, member.key, authority.Profile{Name: "new"})))
	journaltest.Exchange(p.t, p.store, member.store)
	return member, e
}

func once(role authority.Role) authority.Invitation {
	return authority.Invitation{Role: role, Uses: 1, Expires: math.MaxInt64}
}

func (p party) admit(role authority.Role) party {
	secret, _ := p.invite(once(role))
	member, _ := p.admitWith(secret)
	return member
}

func (p party) roster() *authority.Roster {
	events, err := p.store.Critical()
	if err != nil {
		p.t.Fatal(err)
	}
	return authority.Fold(p.store.ID(), events)
}

// expect checks that, once they have all met, each party gives e this verdict ("" for valid).
func expect(e *journal.Event, verdict string, parties ...party) {
	t := parties[0].t
	t.Helper()
	var stores []*journal.Store
	for _, p := range parties {
		stores = append(stores, p.store)
	}
	journaltest.Exchange(t, stores...)
	for i, p := range parties {
		stored, err := p.store.Get(e.Hash)
		if err != nil {
			t.Fatal(err)
		}
		_, err = p.roster().Author(stored)
		if (err == nil) != (verdict == "") || err != nil && !strings.Contains(err.Error(), verdict) {
			t.Errorf("party %d judges %s as %v, want %q", i, e.Kind, err, verdict)
		}
	}
}

func TestAStrangersEventIsVoid(t *testing.T) {
	owner := found(t)
	stranger := party{t, keys.New(), owner.store}
	expect(stranger.note(), "not a member", owner)
	expect(stranger.append(authority.Found(stranger.key, authority.Profile{Name: "x"})), "first event", owner)
	expect(owner.note(), "", owner)
}

func TestWhoMayInviteAndRemoveWhom(t *testing.T) {
	roles := []authority.Role{authority.Reader, authority.Writer, authority.Admin, authority.Owner}
	allowed := map[authority.Role][]bool{
		authority.Reader: {false, false, false, false},
		authority.Writer: {false, false, false, false},
		authority.Admin:  {true, true, false, false},
		authority.Owner:  {true, true, true, true},
	}
	for _, actorRole := range roles {
		for i, targetRole := range roles {
			owner := found(t)
			actor := owner.admit(actorRole)
			target := owner.admit(targetRole)
			journaltest.Exchange(t, owner.store, actor.store)
			verdict := "may not"
			if allowed[actorRole][i] {
				verdict = ""
			}
			_, invitation := actor.invite(once(targetRole))
			expect(invitation, verdict, actor, owner)
			expect(actor.remove(target), verdict, actor, owner)
		}
	}
}

func TestAnInvitationIsSpentExpiresAndNeedsItsSecret(t *testing.T) {
	owner := found(t)
	secret, _ := owner.invite(once(authority.Writer))
	writer, first := owner.admitWith(secret)
	expect(first, "", owner)
	_, second := owner.admitWith(secret)
	expect(second, "has been used", owner)
	_, unknown := owner.admitWith(keys.New())
	expect(unknown, "no such invitation", owner)

	old, _ := owner.invite(authority.Invitation{Role: authority.Writer, Uses: 1, Expires: uint64(time.Now().Add(-time.Hour).UnixMilli())})
	_, late := owner.admitWith(old)
	expect(late, "has expired", owner)

	fresh, _ := owner.invite(once(authority.Writer))
	altered := authority.Apply(owner.store.ID(), fresh, keys.New(), authority.Profile{Name: "new"})
	altered.Member = journal.KeyOf(keys.New())
	expect(owner.append(authority.Admit(owner.key, altered)), "not signed", owner, writer)
	_, byWriter := writer.admitWith(fresh)
	expect(byWriter, "only an admin", owner, writer)
}

func TestASelfInvitationAddsAMachineToTheAgent(t *testing.T) {
	owner := found(t)
	reader := owner.admit(authority.Reader)
	secret, _ := reader.invite(authority.Invitation{Self: true, Role: authority.Owner, Uses: 1, Expires: math.MaxInt64})
	journaltest.Exchange(t, owner.store, reader.store)
	machine, _ := owner.admitWith(secret)
	m := owner.roster().Member(journal.KeyOf(machine.key))
	if m.Agent.ID != journal.KeyOf(reader.key) || m.Role != authority.Reader {
		t.Errorf("the machine acts for %s as %s", m.Agent.ID, m.Role)
	}
}

func TestARemovalVoidsWhatItHasNotSeen(t *testing.T) {
	owner := found(t)
	admin := owner.admit(authority.Admin)
	seen := admin.note()
	early := admin.admit(authority.Writer)
	journaltest.Exchange(t, owner.store, admin.store)

	unseen := admin.note()
	puppet := admin.admit(authority.Writer)
	owner.remove(admin)

	all := []party{owner, admin, early, puppet}
	expect(seen, "", all...)
	expect(unseen, "was removed", all...)
	expect(admin.note(), "was removed", all...)
	expect(puppet.note(), "not a member", all...)
	expect(early.note(), "", all...)
}

func TestAJuniorCannotEscapeByStrikingFirst(t *testing.T) {
	senior := found(t)
	junior := senior.admit(authority.Owner)
	writer := senior.admit(authority.Writer)
	journaltest.Exchange(t, senior.store, junior.store)

	againstSenior, againstWriter := junior.remove(senior), junior.remove(writer)
	byPuppet := junior.admit(authority.Owner)
	puppetStrike := byPuppet.remove(writer)
	expect(againstSenior, "came later", junior)
	removal := senior.remove(junior)

	all := []party{senior, junior, writer, byPuppet}
	expect(removal, "", all...)
	expect(againstWriter, "was removed", all...)
	expect(puppetStrike, "not a member", all...)
	expect(writer.note(), "", all...)
}

func TestAPromotionDoesNotReachBack(t *testing.T) {
	owner := found(t)
	writer := owner.admit(authority.Writer)
	_, early := writer.invite(once(authority.Reader))
	owner.append(authority.Promote(owner.key, journal.KeyOf(writer.key), authority.Admin))
	expect(early, "may not invite", owner, writer)
	_, late := writer.invite(once(authority.Reader))
	expect(late, "", owner, writer)
	expect(writer.append(authority.Promote(writer.key, journal.KeyOf(writer.key), authority.Owner)), "may not give", owner, writer)
}

func TestLeavingTakesNothingBack(t *testing.T) {
	owner := found(t)
	member := owner.admit(authority.Writer)
	elsewhere := party{t, member.key, owner.store}
	concurrent := elsewhere.note()
	member.append(authority.Leave(member.key))
	expect(member.note(), "had left", owner, member)
	expect(concurrent, "", owner, member)
}

func TestThreeHubsServeOrOne(t *testing.T) {
	owner := found(t)
	parties := []party{owner, owner.admit(authority.Admin), owner.admit(authority.Admin), owner.admit(authority.Admin)}
	offer := func(i int) {
		hub := authority.Hub{Member: journal.KeyOf(parties[i].key), URLs: []string{fmt.Sprint(i)}, Route: "route"}
		owner.append(authority.Declare(parties[i].key, hub, false))
	}
	for _, step := range []struct {
		do   func()
		want string
	}{
		{func() { offer(0) }, "0"},
		{func() { offer(1) }, "0"},
		{func() { offer(2) }, "012"},
		{func() { offer(3) }, "012"},
		{func() { owner.remove(parties[1]) }, "023"},
		{func() {
			owner.append(authority.Declare(owner.key, authority.Hub{Member: journal.KeyOf(owner.key)}, false))
		}, "2"},
	} {
		step.do()
		var got strings.Builder
		for _, hub := range owner.roster().Hubs().Active {
			got.WriteString(hub.URLs[0])
		}
		if got.String() != step.want {
			t.Errorf("the active hubs are %s, want %s", got.String(), step.want)
		}
	}
}

func TestARevokedInvitationAdmitsNobodyLater(t *testing.T) {
	owner := found(t)
	admin, writer := owner.admit(authority.Admin), owner.admit(authority.Writer)
	secret, _ := owner.invite(authority.Invitation{Role: authority.Writer, Uses: 9, Expires: math.MaxInt64})
	forAdmins, _ := owner.invite(once(authority.Admin))
	_, before := owner.admitWith(secret)
	journaltest.Exchange(t, owner.store, admin.store, writer.store)

	expect(writer.append(authority.Revoke(writer.key, journal.KeyOf(secret))), "may not revoke", owner, admin, writer)
	expect(admin.append(authority.Revoke(admin.key, journal.KeyOf(forAdmins))), "may not revoke", owner, admin, writer)
	expect(admin.append(authority.Revoke(admin.key, journal.KeyOf(secret))), "", owner, admin, writer)
	_, after := owner.admitWith(secret) // as a hub that checks nothing would
	expect(before, "", owner, admin, writer)
	expect(after, "revoked", owner, admin, writer)
}
