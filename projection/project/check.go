package project

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// A Check is what a task must pass before it is completed.
type Check struct {
	// Command is for a shell, and passes by exiting with 0.
	Command string
	// Confirm asks that a second agent runs it too.
	Confirm bool
}

// Digest names its command, in hex.
func (c Check) Digest() string {
	sum := projection.DigestOf([]byte(c.Command))
	return hex.EncodeToString(sum[:])
}

// Terms are the check that the fold holds a task to, and who set that. Only a save sets them, so the events of
// format 1 keep their meaning.
type Terms struct {
	Check  Check
	Setter journal.Key
}

// TermsOf returns those in a file's guard.
func TermsOf(guard []byte) Terms {
	t, _ := codec.Decode[Terms](guard) // most tasks have none
	return t
}

func checkIn(content []byte) Check {
	d := form.Parse(content)
	c := Check{Command: strings.TrimSpace(spelt(d.Node, "check"))}
	for _, value := range spellings(d.Node, "confirm") {
		c.Confirm = c.Command != "" && value.Bool()
	}
	return c
}

// WithCheck returns a task's file with another check, or with none.
func WithCheck(content []byte, c Check) ([]byte, error) {
	const longest = 10_000
	if len(c.Command) > longest {
		return nil, fmt.Errorf("the check is past the limit of %d bytes; put it in a script", longest)
	}
	d, err := frontmatter.Parse(content)
	if err = cmp.Or(err, protocol.CheckText(c.Command)); err != nil {
		return nil, err
	}
	for name := range form.Parse(content).Fields() {
		if key := keySeparators.Replace(name); strings.EqualFold(key, "check") || strings.EqualFold(key, "confirm") {
			err = cmp.Or(err, d.Delete(name))
		}
	}
	if c.Command != "" {
		err = cmp.Or(err, d.Set(frontmatter.String(c.Command), "check"))
	}
	if c.Confirm {
		err = cmp.Or(err, d.Set(frontmatter.Literal("true"), "confirm"))
	}
	return d.Bytes(), err
}

func statusIn(content []byte) string {
	return protocol.TaskStatus.Read(form.Parse(content).Text("status"))
}

// guard keeps a check from being weakened, and its task from being completed without a proof.
func guard(c projection.Change, before projection.File, f *projection.File, step projection.Step) error {
	save, isSave := c.(projection.Save)
	if !f.Exists || len(before.Guard) == 0 && (!isSave || filing.TypeOf(save.Path) != protocol.TaskType ||
		!bytes.Contains(bytes.ToLower(f.Content[:frontmatter.BodyOffset(f.Content)]), []byte("check"))) {
		return nil
	}
	terms, wanted, t := TermsOf(before.Guard), checkIn(f.Content), TenureOf(f.Ledger)
	_, isProof := c.(Proof)
	isDone := statusIn(f.Content) == completed
	if wanted == terms.Check {
		isReturning := t.IsProven && save.Undo != nil && step.Member.Role >= authority.Admin
		if isDone && wanted.Command != "" && !isProof && !isReturning && statusIn(before.Last()) != completed {
			return fmt.Errorf("%w: the task has a check, so only awp task prove completes it", projection.ErrForbidden)
		}
		return nil
	} else if err := terms.mayBecome(wanted, save, before, step); err != nil {
		return err
	}
	if f.Guard = nil; wanted.Command != "" {
		if wanted.Command != terms.Check.Command {
			terms.Setter = step.Member.Agent.ID
		}
		f.Guard = codec.Encode(Terms{wanted, terms.Setter})
	}
	// A file that comes completed is taken at its word. An operation's author had seen the task open.
	t.Prover, t.IsProven = journal.Key{}, isDone && (!save.ByOperation || save.Undo != nil)
	if f.Ledger = codec.Encode(t); isDone && !t.IsProven && wanted.Command != "" {
		form.Edit(f, step, func(e *form.Editor) error {
			e.PutText(review, "status")
			return nil
		})
	}
	return nil
}

func (terms Terms) mayBecome(wanted Check, save projection.Save, before projection.File, step projection.Step) error {
	agent, held := step.Member.Agent.ID, TenureOf(before.Ledger).Lease
	task := ReadTask(save.Path, before.Content)
	var reason string
	switch {
	case terms.Check.Command == "", wanted == Check{terms.Check.Command, true}:
		return nil
	case !save.ByOperation && !before.Exists:
		reason = "an earlier task of this name had a check; choose another name, or use awp task create"
	case !save.ByOperation: // anyone at the machine could have saved it
		reason = "only awp task update --check changes a task's check"
	case before.Exists && (held.Agent == agent && !held.Released || task.IsActive() && task.Assignee == agent.String()):
		reason = "whoever holds a task cannot change its check; release the task first"
	case agent != terms.Setter && step.Member.Role < authority.Admin:
		reason = "only the agent that set this task's check, or an admin, changes it"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", projection.ErrForbidden, reason)
}
