// Package overview sums up a whole workspace.
package overview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/identity"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
	"github.com/awp/awp/workspace/internal/tasks"
)

// inventory is what a workspace's files hold, for its summaries.
type inventory struct {
	projects []project.Project
	// notable are the open tasks that have been started, or have a deadline.
	notable   []project.Task
	contracts []contract.Summary
	profiles  []reputation.Profile
	// counts are the shared files by type, and logs the daily files' paths, in order. total counts every file.
	counts map[string]int
	logs   []string
	total  int
	files  map[scaffold.AgentFile]bool
}

func takeInventory(tx *replica.Txn) (v inventory, err error) {
	v.files = map[scaffold.AgentFile]bool{}
	tx.MentionNone()
	if err := tx.Scan(); err != nil {
		return v, err
	}
	if v.projects, err = tasks.CountedProjects(tx); err != nil {
		return v, err
	} else if v.notable, err = tasks.Notable(tx); err != nil {
		return v, err
	} else if v.contracts, err = collection.All(tx, contract.Summaries); err != nil {
		return v, err
	} else if v.profiles, err = profiles.Rated(tx); err != nil {
		return v, err
	}
	v.counts = tx.State.FileCounts()
	for _, count := range v.counts {
		v.total += count
	}
	err = memory.Days.Each(tx.State, tx.Viewpoint().Owns(memory.IsDaily), func(path string, _ *bool) { v.logs = append(v.logs, path) })
	if err != nil {
		return v, err
	}
	for _, name := range scaffold.AgentFileNames {
		entry, err := tx.File(string(name))
		if err != nil {
			return v, err
		}
		v.files[name] = entry.Exists
	}
	return v, nil
}

func (v inventory) missing() (names []string) {
	for _, name := range scaffold.RequiredFiles {
		if !v.files[name] {
			names = append(names, string(name))
		}
	}
	return names
}

// lapses returns a warning for each deadline that has passed, and each reputation that is fading.
func (v inventory) lapses(now time.Time) (warnings []string) {
	overdue := func(noun, slug, deadline string) {
		if deadline == "" {
			return
		}
		if t, err := protocol.ParseStamp(deadline); err == nil && !now.Before(protocol.Due(t, now.Location())) {
			warnings = append(warnings, fmt.Sprintf("%s %q is past deadline", noun, slug))
		}
	}
	for _, c := range v.contracts {
		if c.Status == "draft" || c.Status == "active" {
			overdue("Contract", c.Slug, c.Deadline)
		}
	}
	for _, p := range v.profiles {
		const day, quietDays = 24 * time.Hour, 30
		if last, err := protocol.ParseStamp(p.LastUpdated); err == nil && now.Sub(last)/day > quietDays {
			warnings = append(warnings, fmt.Sprintf("%s reputation decaying (no signal in %d days)", p.Slug, now.Sub(last)/day))
		}
	}
	for _, t := range v.liveTasks() {
		overdue("Task", t.Slug, t.Deadline)
	}
	for _, p := range v.projects {
		if tasks.IsLive(p) {
			overdue("Project", p.Slug, p.Deadline)
		}
	}
	return warnings
}

// Overview is the result of [Workspace.Inspect].
type Overview struct {
	Root string `json:"root"`
	// Manifest is null if it cannot be read, and Error then says why.
	Manifest json.RawMessage             `json:"manifest"`
	Error    string                      `json:"error,omitempty"`
	Identity identity.Identity           `json:"identity"`
	Soul     SoulSummary                 `json:"soul"`
	Files    map[scaffold.AgentFile]bool `json:"files"`
	Memory   struct {
		LogCount int     `json:"logCount"`
		Latest   *string `json:"latest"`
	} `json:"memory"`
	Artifacts  FileCount `json:"artifacts"`
	Reputation FileCount `json:"reputation"`
	Contracts  FileCount `json:"contracts"`
	Swarms     FileCount `json:"swarms"`
	Projects   struct {
		FileCount
		TotalTasks  int               `json:"totalTasks"`
		ActiveTasks int               `json:"activeTasks"`
		List        []project.Summary `json:"list"`
	} `json:"projects"`
	Health struct {
		Warnings []string `json:"warnings"`
		OK       bool     `json:"ok"`
	} `json:"health"`
}

// SoulSummary counts what the frontmatter of SOUL.md lists.
type SoulSummary struct {
	Values     int `json:"values"`
	Boundaries int `json:"boundaries"`
}

// FileCount counts the files of one type.
type FileCount struct {
	Count int `json:"count"`
}

// InspectOp describes what the workspace holds.
var InspectOp = replica.Query("inspect", inspect).
	Command("inspect", "Show the manifest, the identity and how many files there are").
	Tool("workspace_status", "Summarise the workspace, with warnings.", "projects.list", "health.warnings")

func inspect(tx *replica.Txn, _ op.None) (o Overview, err error) {
	v, err := takeInventory(tx)
	if err != nil {
		return o, err
	}
	me, err := identity.Describe(tx)
	if err != nil {
		return o, err
	}
	soul, err := tx.OwnFile(scaffold.SoulFile)
	if err != nil {
		return o, err
	}
	o = Overview{
		Root: tx.Replica.Layout.Root, Identity: me, Soul: SoulSummary{
			len(collection.FieldsOf(soul).Items("values")), len(collection.FieldsOf(soul).Items("boundaries")),
		}, Files: v.files,
		Artifacts: FileCount{v.counts[protocol.ArtifactType]}, Reputation: FileCount{len(v.profiles)},
		Contracts: FileCount{len(v.contracts)}, Swarms: FileCount{v.counts[protocol.SwarmType]},
	}
	var unreadable error
	if o.Manifest, unreadable = home.ReadJSON[json.RawMessage](tx.Replica.Layout.ManifestFile()); unreadable != nil {
		o.Manifest, o.Error = json.RawMessage("null"), unreadable.Error()
	}
	if o.Memory.LogCount = len(v.logs); len(v.logs) > 0 {
		o.Memory.Latest = new(path.Base(slices.MaxFunc(v.logs, func(a, b string) int {
			return cmp.Compare(path.Base(a), path.Base(b))
		})))
	}
	o.Projects.Count, o.Projects.TotalTasks = len(v.projects), v.counts[protocol.TaskType]
	for _, p := range v.projects {
		o.Projects.List = append(o.Projects.List, p.Summary)
	}
	o.Projects.ActiveTasks = len(slices.DeleteFunc(slices.Clone(v.notable), func(t project.Task) bool { return !t.IsActive() }))
	for _, name := range v.missing() {
		o.Health.Warnings = append(o.Health.Warnings, name+" missing")
	}
	o.Health.Warnings = append(o.Health.Warnings, v.lapses(tx.Now)...)
	for _, f := range replica.ProblemsIn(*tx.Report) {
		if !tx.Job.IsRemote || tx.Viewpoint().Covers(f.Path) {
			o.Health.Warnings = append(o.Health.Warnings, replica.Explain(f))
		}
	}
	o.Health.OK = len(o.Health.Warnings) == 0
	return o, nil
}

// Work is the part of a [Status] that is about the files' contents.
type Work struct {
	// Projects are those that are active or paused, and ActiveTasks their tasks that have been started.
	Projects    []project.Summary `json:"projects"`
	ActiveTasks []ActiveTask      `json:"activeTasks"`
	// Stuck are the tasks that the queue will not offer until someone acts.
	Stuck      []tasks.Stuck `json:"stuck"`
	Reputation []Reputation  `json:"reputation"`
	Contracts  struct {
		Total    int            `json:"total"`
		ByStatus map[string]int `json:"byStatus"`
	} `json:"contracts"`
	Knowledge struct {
		ArtifactCount  int `json:"artifactCount"`
		MemoryLogCount int `json:"memoryLogCount"`
	} `json:"knowledge"`
}

// ActiveTask is a task that is in progress, blocked or in review.
type ActiveTask struct {
	ProjectSlug  string   `json:"projectSlug"`
	TaskSlug     string   `json:"taskSlug"`
	Status       string   `json:"status"`
	AssigneeSlug string   `json:"assigneeSlug,omitempty"`
	Deadline     string   `json:"deadline,omitempty"`
	BlockedBy    []string `json:"blockedBy"`
}

// Reputation is a profile's decayed scores, by name.
type Reputation struct {
	Slug             string             `json:"slug"`
	AgentName        string             `json:"agentName"`
	Dimensions       map[string]float64 `json:"dimensions"`
	DomainCompetence map[string]float64 `json:"domainCompetence"`
}

func (v inventory) work() (w Work) {
	for _, p := range v.projects {
		if tasks.IsLive(p) {
			w.Projects = append(w.Projects, p.Summary)
		}
	}
	for _, t := range v.liveTasks() {
		if t.IsActive() {
			w.ActiveTasks = append(w.ActiveTasks,
				ActiveTask{t.ProjectSlug, t.Slug, t.Status, t.AssigneeSlug, t.Deadline, t.BlockedBy})
		}
	}
	decayed := func(standings map[string]reputation.Standing) map[string]float64 {
		scores := map[string]float64{}
		for name, s := range standings {
			scores[name] = s.DecayedScore
		}
		return scores
	}
	for _, p := range v.profiles {
		w.Reputation = append(w.Reputation, Reputation{p.Slug, p.AgentName, decayed(p.Dimensions), decayed(p.Domains)})
	}
	w.Contracts.Total, w.Contracts.ByStatus = len(v.contracts), map[string]int{}
	for _, c := range v.contracts {
		w.Contracts.ByStatus[c.Status]++
	}
	w.Knowledge.ArtifactCount, w.Knowledge.MemoryLogCount = v.counts[protocol.ArtifactType], len(v.logs)
	return w
}

// liveTasks returns the notable tasks of the projects that are under way.
func (v inventory) liveTasks() (open []project.Task) {
	live := map[string]bool{}
	for _, p := range v.projects {
		live[p.Slug] = tasks.IsLive(p)
	}
	for _, t := range v.notable {
		if live[t.ProjectSlug] {
			open = append(open, t)
		}
	}
	return open
}
