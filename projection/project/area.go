package project

import (
	_ "embed"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
)

//go:embed schemas.yaml
var schemas string

// Files is the place of the projects, and TaskFiles that of their tasks.
var (
	Files     = filing.Place{Folder: "projects", Type: protocol.ProjectType, Noun: "project", Usual: true}
	TaskFiles = filing.Place{Folder: "projects/*/tasks", Type: protocol.TaskType, Noun: "task"}
)

// TaskOf returns the task in a file.
func TaskOf(file projection.Entry) Task {
	t := ReadTask(file.ID.Path, file.Version.Content)
	if len(file.Guard) > 0 {
		check := TermsOf(file.Guard).Check
		t.Check, t.Confirm = check.Command, check.Confirm
	}
	return t
}

// Tie is a task that others wait for without naming it.
type Tie struct {
	_      struct{} `cbor:",toarray"`
	IsOpen bool
	Parent string
	Blocks []string
}

// Leased is a task with its file's path and its last lease.
type Leased struct {
	_     struct{} `cbor:",toarray"`
	Task  Task
	Path  string
	Lease lease.Lease
	// These are its [Tenure]'s.
	Claims, Failures int
}

// LeasedOf returns a file's.
func LeasedOf(file projection.Entry) Leased {
	t := TenureOf(file.Ledger)
	return Leased{Task: TaskOf(file), Path: file.ID.Path, Lease: t.Lease, Claims: t.Claims, Failures: t.Failures}
}

// Gone is a task that has moved or, if MovedTo is empty, was deleted while it was open.
type Gone struct {
	Path, MovedTo string
	Blocks        []string
}

// The area's listings.
var (
	Projects = listing.Read("projects", Files, Read)
	Tasks    = listing.New("tasks", TaskFiles, func(file projection.Entry) *Task { return new(TaskOf(file)) })
	Ties     = listing.New("task ties", TaskFiles, func(file projection.Entry) *Tie {
		if t := TaskOf(file); t.Parent != "" || len(t.Blocks) > 0 {
			return &Tie{IsOpen: t.IsOpen(), Parent: t.Parent, Blocks: t.Blocks}
		}
		return nil
	})
	BlockedTasks = listing.New("blocked tasks", TaskFiles, func(file projection.Entry) *Task {
		if t := TaskOf(file); t.Status == blocked && t.BlockedReason == "" {
			return &t
		}
		return nil
	})
	OpenTasks = listing.New("open tasks", TaskFiles, func(file projection.Entry) *Leased {
		if t := LeasedOf(file); t.Task.IsOpen() {
			return &t
		}
		return nil
	})
	Trials = listing.New("task trials", TaskFiles, func(file projection.Entry) *[]Trial {
		if trials := TenureOf(file.Ledger).Trials; len(trials) > 0 {
			return &trials
		}
		return nil
	})
	GoneTasks = listing.New("gone tasks", TaskFiles, func(file projection.Entry) *Gone {
		if t := ReadTask(file.ID.Path, file.Removed); file.MovedTo != "" || len(file.Removed) > 0 && t.IsOpen() {
			return &Gone{file.ID.Path, file.MovedTo, t.Blocks}
		}
		return nil
	})
)

func init() {
	GoneTasks.OfGone, Trials.WithGone = true, true
	projection.Register(projection.Area{
		Kinds: []projection.Kind{
			projection.KindOf[Update](), projection.KindOf[Membership](), projection.KindOf[TaskUpdate](),
			projection.KindOf[Claim](), projection.KindOf[Release](),
			projection.CompoundKind[Amendment, TaskUpdate]().Since(2), projection.KindOf[Remark]().Since(2),
			projection.KindOf[Tick]().Since(2), projection.KindOf[Setback]().Since(2), projection.KindOf[Retry]().Since(2),
			projection.CompoundKind[Proof, TaskUpdate]().Since(2),
		},
		Places: []filing.Place{Files, TaskFiles}, Schemas: schemas, Guards: guard, Undone: undone,
		Indexes: []projection.Index{
			Projects.Index, Tasks.Index, Ties.Index, OpenTasks.Index, BlockedTasks.Index, GoneTasks.Index,
			Trials.Index,
		},
		Rollups: []projection.Rollup{{Parent: parentOf, Mark: markOf, Show: showCounts}},
	})
}
