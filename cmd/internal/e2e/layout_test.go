package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers are those of docs/architecture.md, lowest first. A package imports only from lower layers,
// and from its own top folder.
var layers = [][]string{
	{"internal", "plugin"},
	{"journal", "wap"},
	{"projection", "sync", "conformance"},
	{"workspace"},
	{"experiment"},
	{"cmd"},
}

// apart lists what the packages in a folder do not import, although it is below them.
var apart = map[string][]string{
	"sync":        {"wap"},
	"conformance": {"journal"},
	"experiment":  {"journal", "projection", "sync"},
	// Neither the table nor the replica knows an area.
	"workspace/internal/op": {"workspace/internal"},
	"workspace/internal/replica": {
		"workspace/internal/cluster", "workspace/internal/mail", "workspace/internal/collection",
	},
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func layerOf(name string) (layer int, folder string) {
	folder, _, _ = strings.Cut(name, "/")
	return slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, folder) }), folder
}

func mayImport(from, to string) bool {
	for folder, others := range apart {
		if within(from, folder) && slices.ContainsFunc(others, func(other string) bool { return within(to, other) }) {
			return false
		}
	}
	if from == "projection" && within(to, from) && !within(to, "projection/internal") { // the fold knows no area
		return false
	}
	fromLayer, fromFolder := layerOf(from)
	toLayer, toFolder := layerOf(to)
	return fromLayer > toLayer && toLayer >= 0 || fromFolder == toFolder
}

type goPackage struct {
	ImportPath, Dir                  string
	Imports, GoFiles, IgnoredGoFiles []string
}

func TestImportsPointDownAndPackagesStaySmall(t *testing.T) {
	t.Parallel()
	const mostLines = 5000
	listed := json.NewDecoder(bytes.NewReader(must(exec.Command("go", "list",
		"-json=ImportPath,Dir,Imports,GoFiles,IgnoredGoFiles", module+"...").Output())))
	count := 0
	for ; listed.More(); count++ {
		var p goPackage
		check(listed.Decode(&p))
		name, lines := strings.TrimPrefix(p.ImportPath, module), 0
		for _, imported := range p.Imports {
			if to, isOurs := strings.CutPrefix(imported, module); isOurs && !mayImport(name, to) {
				t.Errorf("%s imports %s", name, to)
			}
		}
		for _, file := range append(p.GoFiles, p.IgnoredGoFiles...) {
			if source := must(os.ReadFile(filepath.Join(p.Dir, file))); !bytes.HasPrefix(source, []byte("// Code generated")) {
				lines += bytes.Count(source, []byte("\n"))
			}
		}
		if lines > mostLines {
			t.Errorf("%s has %d lines; split it by its jobs", name, lines)
		}
	}
	if count < len(layers) {
		t.Errorf("only %d packages were listed", count)
	}
	for _, wrong := range [][2]string{
		{"journal", "projection"}, {"sync", "projection"}, {"internal/keys", "journal"}, {"projection", "projection/memory"},
		{"workspace", "cmd/internal/cli"},
	} {
		if mayImport(wrong[0], wrong[1]) {
			t.Errorf("%s could import %s", wrong[0], wrong[1])
		}
	}
}
