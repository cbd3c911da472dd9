package dashboard

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strconv"

	"github.com/awp/awp/workspace"
)

// ThreadAddress is that of a thread's page.
func (v *visit) ThreadAddress(t workspace.Thread) string {
	return v.root + "threads/" + url.PathEscape(path.Base(t.Path))
}

func threadList(v *visit) (view, error) {
	return view{template: "threads", Data: pageOf(v, "page", v.threads, 25)}, nil
}

// threadPage shows the last letters, or those after a cursor. It marks none as read: they are for the agent.
func threadPage(v *visit) (_ view, err error) {
	const size = 30
	file := v.r.PathValue("file")
	at := slices.IndexFunc(v.threads, func(t workspace.Thread) bool { return path.Base(t.Path) == file })
	if at < 0 {
		return view{}, notFound("such thread")
	}
	data := struct {
		Thread      workspace.Thread
		Letters     []workspace.Letter
		Start, Next string
		// Copy is the text of one that another agent shares, which has no letters here.
		Copy string
	}{Thread: v.threads[at]}
	if data.Thread.SharedBy != "" {
		data.Copy = cmp.Or(v.threadFiles.byKey[file], &document{}).Body
	} else {
		req := workspace.ReadRequest{Peer: data.Thread.Peer.String(), Thread: data.Thread.Thread, History: true, Limit: size, Offline: true}
		if v.Param("after") != "" {
			req.After = new(uint64(v.number("after")))
		}
		var read workspace.ReadResult
		read, err = v.w.Read(v.r.Context(), req)
		if data.Letters = read.Events; read.More > 0 && req.After != nil {
			data.Next = v.With("after", strconv.FormatUint(read.Cursor, 10))
		}
		if req.After == nil && len(read.Events) == size || v.number("after") > 0 {
			data.Start = v.With("after", "0")
		}
	}
	return view{template: "thread", Title: cmp.Or(data.Thread.Subject, data.Thread.Thread), Data: data}, err
}
