package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// heartbeat keeps a proxy from closing a quiet feed.
const heartbeat = 15 * time.Second

// A framed change has its server-sent event.
type framed struct {
	workspace.Change
	frame []byte
}

func frame(changes []workspace.Change) []framed {
	all := make([]framed, len(changes))
	for i, c := range changes {
		data, _ := json.Marshal(c) // it is only texts and a time
		all[i] = framed{c, fmt.Appendf(nil, "id: %s\ndata: %s\n\n", c.Cursor, data)}
	}
	return all
}

func feedRequest(r *http.Request) (req workspace.ChangesRequest, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return req, failure(workspace.CodeInvalid, "the query cannot be read: %v", err)
	}
	for name, values := range query {
		switch name {
		case "after":
			req.After = values[0]
		case "path":
			req.Paths = values
		case "kind":
			req.Kinds = strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
		case "agent":
			req.Agents = values
		default:
			return req, failure(workspace.CodeInvalid, "the change feed has no parameter %.60q; use after, path, kind or agent", name)
		}
	}
	req.After = cmp.Or(r.Header.Get("Last-Event-ID"), req.After)
	return req, nil
}

// serveFeed reads the journal until it has caught up, and from then on the tail that it shares with its agent's other
// feeds. A reader that falls behind that reads the journal again, so nobody waits for it.
func (a *api) serveFeed(w http.ResponseWriter, r *http.Request, agent *workspace.Workspace) error {
	req, err := feedRequest(r)
	if err != nil {
		return err
	}
	ctx := table.Remotely(r.Context())
	page, err := agent.Changes(ctx, req)
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	s := stream{w: w, filter: req.ChangeFilter}
	if strings.EqualFold(req.After, "now") && len(page.Changes) == 0 { // a client that loses the connection goes on from here
		s.pending = fmt.Appendf(nil, "id: %s\n\n", page.Cursor)
	}
	t, leave := a.tails.join(agent)
	defer leave()
	for changes := frame(page.Changes); err == nil; {
		if req.After = page.Cursor; s.send(changes) != nil {
			return nil
		}
		var isBehind bool
		if changes, page.Cursor, isBehind, err = t.after(ctx, req.After); isBehind {
			page, err = agent.Changes(ctx, req)
			changes = frame(page.Changes)
		}
	}
	if err = causeOf(ctx, err); workspace.ErrorOf(err).Code != workspace.CodeInterrupted {
		s.pending = fmt.Appendf(nil, "event: error\ndata: %s\n\n", encodeError(err))
		_ = s.send(nil)
	}
	return nil
}

type stream struct {
	w       http.ResponseWriter
	filter  workspace.ChangeFilter
	pending []byte
	written time.Time
}

func (s *stream) send(changes []framed) error {
	for _, c := range changes {
		if s.filter.Matches(c.Change) {
			s.pending = append(s.pending, c.frame...)
		}
	}
	if len(s.pending) == 0 && time.Since(s.written) < heartbeat {
		return nil
	} else if len(s.pending) == 0 {
		s.pending = append(s.pending, ":\n\n"...)
	}
	_, err := s.w.Write(s.pending)
	s.pending, s.written = s.pending[:0], time.Now()
	return cmp.Or(err, http.NewResponseController(s.w).Flush())
}
