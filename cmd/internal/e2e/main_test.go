package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/awp/awp/cmd/internal/cli" // so that a change to the binaries outdates go test's cache
	_ "github.com/awp/awp/cmd/internal/replaycli"
	"github.com/awp/awp/internal/sampletest"
)

var (
	binDir string
	racing = flag.Bool("race-programs", false, "build awp and awp-replay with the race detector, and fail if it reports anything")
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == toolServerArgument {
		serveTools()
		return
	}
	os.Exit(withBinaries(m.Run))
}

func withBinaries(run func() int) int {
	binDir = must(os.MkdirTemp("", "awp-bin-"))
	defer os.RemoveAll(binDir)
	flag.Parse()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "../../awp", "../../awp-replay", "../../awp-experiment")
	if *racing { // which needs cgo, but pebble's compressor need not be C
		build.Args = append(build.Args[:len(build.Args)-3], "-race", "-tags", "pebblegozstd", "-gcflags=github.com/nats-io/...=-dwarf=false -N -l", "../../awp", "../../awp-replay")
		build.Env = append(os.Environ(), "CGO_ENABLED=1")
	}
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, out)
		return 1
	}
	code := run()
	for _, report := range must(filepath.Glob(raceLog() + ".*")) {
		fmt.Printf("%s\n", must(os.ReadFile(report)))
		code = 1
	}
	return code
}

// raceLog starts the names of the files in which the programs report races, since a daemon has no test to fail.
func raceLog() string { return filepath.Join(binDir, "race") }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// sample returns the path of a workspace among the outside test data.
func sample(t *testing.T, name string) string {
	t.Helper()
	return sampletest.Path(t, "workspaces/"+name)
}
