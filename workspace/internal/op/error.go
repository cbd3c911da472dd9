package op

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/audit"
)

// Code says what kind of failure an [Error] is. Codes never change; messages may.
type Code string

// The codes.
const (
	CodeFailed      Code = "failed"
	CodeInvalid     Code = "invalid"
	CodeNotFound    Code = "not-found"
	CodeExists      Code = "exists"
	CodeForbidden   Code = "forbidden"
	CodeSecret      Code = "secret"
	CodeNoWorkspace Code = "no-workspace"
	CodeNotJoined   Code = "not-joined"
	CodeNoDaemon    Code = "no-daemon"
	CodeNoHub       Code = "no-hub"
	CodeHeld        Code = "held"
	CodeNoneReady   Code = "none-ready"
	// CodeCheckFailed says that a task's check ran, and did not pass.
	CodeCheckFailed  Code = "check-failed"
	CodeSuperseded   Code = "superseded"
	CodeNoWitness    Code = "no-witness"
	CodeRefused      Code = "refused"
	CodeMergeNeeded  Code = "merge-needed"
	CodeMissingParts Code = "missing-parts"
	CodeBusy         Code = "busy"
	CodeFrozen       Code = "daemon-frozen"
	CodeSandboxed    Code = "sandboxed"
	CodeReadOnly     Code = "read-only"
	CodeDiskFull     Code = "disk-full"
	CodeCorrupt      Code = "corrupt"
	CodeNewerRelease Code = "newer-release"
	CodeInterrupted  Code = "interrupted"
	CodeUnauthorized Code = "unauthorized"
	CodeKeyReused    Code = "key-reused"
	CodeStaleCursor  Code = "stale-cursor"
	CodeTooLarge     Code = "too-large"
	CodeTooMany      Code = "too-many"
)

// Error is a failure, with its cause and, where there is one, its cure.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Paths are the files that it is about, if it lists any.
	Paths []string `json:"paths,omitempty"`
	// Holder is the lease that stands in the way, for [CodeHeld] and [CodeSuperseded].
	Holder *Lease `json:"holder,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Is makes an interruption match [context.Canceled].
func (e *Error) Is(target error) bool { return e.Code == CodeInterrupted && target == context.Canceled }

// Failf returns an error with a code. Its message gives the cause and, after a semicolon, the cure.
func Failf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf returns an error with [CodeInvalid].
func Invalidf(format string, args ...any) *Error { return Failf(CodeInvalid, format, args...) }

// Invalid returns a fault in a request as an error with [CodeInvalid], or nil for none.
func Invalid(fault error) error {
	if fault == nil {
		return nil
	}
	return Invalidf("%v", fault)
}

// ErrorOf returns a non-nil error as an [*Error].
func ErrorOf(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) {
		return Failf(CodeInterrupted, "interrupted")
	}
	for _, class := range []struct {
		cause error
		code  Code
		cure  string
	}{
		{journal.ErrDiskFull, CodeDiskFull, ""},
		{syscall.ENOSPC, CodeDiskFull, "; free some space and try again"},
		{syscall.EROFS, CodeReadOnly, writingCure},
		{journal.ErrCorrupt, CodeCorrupt, RepairCure},
		{journal.ErrNotFound, CodeNotFound, "; awp-replay log lists the events"},
		{audit.ErrNoFile, CodeNotFound, "; awp-replay log --json has the paths"},
		{projection.ErrPaused, CodeNewerRelease, ""},
		{bundle.ErrNewer, CodeNewerRelease, ""},
		{sync.ErrNoHub, CodeNoHub, "; check that awp up has run on the hub's machine, with --listen if the hub is on another machine"},
		{sync.ErrRefused, CodeRefused, ""},
		{sync.ErrMissing, CodeMissingParts, ""},
	} {
		if errors.Is(err, class.cause) {
			return Failf(class.code, "%v%s", err, class.cure)
		}
	}
	return Failf(CodeFailed, "%v", err)
}

// Classify is for a deferred call in an exported function.
func Classify(err *error) {
	if *err != nil {
		*err = ErrorOf(*err)
	}
}

// HasCode reports whether an error has one.
func HasCode(err error, code Code) bool { return err != nil && ErrorOf(err).Code == code }

// Lease is an agent's hold on a task.
type Lease struct {
	// Token fences it: a later lease on the task has a higher one.
	Token string      `json:"token"`
	Agent journal.Key `json:"agent"`
	Name  string      `json:"name"`
	// Expires is by the hub's clock.
	Expires time.Time `json:"expires"`
}

// RepairCure ends the messages about a damaged store.
const RepairCure = "; run awp repair to restore it from the swarm, or awp repair --bundle FILE to restore it from an export"
