//go:build unix

package letter

import (
	"os/exec"
	"syscall"
)

// confine puts a command in a process group whose leader ends it if this process dies, as nothing would then keep the
// ceilings.
func confine(cmd *exec.Cmd) (end func(), err error) {
	leader := exec.Command("/bin/sh", "-c", "read _; kill -9 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	kill := func() error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }
	cmd.SysProcAttr, cmd.Cancel = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}, kill
	return func() { _, _ = kill(), leader.Wait() }, nil
}
