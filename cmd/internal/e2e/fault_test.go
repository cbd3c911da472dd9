package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/workspace"
)

var (
	faultRounds = flag.Int("faults.rounds", 1, "how often the fault run goes through every fault")
	faultsFor   = flag.Duration("faults.for", 0, "goes on with further rounds until the fault run has lasted so long")
	faultThink  = flag.Duration("faults.think", 600*time.Millisecond, "the longest that a worker of the fault run rests between two claims")
	faultsOnly  = flag.String("faults.only", "", "limits the fault run to the faults that have this text in their names")
	faultSeed   = flag.Uint64("faults.seed", 1, "chooses the fault run's order, victims and operations")
)

// A trial is three hubs and two further members, each another agent, that work while something goes wrong.
type trial struct {
	*testing.T
	*network
	random         *rand.Rand
	hubs, machines []*machine
	// disk is the last machine's own, or "" if none can be mounted here.
	disk       string
	isDiskFull atomic.Bool

	mu sync.Mutex
	// acknowledged holds what commands have reported as done.
	acknowledged []promise
	history      []porcupine.Operation
	// rulings counts, by machine, the claims that an arbiter answered.
	rulings map[*machine]int
}

// A fault strikes, and returns the machine that cannot be served meanwhile, if any, and its cure.
type fault struct {
	name string
	// damages marks one that can make the arbiter forget.
	damages bool
	strike  func(*trial) (victim *machine, cure func())
}

var faults = []fault{
	{"kill -9 of a hub", false, func(t *trial) (*machine, func()) { return t.kill(t.any(t.hubs)) }},
	{"kill -9 of a member", false, func(t *trial) (*machine, func()) { return t.kill(t.any(t.machines[3:])) }},
	{"SIGSTOP of a hub", false, func(t *trial) (*machine, func()) {
		m := t.any(t.hubs)
		pid := m.daemonPID()
		thaw := sync.OnceFunc(func() { signal(pid, syscall.SIGCONT) })
		t.Cleanup(thaw)
		signal(pid, syscall.SIGSTOP)
		return m, thaw
	}},
	{"partition of a hub", false, func(t *trial) (*machine, func()) { return t.part(t.any(t.hubs)) }},
	{"partition of a member", false, func(t *trial) (*machine, func()) { return t.part(t.any(t.machines[3:])) }},
	{"a full disk on a member", false, (*trial).fillDisk},
	{"wiped store on one hub", true, func(t *trial) (*machine, func()) { return t.whileDown([]*machine{t.any(t.hubs)}, wipe) }},
	{"wiped stores on all hubs", true, func(t *trial) (*machine, func()) { return t.whileDown(t.hubs, wipe) }},
	{"rolled-back stores on all hubs", true, func(t *trial) (*machine, func()) {
		t.whileDown(t.hubs, func(store string) { check(os.CopyFS(store+".old", os.DirFS(store))) })
		t.awaitRulings(t.machines, nil)
		return t.whileDown(t.hubs, func(store string) {
			wipe(store)
			check(os.Rename(store+".old", store))
		})
	}},
	{"flipped bits in one hub's store", true, func(t *trial) (*machine, func()) {
		return t.whileDown([]*machine{t.any(t.hubs)}, func(store string) {
			for path, content := range tree(store) {
				if data := []byte(content); strings.HasSuffix(path, ".blk") && len(data) > 0 {
					data[t.random.IntN(len(data))] ^= 1 << t.random.IntN(8)
					check(os.WriteFile(filepath.Join(store, path), data, 0o600))
				}
			}
		})
	}},
}

func wipe(store string) { check(os.RemoveAll(store)) }

func (t *trial) any(machines []*machine) *machine { return machines[t.random.IntN(len(machines))] }

func (t *trial) kill(m *machine) (*machine, func()) {
	pid := m.daemonPID()
	signal(pid, syscall.SIGKILL)
	await(t, "it is dead", func() bool { return !slices.Contains(daemonsOf(m), pid) })
	return m, func() { m.awp("up") }
}

func (t *trial) part(m *machine) (*machine, func()) {
	t.cut(m)
	return m, t.mend
}

func (t *trial) fillDisk() (*machine, func()) {
	m := t.machines[len(t.machines)-1]
	if t.disk == "" {
		t.Log("no small disk can be mounted here, so none is filled")
		return nil, func() {}
	}
	t.isDiskFull.Store(true)
	var disk syscall.Statfs_t
	check(syscall.Statfs(t.disk, &disk))
	resize := func(size string) { check(exec.Command("mount", "-o", "remount,size="+size, t.disk).Run()) }
	resize(fmt.Sprint((disk.Blocks-disk.Bfree)*uint64(disk.Bsize) + 32<<20))
	if err := os.WriteFile(t.disk+"/filler", make([]byte, 64<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	return m, func() {
		check(os.Remove(t.disk + "/filler"))
		resize(diskSize)
		m.awp("up") // a write that fails inside pebble ends the daemon
	}
}

const diskSize = "4g"

// withOwnDisk returns a machine that has one, if one can be mounted.
func (t *trial) withOwnDisk() *machine {
	disk := t.TempDir()
	if exec.Command("mount", "-t", "tmpfs", "-o", "size="+diskSize, "tmpfs", disk).Run() == nil {
		t.disk = disk
		t.Cleanup(func() { check(exec.Command("umount", "-l", disk).Run()) })
	}
	return machineAt(t.T, disk+"/workspace")
}

func (t *trial) whileDown(hubs []*machine, harm func(store string)) (*machine, func()) {
	for _, hub := range hubs {
		t.kill(hub)
	}
	for _, hub := range hubs {
		harm(hub.path(".awp/replica/stream"))
	}
	for _, hub := range hubs {
		hub.awp("up")
	}
	return nil, func() {}
}

func threeHubs(n *network) []*machine {
	hubs := []*machine{initialised(n.t)}
	n.serve(hubs[0], true)
	hubs = append(hubs, hubs[0].admit("hub2", "--role", "admin"), hubs[0].admit("hub3", "--role", "admin"))
	n.serve(hubs[1], true)
	n.serve(hubs[2], true)
	for _, hub := range hubs {
		await(n.t, "it is one of three", func() bool {
			info := ask[workspace.Status](hub, "status").Hub
			return info.Active == 3 && info.Connected
		})
	}
	return hubs
}

// TestFaults is not parallel, as five daemons and their workers have use for every core.
func TestFaults(t *testing.T) {
	tr := &trial{T: t, network: newNetwork(t), random: rand.New(rand.NewPCG(*faultSeed, 0)), rulings: map[*machine]int{}}
	tr.hubs = threeHubs(tr.network)
	first := tr.hubs[0]
	tr.machines = append(slices.Clone(tr.hubs), first.admit("member1"), tr.withOwnDisk().join(first.invite(), "--name", "member2"))
	first.awp("project", "create", "p")
	first.save("data/about.txt", "Each worker's large file.\n")
	first.awp("add", "--shared", "data")
	for round, started := 0, time.Now(); round < *faultRounds || time.Since(started) < *faultsFor; round++ {
		for _, i := range tr.random.Perm(len(faults)) {
			if strings.Contains(faults[i].name, *faultsOnly) {
				tr.undergo(faults[i], fmt.Sprintf("r%df%d", round, i))
			}
		}
		agree(tr.machines...)
		tr.checkPromises(tr.acknowledged)
	}
	kept := map[string]int{}
	for _, p := range tr.acknowledged {
		kept[p.chore]++
	}
	t.Logf("all that was acknowledged is on every replica: %v", kept)
}

// undergo has every machine fight over two new tasks before, during and after a fault.
func (t *trial) undergo(f fault, name string) {
	tasks := []string{name + "a", name + "b"}
	for _, task := range tasks {
		t.hubs[0].awp("task", "create", "p", task)
	}
	t.hubs[0].awp("task", "create", "p", name)
	t.hubs[0].save("artifacts/"+name+".md", artifactWith("The first line.\n"))
	settle(t.machines...)
	started, earlier := time.Now(), len(t.acknowledged)
	var workers sync.WaitGroup
	var done atomic.Bool
	stop := func() {
		done.Store(true)
		workers.Wait()
	}
	defer stop()
	t.history = nil
	for i, m := range t.machines {
		w := worker{t, m, i, ask[workspace.Status](m, "status").Workspace.Agent, rand.New(rand.NewPCG(t.random.Uint64(), 0)), name, new(string)}
		workers.Go(func() {
			for n, redactsAt := 0, w.random.IntN(24); !done.Load(); n++ {
				if owner := w; i == 0 && n == redactsAt {
					owner.random = rand.New(rand.NewPCG(w.random.Uint64(), 0))
					workers.Go(func() { owner.redact(fmt.Sprintf("%sw9n%dx", name, redactsAt)) })
				}
				w.doChore(fmt.Sprintf("%sw%dn%dx", name, i, n))
				w.contend(tasks[w.random.IntN(len(tasks))])
				time.Sleep(time.Duration(w.random.Int64N(int64(*faultThink) + 1)))
			}
		})
	}
	t.awaitRulings(t.machines, nil)
	victim, cure := f.strike(t)
	t.awaitRulings(t.machines, victim) // the others go on, through whichever hub is left to them
	cure()
	t.awaitRulings(t.machines, nil)
	stop()

	result := porcupine.CheckOperationsTimeout(leaseModel, t.history, ample)
	t.Logf("%s: %d claims and releases in %v, linearizable: %s", f.name, len(t.history), time.Since(started).Round(time.Second), result)
	if result != porcupine.Ok && !f.damages {
		t.Errorf("the history is not linearizable:\n%s", describeHistory(t.history))
	}
	t.isDiskFull.Store(false)
	settle(t.machines...)
	t.checkPromises(t.acknowledged[earlier:])
	for _, task := range tasks {
		t.checkHighestWins(task)
	}
}

func (t *trial) awaitRulings(machines []*machine, except *machine) {
	t.Helper()
	const enough = 3
	t.mu.Lock()
	before := maps.Clone(t.rulings)
	t.mu.Unlock()
	for i, m := range machines {
		await(t, fmt.Sprintf("machine %d gets rulings", i), func() bool {
			t.mu.Lock()
			defer t.mu.Unlock()
			return m == except || t.rulings[m] >= before[m]+enough
		})
	}
}

// checkHighestWins demands what holds even across damage: every claim but the highest is over, and its holder is told so.
func (t *trial) checkHighestWins(task string) {
	won := map[lease.Token]*machine{}
	for _, op := range t.history {
		if call, _ := op.Input.(leaseCall); call.task == task && call.verdict == granted && call.isClaim {
			won[call.token] = t.machines[op.ClientId]
		}
	}
	tokens := slices.SortedFunc(maps.Keys(won), lease.Token.Compare)
	for _, token := range tokens[max(0, len(tokens)-4):max(0, len(tokens)-1)] {
		equal(t, "an update under "+token.String(), won[token].failure("task", "update", "p", task, "--status", "review", "--token", token.String()).Code, workspace.CodeSuperseded)
	}
}

type worker struct {
	*trial
	machine *machine
	id      int
	name    string
	random  *rand.Rand
	// topic names the files of this fault, and read is what the worker last read of its artifact.
	topic string
	read  *string
}

// contend claims a task and releases it. It also releases a lease of its own that it was never told of.
func (w worker) contend(task string) {
	claim := w.call(leaseCall{task: task, agent: w.name, isClaim: true}, "claim", "--ttl", "24h")
	if claim.verdict == granted || claim.verdict == refused && claim.holder == w.name {
		w.call(leaseCall{task: task, agent: w.name, token: claim.token}, "release", "--token", claim.token.String())
	}
}

func (w worker) call(call leaseCall, args ...string) leaseCall {
	op := porcupine.Operation{ClientId: w.id, Call: monotonic()}
	o := w.machine.try("awp", slices.Concat([]string{"task"}, args, []string{"p", call.task, "--json", "--timeout", "2s"})...)
	op.Return = monotonic()
	var result struct {
		Token     string
		Confirmed bool
		Error     workspace.Error
	}
	check(json.Unmarshal([]byte(o.stdout), &result))
	switch code := result.Error.Code; {
	case o.exit == 0 && call.isClaim:
		call.verdict, call.token = granted, must(lease.ParseToken(result.Token))
	case o.exit == 0 && result.Confirmed:
		call.verdict = granted
	case code == workspace.CodeHeld && call.isClaim && result.Error.Holder != nil:
		call.verdict, call.holder, call.token = refused, result.Error.Holder.Name, must(lease.ParseToken(result.Error.Holder.Token))
	case code == workspace.CodeSuperseded && !call.isClaim:
		call.verdict = refused
	case o.exit == 0, code == workspace.CodeNoHub, code == workspace.CodeFrozen, o.exit == 3, w.hasNoRoom(o):
		op.Return, call.excuse = math.MaxInt64, result.Error.Message
	default:
		w.Errorf("task %s: %s", args[0], o.stderr)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if op.Input = call; call.isClaim && call.verdict != unknown {
		w.rulings[w.machine]++
	}
	w.history = append(w.history, op)
	if call.isClaim && w.hasNoRoom(o) {
		op.Input = leaseCall{task: call.task, agent: call.agent, givesBack: true}
		w.history = append(w.history, op)
	}
	return call
}
