package dashboard

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/awp/awp/cmd/internal/api"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func escapedPath(file string) string { return (&url.URL{Path: file}).EscapedPath() }

// ownPageOf returns the address, from [visit.Base], of a file that has a page made for its type, or "".
func (s *snapshot) ownPageOf(file string) string {
	slug := protocol.SlugOf(file)
	switch filing.TypeOf(file) {
	case protocol.TaskType:
		if t := s.tasks.byKey[filing.IDOf(file)]; t != nil {
			return t.Address()
		}
	case protocol.ArtifactType:
		return addressIn(s.artifacts, "artifacts/", slug)
	case protocol.ContractType:
		return addressIn(s.contracts, "contracts/", slug)
	case protocol.ProfileType:
		return addressIn(s.profiles, "reputation/", slug)
	case protocol.ProjectType:
		return addressIn(s.projects, "projects/", slug)
	}
	return ""
}

func addressIn[T any](c collection[T], start, slug string) string {
	if c.byKey[slug] == nil {
		return ""
	}
	return start + url.PathEscape(slug)
}

// PageOf returns the address of any file's page.
func (v *visit) PageOf(file string) string {
	if own := v.ownPageOf(file); own != "" {
		return v.Base() + own
	}
	return v.FileAddress(file)
}

// FileAddress returns that of the page which shows a file as it is stored.
func (v *visit) FileAddress(file string) string { return v.root + "files/" + escapedPath(file) }

// followLink leads to what a link in a file names: by a path from that file's folder or from the top, or by a name.
func followLink(v *visit) (view, error) {
	from, to := v.Param("from"), v.Param("to")
	tries := []workspace.BrowseRequest{{Path: path.Join(path.Dir(from), to)}, {Path: to}}
	if name := v.Param("name"); name != "" {
		tries = []workspace.BrowseRequest{{Path: name, Near: cmp.Or(from, ".")}}
		if t := v.taskNamed(name); t != nil && strings.Contains(name, "/") {
			tries = append(tries, workspace.BrowseRequest{Path: t.Path})
		}
	} else if strings.HasPrefix(to, "/") {
		tries = tries[1:]
	}
	for _, req := range tries {
		req.Limit = 1
		if found, err := v.w.Browse(v.r.Context(), req); err == nil || workspace.ErrorOf(err).Code != workspace.CodeNotFound {
			return view{elsewhere: v.PageOf(found.Path)}, err
		}
	}
	return view{}, notFound("file " + clipped(200, to+v.Param("name")) + " in the journal that this agent may read")
}

func filePage(v *visit) (view, error) {
	const size = 100
	page := max(v.number("page"), 1)
	found, err := v.w.Browse(v.r.Context(), workspace.BrowseRequest{Path: v.r.PathValue("path"), Offset: (min(page, 1<<20) - 1) * size, Limit: size})
	if err != nil && workspace.ErrorOf(err).Code == workspace.CodeNotFound { // one that has been removed still has its events
		gone := workspace.EventsRequest{Filter: audit.Filter{Path: v.r.PathValue("path")}, Limit: 1}
		if events, _ := v.w.Events(v.r.Context(), gone); len(events.Entries) > 0 {
			return view{elsewhere: "/journal?path=" + url.QueryEscape(gone.Path)}, nil
		}
	}
	data := struct {
		workspace.Browsed
		Folders                   []string
		Pager                     pager
		OwnPage, Head, Body, Text string
		IsImage                   bool
	}{Browsed: found, Pager: v.pagerOf("page", found.Total, size), OwnPage: v.ownPageOf(found.Path)}
	for folder := path.Dir(found.Path); folder != "." && found.Path != ""; folder = path.Dir(folder) {
		data.Folders = slices.Insert(data.Folders, 0, folder)
	}
	if text := frontmatter.UTF8(found.Text); filing.IsMarkdown(found.Path) {
		data.Head, data.Body = string(bytes.TrimSpace(text[:frontmatter.BodyOffset(text)])), string(text[frontmatter.BodyOffset(text):])
	} else {
		data.Text = string(text)
	}
	data.IsImage = found.InChunks && slices.Contains(imageTypes, mime.TypeByExtension(path.Ext(found.Path)))
	return view{template: "file", Title: path.Base("Files/" + found.Path), Data: data}, err
}

// imageTypes are those that can hold no script.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// A download sends what a member wrote. A browser shows it only as plain text or as a picture, whatever its name says.
type download struct {
	out       http.ResponseWriter
	name      string
	isStarted bool
}

func (d *download) Write(data []byte) (int, error) {
	if !d.isStarted {
		kind, disposition := http.DetectContentType(data), "inline"
		if strings.HasPrefix(kind, "text/") && utf8.Valid(data[:bytes.LastIndexByte(data, '\n')+1]) {
			kind = "text/plain; charset=utf-8"
		} else if !slices.Contains(imageTypes, kind) {
			kind, disposition = "application/octet-stream", "attachment"
		}
		d.isStarted = true
		d.out.Header().Set("Content-Type", kind)
		d.out.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(d.name)}))
	}
	return d.out.Write(data)
}

func (d *download) end(err error) {
	if err != nil && d.isStarted {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	} else if err != nil {
		http.Error(d.out, sentence(err.Error()), api.StatusOf(err))
	}
}

func (s *server) sendFile(out http.ResponseWriter, r *http.Request) {
	d := &download{out: out, name: r.PathValue("path")}
	d.end(s.w.CopyFile(r.Context(), workspace.CopyRequest{Path: d.name, To: d}))
}
