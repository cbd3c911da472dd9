package trackers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// ImportTasksRequest is the request of [Workspace.ImportTasks].
type ImportTasksRequest struct {
	Path        string `json:"path" jsonschema:"a beads JSONL file, or a Backlog.md folder"`
	ProjectSlug string `json:"projectSlug" jsonschema:"the project to import into, which is created if needed" flag:"--project required SLUG"`
	DryRun      bool   `json:"dryRun,omitempty" jsonschema:"only say what it would do"`
}

// ImportTasksResult is its result.
type ImportTasksResult struct {
	// Imported counts the new tasks, and Known the items that an earlier import brought, which are left as they are here.
	Imported int        `json:"imported"`
	Known    int        `json:"known"`
	Unmapped []Unmapped `json:"unmapped"`
}

type importOrder struct {
	ImportTasksRequest
	Items []item
}

// ImportTasksOp makes a task of each item in another tracker that the project has not had yet.
var ImportTasksOp = op.Declare("task.import", op.Writes,
	func(ctx context.Context, w *op.Handle, req ImportTasksRequest) (ImportTasksResult, error) {
		if err := protocol.CheckSlug("project", req.ProjectSlug); err != nil {
			return ImportTasksResult{}, op.Invalid(err)
		}
		b, err := read(req.Path)
		if b.addCounts(); err != nil {
			return ImportTasksResult{}, err
		} else if len(b.Items) > mostItems {
			return ImportTasksResult{}, op.Invalidf("it is past the limit of %d items; import it in parts", mostItems)
		} else if !slices.ContainsFunc(b.Items, func(it item) bool { return !it.IsUnread }) {
			first := append(b.Unmapped, Unmapped{What: "it is empty"})[0]
			return ImportTasksResult{}, op.Invalidf("%s has no task (%s); give a file written by bd export, or the backlog/ folder of the tool Backlog.md",
				req.Path, strings.TrimPrefix(first.Item+": "+first.What, ": "))
		}
		result, err := importStep.Call(ctx, w, importOrder{req, b.Items})
		result.Unmapped = append(result.Unmapped, b.Unmapped...)
		return result, err
	}).
	Command("task import PATH", "Import a backlog from beads or Backlog.md; a repeated import adds only new items",
		".beads/issues.jsonl --project launch", "backlog --project launch --dry-run").
	Is(op.Local).
	Tool("task_import", "Import the tasks of a beads JSONL file or a Backlog.md folder into a project.", "unmapped")

// read takes a tracker's own file or folder, or the repository that has it.
func read(path string) (backlog, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return backlog{}, op.Failf(op.CodeNotFound, "there is no %s; give a file written by bd export, or the backlog/ folder of the tool Backlog.md", path)
	case err != nil:
		return backlog{}, err
	case !info.IsDir():
		text, err := readText(path, mostBytes)
		return readBeads(text), err
	}
	has := func(name string) bool { return home.Present(filepath.Join(path, name)) }
	if at := slices.IndexFunc(trackerPaths, has); at >= 0 {
		return read(filepath.Join(path, trackerPaths[at]))
	} else if name := filepath.Base(path); slices.Contains(backlogFolders, name) {
		return readBacklog(filepath.Dir(filepath.Clean(path)), []string{name})
	}
	return readBacklog(path, backlogFolders)
}

var trackerPaths = []string{"issues.jsonl", ".beads/issues.jsonl", "backlog", ".backlog"}

// An importer is one import at work.
type importer struct {
	backlog
	tx          *replica.Txn
	projectPath string
	// ids gives our id for the other tracker's. taken has the slugs of the new tasks.
	ids   map[string]string
	taken map[string]bool
	// titles are those of the tasks that an earlier import brought, by the other tracker's ids.
	titles map[string]string
}

var importStep = replica.Define("task.import", op.Writes, func(j *replica.Job, order importOrder) (ImportTasksResult, error) {
	if cluster.DescribeHub(j).Mode == cluster.Client && cluster.Exchange(j, cluster.HubPatience) != nil {
		j.Notify("No hub answered. If another machine has imported the same items, that machine's tasks will be kept.")
	}
	return replica.Update(j, func(tx *replica.Txn) (ImportTasksResult, error) { return importItems(tx, order) })
})

func importItems(tx *replica.Txn, order importOrder) (result ImportTasksResult, err error) {
	im := importer{tx: tx, ids: map[string]string{}, taken: map[string]bool{}, titles: map[string]string{}}
	changes, err := im.open(order.ProjectSlug)
	if err != nil {
		return result, err
	}
	im.keepIDs(order.Items)
	var fresh []item
	for _, it := range order.Items {
		if it.Draft.ProjectSlug = protocol.SlugOf(im.projectPath); im.ids[it.Draft.ExternalID] == "" {
			if it.Draft.Slug, err = im.slugFor(it.Draft.Task); err != nil {
				return result, err
			}
		}
		if it.Draft.Slug == "" {
			result.Known++
		} else if !it.IsUnread {
			fresh = append(fresh, it)
		}
	}
	for _, it := range im.linked(fresh) {
		if creation, fault := im.creationOf(it); fault != nil {
			im.note(it.Draft.ExternalID, "it is left out, and the tasks that wait for it keep waiting: %v", fault)
		} else {
			changes, result.Imported = append(changes, creation), result.Imported+1
		}
	}
	if result.Unmapped = im.Unmapped; order.DryRun || result.Imported == 0 {
		return result, nil
	}
	return result, im.journal(changes)
}

// keepIDs leaves an id with the item that had it at an earlier import, when a newer item has taken it there.
func (im *importer) keepIDs(items []item) {
	swapped := map[string]string{}
	for _, it := range items {
		if d := it.Draft; it.Reused != "" && im.titles[it.Reused] == d.Title && im.ids[d.ExternalID] == "" {
			swapped[it.Reused], swapped[d.ExternalID] = d.ExternalID, it.Reused
		}
	}
	for i := range items {
		d := &items[i].Draft
		d.ExternalID, d.Parent = cmp.Or(swapped[d.ExternalID], d.ExternalID), cmp.Or(swapped[d.Parent], d.Parent)
		for j, id := range d.BlockedBy {
			d.BlockedBy[j] = cmp.Or(swapped[id], id)
		}
	}
}

// open finds the project and what it has, and returns its creation if there is none.
func (im *importer) open(slug string) (changes []projection.Creation, err error) {
	tx := im.tx
	if tx.Me.Role < authority.Writer {
		return nil, op.Failf(op.CodeForbidden, "a reader may not change shared files; ask an admin to raise your role with awp member role")
	}
	all, err := collection.All(tx, project.Tasks)
	if err != nil {
		return nil, err
	}
	entry, err := tx.File(project.Path(slug))
	if err == nil {
		entry, err = tx.FollowMove(entry)
	}
	if im.projectPath = entry.ID.Path; err != nil || tx.Obstacle(entry) != nil {
		return nil, cmp.Or(err, tx.Obstacle(entry))
	}
	for _, t := range all {
		if t.ProjectSlug == protocol.SlugOf(im.projectPath) {
			theirs := cmp.Or(t.ExternalID, t.ProjectSlug+"-"+t.Slug) // as an export names it
			im.ids[theirs], im.titles[theirs] = t.ID(), t.Title
		}
	}
	if entry.Exists {
		return nil, nil
	}
	creation, fault := project.New(project.Project{Summary: project.Summary{Slug: slug}, Owner: tx.DID()}, tx.Now)
	return []projection.Creation{creation}, op.Invalid(fault)
}

var notSlug = lazy.Regexp(`[^a-z0-9]+`)

// slugFor returns a free slug for an item, or "" if it has been imported, and then moved away or deleted.
func (im *importer) slugFor(t project.Task) (string, error) {
	const longest = protocol.MaxSlug - 10
	stem := strings.Trim(fmt.Sprintf("%.*s", longest, notSlug().ReplaceAllString(strings.ToLower(t.ExternalID), "-")), "-")
	if stem == "" {
		stem = "item-" + lease.Digest(t.ExternalID).Short()
	}
	for n := 1; ; n++ {
		if t.Slug = stem; n > 1 {
			t.Slug = fmt.Sprint(stem, "--", n) // which no id gives
		}
		if im.taken[t.Slug] {
			continue
		}
		there, err := im.tx.State.FileLike(projection.FileID{Path: tasks.PathBelow(im.projectPath, t.Slug)})
		if err != nil {
			return "", err
		} else if !there.Exists && there.MovedTo == "" && len(there.Removed) == 0 && im.tx.Obstacle(there) == nil {
			im.taken[t.Slug], im.ids[t.ExternalID] = true, t.ID()
			return t.Slug, nil
		}
		if there, err = im.tx.State.Follow(there); err != nil {
			return "", err
		} else if was := project.ReadTask(there.ID.Path, slices.Concat(there.Version.Content, there.Removed)); was.ExternalID == t.ExternalID {
			if there.Exists {
				im.ids[t.ExternalID] = was.ID()
			}
			return "", nil
		}
	}
}

// linked gives the items our ids in their references. It puts each before its parent, which another replica would
// otherwise offer before it has the children.
func (im *importer) linked(items []item) []item {
	ours := func(from, link, id string) string {
		if id != "" && (im.ids[id] == "" || id == from) {
			im.note(from, "its %s, %.80s, is missing, is deleted or is the item itself, so that link is left out", link, id)
			return ""
		}
		return im.ids[id]
	}
	parents := map[string]string{}
	for i := range items {
		d := &items[i].Draft
		d.Parent, d.DiscoveredFrom = ours(d.ExternalID, "parent", d.Parent), ours(d.ExternalID, "origin", d.DiscoveredFrom)
		parents[d.ID()] = d.Parent
	}
	const deepest = 64
	depths, all := map[string]int{}, make([]project.Task, len(items))
	for i := range items {
		d := &items[i].Draft
		var above, blockers []string
		for id := d.Parent; id != "" && len(above) < deepest; id = parents[id] {
			above = append(above, id)
		}
		for _, theirs := range d.BlockedBy {
			if id := ours(d.ExternalID, "blocker", theirs); slices.Contains(above, id) {
				im.note(d.ExternalID, "it does not wait for %.80s, since a parent waits for its children", theirs)
			} else {
				blockers = append(blockers, id)
			}
		}
		d.BlockedBy, depths[d.Slug] = input.Distinct(blockers), len(above)
		all[i] = d.Task
	}
	for _, cycle := range project.Analyse(slices.DeleteFunc(all, func(t project.Task) bool { return !t.IsOpen() })).Cycles {
		im.note(project.NameOf(cycle[0]), "it waits for itself, by way of %s; awp status says how to break the cycle", project.NameOf(cycle[1]))
	}
	slices.SortStableFunc(items, func(a, b item) int { return depths[b.Draft.Slug] - depths[a.Draft.Slug] })
	return items
}

func (im *importer) creationOf(it item) (projection.Creation, error) {
	if it.Created.IsZero() {
		it.Created = im.tx.Now
	}
	creation, fault := project.NewTask(it.Draft, it.Created)
	if creation.Path = tasks.PathBelow(im.projectPath, it.Draft.Slug); fault != nil {
		return creation, fault
	} else if secret, found := screen.First(creation.Content); found && !im.tx.Job.AllowSecret {
		return creation, fmt.Errorf("it has a secret (%s); remove the secret, or add --allow-secret", secret.Kind)
	} else if err := filing.CheckFrontmatter(creation.Path, nil, creation.Content); err != nil {
		return creation, err
	}
	return creation, creation.Check()
}

// journal appends creations that have been checked, and writes their files. Each yields to a file that another
// machine has made meanwhile, which may have been worked on.
func (im *importer) journal(changes []projection.Creation) error {
	const perBatch = 2048
	for some := range slices.Chunk(changes, perBatch) {
		drafts := make([]journal.Draft, len(some))
		for i, change := range some {
			save := projection.NewFile(change.Path, change.Content)
			save.Yields = true
			drafts[i] = im.tx.Job.Identify(im.tx.Actor.Author.Event(save), change.Path)
		}
		if _, err := im.tx.Append(drafts...); err != nil {
			return err
		}
	}
	im.tx.WriteFiles()
	return nil
}
