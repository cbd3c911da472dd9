package e2e

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// withTasks gives a machine the project p, with some tasks.
func (m *machine) withTasks(slugs ...string) *machine {
	m.awp("project", "create", "p")
	for _, slug := range slugs {
		m.awp("task", "create", "p", slug)
	}
	return m
}

func (m *machine) claim(slug string, flags ...string) workspace.ClaimResult {
	m.t.Helper()
	return ask[workspace.ClaimResult](m, append([]string{"task", "claim", "p", slug, "--timeout", ample.String()}, flags...)...)
}

func (m *machine) task(slug string) workspace.TaskView {
	m.t.Helper()
	return ask[workspace.TaskView](m, "task", "show", "p", slug)
}

func (m *machine) conflicts() (reasons []projection.Reason) {
	for _, c := range ask[workspace.ConflictsResult](m, "conflicts").Conflicts {
		reasons = append(reasons, c.Reason)
	}
	return reasons
}

// race runs one command in many processes at once, spread over some machines.
func race(count int, machines []*machine, args ...string) []outcome {
	outcomes := make([]outcome, count)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() { outcomes[i] = machines[i%len(machines)].try("awp", args...) })
	}
	racers.Wait()
	return outcomes
}

func TestOneWinnerInEachRace(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	machines := []*machine{hub, hub.secondMachine(), hub.admit("Other")}
	var last lease.Token
	for round := range 100 {
		exits, winner, token, named := map[int]int{}, 0, "", map[string]bool{}
		for i, o := range race(16, machines, "task", "claim", "p", "t", "--json", "--timeout", ample.String()) {
			if exits[o.exit]++; o.exit == 0 {
				winner, token = i, gjson.Get(o.stdout, "token").String()
			}
			named[gjson.Get(o.stdout, "token").String()+gjson.Get(o.stdout, "error.holder.token").String()] = true
		}
		equal(t, fmt.Sprint("exit codes in round ", round), exits, map[int]int{0: 1, 3: 15})
		equal(t, "the leases that they were told of", named, map[string]bool{token: true})
		equal(t, "the token against the last", must(lease.ParseToken(token)).Compare(last), 1)
		last = must(lease.ParseToken(token))
		machines[winner%len(machines)].awp("task", "release", "p", "t", "--token", token, "--timeout", ample.String())
	}
	agree(machines...)
	equal(t, "conflicts", hub.conflicts(), nil)
}

func TestProcessesOfOneAgentGetDifferentTasks(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(*machine) *machine{
		"alone":    func(m *machine) *machine { return m },
		"a client": (*machine).secondMachine,
		"a client without a daemon": func(m *machine) *machine {
			client := m.secondMachine()
			client.awp("down")
			return client
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string]int{}
			for _, o := range race(6, []*machine{place(initialised(t).withTasks("a", "b", "c", "d"))}, "task", "next", "--json") {
				got[fmt.Sprint(o.exit, gjson.Get(o.stdout, "slug"))]++
			}
			equal(t, "exit codes and tasks", got, map[string]int{"0 a": 1, "0 b": 1, "0 c": 1, "0 d": 1, "3 ": 2})
		})
	}
}

func TestACutOffReplicaConfirmsNoClaim(t *testing.T) {
	t.Parallel()
	n, hub := newNetwork(t), initialised(t).withTasks("free", "mine")
	n.serve(hub, false)
	member := hub.admit("Other")
	token := member.claim("mine", "--ttl", "1ms").Token
	settle(member)

	n.cut(member)
	equal(t, "the exit code of a claim", member.try("awp", "task", "claim", "p", "free", "--timeout", "1s").exit, 4)
	equal(t, "its status there", member.task("free").Status, "pending")
	member.awp("artifact", "create", "meanwhile")
	equal(t, "unsent events", ask[workspace.Status](member, "status").Hub.Unsent, 1)
	await(t, "the hub takes the lapsed task", func() bool { return hub.try("awp", "task", "claim", "p", "mine").exit == 0 })
	member.awp("task", "update", "p", "mine", "--status", "done", "--token", token)

	n.mend()
	agree(member, hub)
	hub.awp("artifact", "show", "meanwhile")
	equal(t, "the task", []string{member.task("mine").Status, member.task("mine").Lease.Name}, []string{"in-progress", "Founder"})
	equal(t, "conflicts", member.conflicts(), []projection.Reason{projection.Superseded})
	member.claim("free")
}

func TestNextWaitsForATask(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("first")
	hub.awp("task", "create", "p", "second", "--blocked-by", "first")
	hub.claim("first")
	member, got := hub.admit("Other"), make(chan outcome)
	go func() { got <- member.try("awp", "task", "next", "--wait", "--timeout", ample.String()) }()
	equal(t, "without waiting", member.failure("task", "next").Code, workspace.CodeNoneReady)
	hub.awp("task", "update", "p", "first", "--status", "done")
	contains(t, "the waiter's output", (<-got).stdout, "Claimed p/second")
}

func TestALeaseOutlivesItsArbiter(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("early", "known", "unknown")
	hub.claim("early") // by the lock
	heir, member := hub.admit("Heir", "--role", "admin"), hub.admit("Other")
	equal(t, "a claim from before the first invitation", member.failure("task", "claim", "p", "early").Holder.Name, "Founder")
	member.claim("known")
	settle(member, heir)
	heir.awp("down")
	lost := member.claim("unknown").Token
	hub.awp("down")
	equal(t, "on a hub that is down", hub.failure("task", "claim", "p", "known").Code, workspace.CodeNoHub)

	address := ask[workspace.HubAddress](heir, "hub", "move").Token
	equal(t, "a lease that the new hub's journal has", heir.failure("task", "claim", "p", "known").Holder.Name, "Other")
	won := heir.claim("unknown").Token
	equal(t, "the new token against the lost one", must(lease.ParseToken(won)).Compare(must(lease.ParseToken(lost))), 1)
	equal(t, "a stranger with the address", newMachine(t).failure("join", address).Code, workspace.CodeRefused)

	member.join(address)
	contains(t, "what the loser is told", member.failure("task", "renew", "p", "unknown").Message, "is over: Heir has it")
	member.awp("task", "renew", "p", "known")
	agree(member, heir, hub.join(address))
	equal(t, "conflicts", member.conflicts(), []projection.Reason{projection.Superseded})
	equal(t, "the old hub", ask[workspace.Status](hub, "status").Hub.Mode, workspace.Client)
}

func TestWorktreesDrainOneQueue(t *testing.T) {
	t.Parallel()
	var slugs []string
	for i := range 20 {
		slugs = append(slugs, fmt.Sprint("t", i))
	}
	team := initialised(t).withTasks(slugs...)
	code := team.elsewhere()
	code.git("init")
	code.git("commit", "--allow-empty", "-m", "first")
	var workers sync.WaitGroup
	var worktrees []*machine
	for i := range 5 {
		worktree := team.elsewhere()
		code.git("worktree", "add", "--detach", worktree.dir)
		worktree.awp("link", team.dir, "--as", fmt.Sprint("worker-", i))
		worktrees = append(worktrees, worktree)
	}
	var doneBy sync.Map
	for i, worktree := range worktrees {
		workers.Go(func() {
			for o := worktree.try("awp", "task", "next", "--json"); o.exit != 3; o = worktree.try("awp", "task", "next", "--json") {
				slug := gjson.Get(o.stdout, "slug").String()
				_, twice := doneBy.LoadOrStore(slug, fmt.Sprint("worker-", i))
				if done := worktree.try("awp", "task", "update", "p", slug, "--status", "done", "--token", gjson.Get(o.stdout, "token").String()); twice || done.exit != 0 {
					t.Errorf("%s, taken twice: %t: %s%s", slug, twice, o.stderr, done.stderr)
					return
				}
			}
		})
	}
	workers.Wait()
	for _, slug := range slugs {
		worker, _ := doneBy.Load(slug)
		equal(t, slug, team.task(slug).Status+" "+team.task(slug).AssigneeSlug, fmt.Sprint("completed ", worker))
	}
}
