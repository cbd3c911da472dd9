package experiment

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/wap/secrets"
	"github.com/awp/awp/workspace"
)

// An Orchestrator runs a society.
type Orchestrator struct {
	Manifesto Manifesto
	Society   Society
	// Agents has a model for each of the society's.
	Agents []Agent

	// Concurrency is how many calls may be under way; by default 4, and at most the manifesto's maxConcurrentTasks.
	Concurrency int
	// Timeout bounds a call with its retries; by default, two minutes.
	Timeout time.Duration
	// TokenBudget, if set, stops a run before its next call. Those that are under way can pass it.
	TokenBudget int64
	// MixModels lets an unfinished run go on with other models than it has used.
	MixModels bool

	// These, if set, hear of a run's course. They are called one at a time.
	Notify   func(notice string)
	Progress func(workspace.Progress)
	OnCycle  func(Cycle)
}

// charter is what a run has set out to do.
type charter struct {
	ID         string    `json:"experimentId"`
	StartedAt  time.Time `json:"startedAt"`
	FirstCycle int       `json:"firstCycle"`
	Under      Manifesto `json:"manifesto"`
}

// A member is an agent at work. Its workspace acts as it.
type member struct {
	*workspace.Workspace
	id, did, folder string
	model           Model
}

type run struct {
	Orchestrator
	charter
	// chair is the orchestrator's own member. It delegates in a society of one.
	chair   member
	cycles  int
	members []member
	secrets secrets.Set
	spent   atomic.Int64
	telling sync.Mutex
	models  []string
	// founding is the manifesto that the agents' SOUL.md tells of.
	founding  Manifesto
	uncounted sync.Once
}

func (r *run) everyone() []member { return append(slices.Clone(r.members), r.chair) }

func (r *run) named(id string) member {
	all := r.everyone()
	return all[max(slices.IndexFunc(all, func(a member) bool { return a.id == id }), 0)]
}

func (r *run) notify(format string, args ...any) {
	r.telling.Lock()
	defer r.telling.Unlock()
	if r.Notify != nil {
		r.Notify(fmt.Sprintf(format, args...))
	}
}

const mostCycles = 10_000

// Run takes the society through some cycles, and writes the result to its metrics/. If an earlier run is
// unfinished, it brings that to this many cycles instead, or to as many as it has begun, and repeats none of its
// finished calls. A task that fails is no error.
func (o Orchestrator) Run(ctx context.Context, cycles int) (Result, error) {
	if cycles < 1 || cycles > mostCycles || o.Concurrency < 0 || o.Timeout < 0 || o.TokenBudget < 0 {
		return Result{}, failf(workspace.CodeInvalid, "a run must have from 1 to %d cycles, and none of its limits may be negative", mostCycles)
	}
	o.Timeout = cmp.Or(o.Timeout, 2*time.Minute)
	r := &run{Orchestrator: o, secrets: secrets.In(os.Environ())}
	if err := r.gather(ctx); err != nil {
		return Result{}, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(r.chair.LogFile()), "experiment"))
	if won, err := lock.TryLock(); !won {
		return Result{}, cmp.Or(err, failf(workspace.CodeBusy, "another process is running this society; wait for it, or stop it"))
	}
	defer lock.Close()
	if err := r.begin(ctx, cycles); err != nil {
		return Result{}, err
	}
	result := Result{ExperimentID: r.ID, ManifestoID: r.Under.ID, SocietyID: r.Society.ID, StartedAt: r.StartedAt, TotalCycles: r.cycles, Models: r.models, Scoring: scoring}
	for n := r.FirstCycle; n < r.FirstCycle+r.cycles; n++ {
		c, err := r.step(ctx, n)
		if err != nil {
			return result, err
		}
		if result.Cycles = append(result.Cycles, c); r.OnCycle != nil {
			r.OnCycle(c)
		}
	}
	return r.conclude(ctx, result)
}

func (r *run) gather(ctx context.Context) error {
	w, err := workspace.At(r.Society.Path)
	if err != nil {
		return err
	} else if !w.HasJournal() || r.Society.Seed == nil || len(r.Society.Agents) == 0 {
		return failf(workspace.CodeInvalid, "%s has no journal, perhaps because another program made it. "+
			"Its results can be shown and compared; to run an experiment, create a new society", r.Society.Path)
	}
	join := func(id, folder string, model Model) (member, error) {
		acting := *w
		acting.Agent = id
		identity, err := acting.Identity(ctx)
		return member{&acting, id, identity.DID.String(), folder, model}, err
	}
	for _, folder := range r.Society.Agents {
		id := filepath.Base(folder)
		at := slices.IndexFunc(r.Agents, func(a Agent) bool { return a.ID == id && a.Model != nil })
		if at < 0 {
			return failf(workspace.CodeInvalid, "the society's agent %s has no model among the orchestrator's agents", id)
		}
		a, err := join(id, path.Join("agents", id), r.Agents[at].Model)
		if r.members = append(r.members, a); err != nil {
			return err
		}
	}
	r.chair, err = join(orchestratorName, ".", r.members[0].model)
	r.chair.folder = "runs"
	return err
}

func mustBeActive(s *Society) error {
	switch s.Status {
	case Paused:
		return failf(workspace.CodeRefused, "the society is paused; run awp society resume %s, and then repeat this command", s.ID)
	case Archived:
		return failf(workspace.CodeRefused, "the society is archived, so it cannot run; create a new society")
	}
	return nil
}

func (r *run) file(format string, args ...any) string {
	return "runs/" + r.ID + "/" + fmt.Sprintf(format, args...) + ".json"
}

func (r *run) begin(ctx context.Context, cycles int) error {
	isNew := false
	err := r.Society.amend(ctx, func(s *Society) error {
		if isNew = s.UnfinishedRun == ""; isNew {
			s.UnfinishedRun = fmt.Sprintf("exp-%s-%d", notInID().ReplaceAllString(s.ID, "-"), time.Now().UnixMilli())
		}
		return mustBeActive(s)
	})
	if r.ID = r.Society.UnfinishedRun; err != nil {
		return err
	} else if !isName(r.ID) {
		return failf(workspace.CodeCorrupt, "%s names no run; run awp restore to repair the file", societyFile)
	}
	asked := charter{r.ID, now(), r.Society.CurrentCycle, r.Manifesto}
	if r.charter, err = once(ctx, r.chair.Workspace, r.file("run"), func() (charter, error) { return asked, nil }); err != nil {
		return err
	}
	begun, _ := fs.Glob(os.DirFS(r.chair.Root()), r.file("cycle-*-plan")) // ids have no special characters
	if r.cycles = max(cycles, len(begun)); !isNew {
		r.notify("Resuming %s, under the manifesto that it began with (%s). It has begun %d of %d cycles.", r.ID, r.Under.ID, len(begun), r.cycles)
	}
	if r.founding, err = readJSON[Manifesto](filepath.Join(r.chair.Root(), manifestoFile)); err != nil {
		return err
	} else if r.founding.creed() != r.Under.creed() {
		r.notify("This manifesto differs from the one that the society was made with. " +
			"The agents get this manifesto instead of the one in their SOUL.md.")
	}
	r.Concurrency = min(cmp.Or(r.Concurrency, 4), max(r.Under.Constraints.MaxConcurrentTasks, 1))
	return r.recall()
}

func (r *run) step(ctx context.Context, n int) (Cycle, error) {
	c, err := once(ctx, r.chair.Workspace, r.file("cycle-%d", n), func() (Cycle, error) {
		current, err := Manager{filepath.Dir(r.Society.Path)}.Open(r.Society.ID)
		if err = cmp.Or(err, mustBeActive(&current)); err != nil {
			return Cycle{}, err
		}
		return r.cycle(ctx, n)
	})
	if err != nil || r.Society.CurrentCycle > n {
		return c, err
	}
	return c, r.Society.amend(ctx, func(s *Society) error {
		s.CurrentCycle = n + 1
		return nil
	})
}

func (r *run) conclude(ctx context.Context, result Result) (_ Result, err error) {
	if result.FinalReputations, err = r.reputations(ctx); err != nil {
		return result, err
	}
	result.EndedAt, result.AggregateMetrics, result.SuccessCriteriaResults = now(), aggregate(result.Cycles), []CriterionResult{}
	_, result.AntiPatternsNotEvaluated = detectorsOf(r.Under)
	for _, c := range r.Under.SuccessCriteria {
		result.SuccessCriteriaResults = append(result.SuccessCriteriaResults, c.judge(result))
	}
	if err := keep(ctx, r.chair.Workspace, "metrics/"+r.ID+".json", result); err != nil {
		return result, err
	}
	return result, r.Society.amend(ctx, func(s *Society) error {
		s.UnfinishedRun = ""
		return nil
	})
}
