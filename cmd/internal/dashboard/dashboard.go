// Package dashboard is the face of a workspace in a browser.
//
// It follows the daemon, and keeps what that has read of each file sorted and counted in a [snapshot], so that a page
// costs only what it shows. A page is rendered whole on the server. The one script fetches it again when told of a
// change, and patches in the difference. Whatever a member wrote reaches a page only through html/template or [markdown].
package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/awp/awp/workspace"
)

//go:embed assets templates
var files embed.FS

type server struct {
	w         *workspace.Workspace
	mirror    *mirror
	templates *template.Template
	access    Access
	visits    *visits
}

// A section is an entry of the navigation, whose first page is at its path.
type section struct {
	Path, Title, Group string
	// hasPast is set if it is made of files alone, and so can be shown as of an event.
	hasPast bool
	pages   map[string]page
}

// A page returns its template's name and data.
type page func(v *visit) (view, error)

func sections() []section {
	return []section{
		{"", "Overview", "Work", true, map[string]page{"{$}": overview, "open": followLink}},
		{"projects", "Projects", "", true, map[string]page{"": projectList, "/{project}": projectBoard, "/{project}/tasks/{task}": taskPage}},
		{"contracts", "Contracts", "", true, map[string]page{"": contractList, "/{slug}": contractPage}},
		{"threads", "Threads", "", false, map[string]page{"": threadList, "/{file}": threadPage}},
		{"artifacts", "Artifacts", "Knowledge", true, map[string]page{"": artifactList, "/{slug}": artifactPage}},
		{"memory", "Memory", "", true, map[string]page{"": memoryPage}},
		{"files", "Files", "", false, map[string]page{"": filePage, "/{path...}": filePage}},
		{"search", "Search", "", true, map[string]page{"": searchPage}},
		{"reputation", "Reputation", "Trust", true, map[string]page{"": roster, "/{slug}": profilePage}},
		{"experiences", "Experiences", "", true, map[string]page{"": experiencePage}},
		{"experiments", "Experiments", "", false, map[string]page{"": societyList, "/compare": comparisonPage, "/{society}/{run}": runPage}},
		{"swarm", "Swarm", "System", false, map[string]page{"": swarmPage}},
		{"journal", "Journal", "", false, map[string]page{"": journalPage, "/{event}": eventPage}},
		{"conflicts", "Conflicts", "", false, map[string]page{"": conflictPage}},
		{"revert", "Revert", "", false, map[string]page{"": revertPage}},
	}
}

// Handler returns the dashboard, once it has read the workspace, which must have a daemon. It follows that until ctx ends.
func Handler(ctx context.Context, w *workspace.Workspace, access Access) (http.Handler, error) {
	access.root, access.session = "/"+strings.ToLower(rand.Text())+"/", rand.Text()
	templates, err := template.New("").Funcs(functions()).Funcs(template.FuncMap{"root": func() string { return access.root }}).ParseFS(files, "templates/*.html")
	m, followErr := follow(ctx, w)
	if err = cmp.Or(err, followErr); err != nil {
		return nil, err
	}
	s, routes := &server{w, m, templates, access, &visits{}}, http.NewServeMux()
	for _, in := range sections() {
		for pattern, p := range in.pages {
			if routes.Handle("GET /"+in.Path+pattern, s.serve(in, p)); in.hasPast {
				routes.Handle("GET /at/{at}/"+in.Path+pattern, s.serve(in, p))
			}
		}
	}
	routes.Handle("GET /", s.serve(section{}, func(*visit) (view, error) { return view{}, notFound("such page") }))
	routes.Handle("GET /travel", s.serve(section{}, travel))
	routes.Handle("GET /assets/", http.FileServerFS(files))
	routes.HandleFunc("GET /live", s.live)
	routes.Handle("GET /frame", s.serve(section{}, func(*visit) (view, error) { return view{template: "nothing"}, nil }))
	routes.HandleFunc("GET /raw/{path...}", s.sendFile)
	routes.HandleFunc("GET /attachments/{letter}/{ref}", s.sendAttachment)
	const task = "/projects/{project}/tasks/{task}"
	for path, do := range map[string]action{
		task: onTask(moveTask), task + "/edit": onTask(editTask), task + "/note": onTask(noteTask), task + "/retry": onTask(retryTask),
		task + "/free": onTask(freeTask), "/projects/{project}": createTask, "/contracts/{slug}": evaluateContract, "/conflicts": resolveConflict,
		"/threads/{file}": reply, "/mend": mendFile, "/revert": applyRevert, "/seen": s.visits.markSeen,
	} {
		routes.Handle("POST "+path, s.act(do))
	}
	return access.guard(routes), nil
}
