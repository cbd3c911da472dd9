package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/*.txtar. Besides the usual commands, a script has
//
//	capture NAME REGEXP   set NAME to the first group of a match in the last stdout
//	exits N PROGRAM ARGS  like exec, for a program that must exit with N
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", binDir+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".tmp"))
			env.Defer(func() { stopDaemonsBelow(t, env.WorkDir) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("no match for %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec(args[1], args[2:]...); err == nil || !strings.HasSuffix(err.Error(), "exit status "+args[0]) {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}

func stopDaemonsBelow(t *testing.T, dir string) {
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".awp" {
			stopDaemon(t, filepath.Dir(path))
			return fs.SkipDir
		}
		return err
	}))
}
