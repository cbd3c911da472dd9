package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func (m *machine) blame(path string) (lines []audit.Line) {
	var result struct{ Lines []audit.Line }
	check(json.Unmarshal([]byte(m.run("awp-replay", "blame", path, "--json")), &result))
	return result.Lines
}

func TestHistoryIsInProportion(t *testing.T) {
	t.Parallel()
	const name, secret = "artifacts/long.md", "hunter2-secret"
	m := initialised(t)
	m.awp("up")
	w := must(workspace.At(m.dir))
	line := func(i int) string {
		if i == 100 {
			return "The password is " + secret + ".\n"
		}
		return fmt.Sprintf("Appended line %d, with a few more words.\n", i)
	}
	versions := []string{artifactWith(randomLines(100_000))}
	for i := range 501 {
		if i > 0 {
			versions = append(versions, versions[i-1]+line(i))
		}
		m.saveByRename(name, versions[i])
		must(w.Artifact(t.Context(), workspace.VersionRequest{Slug: "long"}))
	}
	bundle := m.home + "/bundle.awp"
	m.run("awp-replay", "export", bundle)
	size := must(os.Stat(bundle)).Size()
	if t.Logf("the bundle has %d bytes", size); size > 1_000_000 {
		t.Errorf("the bundle has %d bytes", size)
	}

	lines, events := m.blame(name), strings.Split(strings.TrimSpace(m.run("awp-replay", "log", "--path", name)), "\n")
	equal(t, "events", len(events), 501)
	eventOf := func(i int) string { return strings.Fields(events[i])[0] }
	for i, blamed := range lines[len(lines)-500:] {
		equal(t, "the blame of an appended line", blamed.Event.Short()+" "+blamed.Text+"\n", eventOf(i+1)+" "+line(i+1))
	}
	diff := m.run("awp-replay", "diff", eventOf(319), eventOf(321))
	contains(t, "the diff", diff, "+"+line(320), "+"+line(321))
	equal(t, "added lines", strings.Count(diff, "\n+A"), 2)

	masked := func(text string) string { return strings.ReplaceAll(text, secret, strings.Repeat("x", len(secret))) }
	m.awp("redact", "--text", secret, "--yes")
	m.save(name, versions[500]+"From an editor that was still open.\n")
	equal(t, "a joiner's file", m.admit("Other").read(name), masked(versions[500])+"From an editor that was still open.\n")
	m.awp("redact", "--event", eventOf(32), "--yes")
	m.awp("restore", name, "--at", eventOf(257))
	equal(t, "the restored file", m.read(name), strings.Replace(masked(versions[257]), line(32), strings.Repeat("x", len(line(32))-1)+"\n", 1))
	equal(t, "rebuilt files", m.rebuilt(), m.files())
	m.run("awp-replay", "export", bundle)
	m.run("awp-replay", "verify", "--bundle", bundle)
	m.awp("down")
	equal(t, "the secret in the bundle or on disk", strings.Contains(string(must(os.ReadFile(bundle)))+fmt.Sprint(tree(m.dir)), secret), false)
}
