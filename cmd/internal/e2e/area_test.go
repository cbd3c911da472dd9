package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

// withRecipes builds the programs as if the source had one more folder, and one more line in workspace/areas.go.
func withRecipes(t *testing.T) (bin string) {
	bin, root := t.TempDir(), must(filepath.Abs("../../.."))
	list, longer := filepath.Join(root, "workspace/areas.go"), filepath.Join(bin, "areas.go")
	line := `import _ "` + module + `workspace/internal/recipes"`
	check(os.WriteFile(longer, append(must(os.ReadFile(list)), line...), 0o666))
	overlay := filepath.Join(bin, "overlay.json")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": {
		list: longer,
		filepath.Join(root, "workspace/internal/recipes/recipes.go"): must(filepath.Abs("testdata/recipes/recipes.go")),
	}})), 0o666))
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlay, "-o", bin,
		"../../awp", "../../awp-replay")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return bin
}

func TestANewAreaGetsEveryFace(t *testing.T) {
	t.Parallel()
	m, other := newMachine(t), newMachine(t)
	m.bin = withRecipes(t)
	other.bin = m.bin
	m.awp("init")

	contains(t, "the help", m.awp("recipe", "step", "--help"), "awp recipe step SLUG", "-t, --text TEXT", "what to do")
	equal(t, "the steps", gjson.Get(m.awp("recipe", "step", "soup", "-t", "Boil water."), "steps").Int(), 1)
	equal(t, "the code for a broken rule", m.failure("recipe", "step", "soup", "-t", "two\nlines").Code,
		workspace.CodeInvalid)

	other.join(m.invite("--self")) // so that the rest goes through daemons
	result := m.model().call("recipe_step", `{"slug": "soup", "text": "Add leeks."}`)
	equal(t, "the steps by the tool", gjson.Get(textOf(result), "steps").Int(), 2)
	agree(m, other)
	contains(t, "the other replica's file", other.read("recipes/soup.md"), "type: recipe", "- Boil water.\n- Add leeks.\n")

	m.save("recipes/soup.md", m.read("recipes/soup.md")+"- Stir.\n")
	equal(t, "the list after a hand edit", gjson.Get(m.awp("recipe", "list"), "0.steps").Int(), 3)
	contains(t, "the validation", m.awp("validate"), "[PASS] recipes/soup.md")
	contains(t, "the log", m.run("awp-replay", "log", "--kind", "recipe"), `added "Add leeks." to recipes/soup.md`)
	equal(t, "the replayed file", m.rebuilt()["recipes/soup.md"], m.read("recipes/soup.md"))

	m.save("recipes/soup.md", strings.Replace(m.read("recipes/soup.md"), "type: recipe", "type: recipe\nserves: many", 1))
	contains(t, "the validation of a bad field", m.try("awp", "validate").stdout, "[FAIL] recipes/soup.md", "/serves")
}
