package daemon

import (
	"os"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/windows"
)

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

func redirectOutput(to *os.File) { _ = debug.SetCrashOutput(to, debug.CrashOptions{}) }
