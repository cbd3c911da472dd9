package e2e

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/gowebpki/jcs"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/sampletest"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
)

func fieldsOf(file string) *frontmatter.Document { return must(frontmatter.Parse([]byte(file))) }

// passOriginalSchemas checks every file against the Node.js implementation's schema for its type.
func (m *machine) passOriginalSchemas() {
	m.t.Helper()
	documents := map[string][]byte{"workspace": []byte(m.read(".awp/workspace.json"))}
	for path, content := range m.files() {
		if kind := fieldsOf(content).Text("type"); kind != "experience" && kind != "thread" { // which are ours alone
			documents[kind+" "+path] = fieldsOf(content).JSON()
		}
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name, document := range documents {
		schema := compiler.MustCompile(sampletest.Path(m.t, "original/schemas/"+strings.Fields(name)[0]+".schema.json"))
		if err := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(document)))); err != nil {
			m.t.Errorf("%s: %v", name, err)
		}
	}
}

var (
	volatile = regexp.MustCompile(`did:key:z6Mk\w+|\d{4}-\d\d-\d\d(T[\d:.]+Z)?|"\d\d:\d\d"|urn:awp:workspace:\w+`)
	strategy = regexp.MustCompile(`,"strategy":"\w+"`)
)

func TestScenarioGivesTheSameFrontmatter(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	var expectsFailure bool
	for line := range strings.Lines(string(must(os.ReadFile(sampletest.Path(t, "original/scenario.txt"))))) {
		switch {
		case strings.HasPrefix(line, "#"):
			expectsFailure = strings.Contains(line, "exit=1") && !strings.Contains(line, "WRONG")
		case strings.HasPrefix(line, "awp memory log --tags"): // it stands in for the line before, which works here
		case strings.TrimSpace(line) != "":
			shell := exec.Command("sh", "-c", line)
			shell.Dir, shell.Env = m.dir, []string{"HOME=" + m.home, "PATH=" + binDir}
			if out, err := shell.CombinedOutput(); (err != nil) != expectsFailure {
				t.Fatalf("%s: %v\n%s", line, err, out)
			}
		}
	}
	lasting := func(files map[string]string) map[string]string {
		all := map[string]string{"manifest": volatile.ReplaceAllString(files[".awp/workspace.json"], "*")}
		for path, content := range files {
			if !strings.HasSuffix(path, ".md") {
				continue
			}
			fields := string(fieldsOf(content).JSON())
			if path == "IDENTITY.md" || path == "SOUL.md" { // the templates' words are our own, and the DID is there from the start
				fields = gjson.Get(must(sjson.Delete(fields, "lastModified")), "[@keys,values.#,boundaries.#,name]").Raw
			}
			all[volatile.ReplaceAllString(path, "*")] = volatile.ReplaceAllString(strategy.ReplaceAllString(fields, ""), "*")
		}
		return all
	}
	want := tree(sample(t, "scenario"))
	equal(t, "frontmatter", lasting(tree(m.dir)), lasting(want))
	merged := func(file string) string { return volatile.ReplaceAllString(string(fieldsOf(file).Body()), "*") }
	equal(t, "the merged body", merged(m.read("artifacts/target-slug.md")), merged(want["artifacts/target-slug.md"]))
	m.passOriginalSchemas()
	equal(t, "rebuilt files", m.rebuilt(), m.files())
}

func TestAnExistingKeyIsAdopted(t *testing.T) {
	t.Parallel()
	vectors := sampletest.JSON[map[string]struct{ Seed string }](t, "did-key/ed25519-x25519.json")
	equal(t, "vectors", len(vectors), 5)
	for did, vector := range vectors {
		m := newMachine(t)
		m.save(".awp/workspace.json", `{"awp": "0.4.0", "agent": {"identityFile": "IDENTITY.md"}, "name": "n"}`)
		m.save("IDENTITY.md", "---\nname: N # kept\n---\n")
		check(keys.Save(m.path(".awp/private-key.pem"), ed25519.NewKeyFromSeed(must(hex.DecodeString(vector.Seed)))))
		check(os.Chmod(m.path(".awp/private-key.pem"), 0o644))

		equal(t, "DID", ask[workspace.GenerateResult](m, "identity", "generate").DID.String(), did)
		contains(t, "the manifest", m.read(".awp/workspace.json"), `"did":"`+did+`"`, `"name": "n"`)
		contains(t, "IDENTITY.md", m.read("IDENTITY.md"), "name: N # kept\ndid: '"+did+"'\n")
		equal(t, "mode", must(os.Stat(m.path(".awp/private-key.pem"))).Mode(), 0o600)
	}
}

func TestAgentCardIsA2A(t *testing.T) {
	t.Parallel()
	reference := gjson.ParseBytes(sampletest.JSON[json.RawMessage](t, "a2a/sample-card.json"))
	m := initialised(t)
	m.save("IDENTITY.md", strings.Replace(m.read("IDENTITY.md"), "capabilities: []", "capabilities: [code-review, 'R&D <é>']", 1))
	card := gjson.Parse(m.awp("identity", "export", "--url", "https://agent.example.com/a2a", "--sign"))
	for required := range strings.FieldsSeq(`name description version capabilities defaultInputModes.0 defaultOutputModes.0 supportedInterfaces.0.url
		supportedInterfaces.0.protocolBinding supportedInterfaces.0.protocolVersion skills.0.id skills.0.name skills.0.description skills.0.tags.0
		signatures.0.protected signatures.0.signature`) {
		if got := card.Get(required); got.String() == "" || got.Type != reference.Get(required).Type {
			t.Errorf("%s is %q", required, got.Raw)
		}
	}
	for key := range card.Map() {
		if !reference.Get(key).Exists() {
			t.Errorf("%s is not a field of A2A", key)
		}
	}
	equal(t, "a skill's name", card.Get("skills.0.name").String(), "Code review")

	payload := must(jcs.Transform([]byte(must(sjson.Delete(card.Raw, "signatures")))))
	signature := must(jose.ParseDetached(card.Get("signatures.0.protected").String()+".."+card.Get("signatures.0.signature").String(), payload, []jose.SignatureAlgorithm{jose.EdDSA}))
	var key journal.Key
	did, _, _ := strings.Cut(signature.Signatures[0].Protected.KeyID, "#")
	check(key.UnmarshalText([]byte(did)))
	check(signature.DetachedVerify(payload, ed25519.PublicKey(key[:])))
	equal(t, "the signer", key, ask[workspace.Status](m, "status").Workspace.DID)

	contains(t, "the notice without --url", m.try("awp", "identity", "export").stderr, "--url")
	equal(t, "a legacy card's keys", gjson.Get(m.awp("identity", "export", "--legacy"), "@keys").Raw, `["name","description","capabilities","skills","authentication"]`)
}

func TestSampleWorkspaceIsReadAndChanged(t *testing.T) {
	t.Parallel()
	m := newMachine(t).copyFrom(sample(t, "clawd"))
	m.try("awp", "validate")
	if _, err := os.Stat(filepath.Join(m.dir, ".awp", "replica")); err == nil {
		t.Fatal("validate started a journal")
	}
	equal(t, "critical path", len(ask[workspace.GraphResult](m, "task", "graph", "research-agent").CriticalPath), 3)
	for _, p := range ask[workspace.ProfilesResult](m, "reputation", "list").Profiles {
		m.awp("reputation", "signal", p.Slug, "--dimension", "reliability", "--score", "1")
		equal(t, "signals", len(ask[workspace.ProfileView](m, "reputation", "query", p.Slug).Signals), p.SignalCount+1)
	}
	for _, a := range ask[workspace.ArtifactsResult](m, "artifact", "list").Artifacts {
		equal(t, "version", ask[workspace.ArtifactResult](m, "artifact", "commit", a.Slug).Version, a.Version+1)
	}
	m.awp("task", "update", "research-agent", "final-report", "--remove-blocked-by", "data-collection")
	equal(t, "dependencies", ask[workspace.TaskView](m, "task", "show", "research-agent", "final-report").BlockedBy, []string{})
	equal(t, "problems", len(ask[workspace.Status](m, "status").Problems), 0)
}
