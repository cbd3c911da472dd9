package op

import (
	"errors"
	"io/fs"
	"syscall"
)

// These end a message with the settings that would let a sandboxed command go on. Those are the user's to change.
const (
	socketsCure = "or have your user allow sockets: sandbox_workspace_write.network_access = true in Codex, " +
		"or \"awp *\" under sandbox.excludedCommands in Claude Code"
	writingCure = "; if this is a sandbox, use the awp_ tools, which run outside it, or have your user run awp up " +
		"outside it, or allow writing there: --sandbox workspace-write and sandbox_workspace_write.writable_roots in Codex, " +
		"or sandbox.filesystem.allowWrite in Claude Code"
)

// Sandboxed returns the error for something that a command must not or cannot do in a sandbox.
func Sandboxed(what string) *Error {
	return Failf(CodeSandboxed, "this command is in a sandbox that denies sockets, so it cannot %s; "+
		"run it outside the sandbox, %s", what, socketsCure)
}

// ErrSandboxedOffline is for a command that could reach a hub only through a daemon.
var ErrSandboxedOffline = Failf(CodeNoHub, "this command is in a sandbox that denies sockets, and no daemon is running that "+
	"could reach the hub for it; run awp up outside the sandbox, %s", socketsCure)

// ReadOnly returns the error for a write to a folder that allows none.
func ReadOnly(dir string) *Error {
	return Failf(CodeReadOnly, "%s cannot be written from here, so this workspace can only be read%s", dir, writingCure)
}

// IsDenied reports whether a file system or a sandbox has refused something.
func IsDenied(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
}
