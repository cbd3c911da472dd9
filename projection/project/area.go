package project

import (
	_ "embed"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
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

// Outline is what is needed of every task, though most are long done.
type Outline struct {
	_                     struct{} `cbor:",toarray"`
	Project, Slug, Status string
}

// Tie is a task that others wait for without naming it.
type Tie struct {
	_                  struct{} `cbor:",toarray"`
	ID, Status, Parent string
	Blocks             []string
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
	Projects = projection.ListingOf("projects", Files, Read)
	Tasks    = projection.NewListing("tasks", TaskFiles, func(file projection.Entry) *Task { return new(TaskOf(file)) })
	Outlines = projection.NewListing("task outlines", TaskFiles, func(file projection.Entry) *Outline {
		t := TaskOf(file)
		return &Outline{Project: t.ProjectSlug, Slug: t.Slug, Status: t.Status}
	})
	Ties = projection.NewListing("task ties", TaskFiles, func(file projection.Entry) *Tie {
		if t := TaskOf(file); t.Parent != "" || len(t.Blocks) > 0 {
			return &Tie{ID: t.ID(), Status: t.Status, Parent: t.Parent, Blocks: t.Blocks}
		}
		return nil
	})
	BlockedTasks = projection.NewListing("blocked tasks", TaskFiles, func(file projection.Entry) *Task {
		if t := TaskOf(file); t.Status == blocked && t.BlockedReason == "" {
			return &t
		}
		return nil
	})
	OpenTasks = projection.NewListing("open tasks", TaskFiles, func(file projection.Entry) *Leased {
		if t := LeasedOf(file); t.Task.IsOpen() {
			return &t
		}
		return nil
	})
	Trials = projection.NewListing("task trials", TaskFiles, func(file projection.Entry) *[]Trial {
		if trials := TenureOf(file.Ledger).Trials; len(trials) > 0 {
			return &trials
		}
		return nil
	})
	GoneTasks = projection.NewListing("gone tasks", TaskFiles, func(file projection.Entry) *Gone {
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
			Projects.Index, Tasks.Index, Outlines.Index, Ties.Index, OpenTasks.Index, BlockedTasks.Index, GoneTasks.Index,
			Trials.Index,
		},
		Rollups: []projection.Rollup{{Parent: parentOf, Mark: markOf, Show: showCounts}},
	})
}
