//go:build unix

package daemon

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func redirectOutput(to *os.File) {
	_, _ = unix.Dup2(int(to.Fd()), unix.Stdout), unix.Dup2(int(to.Fd()), unix.Stderr)
}
