package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

// Status says whether a society may run.
type Status string

// The statuses.
const (
	Active   Status = "active"
	Paused   Status = "paused"
	Archived Status = "archived"
)

// Society is some agents in one workspace.
type Society struct {
	ID          string    `json:"id"`
	ManifestoID string    `json:"manifestoId"`
	Path        string    `json:"path"`
	CreatedAt   time.Time `json:"createdAt"`
	Status      Status    `json:"status"`
	// Agents are their folders, whose last names are their ids.
	Agents []string `json:"agents"`
	// CurrentCycle counts the cycles that it has been through, in all of its runs.
	CurrentCycle int    `json:"currentCycle"`
	Seed         *int64 `json:"seed,omitempty"`
	// UnfinishedRun is the id of the experiment that the next run resumes, if there is one.
	UnfinishedRun string `json:"unfinishedRun,omitempty"`
}

// A Manager keeps societies in a folder.
type Manager struct{ Dir string }

const (
	societyFile   = "society.json"
	manifestoFile = "manifesto.json"
	mostAgents    = 99 // a journal is built for 100 members, and one is the orchestrator
)

var standardDimensions = []string{reliability, hygiene, coordination}

const reliability, hygiene, coordination = "reliability", "epistemic-hygiene", "coordination"

var notInID = lazy.Regexp(`[^A-Za-z0-9]`)

// Create makes a society. Without an id it is named after its manifesto, and without a seed it gets one.
func (m Manager) Create(ctx context.Context, id string, manifesto Manifesto, agents int, seed *int64) (s Society, err error) {
	if agents < 1 || agents > mostAgents {
		return s, failf(workspace.CodeInvalid, "a society must have from 1 to %d agents", mostAgents)
	} else if id == "" {
		id = fmt.Sprintf("%.80s-%d", notInID().ReplaceAllString(manifesto.ID, "-"), time.Now().UnixMilli())
	}
	if seed == nil {
		seed = new(rand.Int64N(1 << 31))
	}
	s = Society{ID: id, ManifestoID: manifesto.ID, CreatedAt: now(), Status: Active, Seed: seed}
	if s.Path, err = m.pathOf(id); err != nil {
		return s, err
	} else if err := errors.Join(os.MkdirAll(m.Dir, 0o777), os.Mkdir(s.Path, 0o777)); errors.Is(err, fs.ErrExist) {
		return s, failf(workspace.CodeExists, "%s exists already; choose another id", s.Path)
	} else if err != nil {
		return s, err
	}
	if err = s.populate(ctx, manifesto, agents); err != nil {
		_ = os.RemoveAll(s.Path) // which this call has made
	}
	return s, err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (s *Society) populate(ctx context.Context, manifesto Manifesto, agents int) error {
	w, err := workspace.At(s.Path)
	if err != nil {
		return err
	} else if _, err := w.Init(ctx, workspace.InitRequest{Name: s.ID, AgentName: orchestratorName}); err != nil {
		return err
	}
	for n := 1; n <= agents; n++ {
		id := fmt.Sprintf("agent-%02d", n)
		member, err := w.AddAgent(ctx, workspace.AgentRequest{Name: id})
		if err != nil {
			return err
		}
		s.Agents = append(s.Agents, filepath.Join(s.Path, member.Folder))
		for path, content := range birthFiles(member, manifesto) {
			if err := keepBytes(ctx, w, path, content); err != nil {
				return err
			}
		}
	}
	return errors.Join(keep(ctx, w, manifestoFile, manifesto), keep(ctx, w, societyFile, s))
}

const orchestratorName = "orchestrator"

func birthFiles(agent workspace.Member, manifesto Manifesto) map[string][]byte {
	stamp, dimensions := protocol.Stamp(time.Now()), frontmatter.Mapping{}
	for _, name := range standardDimensions {
		dimensions = dimensions.With(name, frontmatter.Mapping{}.With("score", frontmatter.Number(0.5)).With("confidence", frontmatter.Number(0)).
			With("sampleSize", frontmatter.Number(0)).Text("lastSignal", stamp))
	}
	return map[string][]byte{
		agent.Folder + "/IDENTITY.md": frontmatter.New(
			protocol.Header("identity").Text("name", agent.Name).Text("role", "experiment-participant").Text("created", stamp).Text("did", agent.DID.String()),
			fmt.Sprintf("\n# Identity\n\nYou are %s. You take contracts from the other agents, and judge the work that you delegate.\n", agent.Name)),
		agent.Folder + "/SOUL.md": frontmatter.New(protocol.Header("soul"), "\n# Soul\n\n"+manifesto.creed()),
		"reputation/" + agent.Name + ".md": frontmatter.New(
			protocol.Header(protocol.ProfileType).Text("id", "reputation:"+agent.Name).Text("agentDid", agent.DID.String()).Text("agentName", agent.Name).
				Text("lastUpdated", stamp).With("dimensions", dimensions).With("signals", frontmatter.Sequence{}), protocol.Heading(agent.Name)),
	}
}

// keepBytes returns once a file is on disk and in the journal.
func keepBytes(ctx context.Context, w *workspace.Workspace, path string, content []byte) error {
	file := filepath.Join(w.Root(), path)
	err := os.MkdirAll(filepath.Dir(file), 0o777)
	if err == nil {
		err = durable.WriteFile(file, content, 0o644)
	}
	if err != nil {
		return err
	}
	return journal(ctx, w, path)
}

// journal passes over a result that is too large, which is still made of journaled cycles.
func journal(ctx context.Context, w *workspace.Workspace, path string) error {
	info, err := os.Stat(filepath.Join(w.Root(), path))
	if err == nil && info.Size() <= workspace.MaxFileSize {
		_, err = w.Add(context.WithoutCancel(ctx), workspace.FilesRequest{Paths: []string{path}})
	}
	return err
}

func keep[T any](ctx context.Context, w *workspace.Workspace, path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return keepBytes(ctx, w, path, append(data, '\n'))
}

func readJSON[T any](path string) (value T, err error) {
	data, err := filesys.ReadRegular(path, 256<<20)
	if err != nil {
		return value, err
	} else if err := json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &value); err != nil {
		return value, failf(workspace.CodeInvalid, "%s cannot be read: %v; if the file is in a society, run awp restore to repair it", path, err)
	}
	return value, nil
}

func isName(text string) bool {
	return filepath.IsLocal(text) && filepath.Base(text) == text && text != "."
}

func (m Manager) pathOf(id string) (string, error) {
	if !isName(id) {
		return "", failf(workspace.CodeInvalid, "%.100q is not a society's id; awp experiment list shows the ids", id)
	}
	return filepath.Join(m.Dir, id), nil
}

// Open returns a society by its id, or by the path of its folder.
func (m Manager) Open(id string) (Society, error) {
	if filepath.Dir(filepath.Clean(id)) == filepath.Clean(m.Dir) {
		id = filepath.Base(id)
	}
	dir, err := m.pathOf(id)
	if err != nil {
		return Society{}, err
	}
	s, err := readJSON[Society](filepath.Join(dir, societyFile))
	if s.ID, s.Path = id, dir; errors.Is(err, fs.ErrNotExist) {
		return s, failf(workspace.CodeNotFound, "there is no society %.100s in %s; awp experiment list shows them", id, m.Dir)
	}
	return s, err
}

// List returns the societies, oldest first, and an error for those that cannot be read.
func (m Manager) List() (societies []Society, err error) {
	files, _ := fs.Glob(os.DirFS(m.Dir), "*/"+societyFile) // the pattern is valid
	for _, file := range files {
		if s, failure := m.Open(filepath.Dir(file)); failure == nil {
			societies = append(societies, s)
		} else {
			err = errors.Join(err, failure)
		}
	}
	slices.SortStableFunc(societies, func(a, b Society) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return societies, err
}

// amend changes a society's file as it now is, since a run and a pause may come together.
func (s *Society) amend(ctx context.Context, change func(*Society) error) error {
	lock := flock.New(s.Path, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	current, err := Manager{filepath.Dir(s.Path)}.Open(s.ID)
	if err == nil {
		err = change(&current)
	}
	w, atErr := workspace.At(s.Path)
	if err = errors.Join(err, atErr); err != nil {
		return err
	}
	if *s = current; w.HasJournal() {
		return keep(ctx, w, societyFile, current)
	}
	data, _ := json.MarshalIndent(current, "", "  ") // it has been read from JSON
	return durable.WriteFile(filepath.Join(s.Path, societyFile), data, 0o644)
}

// SetStatus pauses, resumes or archives a society. A run stops after its present cycle, and can be resumed.
func (m Manager) SetStatus(ctx context.Context, id string, status Status) (Society, error) {
	s, err := m.Open(id)
	if err != nil {
		return s, err
	}
	err = s.amend(ctx, func(s *Society) error {
		if status == Paused && s.Status == Archived || status == Active && s.Status != Paused {
			return failf(workspace.CodeInvalid, "the society is %s; only an active society can be paused, and only a paused society can be resumed", s.Status)
		}
		s.Status = status
		return nil
	})
	return s, err
}

// Results returns those of a society's finished runs, oldest first.
func (s Society) Results() (results []Result, err error) {
	files, _ := fs.Glob(os.DirFS(s.Path), "metrics/exp-*.json")
	for _, file := range files {
		r, err := ReadResult(filepath.Join(s.Path, file))
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	slices.SortStableFunc(results, func(a, b Result) int { return a.StartedAt.Compare(b.StartedAt) })
	return results, nil
}

// Result returns one of a society's by its experiment's id or, for "", the latest.
func (m Manager) Result(society, experiment string) (Result, error) {
	s, err := m.Open(society)
	if err != nil {
		return Result{}, err
	}
	results, err := s.Results()
	for _, r := range slices.Backward(results) {
		if experiment == "" || r.ExperimentID == strings.TrimSuffix(experiment, ".json") {
			return r, nil
		}
	}
	if err == nil {
		err = failf(workspace.CodeNotFound, "the society %s has no such result; awp experiment show lists its results", society)
	}
	return Result{}, err
}
