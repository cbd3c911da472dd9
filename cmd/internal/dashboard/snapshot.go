package dashboard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/swarm"
	"github.com/awp/awp/workspace"
)

// A snapshot is a workspace's files at one moment, with all that pages need of them worked out.
type snapshot struct {
	artifacts   collection[artifact.Artifact]
	contracts   collection[agreement]
	profiles    collection[profile]
	projects    collection[project.Project]
	tasks       collection[task]
	swarms      collection[swarm.Swarm]
	attempts    collection[attempt]
	days        collection[day]
	threadFiles collection[document]
	// own are the files at the top of the agent's folder, by their names in lower case.
	own collection[document]

	contractsByStatus map[string][]*agreement
	daysByReader      map[string][]*day
	work
	record
}

type document struct {
	name string
	says workspace.Identity
	Body string
}

func documentOf(f workspace.File) document {
	return document{f.Path, *cmp.Or(f.Identity, &workspace.Identity{}), f.Body}
}

func (s *snapshot) ownFile(name workspace.AgentFile) *document {
	return cmp.Or(s.own.byKey[strings.ToLower(string(name))], &document{})
}

// with returns the snapshot that some changed files give.
func (s snapshot) with(changed []workspace.File) *snapshot {
	artifacts, contracts, profiles := changes[artifact.Artifact]{}, changes[agreement]{}, changes[profile]{}
	projects, tasks, swarms := changes[project.Project]{}, changes[task]{}, changes[swarm.Swarm]{}
	attempts, days, threads, own := changes[attempt]{}, changes[day]{}, changes[document]{}, changes[document]{}
	for _, f := range slices.SortedStableFunc(slices.Values(changed), goneFirst) {
		switch slug, kind := protocol.SlugOf(f.Path), filing.TypeOf(f.Path); {
		case kind == protocol.ArtifactType:
			artifacts.note(slug, f.Exists, func() artifact.Artifact { return *f.Artifact })
		case kind == protocol.ContractType:
			contracts.note(slug, f.Exists, func() agreement { return agreement{*f.Contract, f.Version} })
		case kind == protocol.ProfileType:
			profiles.note(slug, f.Exists, func() profile { return profileOf(f) })
		case kind == protocol.ProjectType:
			projects.note(slug, f.Exists, func() project.Project { return *f.Project })
		case kind == protocol.TaskType:
			tasks.note(filing.IDOf(f.Path), f.Exists, func() task { return task{*f.Task, f.Lease, f.Path, f.Version, f.Body, f.Summary} })
		case kind == protocol.SwarmType:
			swarms.note(slug, f.Exists, func() swarm.Swarm { return *f.Swarm })
		case experience.IsShared(f.Path), experience.IsPrivate(f.Path):
			attempts.note(f.Path, f.Attempt != nil, func() attempt { return attempt{*f.Attempt, f.Forecasts} })
		case strings.HasPrefix(f.Path, "threads/"):
			threads.note(path.Base(f.Path), f.Exists, func() document { return documentOf(f) })
		case path.Dir(f.Path) == ".":
			own.note(strings.ToLower(f.Path), f.Exists, func() document { return documentOf(f) })
		case memory.Holds(f.Path), memory.IsTeam(f.Path):
			days.note(f.Path, f.Exists, func() day { return dayOf(f) })
		}
	}
	byName := func(a, b *document) int { return strings.Compare(a.name, b.name) }
	s.artifacts = s.artifacts.with(artifacts, func(a, b *artifact.Artifact) int {
		return cmp.Or(strings.Compare(b.LastModified, a.LastModified), strings.Compare(a.Slug, b.Slug))
	})
	s.contracts = s.contracts.with(contracts, func(a, b *agreement) int {
		return cmp.Or(strings.Compare(b.Created, a.Created), strings.Compare(a.Slug, b.Slug))
	})
	s.profiles = s.profiles.with(profiles, func(a, b *profile) int { return strings.Compare(a.Slug, b.Slug) })
	s.swarms = s.swarms.with(swarms, func(a, b *swarm.Swarm) int { return strings.Compare(a.Slug, b.Slug) })
	s.projects, s.tasks = s.projects.with(projects, activeFirst), s.tasks.with(tasks, urgentFirst)
	s.attempts, s.days = s.attempts.with(attempts, latestAttemptFirst), s.days.with(days, latestDayFirst)
	s.threadFiles, s.own = s.threadFiles.with(threads, byName), s.own.with(own, byName)

	if len(days) > 0 {
		s.daysByReader = groupBy(s.days.sorted, (*day).readers)
	}
	if len(contracts) > 0 {
		s.contractsByStatus = groupBy(s.contracts.sorted, func(c *agreement) string { return c.Status })
	}
	if len(projects)+len(tasks) > 0 {
		s.work = s.work.with(s.projects, s.tasks)
	}
	if len(attempts) > 0 {
		s.record = recordOf(s.attempts.sorted)
	}
	return &s
}

// goneFirst is for a file whose name has changed only in letter case, and so has kept its slug.
func goneFirst(a, b workspace.File) int { return compareBools(a.Exists, b.Exists) }

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
