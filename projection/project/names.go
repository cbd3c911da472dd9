package project

import (
	"net/url"
	"path"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
)

// FullIDs expands the references to tasks that are made in a project: SLUG, PROJECT/SLUG or task:PROJECT/SLUG.
// A colon may stand for the slash. The fold uses it, so it must not learn other spellings: see [Resolve].
func FullIDs(project string, references []string) (ids []string) {
	for _, reference := range references {
		id := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(reference)), "task:")
		if id = strings.Replace(id, ":", "/", 1); !strings.Contains(id, "/") {
			id = project + "/" + id
		}
		ids = append(ids, "task:"+id)
	}
	return ids
}

var (
	wikiLink     = lazy.Regexp(`^\[\[([^|#\]]*)(?:[|#][^\]]*)?\]\]$`)
	markdownLink = lazy.Regexp(`^\[[^\]]*\]\(<?([^#)>]*)[^)]*\)$`)
	taskPath     = lazy.Regexp(`(?:^|/)([^/]+)/tasks/([^/]+)$`)
)

// Resolve returns the id of the task that a text in a project names: as [FullIDs] takes it, by a path, or by a link.
// A blank text names none.
func Resolve(project, text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	} else if !strings.ContainsAny(text, `[.\`) && strings.Count(text, "/") < 2 && !strings.HasPrefix(text, "tasks/") {
		return FullIDs(project, []string{text})[0]
	}
	if link := wikiLink().FindStringSubmatch(text); link != nil {
		text = link[1]
	} else if link := markdownLink().FindStringSubmatch(text); link != nil {
		if unescaped, err := url.PathUnescape(link[1]); err == nil {
			text = unescaped
		}
	}
	name, isFile := strings.CutSuffix(strings.ToLower(strings.ReplaceAll(strings.TrimSpace(text), `\`, "/")), ".md")
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		name = path.Join("projects", project, "tasks", name)
	} else if isFile && path.Dir(name) == "tasks" { // without .md, that is a project's name
		name = path.Base(name)
	}
	if parts := taskPath().FindStringSubmatch(name); parts != nil {
		name = parts[1] + "/" + parts[2]
	}
	return FullIDs(project, []string{name})[0]
}

// ResolveAll is [Resolve] for some texts. It leaves out the blank ones.
func ResolveAll(project string, texts []string) (ids []string) {
	for _, text := range texts {
		if id := Resolve(project, text); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// NameOf returns a task's id as people read it: PROJECT/SLUG.
func NameOf(id string) string { return strings.TrimPrefix(id, "task:") }

// NameIn is [NameOf] without the project, if that is the given one.
func NameIn(project, id string) string {
	return strings.TrimPrefix(NameOf(id), strings.ToLower(project)+"/")
}

// PathOf returns the usual path of the task with an id.
func PathOf(id string) string {
	project, slug, _ := strings.Cut(NameOf(id), "/")
	return TaskPath(project, slug)
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

// spellings returns the values of a key in any style, as blocked_by is one of blockedBy.
func spellings(fields frontmatter.Node, key string) (values []frontmatter.Node) {
	for name, value := range fields.Fields() {
		if len(name) >= len(key) && strings.EqualFold(keySeparators.Replace(name), key) {
			values = append(values, value)
		}
	}
	return values
}

// spelt returns the first of a key's [spellings] that holds anything.
func spelt(fields frontmatter.Node, key string) string {
	for _, value := range spellings(fields, key) {
		if text := value.Text(); text != "" {
			return text
		} else if texts := textsIn(value); len(texts) > 0 {
			return texts[0]
		}
	}
	return ""
}

func referencesAt(fields frontmatter.Node, key, project string) (ids []string) {
	for _, value := range spellings(fields, key) {
		ids = append(ids, BlockersIn(project, value)...)
	}
	return ids
}

// BlockersIn returns the ids that a field of a project's task names, as a list or as a line.
func BlockersIn(project string, field frontmatter.Node) []string {
	if field.Text() != "" {
		return ResolveAll(project, field.Texts())
	}
	return ResolveAll(project, textsIn(field))
}

// textsIn flattens a list, since YAML reads [[a]] as one in another. A mapping, which names no task, stays as JSON.
func textsIn(value frontmatter.Node) (texts []string) {
	if text := value.Text(); text != "" {
		return []string{text}
	}
	for range value.Fields() {
		return []string{string(value.JSON())}
	}
	for _, item := range value.Items() {
		for _, text := range textsIn(item) {
			if len(item.Items()) > 0 && !strings.HasPrefix(text, "[[") {
				text = "[[" + text + "]]"
			}
			texts = append(texts, text)
		}
	}
	return texts
}
