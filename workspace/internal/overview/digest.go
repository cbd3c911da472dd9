package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// DigestRequest is the request of [Workspace.Digest].
type DigestRequest struct {
	Since string `json:"since,omitempty" jsonschema:"a time, or how long ago, such as 8h or 2d; by default 24h" flag:"TIME"`
}

// Digest is its result. Attempts and questions are in the order of time.
type Digest struct {
	Since time.Time `json:"since"`
	// Done are the tasks that were completed or cancelled, and Failed the attempts that failed or ran out.
	Done   []EndedAttempt `json:"done"`
	Failed []EndedAttempt `json:"failed"`
	// Blocked are the tasks that have got stuck since, and still are.
	Blocked []tasks.Stuck `json:"blocked"`
	Asked   []Question    `json:"asked"`
}

// EndedAttempt is one with its task, as PROJECT/SLUG.
type EndedAttempt struct {
	Task  string `json:"task"`
	Title string `json:"title"`
	tasks.TaskAttempt
}

// Question is a message to the acting agent, or the note of one who waits for it. Its words are untrusted.
type Question struct {
	At      time.Time `json:"at"`
	From    string    `json:"from"`
	Thread  string    `json:"thread"`
	Subject string    `json:"subject,omitempty"`
	Text    string    `json:"text"`
	// Answered is set if the agent has sent a message in the thread since.
	Answered bool `json:"answered"`
}

// DigestOp tells what was done, failed, got stuck and was asked since a time. It marks no letter as read.
var DigestOp = op.Declare("digest", op.Reads, func(ctx context.Context, w *op.Handle, req DigestRequest) (Digest, error) {
	since, err := protocol.ParseMoment(cmp.Or(req.Since, "24h"), w.Now())
	if err != nil {
		return Digest{}, op.Invalid(err)
	}
	since = protocol.LastOccurrence(req.Since, since, w.Now())
	// This comes first, since without a daemon it fetches what is new.
	letters, err := mail.ReadOp.Call(ctx, w, mail.ReadRequest{History: true, PartLimit: 500})
	if err != nil {
		return Digest{}, err
	}
	d, err := digestStep.Call(ctx, w, since)
	d.Asked = questionsIn(letters.Events, since)
	return d, err
}).
	Command("digest", "Summarise what was done, failed, blocked and asked since a given time", "", "--since 8h", `--since "2027-01-04 18:00"`).
	Tool("digest", "Summarise what was done, failed, blocked and asked since a given time.", "done", "failed", "blocked", "asked")

var digestStep = replica.Query("digest.tasks", func(tx *replica.Txn, since time.Time) (Digest, error) {
	d := Digest{Since: since.UTC()}
	stuck, err := tasks.StuckTasks(tx)
	if err != nil {
		return d, err
	}
	changed := map[string]bool{}
	err = tx.State.Files(project.TaskFiles.Holds, func(entry projection.Entry) error {
		last, err := tx.Store.Get(entry.Version.Event)
		if err != nil || replica.TimeOf(last).Before(since) {
			return err
		}
		h, err := tasks.HistoryOf(tx, entry)
		name := project.NameOf(h.ID())
		changed[name] = h.BlockedSince.IsZero() || !h.BlockedSince.Before(since)
		for _, a := range h.Attempts {
			switch ended := (EndedAttempt{name, h.Title, a}); {
			case a.Ended.Before(since):
			case a.Outcome == tasks.TaskCompleted, a.Outcome == tasks.TaskCancelled:
				d.Done = append(d.Done, ended)
			case a.Outcome == tasks.TaskFailed, a.Outcome == tasks.TaskExpired:
				d.Failed = append(d.Failed, ended)
			}
		}
		return err
	})
	for _, list := range [][]EndedAttempt{d.Done, d.Failed} {
		slices.SortStableFunc(list, func(a, b EndedAttempt) int { return a.Ended.Compare(b.Ended) })
	}
	d.Blocked = slices.DeleteFunc(stuck, func(s tasks.Stuck) bool { return s.Expected || !changed[s.Task] })
	return d, err
})

func questionsIn(letters []mail.Letter, since time.Time) (asked []Question) {
	answered := map[string]bool{}
	for _, l := range slices.Backward(letters) {
		thread, isMessage := l.Peer.String()+l.Thread, letter.Type(l.Type) == letter.Message
		if l.Dir == "out" {
			answered[thread] = answered[thread] || isMessage
		} else if !l.At.Before(since) && (isMessage || l.Message.State == "waiting" && l.Message.Note != "") {
			asked = append(asked, Question{l.At, l.PeerName, l.Thread, l.Subject, strings.TrimSpace(l.Body), answered[thread]})
		}
	}
	slices.Reverse(asked)
	return asked
}
