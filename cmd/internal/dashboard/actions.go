package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

// An action does what a form asks, and says what came of it.
type action func(w *workspace.Workspace, r *http.Request) (outcome string, err error)

// act answers the script with what came of it. A plain form goes back to its page, unless there is something to read.
func (s *server) act(do action) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		_, changed := s.mirror.current()
		outcome, err := do(s.w, r)
		if err == nil {
			patience, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			select {
			case <-changed: // so that the next page has it
			case <-patience.Done():
			}
		}
		if from, badReferer := url.Parse(r.Referer()); badReferer == nil && r.Header.Get("Sec-Fetch-Mode") == "navigate" {
			s.serve(section{}, func(*visit) (view, error) {
				if strings.Contains(outcome, warningStart) {
					return view{template: "failure", Title: "Done, with a warning", Data: outcome}, err
				}
				return view{elsewhere: from.RequestURI()}, err
			})(out, r)
			return
		} else if err != nil {
			http.Error(out, err.Error(), statusOf(err))
			return
		}
		out.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = out.Write([]byte(outcome))
	}
}

const warningStart = "\nWarning: "

func withWarnings(outcome string, receipt workspace.Receipt) string {
	return strings.Join(append([]string{outcome}, receipt.Warnings...), warningStart)
}

func moveTask(w *workspace.Workspace, r *http.Request) (string, error) {
	t, err := w.UpdateTask(r.Context(), workspace.TaskUpdate{ProjectSlug: r.PathValue("project"), TaskSlug: r.PathValue("task"), Status: new(r.PostFormValue("status"))})
	return withWarnings(fmt.Sprintf("%s is now %s.", clipped(80, t.Title), t.Status), t.Receipt), err
}

func evaluateContract(w *workspace.Workspace, r *http.Request) (string, error) {
	req := workspace.EvaluateRequest{Slug: r.PathValue("slug"), DomainSignals: r.PostFormValue("domains") != ""}
	for _, name := range r.PostForm["criterion"] {
		value, err := strconv.ParseFloat(r.PostFormValue("score:"+name), 64)
		if err != nil {
			return "", &workspace.Error{Code: workspace.CodeInvalid, Message: fmt.Sprintf("give %.60q a score from 0 to 1", name)}
		}
		req.Scores = append(req.Scores, reputation.Score{Name: name, Value: value})
	}
	c, err := w.EvaluateContract(r.Context(), req)
	return withWarnings(fmt.Sprintf("%s scores %.2f, which is now a signal in %s.", c.Slug, c.WeightedScore, c.Profile), c.Receipt), err
}

func resolveConflict(w *workspace.Workspace, r *http.Request) (string, error) {
	resolved, err := w.ResolveConflict(r.Context(), workspace.ResolveRequest{ID: r.PostFormValue("id"), Keep: workspace.Side(r.PostFormValue("keep"))})
	return "The conflict in " + resolved.Path + " is resolved.", err
}
