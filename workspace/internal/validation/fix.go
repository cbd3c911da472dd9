package validation

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// defaultFields returns the required fields whose values follow from a file's place, its text or who mends it.
func defaultFields(file, kind, agent, now string, d *frontmatter.Document) frontmatter.Mapping {
	fields, none := protocol.Header(kind), frontmatter.Sequence{}
	title := protocol.TitleOf(protocol.SlugOf(file))
	if match := firstHeading().FindSubmatch(d.Body()); match != nil {
		title = string(match[1])
	}
	switch kind {
	case manifestType:
		return nil
	case "identity":
		return fields.Text("name", agent).Text("created", now)
	case dailyType:
		return fields.Text("date", memory.DayOf(file))
	case protocol.ArtifactType:
		return fields.Text("id", filing.IDOf(file)).Text("title", title).OptionalList("authors",
			[]string{agent}).With("version", frontmatter.Number(1)).
			Text("created", now).With("provenance",
			frontmatter.Sequence{frontmatter.Mapping{}.Text("agent", agent).Text("action", "created").Text("timestamp", now)})
	case protocol.TaskType:
		return fields.Text("id", filing.IDOf(file)).Text("projectId",
			"project:"+project.ReadTask(file, nil).ProjectSlug).Text("title", title).
			Text("status", "pending").Text("priority", "medium").Text("created", now).With("blockedBy",
			none).With("blocks", none)
	case protocol.ProjectType:
		lead := frontmatter.Mapping{}.Text("did", agent).Text("role", "lead").Text("slug", "self")
		return fields.Text("id", filing.IDOf(file)).Text("title", title).Text("status", "active").Text("owner",
			agent).Text("created", now).
			With("members", frontmatter.Sequence{lead}).With("taskCount", frontmatter.Number(0)).With("completedCount",
			frontmatter.Number(0))
	case protocol.ProfileType, protocol.ContractType, protocol.SwarmType:
		return fields.Text("id", filing.IDOf(file))
	}
	return fields
}

var firstHeading = lazy.Regexp(`(?m)^(?:\x{feff})?# +(\S[^\r\n]*)`)

// FixOp adds missing frontmatter, and those missing fields that need no decision. It changes no line that is there.
// A file that it would make shared must be named in Paths.
var FixOp = replica.Write("fix", fix)

func fix(tx *replica.Txn, req ValidateRequest) (result files.FilesResult, err error) {
	if tx.Actor.ID() != tx.Replica.First.ID() {
		return result, op.Failf(op.CodeForbidden,
			"a fix counts as a hand edit, which only this replica's first agent can sign; run the command as that agent")
	}
	if err := tx.Scan(); err != nil {
		return result, err
	}
	all, err := candidates(tx.Job.Ctx, tx.Replica.Layout, req, func(file string) []byte {
		entry, _ := tx.State.FileAt(file) // without it, the file fails
		return entry.Version.Content
	})
	if err != nil {
		return result, err
	}
	var failures []error // one file must not keep the others from being fixed
	for _, c := range all {
		if c.document == nil || !req.covers(c.Path) || tx.Findings[c.Path].Condition.IsProblem() {
			continue
		}
		if typed := strings.EqualFold(c.document.Text("type"), c.kind); c.isShared() && !typed &&
			(c.document.Has("type") || !slices.Contains(req.Paths, c.Path)) {
			continue
		}
		agent := tx.DID()
		if c.kind == "identity" {
			agent = scaffold.AgentName(tx.Replica.Layout, "")
		}
		content := withFields(c.document, defaultFields(c.Path, c.kind, agent, protocol.Stamp(tx.Now), c.document))
		if !bytes.Equal(content, c.document.Bytes()) {
			failures = append(failures, saveOver(tx.Replica.Layout, c.Path, content))
			result.Paths = append(result.Paths, c.Path)
		}
	}
	_, err = tx.Rescan(0)
	return result, errors.Join(append(failures, err)...)
}

func withFields(d *frontmatter.Document, fields frontmatter.Mapping) []byte {
	content := d.Bytes()
	if !d.HasFrontmatter() {
		body := bytes.TrimPrefix(content, []byte(frontmatter.BOM))
		head := bytes.ReplaceAll(frontmatter.New(fields, ""), []byte("\n"), []byte(frontmatter.LineEnd(body)))
		return slices.Concat(content[:len(content)-len(body)], head, body)
	}
	changed := *d
	for _, field := range fields {
		if !changed.Has(field.Key) {
			_ = changed.Set(field.Value, field.Key) // validation goes on reporting one that cannot be added in place
		}
	}
	return changed.Bytes()
}

// saveOver does what an editor would, so that a file which the journal does not yet have can be mended too.
func saveOver(l home.Layout, file string, content []byte) error {
	target, err := filepath.EvalSymlinks(l.Absolute(file))
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return durable.WriteFile(target, content, info.Mode().Perm())
}
