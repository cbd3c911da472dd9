package mail

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/contracts"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// Part is a piece of a message: text, code, data or a blob.
type Part struct {
	Kind string          `json:"k"`
	Text string          `json:"text,omitempty"`
	Lang string          `json:"lang,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
	MIME string          `json:"mime,omitempty"`
	// Ref finds a blob among those of its [Letter].
	Ref  string `json:"ref,omitempty"`
	Name string `json:"name,omitempty"`
	Size int    `json:"size,omitempty"`
}

// SendRequest is the request of [Workspace.Send].
type SendRequest struct {
	// Peer is a name, a key or an address. With a Thread it is needed only if several peers have that.
	Peer    string `flag:"--to PEER" help:"the peer, if it is not the first argument"`
	Thread  string `flag:"-t" help:"the thread to write in; without it, a new thread is opened"`
	Subject string `flag:"-s" help:"a new thread's subject (default: the first line)"`
	Re      string `flag:"ID" help:"the message that this answers"`
	// Parts are of the kinds text, code and data.
	Parts    []Part         `flag:"-"`
	Files    []string       `flag:"-f --file repeated" help:"the path of a file to attach, of up to 50 MiB"`
	Task     string         `flag:"PROJECT/SLUG" help:"the task that the thread is for"`
	Contract string         `flag:"SLUG" help:"the contract to complete when the thread's state is set to done"`
	WaitAck  *time.Duration `help:"how long to wait until the peer has stored the message (default: 1s if the peer is connected)"`
}

// Sent says what became of a letter. It is durable, and is delivered whenever the peer can be reached.
type Sent struct {
	ID string `json:"id"`
	// Th and Thread are the same.
	Th        string      `json:"th,omitempty"`
	Thread    string      `json:"thread,omitempty"`
	Peer      journal.Key `json:"peer"`
	PeerName  string      `json:"peer_name"`
	NewThread bool        `json:"new_thread,omitempty"`
	Connected bool        `json:"connected"`
	// Acked is set if the peer's replica has stored it.
	Acked bool `json:"acked"`
	// Unread counts the thread's letters that the sender has not read.
	Unread int `json:"unread,omitempty"`
}

// Progress says how far it has come, in a few words.
func (s Sent) Progress() string {
	switch {
	case s.Acked:
		return "delivered"
	case s.Connected:
		return "delivering"
	}
	return "queued until the peer is reachable"
}

type sendOrder struct {
	SendRequest
	Blobs    []letter.Part
	Contents [][]byte
}

// SendOp writes a message to another agent. That succeeds whether or not it is awake.
var SendOp = op.Declare("mail.send", op.Writes|op.Letters,
	func(ctx context.Context, w *op.Handle, req SendRequest) (Sent, error) {
		if op.IsRemote(ctx) && (len(req.Files) > 0 || letter.LooksLikeAddress(req.Peer)) {
			return Sent{}, op.Failf(op.CodeForbidden, "over HTTP a message cannot attach the server's files, or be sent to an address; "+
				"put the content in text, code or data, and name a member or a peer")
		}
		order, total := sendOrder{SendRequest: req}, int64(0)
		for _, path := range req.Files {
			info, err := os.Stat(path)
			switch {
			case err != nil:
				return Sent{}, op.Invalid(err)
			case !info.Mode().IsRegular():
				return Sent{}, op.Invalidf("%s is not a plain file; pack a folder with tar first", path)
			case info.Size() > letter.MaxFile || total+info.Size() > letter.MaxFiles:
				return Sent{}, op.Invalidf("%s is past the limit of %d MiB for a file, or %d MiB for a message's files; split it",
					path, letter.MaxFile>>20, letter.MaxFiles>>20)
			}
			content, err := filesys.ReadRegular(path, letter.MaxFile)
			if total += info.Size(); err != nil {
				return Sent{}, op.Invalid(err)
			}
			order.Blobs = append(order.Blobs, letter.BlobOf(filepath.Base(path), content))
			order.Contents = append(order.Contents, content)
		}
		return sendStep.Call(ctx, w, order)
	}).
	Is(op.Daily|op.Outward).
	Tool("send", "Message another agent to delegate, ask, answer or deliver. An offline agent gets it later.")

var sendStep = replica.Define("mail.send", op.Writes|op.Letters, func(j *replica.Job, order sendOrder) (Sent, error) {
	return mailOut(j, order.WaitAck, func(m mailbox) (o outgoing, err error) {
		o = toSend(letter.Letter{Type: letter.Message, Re: order.Re, Subject: order.Subject})
		l := &o.Letter
		if l.Parts, err = partsOf(order.Parts); err != nil {
			return o, err
		} else if l.Parts, o.files = append(l.Parts, order.Blobs...), order.Contents; len(l.Parts) == 0 {
			return o, op.Invalidf("the message is empty; give text, code, data or a file")
		} else if l.Task, l.Contract, err = m.purposeOf(order.SendRequest); err != nil {
			return o, err
		}
		if order.Thread != "" {
			t, err := m.threadNamed(order.Peer, order.Thread)
			if l.To, l.Thread = t.Peer, t.ID; err != nil {
				return o, err
			}
		} else if l.To, err = m.addressee(order.Peer); err != nil {
			return o, err
		} else {
			l.Thread, l.Subject = letter.NewThread(j.IDFor("thread").Entropy()), cmp.Or(l.Subject, subjectOf(l.Parts))
		}
		if p, _ := m.box.Peer(l.To); len(l.Requests()) > 0 && j.IsRemote {
			return o, op.Failf(op.CodeForbidden, "over HTTP a message cannot ask for a command to be run, or for a file")
		} else if len(l.Requests()) > 0 {
			l.Grants, l.Server = m.authority().ToPresent(l.To), p.Feed
		}
		return o, nil
	})
})

func partsOf(given []Part) (parts []letter.Part, err error) {
	for _, p := range given {
		switch data := strings.TrimPrefix(string(p.Data), "\ufeff"); p.Kind {
		case protocol.PartText, protocol.PartCode:
			if strings.TrimSpace(p.Text) != "" {
				parts = append(parts, letter.Part{Kind: p.Kind, Text: p.Text, Lang: p.Lang})
			}
		case protocol.PartData:
			var compact bytes.Buffer
			if err := json.Compact(&compact, []byte(data)); err != nil {
				return nil, op.Invalidf("the data is not JSON: %v", err)
			}
			parts = append(parts, letter.Part{Kind: p.Kind, Text: compact.String(), MIME: cmp.Or(p.MIME, "application/json")})
		default:
			return nil, op.Invalidf("a part must be text, code or data, not %.20q", p.Kind)
		}
	}
	return parts, nil
}

func subjectOf(parts []letter.Part) (subject string) {
	for _, p := range parts {
		if first, _, _ := strings.Cut(strings.TrimSpace(p.Text), "\n"); p.Kind == protocol.PartText ||
			p.Kind == protocol.PartBlob {
			subject = cmp.Or(subject, strings.TrimSpace(first), p.Name)
		}
	}
	if short := fmt.Sprintf("%.80s", subject); short != subject {
		return fmt.Sprintf("%.77s...", subject)
	}
	return subject
}

func (m mailbox) purposeOf(req SendRequest) (task, contractSlug string, err error) {
	if req.Task != "" {
		task = project.Resolve("", req.Task)
		if err := tasks.MustExist(m.tx, task); err != nil {
			return "", "", err
		}
	}
	if req.Contract != "" {
		entry, err := contracts.BySlug.GetToChange(m.tx, strings.TrimPrefix(req.Contract, "contract:"))
		return task, "contract:" + contracts.BySlug.Parse(entry).Slug, err
	}
	return task, "", nil
}

// completion returns the change that a letter makes to its thread's contract, or nil.
func (m mailbox) completion(t letter.Thread, l letter.Letter) projection.Change {
	if l.Type != letter.State || l.State != "done" || t.Contract == "" {
		return nil
	}
	entry, err := contracts.BySlug.GetToChange(m.tx, strings.TrimPrefix(t.Contract, "contract:"))
	step := contract.Advance{Path: entry.ID.Path, Status: "completed"}
	if err == nil && !step.Follows(contracts.BySlug.Parse(entry).Status) {
		return nil
	} else if err == nil {
		err = m.tx.State.Try(m.tx.Me, step, m.tx.Now)
	}
	if err != nil {
		m.tx.Notify("The thread's %s was not completed: %v", letter.Inline(t.Contract), err)
		return nil
	}
	return step
}

// mailOut journals the letter that compose returns, and sees how far it gets at once.
func mailOut(j *replica.Job, waitAck *time.Duration, compose func(mailbox) (outgoing, error)) (Sent, error) {
	sent, err := atMailbox(j, func(m mailbox) (Sent, error) {
		o, err := compose(m)
		l := &o.Letter
		if l.ID = letterID(j, ""); err != nil {
			return Sent{}, err
		} else if m.tx.Roster.Member(l.To) != nil && m.fellow(l.To) == nil {
			return Sent{}, op.Failf(op.CodeForbidden, "%s is no longer a member of the swarm, so letters cannot reach it",
				m.label(l.To))
		} else if err := m.mustNotBlock(l.To); err != nil {
			return Sent{}, err
		} else if err := screenLetter(m.tx.Job, o); err != nil {
			return Sent{}, err
		}
		_, isOld := m.box.Thread(l.To, l.Thread)
		sent := Sent{
			ID: l.ID, Th: l.Thread, Thread: l.Thread, Peer: l.To, PeerName: m.label(l.To), NewThread: !isOld && l.Thread != "",
		}
		if l.Thread != "" {
			sent.Unread = len(m.unreadIn(l.To, l.Thread))
		}
		if err := m.record(o); err != nil || j.Replica.Daemon != nil {
			return sent, err
		}
		return sent, m.doDuties(nil)
	})
	if err != nil {
		return sent, err
	}
	if j.Replica.Daemon == nil {
		inDaemonsPlace(j)
	}
	patience := time.Duration(0)
	if sent.Connected = reachability(j)(sent.Peer); sent.Connected {
		patience = time.Second
	}
	sent.Acked, _ = awaitMail(j, *cmp.Or(waitAck, &patience), func(m mailbox) (bool, error) {
		return m.box.IsAcked(sent.Peer, sent.ID), nil
	})
	if refusal, _ := atMailbox(j, func(m mailbox) (string, error) {
		return m.linkTo(sent.Peer).current().refusal(), nil
	}); refusal != "" && !sent.Acked {
		sent.Connected = false
		j.Notify("%s refuses the letter: %s", letter.Inline(sent.PeerName), refusal)
	}
	if sent.Connected = sent.Connected || sent.Acked; j.Replica.Daemon == nil && !sent.Connected {
		j.Notify("No daemon is running here, so the letter waits until your next awp command; run awp up to deliver it automatically.")
	}
	return sent, nil
}

// inDaemonsPlace exchanges letters as far as it can. What fails stays queued.
func inDaemonsPlace(j *replica.Job) {
	_ = deliver(j, true)
	for _, a := range j.Replica.Actors() {
		_, _ = atMailbox(j.As(a), func(mailbox) (op.None, error) { return op.None{}, nil })
	}
}

// StateRequest is the request of [Workspace.SetState].
type StateRequest struct {
	Peer   string `json:"peer,omitempty" jsonschema:"needed if peers share a thread id"`
	Thread string `json:"thread"`
	State  string `json:"state" jsonschema:"working, waiting, done, failed or closed"`
	Note   string `json:"note,omitempty" flag:"-n" help:"a remark, such as why it failed"`
}

func stateOf(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// SetStateOp sets the acting agent's side of a thread, and tells the peer. Any word is a state, and any may follow
// another.
var SetStateOp = replica.Define("mail.state", op.Writes|op.Letters,
	func(j *replica.Job, req StateRequest) (Sent, error) {
		return mailOut(j, nil, func(m mailbox) (outgoing, error) {
			t, err := m.threadNamed(req.Peer, req.Thread)
			o := toSend(letter.Letter{Type: letter.State, To: t.Peer, Thread: t.ID, State: stateOf(req.State), Note: req.Note})
			if len(strings.Fields(req.State)) != 1 {
				return o, op.Invalid(
					errors.New("a state must be one word, such as working, waiting, done, failed or closed; put the rest in a note"))
			}
			o.effect = m.completion(t, o.Letter)
			return o, err
		})
	}).
	Command("state [PEER] THREAD STATE", "Set your state in a thread: working, waiting, done, failed or closed",
		"thr_k3v9x2ab waiting --note 'Which branch?'").
	Is(op.Daily|op.Outward).
	Tool("state", "Set your state in a thread. Set waiting before you ask, and done or failed at the end.")

func screenLetter(j *replica.Job, o outgoing) error {
	var texts [][]byte
	for _, p := range o.Letter.Parts {
		texts = append(texts, []byte(p.Text), fmt.Appendln(nil, p.Name, p.Lang, p.MIME))
	}
	if err := j.ScreenTexts("the message", append(texts, []byte(o.Letter.Subject),
		fmt.Appendln(nil, o.Letter.State, o.Letter.Re), []byte(o.Letter.Note))); err != nil || j.AllowSecret {
		return err
	}
	for i, blob := range o.Letter.Blobs() {
		if secret, found := screen.First(o.files[i]); found {
			return replica.ErrSecret(fmt.Sprintf("the file %.100q", blob.Name), secret)
		}
	}
	return nil
}
