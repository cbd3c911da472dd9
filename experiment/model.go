package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/workspace"
)

// A Model answers a conversation once. It must be safe for concurrent use. It does its own retrying. Its error
// fails only the task, unless that wraps [ErrUnusable], or the model then also fails a trivial prompt, which has no tools.
type Model interface {
	Name() string
	Reply(ctx context.Context, p Prompt) (Reply, error)
}

// ErrUnusable marks a failure that every call would meet, such as a wrong key. It stops the run, which can be resumed.
var ErrUnusable = errors.New("the model cannot be used")

// ErrBudget is returned by [Orchestrator.Run] once its tokens are spent. The run can be resumed.
var ErrBudget = errors.New("the token budget is spent")

// Prompt is a conversation so far: a request, and then each of the model's replies with the results of its calls.
type Prompt struct {
	System, Request string
	Turns           []Turn
	Tools           []Tool
}

// Turn is a reply, with one result for each of its calls.
type Turn struct {
	Reply
	Results []ToolResult
}

// Reply is what a model said.
type Reply struct {
	Text   string `json:"text,omitempty"`
	Calls  []Call `json:"calls,omitempty"`
	Tokens Tokens `json:"tokens"`
	// Verbatim is the whole reply in its provider's form, if that wants it back unchanged, as with signed thinking.
	Verbatim string `json:"verbatim,omitempty"`
}

// Call is a model's request to use a tool. Arguments are as it wrote them, and so need not be JSON.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// ToolResult is the answer to a call.
type ToolResult struct {
	Content string
	IsError bool
}

// Tool is one that a model may call. Parameters is the JSON Schema of an object.
type Tool struct {
	Name, Description string
	Parameters        json.RawMessage
}

// Tokens are what calls have used.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

func (t Tokens) total() int64 { return t.Input + t.Output }

func (t Tokens) plus(more Tokens) Tokens { return Tokens{t.Input + more.Input, t.Output + more.Output} }

// Agent gives one of a society's agents its model.
type Agent struct {
	// ID is the last name of its folder, such as agent-01.
	ID    string
	Model Model
}

// answer is a finished call, as it is journaled.
type answer struct {
	Model string `json:"model"`
	Reply
	Error      string  `json:"error,omitempty"`
	DurationMs float64 `json:"durationMs"`
}

// once returns what is kept at a path, or else makes and keeps it.
func once[T any](ctx context.Context, w *workspace.Workspace, path string, produce func() (T, error)) (T, error) {
	value, err := readJSON[T](filepath.Join(w.Root(), path))
	if err == nil {
		return value, journal(ctx, w, path) // a kill may have come between the file and its event
	} else if !errors.Is(err, fs.ErrNotExist) {
		return value, err
	}
	if value, err = produce(); err == nil {
		err = keep(ctx, w, path, value)
	}
	return value, err
}

func (a member) callsFolder(run string) string { return a.folder + "/calls/" + run }

// ask makes the call with a name, unless that has been made.
func (r *run) ask(ctx context.Context, a member, name string, p Prompt) (answer, error) {
	return once(ctx, a.Workspace, a.callsFolder(r.ID)+"/"+name+".json", func() (answer, error) {
		if spent := r.spent.Load(); r.TokenBudget > 0 && spent >= r.TokenBudget {
			return answer{}, fmt.Errorf("%w, with %d of %d tokens used; to continue, run again with a higher budget", ErrBudget, spent, r.TokenBudget)
		} else if err := ctx.Err(); err != nil {
			return answer{}, err
		}
		result, err := r.call(ctx, a, p)
		if err == nil && result.Error != "" { // which is the task's own only if the model still answers
			var probe answer
			probe, err = r.call(ctx, a, Prompt{System: "You answer in one word.", Request: "Say OK."})
			if result.Tokens = result.Tokens.plus(probe.Tokens); probe.Error != "" {
				err = fmt.Errorf("%w: %s; check its address, its name and the account's credit", ErrUnusable, strings.Join(strings.Fields(probe.Error), " "))
			}
		}
		return result, err
	})
}

// call returns an error only for what stops the run.
func (r *run) call(ctx context.Context, a member, p Prompt) (answer, error) {
	bounded, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	started := time.Now()
	reply, err := a.model.Reply(bounded, p)
	result := answer{Model: a.model.Name(), Reply: r.masked(reply, p.Tools), DurationMs: float64(time.Since(started).Milliseconds())}
	r.spent.Add(reply.Tokens.total())
	switch {
	case err == nil && r.TokenBudget > 0 && reply.Tokens.total() == 0:
		r.uncounted.Do(func() { r.notify("The model does not report its token use, so the budget cannot limit this run.") })
	case err == nil:
	case ctx.Err() != nil:
		return result, ctx.Err()
	case errors.Is(err, ErrUnusable):
		return result, fmt.Errorf("%w%s", ErrUnusable, strings.TrimPrefix(r.secrets.Mask(err.Error()), ErrUnusable.Error()))
	case bounded.Err() != nil:
		result.Error = fmt.Sprint("the model did not answer within ", r.Timeout)
	default:
		result.Error = fmt.Sprintf("%.500s", r.secrets.Mask(err.Error()))
	}
	return result, nil
}

// masked also makes the text what it will be when it is read back.
func (r *run) masked(reply Reply, offered []Tool) Reply {
	clean := func(text string) string { return r.secrets.Mask(strings.ToValidUTF8(text, "\ufffd")) }
	reply.Text, reply.Calls = clean(reply.Text), slices.Clone(reply.Calls)
	if clean(reply.Verbatim) != reply.Verbatim { // a mask would break its signature
		reply.Verbatim = ""
	}
	for i, c := range reply.Calls {
		if !slices.ContainsFunc(offered, func(t Tool) bool { return t.Name == c.Name }) {
			c.Name = clean(c.Name)
		}
		reply.Calls[i] = Call{cmp.Or(clean(c.ID), fmt.Sprint("call_", i)), c.Name, clean(c.Arguments)}
	}
	return reply
}

// recall goes through the calls that the run made before it was cut off, for their tokens and their models.
func (r *run) recall() error {
	for _, a := range r.everyone() {
		r.models = append(r.models, a.model.Name())
		files, _ := fs.Glob(os.DirFS(a.Root()), a.callsFolder(r.ID)+"/*.json") // ids have no special characters
		for _, file := range files {
			made, err := readJSON[answer](filepath.Join(a.Root(), file))
			if r.spent.Add(made.Tokens.total()); err != nil {
				return err
			} else if made.Model != a.model.Name() && !r.MixModels {
				return failf(workspace.CodeRefused, "the unfinished run has used %s; give that model's provider and --model again, "+
					"or name another --model to continue with that model instead", made.Model)
			}
			r.models = append(r.models, made.Model)
		}
	}
	r.models = slices.Compact(slices.Sorted(slices.Values(r.models)))
	return nil
}
