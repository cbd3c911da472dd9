package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/workspace"
)

func (m *machine) member(name string) workspace.Member {
	m.t.Helper()
	members := ask[workspace.MembersResult](m, "members").Members
	return members[slices.IndexFunc(members, func(m workspace.Member) bool { return m.Name == name })]
}

func (m *machine) key() string {
	members := ask[workspace.MembersResult](m, "members").Members
	return members[slices.IndexFunc(members, func(m workspace.Member) bool { return m.Here })].DID.String()
}

func (m *machine) isConnected() bool { return ask[workspace.Status](m, "status").Hub.Connected }

func TestInvitationsRunOut(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	fleet := hub.invite("--uses", "2")
	newMachine(t).join(fleet, "--name", "one")
	newMachine(t).join(fleet, "--name", "two")
	for reason, token := range map[string]string{"has been used": fleet, "has expired": hub.invite("--ttl", "1ms")} {
		refusal := newMachine(t).failure("join", token)
		contains(t, "the refusal", string(refusal.Code)+": "+refusal.Message, "refused: ", reason)
	}
}

func TestRemovalDisconnectsAndEndsLeases(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	admin, member := hub.admit("Admin", "--role", "admin"), hub.admit("Other")
	member.claim("t")
	equal(t, "a writer removing", member.failure("member", "remove", "admin").Code, workspace.CodeForbidden)
	equal(t, "an admin removing an owner", admin.failure("member", "remove", "founder").Code, workspace.CodeForbidden)
	equal(t, "an admin appointing an owner", admin.failure("member", "role", "other", "owner").Code, workspace.CodeForbidden)
	settle(member)
	hub.awp("down")
	equal(t, "removing without the hub's events", admin.failure("member", "remove", "other").Code, workspace.CodeNoHub)
	hub.awp("up")
	admin.awp("member", "remove", "other")
	hub.awp("task", "update", "p", "t", "--status", "pending")
	await(t, "it is disconnected", func() bool { return !member.isConnected() })
	contains(t, "its sync", member.failure("sync").Message, "not a member, or is no longer one")
	equal(t, "the next task", ask[workspace.ClaimResult](hub, "task", "next").Slug, "t")
	contains(t, "joining again", member.try("awp", "join", hub.invite()).stderr, "To join again, run awp leave")
	member.awp("leave")

	hub.awp("member", "role", "admin", "owner")
	settle(hub, admin)
	equal(t, "a junior owner removing a senior", admin.failure("member", "remove", "founder").Code, workspace.CodeForbidden)
	equal(t, "a further owner's invitee", admin.admit("Third", "--role", "owner").member("Third").Role, authority.Owner)
}

func TestALostMachineReadsNothingNew(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	lost, kept := hub.secondMachine(), hub.secondMachine()
	early := hub.invite("--self")
	hub.awp("memory", "log", "before")
	settle(hub, lost)
	lost.awp("down")
	hub.awp("member", "remove", lost.key())
	hub.awp("memory", "log", "from the hub")
	settle(hub, kept)
	kept.awp("memory", "log", "from another")
	late := newMachine(t).join(early)
	settle(kept, hub, late)
	agree(kept, hub, late)
	equal(t, "what a machine reads whose invitation is older", late.entries(), map[string]int{"before": 1, "from the hub": 1, "from another": 1})

	// Even with every event, as from a stolen backup of a third member's.
	hub.awp("down")
	thief, all := lost.alter(), hub.alter()
	journaltest.Ingest(t, thief.Store, journaltest.Encoded(t, all.Store)...)
	thief.close()
	all.close()
	equal(t, "what the lost one reads", strings.Count(fmt.Sprint(lost.rebuilt()), "** — "), 1)
}

func TestLeave(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	member := hub.admit("Other")
	member.claim("t")
	member.awp("down")
	member.awp("artifact", "create", "unsent")
	newMachine(t).copyFrom(member.dir).awp("leave")
	equal(t, "after a copy has left", fmt.Sprint(hub.task("t").Status, hub.member("Other").Removed), "in-progressfalse")
	member.awp("artifact", "commit", "unsent")
	equal(t, "the hub leaving", hub.failure("leave").Code, workspace.CodeRefused)
	hub.awp("down")
	equal(t, "with no hub to tell", member.failure("leave").Code, workspace.CodeNoHub)
	hub.awp("up")

	left := ask[workspace.LeaveResult](member, "leave")
	equal(t, "released", left.Released, []string{"projects/p/tasks/t.md"})
	settle(hub)
	equal(t, "its files", member.shared(), hub.shared())
	hub.awp("artifact", "show", "unsent")
	equal(t, "the task, and the member", fmt.Sprint(hub.task("t").Status, hub.member("Other").Removed), "pendingtrue")
	member.run("awp-replay", "verify", "-w", left.Archive)
	equal(t, "its hub afterwards", ask[workspace.Status](member, "status").Hub.Mode, workspace.Solo)
}

func TestPresenceAndMetrics(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member, sleeper := hub.admit("Other"), hub.admit("Sleeper")
	sleeper.awp("down")
	sleeper.awp("memory", "log", "unsent")
	equal(t, "unsent events", ask[workspace.Status](sleeper, "status").Hub.Unsent, 1)
	await(t, "the hub knows who is online", func() bool {
		return *member.member("Other").Presence != workspace.Presence{} && member.member("Founder").Presence.Online && !member.member("Sleeper").Presence.Online
	})
	contains(t, "status", member.awp("status"), "LAG", "online", "seen ")

	address := ask[workspace.UpResult](member, "up", "--metrics", "127.0.0.1:0").Metrics
	get := func(path string) string {
		res := must(http.Get("http://" + address + path))
		defer res.Body.Close()
		return res.Status + "\n" + string(must(io.ReadAll(res.Body)))
	}
	contains(t, "health", get("/healthz"), "200 OK")
	contains(t, "metrics", get("/metrics"), "\nawp_hub_connected 1\n", "\nawp_members 3\n", `awp_member_online{member="`+sleeper.key()+`"} 0`,
		`awp_operations_total{code="ok",operation="status"} 1`)
	hub.awp("down")
	await(t, "it reports the hub's absence", func() bool { return strings.Contains(get("/healthz"), "503 Service Unavailable\nnot connected") })
}

func TestSIGTERMSendsTheLastSave(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member := hub.secondMachine()
	member.awp("down")
	cmd := member.command("awp", "daemon")
	check(cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	await(t, "it is connected", member.isConnected)
	member.save("MEMORY.md", "at the last moment\n")
	signal(cmd.Process.Pid, syscall.SIGTERM)
	check(cmd.Wait())
	settle(hub)
	equal(t, "the file on the hub", hub.read("MEMORY.md"), "at the last moment\n")
	member.awp("doctor")
}

func (m *machine) invitations(flags ...string) map[string]workspace.InvitationState {
	states := map[string]workspace.InvitationState{}
	for _, i := range ask[workspace.InvitationsResult](m, append([]string{"invite", "list"}, flags...)...).Invitations {
		states[i.ID] = i.State
	}
	return states
}

func TestInvitationsCanBeTakenBack(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	issue := func(m *machine, flags ...string) workspace.Invitation {
		return ask[workspace.Invitation](m, append([]string{"invite"}, flags...)...)
	}
	isRefused := func(i workspace.Invitation) {
		t.Helper()
		refusal := newMachine(t).failure("join", i.Token)
		contains(t, "a join", string(refusal.Code)+refusal.Message, "refused", "revoked")
	}
	unused, fleet, kept, brief := issue(hub), issue(hub, "--uses", "9"), issue(hub, "--uses", "9"), issue(hub, "--ttl", "1ms")
	writer := newMachine(t).join(fleet.Token, "--name", "Writer")
	newMachine(t).join(kept.Token, "--name", "Kept")
	own := issue(writer, "--self")

	equal(t, "a writer revoking another's", writer.failure("invite", "revoke", unused.ID).Code, workspace.CodeForbidden)
	equal(t, "an unknown id", hub.failure("invite", "revoke", "ffff").Code, workspace.CodeNotFound)
	writer.awp("down")
	writer.awp("invite", "revoke", own.Token)
	isRefused(own)
	hub.awp("invite", "revoke", strings.ToUpper(unused.ID))
	isRefused(unused)

	hub.awp("member", "remove", "writer")
	isRefused(fleet)
	hub.awp("member", "remove", "kept", "--keep-invitation")
	agree(hub, newMachine(t).join(kept.Token))
	want := map[string]workspace.InvitationState{unused.ID: "revoked", fleet.ID: "revoked", own.ID: "revoked", kept.ID: "open"}
	equal(t, "invitations", hub.invitations(), want)
	want[brief.ID] = "expired"
	equal(t, "all invitations", hub.invitations("--all"), want)
	equal(t, "a token in the list", strings.Contains(hub.awp("invite", "list", "--json"), "awp-invite-"), false)
}
