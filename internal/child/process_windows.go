package child

import (
	"os"
	"os/exec"
)

// Relayed are the signals to pass on.
var Relayed = []os.Signal{os.Interrupt}

// Shell returns a command line as the system's shell runs it.
func Shell(command string) *exec.Cmd { return exec.Command("cmd", "/C", command) }

// Process is a program that has started.
type Process struct{ *exec.Cmd }

// Start starts a program.
func Start(cmd *exec.Cmd, _ bool) (Process, error) { return Process{cmd}, cmd.Start() }

// Signal sends one to the program and, if it has a group, to its children.
func (p Process) Signal(os.Signal) { _ = p.Process.Kill() }

// Relay has nothing to do, as a console interrupts all of its processes.
func (Process) Relay(os.Signal) {}

func startGuarded(cmd *exec.Cmd, _ bool) (Process, func(), error) {
	return Process{cmd}, func() {}, cmd.Start()
}
