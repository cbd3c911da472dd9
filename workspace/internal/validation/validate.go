// Package validation checks the files on disk against their schemas.
package validation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/schema"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace/internal/feed"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// ValidateRequest is the request of [Workspace.Validate].
type ValidateRequest struct {
	Paths []string `json:"paths,omitempty" jsonschema:"only these files or folders" flag:"path"`
	Quick bool     `json:"quick,omitempty" jsonschema:"only the manifest and the files at the top"`
}

// Validation is its result.
type Validation struct {
	// Valid is false if a file's verdict is [Fail].
	Valid bool        `json:"valid"`
	Files []FileCheck `json:"files"`
}

// Verdict sums up a file's faults.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "PASS"
	Warn Verdict = "WARN" // awp reads it, though another tool may not
	Fail Verdict = "FAIL"
	Skip Verdict = "SKIP" // it is not an AWP file
)

// FileCheck is what validation found in one file.
type FileCheck struct {
	Path    string  `json:"path"`
	Verdict Verdict `json:"verdict"`
	Faults  []Fault `json:"faults,omitempty"`
}

// Fault is one thing that is wrong in a file.
type Fault struct {
	Line int `json:"line"`
	// Pointer is the field, as a JSON Pointer.
	Pointer string  `json:"pointer"`
	Problem string  `json:"problem"`
	Cure    string  `json:"cure"`
	Verdict Verdict `json:"verdict"`
}

// candidate is a file on disk, in a place that has a type.
type candidate struct {
	FileCheck
	kind string
	// document is nil if it cannot be read.
	document *frontmatter.Document
	// invisible is nil unless a character that an editor does not show keeps it from being shared.
	invisible *filing.InvisibleError
	// optional files only earn warnings.
	optional bool
}

func (c *candidate) note(verdict Verdict, field []string, problem, cure string) {
	line, pointer := 1, ""
	for _, step := range field {
		pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(step)
	}
	if c.document != nil {
		line = c.document.Line(field...)
	}
	if verdict == Fail && c.optional {
		verdict = Warn
	}
	if c.Faults = append(c.Faults, Fault{line, cmp.Or(pointer, "/"), problem, cure, verdict}); c.Verdict != Fail {
		c.Verdict = verdict
	}
}

// ValidateOp checks the files against their schemas, and against each other. It only reads them, so it needs no
// journal.
var ValidateOp = op.Declare("validate", op.Reads,
	func(ctx context.Context, w *op.Handle, req ValidateRequest) (result Validation, err error) {
		all, err := candidates(ctx, home.Of(w), req, func(file string) []byte { return journaledContent(ctx, w, file) })
		if err != nil {
			return result, err
		}
		for i, c := range all {
			c.checkSchema()
			w.Report(op.Progress{Stage: "Validating", Done: i + 1, Total: len(all)})
		}
		checkReferences(all)
		result = Validation{Valid: true, Files: []FileCheck{}}
		for _, c := range all {
			if req.covers(c.Path) {
				slices.SortStableFunc(c.Faults, func(a, b Fault) int {
					return cmp.Or(a.Line-b.Line, strings.Compare(a.Pointer, b.Pointer))
				})
				result.Files, result.Valid = append(result.Files, c.FileCheck), result.Valid && c.Verdict != Fail
			}
		}
		for _, named := range req.Paths {
			if !slices.ContainsFunc(result.Files, func(f FileCheck) bool { return input.IsWithin(f.Path, named) }) {
				return result, op.Failf(op.CodeNotFound, "%s holds no file that has a schema; awp schema list shows where such files go",
					named)
			}
		}
		return result, nil
	}).
	Command("validate [PATH...]", "Check the files against their schemas", "",
		"--fix artifacts/notes.md   # adds frontmatter to the file, which shares it").
	Is(op.Local).
	Tool("validate",
		"Check the files against their schemas. Lists those with faults, each with its line and cure.", "files")

func (req ValidateRequest) covers(file string) bool {
	return len(req.Paths) == 0 || slices.ContainsFunc(req.Paths, func(named string) bool {
		return input.IsWithin(file, named)
	})
}

var agentFileTypes = map[scaffold.AgentFile]string{
	scaffold.IdentityFile: "identity", scaffold.SoulFile: "soul", scaffold.UserFile: "user",
	scaffold.OperationsFile: "operations",
	scaffold.ToolsFile:      "tools", scaffold.HeartbeatFile: "heartbeat", scaffold.LongTermFile: "memory-longterm",
}

const (
	manifestType = "workspace"
	dailyType    = "memory-daily"
)

// journaledContent returns the journal's version of a file, or nil.
func journaledContent(ctx context.Context, w *op.Handle, file string) []byte {
	if !home.Of(w).HasJournal() {
		return nil
	}
	page, err := feed.FollowedStep.Call(ctx, w.AsFirst(), []string{file})
	if err != nil || len(page.Files) == 0 {
		return nil
	}
	return page.Files[0].Content
}

// candidates asks for the journal's version only of a file whose frontmatter is past the limit, as a log may have grown
// so.
func candidates(
	ctx context.Context, l home.Layout, req ValidateRequest, journaled func(file string) []byte,
) (all []*candidate, err error) {
	if err := l.MustExist(); err != nil {
		return nil, err
	}
	if err := input.CheckInside(req.Paths); err != nil {
		return nil, err
	}
	names, err := scaffold.NamesAtTop(l)
	all = append(all, loadCandidate(l, home.ManifestPath, manifestType, false, journaled))
	for _, name := range scaffold.AgentFileNames {
		if found, required := names[strings.ToLower(string(name))], slices.Contains(scaffold.RequiredFiles,
			name); found != "" || required {
			all = append(all, loadCandidate(l, cmp.Or(found, string(name)), agentFileTypes[name], !required, journaled))
		}
	}
	if err != nil || req.Quick {
		return all, err
	}
	paths, err := folder.StandardFiles(l.Root)
	for _, file := range paths {
		if kind := filing.TypeOf(file); schema.All().Has(kind) {
			all = append(all, loadCandidate(l, file, kind, false, journaled))
		} else if memory.IsDaily(file) {
			all = append(all, loadCandidate(l, file, dailyType, false, journaled))
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return all, err
}

func loadCandidate(l home.Layout, file, kind string, optional bool, journaled func(string) []byte) *candidate {
	c := &candidate{FileCheck: FileCheck{Path: file, Verdict: Pass}, kind: kind, optional: optional}
	content, err := filesys.ReadRegular(l.Absolute(file), filing.MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		c.note(Fail, nil, "it is missing", "if the file was journaled, run awp restore to get it back; otherwise write it")
		return c
	} else if err != nil {
		c.note(Fail, nil, strings.TrimPrefix(err.Error(), l.Root+string(os.PathSeparator)),
			"fix the file, or name it in "+folder.IgnoreFile)
		return c
	}
	if kind == manifestType {
		c.loadManifest(content)
		return c
	}
	if tooLarge := filing.CheckFrontmatter(file, nil, content); tooLarge != nil &&
		filing.CheckFrontmatter(file, journaled(file), content) != nil {
		c.note(Fail, nil, tooLarge.Error(), "move the long values into the body")
		return c
	}
	c.document, err = frontmatter.Parse(content)
	c.invisible = filing.FindInvisible(file, content)
	if broken, isBroken := errors.AsType[*frontmatter.Error](err); isBroken {
		c.note(Fail, nil, broken.Reason, "fix the YAML; text with a colon or a # needs quotes")
		c.Faults[0].Line = broken.Line
		c.blameInvisible()
	}
	return c
}

// blameInvisible rewords the last fault, if a character that an editor does not show has caused it.
func (c *candidate) blameInvisible() {
	if last := &c.Faults[len(c.Faults)-1]; c.invisible != nil {
		last.Line, last.Problem, last.Cure = c.invisible.Line, c.invisible.Problem, c.invisible.Cure
	}
}

// loadManifest reads JSON as the YAML that it also is, which gives each field its line.
func (c *candidate) loadManifest(content []byte) {
	text := strings.TrimPrefix(string(content), frontmatter.BOM)
	var compact json.RawMessage
	err := json.Unmarshal([]byte(text), &compact)
	if err == nil {
		c.document, err = frontmatter.Parse([]byte("---\n" + jsonEscape().ReplaceAllStringFunc(text, asYAMLEscape) + "\n---\n"))
	}
	if err != nil {
		c.note(Fail, nil, err.Error(), "fix the JSON")
	}
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		c.Faults[0].Line = 1 + strings.Count(text[:syntax.Offset], "\n")
	}
}

// jsonEscape matches each of a JSON text's, and a pair of surrogates as one.
var jsonEscape = lazy.Regexp(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// asYAMLEscape respells the two that YAML lacks.
func asYAMLEscape(escape string) string {
	var character string
	if escape != `\/` && len(escape) == 2 || json.Unmarshal([]byte(`"`+escape+`"`), &character) != nil {
		return escape
	}
	return character
}

func (c *candidate) isShared() bool { return filing.ScopeOf(c.Path) == filing.Shared }

func (c *candidate) checkSchema() {
	const fix = "run awp validate --fix to add it"
	c.optional = c.optional || c.kind == dailyType && c.document != nil && !c.document.Has("type")
	switch {
	case c.document == nil:
	case c.isShared() && !strings.EqualFold(c.document.Text("type"), c.kind):
		cure := "to share the file, add that line"
		if !c.document.HasFrontmatter() {
			cure = "to share the file, run awp validate --fix " + c.Path
		}
		c.note(Skip, nil, "it is not shared, as it lacks the line type: "+c.kind, cure)
		c.blameInvisible()
	case !c.document.HasFrontmatter():
		c.note(Fail, nil, "it has no frontmatter", fix)
	default:
		fixable := defaultFields(c.Path, c.kind, "", "", c.document)
		for _, fault := range schema.Check(c.kind, c.document.Node) {
			if len(fault.Path) == 1 && !c.document.Has(fault.Path...) &&
				slices.ContainsFunc(fixable, func(f frontmatter.Field) bool { return f.Key == fault.Path[0] }) {
				fault.Cure = fix
			}
			c.note(map[bool]Verdict{true: Warn, false: Fail}[fault.Readable], fault.Path, fault.Problem, fault.Cure)
		}
	}
	for i := range c.Faults {
		if c.kind == manifestType && c.document != nil {
			c.Faults[i].Line = max(c.Faults[i].Line-1, 1) // less the fence that it was read with
		}
	}
}
