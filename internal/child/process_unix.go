//go:build unix

package child

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Relayed leaves out what we were started ignoring, as under nohup, so that the program ignores that too.
var Relayed = slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}, signal.Ignored)

// Shell returns a command line as the system's shell runs it.
func Shell(command string) *exec.Cmd { return exec.Command("/bin/sh", "-c", command) }

// Process is a program that has started.
type Process struct {
	*exec.Cmd
	hasTerminal bool
}

// Start gives a program a process group if it may have to be ended with its children. At a terminal it stays in
// ours, as only the foreground group may read that.
func Start(cmd *exec.Cmd, mayEnd bool) (Process, error) {
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		defer terminal.Close()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: mayEnd && err != nil}
	return Process{cmd, err == nil && inForeground(terminal)}, cmd.Start()
}

// startGuarded also starts a shell that kills the program if this process dies before it has called release.
func startGuarded(cmd *exec.Cmd, isAttended bool) (p Process, release func(), err error) {
	guard := exec.Command("/bin/sh", "-c", `read -r target && { read -r _ || kill -s KILL -- "$target"; }`)
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := guard.StdinPipe()
	if err != nil {
		return p, nil, err
	} else if err := guard.Start(); err != nil {
		return p, nil, err
	}
	end := func() { _, _ = orders.Close(), guard.Wait() }
	if isAttended {
		p, err = Start(cmd, true)
	} else {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		p, err = Process{Cmd: cmd}, cmd.Start()
	}
	if err != nil {
		end()
		return p, nil, err
	}
	target := cmd.Process.Pid
	if cmd.SysProcAttr.Setpgid || cmd.SysProcAttr.Setsid {
		target = -target
	}
	_, _ = fmt.Fprintln(orders, target) // a guard that is gone cannot be helped
	return p, func() {
		_, _ = fmt.Fprintln(orders)
		end()
	}, nil
}

func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// Signal sends one to the program and, if it has a group, to its children.
func (p Process) Signal(sig os.Signal) {
	if number, _ := sig.(syscall.Signal); p.SysProcAttr.Setpgid || p.SysProcAttr.Setsid {
		_ = syscall.Kill(-p.Process.Pid, number)
	} else {
		_ = p.Process.Signal(sig)
	}
}

// Relay spares the program a second copy of what the terminal sent to both: many take that as an order to quit at once.
func (p Process) Relay(sig os.Signal) {
	if !p.hasTerminal || sig != syscall.SIGINT && sig != syscall.SIGQUIT {
		p.Signal(sig)
	}
}
