package overview

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

// Diagnosis is the result of [Workspace.Doctor].
type Diagnosis struct {
	Healthy  bool      `json:"healthy"`
	Problems []Problem `json:"problems"`
}

// Problem is something that needs attention.
type Problem struct {
	// Check is "daemon", "keys", "files", "swarm" or "mcp".
	Check   string `json:"check"`
	Problem string `json:"problem"`
	Cure    string `json:"cure"`
}

func (d *Diagnosis) add(check, problem, cure string) {
	d.Healthy, d.Problems = false, append(d.Problems, Problem{check, problem, cure})
}

// addMessage takes one of this package's messages, which give the cure after a semicolon.
func (d *Diagnosis) addMessage(check, message string) {
	problem, cure, _ := strings.Cut(message, "; ")
	d.add(check, problem, cure)
}

// DoctorOp looks for what is wrong around a workspace. It starts no journal, and works while the daemon is frozen.
var DoctorOp = op.Declare("doctor", op.Reads,
	func(ctx context.Context, w *op.Handle, _ op.None) (d Diagnosis, err error) {
		if err := home.Of(w).MustExist(); err != nil {
			return d, err
		}
		d = Diagnosis{Healthy: true, Problems: []Problem{}}
		checkKeys(w, &d)
		checkLaunchers(w, &d)
		running, err := replica.DaemonOp.Call(ctx, w, op.None{})
		if running != nil && replica.BuildOf(running.Program) != running.Build {
			d.add("daemon", fmt.Sprintf("the daemon (process %d) is older than %s", running.PID, running.Program),
				"restart it with awp down and awp up")
		}
		if err == nil && running == nil && home.Present(filepath.Join(home.Of(w).RunDir(), socket.FileName)) {
			d.add("daemon", "the daemon ended without cleaning up, so saves are not being shared",
				"start it with awp up; "+home.Of(w).LogFile()+" may say why it ended")
		}
		if err != nil {
			d.addMessage("daemon", err.Error())
		} else if home.Of(w).HasJournal() {
			checkReplica(ctx, w, &d)
		} else if err := home.Of(w).CheckMayAdopt(); err != nil {
			d.addMessage("swarm", err.Error())
		}
		return d, ctx.Err()
	}).
	Command("doctor", "Diagnose the daemon, the keys, the files and MCP entries")

func checkReplica(ctx context.Context, w *op.Handle, d *Diagnosis) {
	s, err := StatusOp.Call(ctx, w, op.None{})
	if err != nil {
		d.addMessage("files", err.Error())
		return
	}
	for _, f := range s.Problems {
		if f.Condition == projection.Skipped || f.Condition == projection.Unwritten ||
			f.Condition == projection.Held && !f.IsReplaceable() {
			d.add("files", replica.Explain(f), "fix that problem, or name the file in "+folder.IgnoreFile)
		} else {
			d.addMessage("files", replica.Explain(f))
		}
	}
	if s.Conflicts > 0 {
		d.add("files", fmt.Sprint("open conflicts: ", s.Conflicts), "awp conflicts shows them")
	}
	if s.Hub.Problem != "" {
		d.add("swarm", s.Hub.Problem, "check that the hub's daemon is running, and that this machine can reach it")
	} else if slices.Contains(s.Health.Warnings, cluster.ErrAbsentHub.Message) {
		d.addMessage("swarm", cluster.ErrAbsentHub.Message)
	}
}

func checkKeys(w *op.Handle, d *Diagnosis) {
	secrets := []string{home.Of(w).KeyFile(), home.Of(w).ReplicaDir().SettingsFile()}
	for _, file := range secrets {
		if info, err := os.Stat(file); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			d.add("keys", "other users can read "+file, "run chmod 600 on it")
		}
	}
	own := home.Of(w).OwnHome()
	secrets = []string{own.KeyFile()}
	if home.Of(w).Signpost() == "" {
		secrets = append(secrets, own.ReplicaDir().SettingsFile())
	}
	for _, file := range gitrepo.Records(gitrepo.Run(w.Root, append([]string{"ls-files", "-z", "--"}, secrets...)...)) {
		d.add("keys", fmt.Sprintf("git tracks %s, which is a secret", file),
			fmt.Sprintf("run git rm --cached %s; if the file was ever pushed, anyone who has it can act as this member", file))
	}
}

var otherServer = lazy.Regexp(`@agent-workspace/mcp-server|\bawp-mcp-server\b`)

// checkLaunchers finds MCP entries that start the Node.js server, which writes around the journal.
func checkLaunchers(w *op.Handle, d *Diagnosis) {
	here, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	seen := map[string]bool{}
	for _, dir := range input.Distinct([]string{w.Root, here, home, config}) {
		for _, name := range []string{
			".mcp.json", ".claude.json", ".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json", ".codex/config.toml",
			"opencode.json", "opencode/opencode.json", ".codeium/windsurf/mcp_config.json", "Claude/claude_desktop_config.json",
		} {
			file, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
			content, _ := filesys.ReadRegular(file, filing.MaxFileSize)
			if at := otherServer().FindIndex(content); at != nil && !seen[file] {
				seen[file] = true
				d.add("mcp", fmt.Sprintf("%s, line %d, starts the Node.js MCP server, whose concurrent writes can be lost",
					file, 1+bytes.Count(content[:at[0]], []byte("\n"))),
					`change that entry to the command "awp" with the argument "mcp"`)
			}
		}
	}
}
