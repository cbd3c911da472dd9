package dashboard

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/cmd/internal/api"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

// A visit is one request for a page. Templates see its exported names.
type visit struct {
	present
	w *workspace.Workspace
	r *http.Request
	// root starts every address, but is not in the request's.
	root string
	// Then is set if the files are as of that event.
	Then      *audit.Entry
	visits    *visits
	lastVisit time.Time
}

// A view is a page before it is rendered, or else the way to another.
type view struct {
	template, Title string
	// Data has the shape that the template reads.
	Data      any
	elsewhere string
	// IsStill is set for a page that is not made anew at each change.
	IsStill bool
}

// frame is what the templates are given.
type frame struct {
	*visit
	view
	Body template.HTML
	in   section
}

func notFound(what string) error {
	return &workspace.Error{Code: workspace.CodeNotFound, Message: "there is no " + what}
}

func (s *server) serve(in section, p page) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		now, _ := s.mirror.current()
		now.Trouble = now.trouble()
		f := frame{visit: &visit{present: now, w: s.w, r: r, root: s.access.root, visits: s.visits}, in: in}
		if f.IsLive() {
			f.lastVisit = s.visits.note(r.Context(), s.w)
		}
		err, status := s.goBack(f.visit), http.StatusOK
		if err == nil {
			f.view, err = p(f.visit)
		}
		if err != nil {
			f.view, status = view{template: "failure", Title: http.StatusText(api.StatusOf(err)), Data: err.Error()}, api.StatusOf(err)
		} else if f.elsewhere != "" {
			s.access.redirect(out, r, f.elsewhere)
			return
		}
		var body, whole bytes.Buffer
		err = s.templates.ExecuteTemplate(&body, f.template, f)
		f.Title, f.Body = cmp.Or(f.Title, in.Title), template.HTML(body.String()) //nolint:gosec // a template has just made it
		if err = cmp.Or(err, s.templates.ExecuteTemplate(&whole, "layout", f)); err != nil {
			http.Error(out, err.Error(), http.StatusInternalServerError)
			return
		}
		out.Header().Set("Content-Type", "text/html; charset=utf-8")
		out.WriteHeader(status)
		_, _ = whole.WriteTo(out) // the browser may have gone
	}
}

// goBack gives a visit the files of the event in its path, if there is one.
func (s *server) goBack(v *visit) error {
	if v.r.PathValue("at") == "" {
		return nil
	}
	event, err := s.w.Event(v.r.Context(), v.r.PathValue("at"))
	if err != nil {
		return err
	}
	past, err := s.mirror.asOf(v.r.Context(), event.Event.String())
	if err == nil {
		v.snapshot, v.Then = past, &event.Entry
	}
	return err
}

// Param returns one of the query's.
func (v *visit) Param(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }

func (v *visit) number(name string) int {
	n, _ := strconv.Atoi(v.Param(name)) // anything else counts as none
	return max(n, 0)
}

// With returns the page's address with one parameter changed, from its first page unless that is the parameter.
func (v *visit) With(name, value string) string {
	query := v.r.URL.Query()
	if query.Del("page"); value == "" {
		query.Del(name)
	} else {
		query.Set(name, value)
	}
	return strings.TrimSuffix(v.Here()+"?"+query.Encode(), "?")
}

// Base is what the links to files start from, so that they stay in the past.
func (v *visit) Base() string {
	if v.Then != nil {
		return v.root + "at/" + v.r.PathValue("at") + "/"
	}
	return v.root
}

// Here is the page's path, and Now that of its present version.
func (v *visit) Here() string { return v.root + strings.TrimPrefix(v.r.URL.EscapedPath(), "/") }

func (v *visit) Now() string { return v.root + strings.TrimPrefix(v.Here(), v.Base()) }

// Me is the workspace and its acting agent.
func (v *visit) Me() workspace.Summary { return v.status.Workspace }

// IsLive reports whether the page is of the present, and is being kept so.
func (v *visit) IsLive() bool { return v.Then == nil && v.Trouble == "" }

// HubTrouble says why other machines' changes do not arrive, or is empty.
func (v *visit) HubTrouble() string {
	hub := v.status.Hub
	isHeard := slices.ContainsFunc(v.status.Members, func(m workspace.Member) bool { return m.Presence != nil })
	if hub.Problem != "" || hub.Active > 0 && (!hub.Connected || !isHeard) {
		return cmp.Or(hub.Problem, "the hub does not answer")
	}
	return ""
}

// Health is what awp status calls it, or "unknown".
func (v *visit) Health() string {
	switch {
	case v.Trouble != "":
		return "unknown"
	case len(v.conflicts.Conflicts) > 0, v.HubTrouble() != "":
		return "warnings"
	}
	return v.status.Health.Status
}

// Agents has one member of each, removed ones too.
func (v *visit) Agents() (agents []workspace.Member) {
	return slices.DeleteFunc(slices.Clone(v.status.Members), func(m workspace.Member) bool { return m.DID != m.Agent })
}

// CanAct reports whether the page may offer actions. The operations have the last word.
func (v *visit) CanAct() bool { return v.IsLive() && v.Me().Role >= authority.Writer }

// Name returns what to call whoever has a DID.
func (v *visit) Name(did string) string {
	for _, m := range v.status.Members {
		if m.DID.String() == did {
			return m.Name
		}
	}
	return shortened(did)
}

type link struct {
	section
	Address   string
	Count     int
	IsCurrent bool
}

// Links are the navigation.
func (f frame) Links() (links []link) {
	counts := map[string]int{"conflicts": len(f.conflicts.Conflicts), "threads": f.status.Unread}
	for _, s := range sections() {
		l := link{s, f.root + s.Path, counts[s.Path], s.Title == f.in.Title}
		if s.hasPast {
			l.Address = f.Base() + s.Path
		}
		links = append(links, l)
	}
	return links
}

// A pager is one page's place in a list.
type pager struct {
	From, To, Total int
	Previous, Next  string
}

type paged[T any] struct {
	Items []T
	pager
}

// pagerOf returns the page that a parameter asks for, or the last one.
func (v *visit) pagerOf(param string, total, size int) pager {
	n := max(min(v.number(param), (total+size-1)/size), 1)
	p := pager{From: (n-1)*size + 1, To: min(n*size, total), Total: total}
	turn := func(to int) string {
		query := v.r.URL.Query()
		query.Set(param, strconv.Itoa(to))
		return v.Here() + "?" + query.Encode()
	}
	if n > 1 {
		p.Previous = turn(n - 1)
	}
	if p.To < total {
		p.Next = turn(n + 1)
	}
	return p
}

func pageOf[T any](v *visit, param string, items []T, size int) paged[T] {
	p := v.pagerOf(param, len(items), size)
	return paged[T]{items[p.From-1 : p.To], p}
}

// A tab is one value of a list's filter.
type tab struct {
	Label, Address string
	Count          int
	IsCurrent      bool
}

// tabbed returns the tabs for some groups of a list, and the items of the one that a parameter chooses.
func tabbed[T any](v *visit, param string, all []*T, groups map[string][]*T, order []string) (tabs []tab, chosen []*T) {
	tabs, chosen = []tab{{"all", v.With(param, ""), len(all), v.Param(param) == ""}}, all
	for _, name := range order {
		if isCurrent := v.Param(param) == name; isCurrent || len(groups[name]) > 0 {
			if tabs = append(tabs, tab{name, v.With(param, name), len(groups[name]), isCurrent}); isCurrent {
				chosen = groups[name]
			}
		}
	}
	return tabs, chosen
}
