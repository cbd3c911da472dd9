package dashboard

import (
	"cmp"
	"context"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"

	"github.com/awp/awp/workspace"
)

// correspondence is the agent's threads, and those that are shared with it.
type correspondence struct {
	threads    []workspace.Thread
	unanswered []unanswered
}

// unanswered is a thread that is not over, and whose last message is the peer's.
type unanswered struct {
	Thread workspace.Thread
	letter uint64
}

func listThreads(ctx context.Context, w *workspace.Workspace) (c correspondence, err error) {
	own, ownErr := w.Threads(ctx, workspace.ThreadsRequest{})
	shared, sharedErr := w.Threads(ctx, workspace.ThreadsRequest{Shared: true})
	letters, err := w.Read(ctx, workspace.ReadRequest{History: true, PartLimit: 1, Offline: true})
	last := map[string]workspace.Letter{}
	for _, l := range letters.Events {
		if l.Type == "msg" || l.Message.State != "" && (l.Dir == "out" || l.Message.State == "waiting") {
			last[l.Peer.String()+l.Thread] = l
		}
	}
	isOver := func(state string) bool { return slices.Contains([]string{"done", "failed", "closed"}, state) }
	for _, t := range own {
		if l := last[t.Peer.String()+t.Thread]; l.Dir == "in" && !isOver(t.MyState) && !isOver(t.TheirState) {
			c.unanswered = append(c.unanswered, unanswered{t, l.Seq})
		}
	}
	c.threads = slices.Concat(own, shared)
	return c, cmp.Or(ownErr, sharedErr, err)
}

// Gist returns the first text of the letter that waits for an answer.
func (v *visit) Gist(u *unanswered) string {
	if !v.IsLive() {
		return "a letter"
	}
	read, err := v.w.Read(v.r.Context(), workspace.ReadRequest{
		Peer: u.Thread.Peer.String(), Thread: u.Thread.Thread, After: new(u.letter - 1), History: true, Limit: 1, Offline: true,
	})
	if err != nil || len(read.Events) == 0 {
		return "a letter"
	}
	m := read.Events[0].Message
	for _, part := range m.Parts {
		if gist := cmp.Or(part.Text, part.Name, string(part.Data)); gist != "" {
			return gist
		}
	}
	return cmp.Or(m.Note, m.State)
}

func (c correspondence) threadIn(file string) (workspace.Thread, error) {
	at := slices.IndexFunc(c.threads, func(t workspace.Thread) bool { return path.Base(t.Path) == file })
	if at < 0 {
		return workspace.Thread{}, notFound("such thread")
	}
	return c.threads[at], nil
}

// versionOfThread names its last letter.
func versionOfThread(ctx context.Context, w *workspace.Workspace, t workspace.Thread) (string, error) {
	read, err := w.Read(ctx, workspace.ReadRequest{Peer: t.Peer.String(), Thread: t.Thread, History: true, Limit: 1, PartLimit: 1, Offline: true})
	if len(read.Events) == 0 {
		return "", err
	}
	return strconv.FormatUint(read.Events[0].Seq, 10), err
}

func reply(o order) (string, error) {
	t, err := o.now.threadIn(o.PathValue("file"))
	if err != nil || t.SharedBy != "" {
		return "", notFound("such thread of this agent's")
	} else if version, err := versionOfThread(o.ctx, o.w, t); err != nil || version != o.text("version") {
		return "", cmp.Or(err, hasChanged("the thread"))
	}
	sent, err := o.w.Send(o.ctx, workspace.SendRequest{Peer: t.Peer.String(), Thread: t.Thread, Parts: []workspace.Part{{Kind: "text", Text: o.text("text")}}})
	return "Your reply is " + sent.Progress() + ".", err
}

func (s *server) sendAttachment(out http.ResponseWriter, r *http.Request) {
	letter, _ := strconv.ParseUint(r.PathValue("letter"), 10, 64) // anything else names none
	file, err := s.w.Attachment(r.Context(), workspace.AttachmentRequest{Seq: letter, Ref: r.PathValue("ref")})
	d := &download{out: out, name: file.Name}
	if err == nil {
		_, err = d.Write(file.Content)
	}
	d.end(err)
}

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
	thread, err := v.threadIn(file)
	if err != nil {
		return view{}, err
	}
	data := struct {
		Thread               workspace.Thread
		Letters              []workspace.Letter
		Start, Next, Version string
		// Copy is the text of one that another agent shares, which has no letters here.
		Copy string
	}{Thread: thread}
	if data.Thread.SharedBy != "" {
		data.Copy = cmp.Or(v.threadFiles.byKey[file], &document{}).Body
	} else {
		req := workspace.ReadRequest{Peer: data.Thread.Peer.String(), Thread: data.Thread.Thread, History: true, Limit: size, Offline: true}
		if v.Param("after") != "" {
			req.After = new(uint64(v.number("after")))
		}
		if data.Version, err = versionOfThread(v.r.Context(), v.w, thread); err != nil { // first, so that it is not newer than the letters
			return view{}, err
		}
		var read workspace.ReadResult
		read, err = v.w.Read(v.r.Context(), req)
		if data.Letters = read.Events; read.More > 0 && req.After != nil {
			data.Next = v.With("after", strconv.FormatUint(read.Cursor, 10))
		}
		if req.After == nil && (len(read.Events) == size || read.More > 0) || v.number("after") > 0 {
			data.Start = v.With("after", "0")
		}
	}
	return view{template: "thread", Title: cmp.Or(data.Thread.Subject, data.Thread.Thread), Data: data}, err
}

// Letter renders a letter's text, whole however long it is.
func (v *visit) Letter(text string) template.HTML {
	if len(text) <= mostToShow {
		return v.Markdown(".", text)
	}
	return template.HTML("<pre>" + template.HTMLEscapeString(text) + "</pre>") //nolint:gosec // it has just been escaped
}
