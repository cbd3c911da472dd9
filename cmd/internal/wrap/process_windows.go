package wrap

import (
	"os"
	"os/exec"
)

var relayed = []os.Signal{os.Interrupt}

func shell(command string) *exec.Cmd { return exec.Command("cmd", "/C", command) }

type process struct{ *exec.Cmd }

func start(cmd *exec.Cmd, _ bool) (process, error) { return process{cmd}, cmd.Start() }

func (p process) signal(os.Signal) { _ = p.Process.Kill() }

// relay has nothing to do, as a console interrupts all of its processes.
func (process) relay(os.Signal) {}
