package dashboard

import (
	"strconv"
	"time"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func journalPage(v *visit) (view, error) {
	const size, patience = 40, 2 * time.Second
	filter := audit.Filter{Author: v.Param("author"), Kind: v.Param("kind"), Path: v.Param("path"), HandEdits: v.Param("handEdits") != ""}
	req := workspace.EventsRequest{Filter: filter, Before: uint64(v.number("before"))}
	var events audit.Page
	var err error
	for started := time.Now(); time.Since(started) < patience; {
		var more audit.Page // which may be short without being the last
		req.Limit = size - len(events.Entries)
		more, err = v.w.Events(v.r.Context(), req)
		events, req.Before = audit.Page{Entries: append(events.Entries, more.Entries...), Next: more.Next}, more.Next
		if err != nil || events.Next == 0 || len(events.Entries) == size {
			break
		}
	}
	data := struct {
		audit.Page
		Older   string
		Members []workspace.Member
	}{Page: events, Members: v.status.Members}
	if events.Next > 0 {
		data.Older = v.With("before", strconv.FormatUint(events.Next, 10))
	}
	return view{template: "journal", Data: data}, err
}

// mostToAuditUnasked is how long a journal may be for an event's page to work out, unasked, what its author knew.
const mostToAuditUnasked = 5000

func eventPage(v *visit) (view, error) {
	event, err := v.w.Event(v.r.Context(), v.r.PathValue("event"))
	data := struct {
		audit.Detail
		Shown     paged[audit.FileDiff]
		Knew      *audit.Knowledge
		Arrived   paged[audit.KnownFile]
		Elsewhere paged[audit.Entry]
		Differing paged[audit.FileDiff]
	}{Detail: event, Shown: pageOf(v, "page", event.Changes, 20)}
	if err == nil && (v.Events <= mostToAuditUnasked || v.r.URL.Query().Has("knew")) {
		var k audit.Knowledge
		k, err = v.w.Knew(v.r.Context(), workspace.KnewRequest{Event: event.Event.String(), Search: v.Param("knew"), Limit: 20})
		data.Knew, data.Arrived = &k, pageOf(v, "arrived", k.Arrived.Files, 10)
		data.Elsewhere, data.Differing = pageOf(v, "elsewhere", k.Elsewhere.Events, 10), pageOf(v, "differing", k.Elsewhere.Files, 5)
	}
	return view{template: "event", Title: "Event " + event.Event.Short(), Data: data, IsStill: true}, err
}

// travel leads to the workspace as of an event: by the start of its hash, or else by its number in this replica's log.
func travel(v *visit) (view, error) {
	if prefix := v.Param("event"); prefix != "" {
		event, err := v.w.Event(v.r.Context(), prefix)
		return view{elsewhere: "/at/" + event.Event.Short() + "/"}, err
	}
	events, err := v.w.Events(v.r.Context(), workspace.EventsRequest{Before: uint64(v.number("number")), Limit: 1})
	if err != nil {
		return view{}, err
	}
	return view{elsewhere: "/at/" + events.Entries[0].Event.Short() + "/"}, nil // a journal has its first event
}
