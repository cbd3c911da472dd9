package tasks

import (
	"cmp"
	"strings"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// The table of accepted checks has a key for each digest that this replica's user has accepted, and one with an agent's
// key after it for each that the agent has typed here.
func acceptedChecks(tx *replica.Txn) journal.Table { return tx.Store.Table("accepted checks") }

// IsAccepted reports whether the acting agent may run a check unasked.
func IsAccepted(tx *replica.Txn, c project.Check) bool {
	forAll, _ := acceptedChecks(tx).Get(c.Digest()) // what cannot be read is not accepted
	forMe, _ := acceptedChecks(tx).Get(c.Digest() + tx.DID())
	return forAll != nil || forMe != nil
}

// noteTyped lets an agent run the check that it has typed. One in a sandbox must not choose what runs outside that.
func noteTyped(tx *replica.Txn, c project.Check, isTyped bool) error {
	if c.Command == "" || !isTyped || tx.Job.IsSandboxed || tx.Job.IsRemote {
		return nil
	}
	batch := tx.Store.NewBatch()
	batch.Set(acceptedChecks(tx), c.Digest()+tx.DID(), []byte{1})
	return batch.Commit(false)
}

// AcceptCheckRequest is the request of [Workspace.AcceptCheck].
type AcceptCheckRequest struct {
	TaskName
	Digest string `json:"digest,omitempty" help:"accept the check only if its digest starts with this text, which proves that it is the check that you read"`
	Revoke bool   `json:"revoke,omitempty" help:"stop accepting the check"`
}

// AcceptedCheck is its result.
type AcceptedCheck struct {
	Command  string `json:"command"`
	Digest   string `json:"digest"`
	Accepted bool   `json:"accepted"`
}

// AcceptCheckOp lets this replica's agents run a task's check, and the same command on any other task.
var AcceptCheckOp = replica.Write("task.accept", func(tx *replica.Txn, req AcceptCheckRequest) (AcceptedCheck, error) {
	entry, err := req.get(tx)
	check := project.TermsOf(entry.Guard).Check
	switch {
	case err != nil:
		return AcceptedCheck{}, err
	case check.Command == "":
		return AcceptedCheck{}, ErrNoCheck
	case tx.Job.IsSandboxed && !req.Revoke:
		return AcceptedCheck{}, op.Sandboxed("accept a check")
	case !strings.HasPrefix(check.Digest(), strings.ToLower(req.Digest)):
		return AcceptedCheck{}, op.Invalidf("the task's check has changed, and no longer has that digest; read the new check with awp task show")
	}
	batch := tx.Store.NewBatch()
	err = acceptedChecks(tx).Scan(check.Digest(), "", func(key string, _ []byte) error {
		batch.Delete(acceptedChecks(tx), key)
		return nil
	})
	if !req.Revoke {
		batch.Set(acceptedChecks(tx), check.Digest(), []byte{1})
	}
	return AcceptedCheck{check.Command, check.Digest(), !req.Revoke}, cmp.Or(err, batch.Commit(true))
}).
	Command("task accept PROJECT SLUG", "Allow a task's check command to run on this machine, for this task or any other", "launch research")

// ErrNoCheck is for an operation that needs one.
var ErrNoCheck = op.Invalidf("the task has no check; add one with awp task update --check, or complete the task without one with --status completed")

func checkOf(command string, confirm bool) (project.Check, error) {
	c := project.Check{Command: strings.TrimSpace(command), Confirm: confirm}
	if c.Confirm && c.Command == "" {
		return c, op.Invalidf("--confirm makes a second agent run the task's check, but the task has no check; add one with --check")
	}
	return c, nil
}

// withCheck returns a task's creation as a save if it has a check, or if an earlier task of its name had one.
func withCheck(tx *replica.Txn, creation projection.Creation, req TaskRequest) (projection.Change, error) {
	check, err := checkOf(req.Check, req.Confirm)
	earlier, readErr := tx.File(creation.Path)
	if err = cmp.Or(err, readErr); err != nil || check.Command == "" && len(earlier.Guard) == 0 {
		return creation, err
	}
	content, fault := project.WithCheck(creation.Content, check)
	return projection.NewFile(creation.Path, content), cmp.Or(op.Invalid(fault), noteTyped(tx, check, req.IsTyped))
}

// checkChange returns the save that changes a task's check, or nil.
func (req *TaskUpdate) checkChange(tx *replica.Txn, entry projection.Entry) (projection.Change, error) {
	was := project.TermsOf(entry.Guard).Check
	command := *cmp.Or(req.Check, &was.Command)
	check, err := checkOf(command, *cmp.Or(req.Confirm, new(was.Confirm && strings.TrimSpace(command) != "")))
	if err != nil || check == was {
		return nil, err
	} else if t := project.TaskOf(entry); !t.IsOpen() || req.Status != nil && !(project.Task{Status: *req.Status}).IsOpen() {
		return nil, op.Invalidf("a check can be changed only while its task is open; " +
			"change the check in a separate update, before closing the task or after reopening it")
	}
	content, fault := project.WithCheck(entry.Version.Content, check)
	return tx.State.NewSave(entry, entry.Version.Content, content), cmp.Or(op.Invalid(fault), noteTyped(tx, check, req.IsTyped && req.Check != nil))
}
