//go:build unix

package wrap

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// relayed leaves out what we were started ignoring, as under nohup, so that the program ignores that too.
var relayed = slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}, signal.Ignored)

func shell(command string) *exec.Cmd { return exec.Command("/bin/sh", "-c", command) }

type process struct {
	*exec.Cmd
	hasTerminal bool
}

// start gives a program a process group if it may have to be ended with its children. At a terminal it stays in
// ours, as only the foreground group may read that.
func start(cmd *exec.Cmd, mayEnd bool) (process, error) {
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		defer terminal.Close()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: mayEnd && err != nil}
	return process{cmd, err == nil && inForeground(terminal)}, cmd.Start()
}

func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (p process) signal(sig os.Signal) {
	if number, _ := sig.(syscall.Signal); p.SysProcAttr.Setpgid {
		_ = syscall.Kill(-p.Process.Pid, number)
	} else {
		_ = p.Process.Signal(sig)
	}
}

// relay spares the program a second copy of what the terminal sent to both: many take that as an order to quit at once.
func (p process) relay(sig os.Signal) {
	if !p.hasTerminal || sig != syscall.SIGINT && sig != syscall.SIGQUIT {
		p.signal(sig)
	}
}
