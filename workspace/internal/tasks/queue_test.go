package tasks_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/tasks"
	"github.com/awp/awp/workspace/internal/workspacetest"
)

var queueSeeds = flag.Uint64("seeds", 3, "how many random backlogs to try")

// Whatever happens to a backlog, the queue that the daemon has kept says what one that is made anew does.
func TestTheKeptQueueIsAsOneMadeAnew(t *testing.T) {
	for seed := range *queueSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var elapsed atomic.Int64
			w, start := workspacetest.New(t), time.Now()
			w.Clock = func() time.Time { return start.Add(time.Duration(elapsed.Load())) }
			defer workspacetest.Serve(t, w)()
			m, seen := meddler{rand.New(rand.NewPCG(seed, 2)), t.Context(), w}, map[string]bool{}
			for step := range 250 {
				if m.IntN(8) == 0 {
					elapsed.Add(int64(m.IntN(50)-10) * int64(2*time.Minute))
				}
				if m.meddle(); m.IntN(3) == 0 {
					continue
				}
				v, err := tasks.VerdictsStep.Call(t.Context(), w, op.None{})
				workspacetest.Succeed(t, err)
				if diff := cmp.Diff(v.Fresh, v.Kept); diff != "" {
					t.Fatalf("after step %d (-fresh +kept):\n%s", step, diff)
				}
				seen[v.Kept[len(v.Kept)-1]] = true
			}
			if len(seen) < 30 {
				t.Fatalf("the queue was in only %d states", len(seen))
			}
		})
	}
}

// A meddler changes tasks at random. Many of its requests are refused, which is of no matter.
type meddler struct {
	*rand.Rand
	ctx context.Context
	w   *op.Handle
}

func (m meddler) oneOf(texts ...string) string { return texts[m.IntN(len(texts))] }
func (m meddler) project() string              { return m.oneOf("a", "a", "a", "b", "c") }
func (m meddler) task() string                 { return fmt.Sprint(m.project(), "/t", m.IntN(6)) }

func (m meddler) meddle() {
	name := tasks.TaskName{TaskSlug: m.task()}
	path := project.PathOf(name.TaskSlug)
	switch m.IntN(23) {
	case 20, 21:
		m.changeCase(path)
	case 22:
		m.changeCase(project.Path(m.project()))
	case 0, 1:
		_, _ = tasks.CreateProjectOp.Call(m.ctx, m.w, tasks.ProjectRequest{Slug: m.project()})
	case 2:
		_, _ = tasks.UpdateProjectOp.Call(m.ctx, m.w, tasks.ProjectUpdate{Slug: m.project(), Status: new(m.oneOf("active", "active", "paused"))})
	case 3, 4:
		_, _ = tasks.NextTaskOp.Call(m.ctx, m.w, tasks.NextRequest{})
	case 5:
		_, _ = tasks.FailTaskOp.Call(m.ctx, m.w, tasks.FailRequest{TaskName: name, Reason: "it broke", Backoff: 20 * time.Minute})
	case 6, 7, 8, 9:
		status := m.oneOf("pending", "completed", "completed", "blocked", "review")
		_, _ = tasks.UpdateTaskOp.Call(m.ctx, m.w, tasks.TaskUpdate{TaskSlug: name.TaskSlug, Status: &status})
	case 10:
		_, _ = files.MoveOp.Call(m.ctx, m.w, files.MoveRequest{From: path, To: project.PathOf(m.task())})
	case 11:
		_, _ = files.RemoveOp.Call(m.ctx, m.w, files.FilesRequest{Paths: []string{path}})
	case 12:
		m.save(path, "---\ntype: task\nstatus: [\n---\n")
	default:
		fields := []string{"type: task", "status: " + m.oneOf("pending", "pending", "pending", "completed", "blocked")}
		later := m.w.Now().Add(30 * time.Minute).UTC().Format(time.RFC3339)
		for _, field := range []string{"blockedBy: [" + m.task() + "]", "blocks: [" + m.task() + "]", "parent: " + m.task(), "deferUntil: " + later} {
			if m.IntN(4) == 0 {
				fields = append(fields, field)
			}
		}
		m.save(path, "---\n"+strings.Join(fields, "\n")+"\n---\n")
	}
}

// changeCase moves a file between its usual name and one that starts with a capital.
func (m meddler) changeCase(usual string) {
	folder, name := filepath.Split(usual)
	names := []string{usual, folder + strings.ToUpper(name[:1]) + name[1:]}
	from := m.IntN(2)
	_, _ = files.MoveOp.Call(m.ctx, m.w, files.MoveRequest{From: names[from], To: names[1-from]})
}

// save replaces a file in one step, as the daemon may read it at any time.
func (m meddler) save(path, content string) {
	path = filepath.Join(m.w.Root, path)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	_ = durable.WriteFile(path, []byte(content), 0o666)
}
