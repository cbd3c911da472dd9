package dashboard

import (
	"strconv"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func journalPage(v *visit) (view, error) {
	filter := audit.Filter{Author: v.Param("author"), Kind: v.Param("kind"), Path: v.Param("path")}
	events, err := v.w.Events(v.r.Context(), workspace.EventsRequest{Filter: filter, Before: uint64(v.number("before")), Limit: 40})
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

func eventPage(v *visit) (view, error) {
	event, err := v.w.Event(v.r.Context(), v.r.PathValue("event"))
	return view{template: "event", Title: "Event " + event.Event.Short(), Data: event}, err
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
