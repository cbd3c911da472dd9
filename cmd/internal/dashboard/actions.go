package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/cmd/internal/api"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// An action does what a form asks, and says what came of it.
type action func(o order) (outcome string, err error)

// An order is a form that was sent. Its field once makes it happen once, and its field version is what the person saw.
type order struct {
	*http.Request
	ctx context.Context
	w   *workspace.Workspace
	now present
}

func (o order) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(o.PostFormValue(name), "\r\n", "\n"))
}

// changed returns a field's text, or nil if that is as the form came.
func (o order) changed(name string) *string {
	if o.PostForm.Has(name) && o.text(name) != o.text("was."+name) {
		return new(o.text(name))
	}
	return nil
}

// expecting returns the context for a change to a file, which fails if that is not as the person saw it.
func (o order) expecting(path string) context.Context {
	return table.Expecting(o.ctx, path, o.text("version"))
}

// A question is asked before an action, which goes ahead once its form has the field confirmed.
type question string

func (q question) Error() string { return string(q) }

func (o order) ask(format string, args ...any) error {
	if o.PostForm.Has("confirmed") {
		return nil
	}
	return question(fmt.Sprintf(format, args...))
}

func invalid(format string, args ...any) error {
	return &workspace.Error{Code: workspace.CodeInvalid, Message: fmt.Sprintf(format, args...)}
}

var errNoVersion = invalid("the form does not say which version you were looking at; reload the page")

func hasChanged(what string) error {
	return &workspace.Error{Code: workspace.CodeSuperseded, Message: what + " has changed since you saw it, so nothing was done; look at it again"}
}

// perform runs an action once, however often its form is sent.
func (s *server) perform(do action, r *http.Request) (string, error) {
	if err := r.ParseForm(); err != nil {
		return "", invalid("the form cannot be read (%v); shorten its text", err)
	} else if !r.PostForm.Has("once") || !r.PostForm.Has("version") {
		return "", errNoVersion
	}
	now, _ := s.mirror.current()
	key := "dashboard " + r.URL.Path + " " + r.PostForm.Encode()
	outcome, err := table.Once(r.Context(), s.w, key, nil, func(ctx context.Context) ([]byte, error) {
		outcome, err := do(order{r, ctx, s.w, now})
		return []byte(outcome), err
	})
	return string(outcome), err
}

// act answers the script with what came of an action. A plain form goes back to its page, unless there is something to read.
func (s *server) act(do action) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		outcome, err := s.perform(do, r)
		s.mirror.catchUp(r.Context(), time.Second) // so that the next page has it, or what it was refused for
		from, badReferer := url.Parse(cmp.Or(r.PostFormValue("from"), r.Referer()))
		asked, isQuestion := errors.AsType[question](err)
		switch {
		case badReferer == nil && r.Header.Get("Sec-Fetch-Mode") == "navigate":
			s.serve(section{}, func(*visit) (view, error) {
				if r.PostForm.Set("from", from.RequestURI()); isQuestion {
					return view{template: "question", Title: "Are you sure?", Data: struct {
						Text   question
						Fields url.Values
					}{asked, r.PostForm}}, nil
				} else if strings.Contains(outcome, warningStart) {
					return view{template: "failure", Title: "Done, with a warning", Data: outcome}, err
				}
				return view{elsewhere: from.RequestURI()}, err
			})(out, r)
		case isQuestion:
			http.Error(out, string(asked), http.StatusAccepted)
		case err != nil:
			http.Error(out, sentence(err.Error()), api.StatusOf(err))
		default:
			http.Error(out, outcome, http.StatusOK) // which sends any plain text
		}
	}
}

const warningStart = "\nWarning: "

func withWarnings(outcome string, receipt workspace.Receipt) string {
	return strings.Join(append([]string{outcome}, receipt.Warnings...), warningStart)
}

func evaluateContract(o order) (string, error) {
	req := workspace.EvaluateRequest{Slug: o.PathValue("slug"), DomainSignals: o.text("domains") != ""}
	for _, name := range o.PostForm["criterion"] {
		value, err := strconv.ParseFloat(o.text("score:"+name), 64)
		if err != nil {
			return "", invalid("give %.60q a score from 0 to 1", name)
		}
		req.Scores = append(req.Scores, reputation.Score{Name: name, Value: value})
	}
	c, err := o.w.EvaluateContract(o.expecting(contract.Path(req.Slug)), req)
	return withWarnings(fmt.Sprintf("%s scores %s, which is now a signal in %s.", c.Slug, protocol.TwoDecimals(c.WeightedScore), c.Profile), c.Receipt), err
}

func resolveConflict(o order) (string, error) {
	resolved, err := o.w.ResolveConflict(o.ctx, workspace.ResolveRequest{
		ID: o.text("id"), Keep: workspace.Side(o.text("keep")), Version: cmp.Or(o.text("version"), "none"),
	})
	return "The conflict in " + resolved.Path + " is resolved.", err
}

func versionOfFinding(f projection.Finding) string {
	return fmt.Sprint(f.Condition, " ", f.Draft.Short(), " ", f.Detail)
}

// mendFile gives a held or damaged file the journal's version, or lets another agent's be written.
func mendFile(o order) (string, error) {
	status, err := o.w.OwnStatus(o.ctx)
	path := o.PostFormValue("path")
	at := slices.IndexFunc(status.Problems, func(f projection.Finding) bool {
		return f.Path == path && versionOfFinding(f) == o.PostFormValue("version")
	})
	if err != nil || at < 0 {
		return "", cmp.Or(err, hasChanged(path))
	}
	switch f := status.Problems[at]; {
	case f.Condition == projection.Unaccepted:
		if err = o.ask("Tools may run or obey %s without asking you. Write other agents' versions of this file to this machine from now on?", path); err == nil {
			_, err = o.w.Accept(o.ctx, workspace.AcceptRequest{Paths: []string{path}})
		}
		return path + " is accepted.", err
	case !f.Condition.IsDamage():
		err = o.ask("Replace what was saved in %s with the journal's version? awp status says where the saved text is kept.", path)
	}
	if err == nil {
		_, err = o.w.Restore(o.ctx, workspace.RestoreRequest{Paths: []string{path}})
	}
	return path + " is restored.", err
}
