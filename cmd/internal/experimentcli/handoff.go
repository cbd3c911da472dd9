package experimentcli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

const experimentProgram = "awp-experiment"

var experimentGroups = [][2]string{
	{"experiment", "Run societies of agents under a manifesto, and compare them"},
	{"manifesto", "Check and compare manifestos"}, {"society", "Pause, resume or archive a society"},
}

// HandedOff returns the commands that are awp-experiment's. That gets the whole command line.
func HandedOff(args []string) (commands []*cobra.Command) {
	for _, group := range experimentGroups {
		cmd := &cobra.Command{
			Use: group[0], Short: group[1], DisableFlagParsing: true, Example: "  awp " + group[0] + " --help",
			RunE: console.Action(func(context.Context, []string) error {
				self, _ := os.Executable()
				program, err := exec.LookPath(filepath.Join(filepath.Dir(self), experimentProgram))
				if err != nil {
					program, err = exec.LookPath(experimentProgram)
				}
				if err != nil {
					return &workspace.Error{Code: workspace.CodeNotFound, Message: "this command needs " + experimentProgram +
						", which is neither beside awp nor on PATH; " +
						"install it with: go install github.com/awp/awp/cmd/" + experimentProgram + "@latest"}
				}
				return become(program, args)
			}),
		}
		cmd.SetHelpFunc(func(*cobra.Command, []string) { // for awp help, which that program has too
			if err := cmd.RunE(cmd, nil); err != nil && !errors.As(err, new(console.ExitStatus)) {
				cmd.PrintErrln(err)
			}
		})
		commands = append(commands, cmd)
	}
	return commands
}

func become(program string, args []string) error {
	if runtime.GOOS != "windows" {
		return syscall.Exec(program, append([]string{program}, args...), os.Environ())
	}
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	return console.ExitStatus(cmd.ProcessState.ExitCode())
}
