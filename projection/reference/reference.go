// Package reference knows the fields by which one shared file names another, so that they follow a move.
package reference

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/project"
)

func init() { projection.Register(projection.Area{Relink: relink}) }

// A field holds the slugs or the ids of the files in a folder or, without one, of tasks.
type field struct {
	path   []string
	folder string
}

var fieldsByType = map[string][]field{
	protocol.TaskType: {
		{[]string{"blockedBy"}, ""}, {[]string{"blocks"}, ""}, {[]string{"parent"}, ""}, {[]string{"discoveredFrom"}, ""},
		{[]string{"outputArtifact"}, "artifacts"}, {[]string{"contractSlug"}, "contracts"},
	},
	protocol.ContractType: {{[]string{"delegateSlug"}, "reputation"}, {[]string{"task", "outputSlug"}, "artifacts"}},
	protocol.SwarmType:    {{[]string{"projectId"}, "projects"}},
}

// target returns the path, in lower case, that a text in a file names.
func (f field) target(file, text string) string {
	if f.folder != "" {
		text = strings.ToLower(text)
		return f.folder + "/" + protocol.SlugOf(text[strings.Index(text, ":")+1:]) + ".md"
	}
	id := project.FullIDs(project.ReadTask(file, nil).ProjectSlug, []string{text})[0]
	return filing.PathOfID(id)
}

// respell returns the text that names another file, in the way that one names its own.
func (f field) respell(file, text, target string) string {
	switch {
	case strings.Count(text, ":") > 1:
		return strings.Replace(filing.IDOf(target), "/", ":", 1)
	case strings.Contains(text, ":"), f.folder == "" && !strings.EqualFold(path.Dir(file), path.Dir(target)):
		return filing.IDOf(target)
	case strings.Contains(text, "/") && f.folder == "":
		return strings.TrimPrefix(filing.IDOf(target), "task:")
	case strings.Contains(text, "/"):
		return target
	}
	return protocol.SlugOf(target)
}

func references(file string, content []byte) (paths []string) {
	fields := fieldsByType[filing.TypeOf(file)]
	if len(fields) == 0 {
		return nil
	}
	d := form.Parse(content)
	for _, f := range fields {
		for _, text := range d.Texts(f.path...) {
			paths = append(paths, f.target(file, text))
		}
	}
	return paths
}

// relink leaves a field that cannot be changed in place, which then still leads to the file by way of its old path.
func relink(file string, content []byte, from, to string) []byte {
	d, err := frontmatter.Parse(content)
	if err != nil {
		return content
	}
	was := file
	if file == to {
		was = from
		rename(d, from, to)
	}
	for _, f := range fieldsByType[filing.TypeOf(file)] {
		texts := d.Texts(f.path...)
		before := slices.Clone(texts)
		for i, text := range texts {
			if target := f.target(was, text); target == strings.ToLower(from) {
				texts[i] = f.respell(file, text, to)
			} else if target != f.target(file, text) { // a slug of the project that the task has left
				texts[i] = f.respell(file, text, target)
			}
			if texts[i] != before[i] && d.Text(f.path...) == "" {
				_ = d.Set(frontmatter.String(texts[i]), append(slices.Clone(f.path), strconv.Itoa(i))...)
			}
		}
		if !slices.Equal(texts, before) && d.Text(f.path...) != "" {
			_ = d.Set(frontmatter.String(strings.Join(texts, ", ")), f.path...)
		}
	}
	return d.Bytes()
}

// rename changes the fields that only repeat a file's path.
func rename(d *frontmatter.Document, from, to string) {
	if id := d.Text("id"); filing.UsualID(id) == filing.IDOf(from) {
		_ = d.Set(frontmatter.String(field{}.respell(to, id, to)), "id")
	}
	was, is := "project:"+project.ReadTask(from, nil).ProjectSlug, "project:"+project.ReadTask(to, nil).ProjectSlug
	if filing.TypeOf(to) == protocol.TaskType && was != is && strings.EqualFold(d.Text("projectId"), was) {
		_ = d.Set(frontmatter.String(is), "projectId")
	}
}
