package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// These are put together, so that the repository has no secret.
var (
	githubToken = "ghp_" + "R8s2Kq7Lm4Xw9Zt1Vb6Nc3Hj5Fd0Gy2Pe4Au"
	slackToken  = "xoxb-" + "4815162342108-" + "3141592653589-" + "Qw7Er2Ty9Ui4Op1As6Df3GhJ"
)

// pagesWith follows every link of a dashboard's present, and returns the pages that have some text.
func (s site) pagesWith(text string) (pages []string) {
	links := regexp.MustCompile(`href="([^"]+)"`)
	seen := map[string]bool{}
	for queue := []string{"/", "/journal?path=agents", "/search?q=" + text[1:]}; len(queue) > 0; queue = queue[1:] {
		if path := queue[0]; !seen[path] && !strings.HasPrefix(path, "/at/") {
			_, page := s.send(path, nil)
			if seen[path] = true; strings.Contains(page, text) {
				pages = append(pages, path)
			}
			for _, link := range links.FindAllStringSubmatch(page, -1) {
				queue = append(queue, "/"+strings.TrimPrefix(html.UnescapeString(link[1]), "/"))
			}
		}
	}
	return pages
}

func TestNothingPrivateReachesAnotherMember(t *testing.T) {
	t.Parallel()
	const marker = "zq-private-marker"
	hub := initialised(t)
	hub.awp("agent", "add", "Flatmate")
	other := hub.admit("Other")
	for _, name := range []string{"USER.md", "AGENTS.md", "TOOLS.md", "HEARTBEAT.md", "BOOTSTRAP.md", "MEMORY.md", "memory/" + marker + ".md", "notes/settings.ini"} {
		hub.save(name, "# "+marker+"\n")
	}
	hub.awp("add", "notes")
	hub.awp("memory", "log", marker)
	hub.save("TOOLS.md", "<<<<<<< a\n"+marker+"\n=======\n>>>>>>> b\n") // held, in a draft
	hub.save("memory/"+marker+".md", "")                                // damage, which status names
	hub.awp("artifact", "create", "a")
	hub.save("artifacts/a.md", hub.read("artifacts/a.md")+marker+" "+githubToken+"\n")
	stranger(t, "Peer").connect(hub).send("founder", marker, "--wait-ack", ample.String())
	hub.send("peer", marker, "--file", "notes/settings.ini")
	hub.awp("wap", "run", "--private", "--predict", "0.5", "--", "echo", marker)
	hub.awp("wap", "run", "--predict", "0.5", "--observe", "cat notes/settings.ini; exit 126", "--", "sh", "-c", "cat notes/*; cat notes/* >&2")
	proxy := hub.command("awp", "wap", "proxy", "--", "sh", "-c", `read call; echo "{\"id\":1,\"result\":{\"text\":\"$(cat notes/*)\"}}"`)
	proxy.Stdin = strings.NewReader(`{"id":1,"method":"tools/call","params":{"name":"read"}}` + "\n")
	contains(t, "the tool's answer", string(must(proxy.Output())), marker)
	settle(hub, other)

	own := hub.dashboard().pagesWith(marker)
	for _, page := range []string{"/memory", "/journal/", "/threads/"} {
		equal(t, "its own dashboard has it under "+page, slices.ContainsFunc(own, func(path string) bool { return strings.HasPrefix(path, page) }), true)
	}
	equal(t, "the dashboard of an agent on the same replica", hub.dashboard("--as", "flatmate").pagesWith(marker), nil)
	equal(t, "another member's dashboard", other.dashboard().pagesWith(marker), nil)
	bundle := filepath.Join(t.TempDir(), "bundle")
	hub.run("awp-replay", "export", bundle)
	equal(t, "its own bundle", strings.Contains(string(must(os.ReadFile(bundle))), marker), false)
	equal(t, "another member's replica", other.traces(marker), nil)

	// The records are shared all the same, and name their output by its hash.
	other.save("records.ndjson", other.awp("wap", "export"))
	equal(t, "records that verify", strings.Count(other.awp("wap", "verify", "records.ndjson"), "ok  "), 2)
	for _, a := range other.attempts() {
		output := hub.read("experiences/output/" + strings.ToLower(a.ID) + ".json")
		equal(t, "the digest", gjson.Get(other.awp("wap", "show", a.ID, "--json"), "execution.result.outputDigest").Str, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(output))))
		contains(t, "what its agent is shown", hub.awp("wap", "show", a.ID), marker)
	}
}

func TestOutputIsSharedOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.save("settings.ini", "port=80\ntoken="+githubToken+"\n")
	recorded := func(flags ...string) string {
		record := m.awp(slices.Concat([]string{"wap", "run", "--json", "--predict", "0.5"}, flags, []string{"--", "cat", "settings.ini"})...)
		return gjson.Get(record, "execution.result.stdout").Raw
	}
	equal(t, "by default", recorded(), `{"bytes":55}`)
	equal(t, "shared", recorded("--share-output"), `{"bytes":55,"tail":"port=80\ntoken=[github-pat]\n"}`)
	contains(t, "shared with its secret", recorded("--share-output", "--allow-secret"), githubToken)

	for flag, isShared := range map[string]bool{"--name=a": false, "--share-output": true} {
		client := connectTo(t, m.command("awp", "wap", "proxy", flag, "--", must(os.Executable()), toolServerArgument))
		contains(t, "the tool's answer", client.call("echo", `{"text":"plain `+slackToken+`"}`), slackToken)
		check(client.Close())
		all := m.attempts()
		record := m.awp("wap", "show", all[len(all)-1].ID, "--json")
		equal(t, "the arguments", gjson.Get(record, "commitment.action.input.text").Str, "plain [slack-bot-token]")
		equal(t, "the result with "+flag, strings.Contains(gjson.Get(record, "execution.result").Raw, "plain [slack-bot-token]"), isShared)
	}
}

func TestOperationsRefuseSecrets(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("t")
	other := m.admit("Other")
	m.awp("artifact", "create", "a")
	text := "One.\r\nTwo.\r\nUse " + githubToken + ".\r\n"
	m.save("text.txt", text)
	m.save("wide.txt", "\xff\xfe"+strings.Join(strings.Split(text, ""), "\x00")+"\x00")
	thread := m.send("other", "Hello.").Thread
	id := strings.TrimSpace(m.awp("wap", "commit", "deploy", "--predict", "0.5"))
	settle(m)
	before := ask[workspace.Status](m, "status").Journal.Events
	for _, c := range []struct {
		line int
		args []string
	}{
		{3, []string{"artifact", "commit", "a", "--file", "text.txt"}},
		{3, []string{"artifact", "commit", "a", "--append", "--file", "text.txt"}},
		{1, []string{"artifact", "commit", "a", "-m", githubToken}},
		{1, []string{"artifact", "create", "b", "--title", githubToken}},
		{3, []string{"task", "create", "p", "u", "--description", text}},
		{1, []string{"task", "update", "p", "t", "--tags", githubToken}},
		{1, []string{"reputation", "signal", "other", "--dimension", "reliability", "--score", "1", "--evidence", githubToken}},
		{3, []string{"send", "other", text}},
		{3, []string{"send", "other", "--file", "text.txt"}},
		{3, []string{"send", "other", "--file", "wide.txt"}},
		{1, []string{"send", "other", "--data", `{"t":"` + githubToken + `"}`}},
		{1, []string{"state", thread, "done", "-n", githubToken}},
		{1, []string{"up", "--about", githubToken}},
		{1, []string{"wap", "commit", "deploy", "--predict", "0.5", "--input", githubToken}},
		{1, []string{"wap", "resolve", id, "--status", "failed", "--result", githubToken}},
	} {
		refusal := m.failure(c.args...)
		equal(t, fmt.Sprint(c.args[:2], refusal.Message), refusal.Code, workspace.CodeSecret)
		contains(t, "the refusal", refusal.Message, fmt.Sprint("line ", c.line, " "), "github-pat", "--allow-secret")
		equal(t, "its value in the refusal", strings.Contains(refusal.Message, githubToken[4:12]), false)
	}
	contains(t, "a command with one", m.try("awp", "wap", "run", "--predict", "1", "--", "touch", githubToken).stderr, "was not run", "github-pat")
	equal(t, "a name with one", m.failure("up", "--name", githubToken).Code, workspace.CodeSecret)
	contains(t, "over MCP", textOf(m.model().call("artifact_write", `{"slug":"a","content":`+string(must(json.Marshal(text)))+`}`)), "line 3 ", "github-pat")
	equal(t, "events after all that", ask[workspace.Status](m, "status").Journal.Events, before)

	m.awp("memory", "log", "Private, so it may have "+slackToken)
	m.awp("artifact", "commit", "a", "--file", "text.txt", "--allow-secret")
	m.awp("artifact", "commit", "a", "-m", "What it has already is no obstacle: "+githubToken)
	equal(t, "a further one", m.failure("artifact", "commit", "a", "-m", slackToken).Code, workspace.CodeSecret)
	settle(m, other)
	contains(t, "the allowed one", other.read("artifacts/a.md"), githubToken)
	equal(t, "the others", other.storedTraces(slackToken), nil)
}

func TestASaveWithASecretIsHeld(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		tm.a.save("artifacts/known.md", artifactWith("One.\n"))
		tm.a.save("artifacts/moved.md", artifactWith(numbered("Line %d.\n", 20)))
		tm.pass(tm.a)
		saves := map[string]string{
			"artifacts/known.md":   artifactWith("One.\nUse " + slackToken + "\n"),
			"artifacts/new.md":     "\ufeff" + strings.ReplaceAll(artifactWith("One.\n`"+slackToken+"`\n"), "\n", "\r\n"),
			"artifacts/renamed.md": tm.a.read("artifacts/moved.md") + slackToken + "\n",
			"SOUL.md":              tm.a.read("SOUL.md") + slackToken + "\n",
		}
		tm.a.mv("artifacts/moved.md", "artifacts/renamed.md")
		want := conditions{}
		for path, content := range saves {
			tm.a.saveByRename(path, content)
			want[path] = projection.Held
		}
		tm.pass(tm.a)
		equal(t, "problems", tm.a.problems(), want)
		status := tm.a.awp("status")
		contains(t, "the status", status, "artifacts/new.md is held back (your save is not recorded): line 5 has a secret (slack-bot-token)", "awp add --allow-secret")
		equal(t, "its value in the status", strings.Contains(status, slackToken[20:]), false)
		for _, args := range [][]string{{"add", "artifacts/new.md"}, {"artifact", "commit", "known", "-m", "done"}} {
			equal(t, "awp "+args[0], tm.a.failure(args...).Code, workspace.CodeSecret)
		}
		for _, path := range slices.Sorted(maps.Keys(saves)) {
			equal(t, path, tm.a.read(path), saves[path])
		}
		equal(t, "another member's replica", tm.b.storedTraces(slackToken), nil)

		tm.a.replace("SOUL.md", slackToken, "Mended.")
		tm.a.awp("add", "artifacts/new.md", "artifacts/renamed.md", "--allow-secret")
		tm.a.awp("artifact", "commit", "known", "-m", "done", "--allow-secret")
		tm.a.replace("artifacts/new.md", "One.", "Edited beside the allowed one.")
		tm.pass(tm.a)
		equal(t, "problems at the end", tm.a.problems(), conditions{})
		contains(t, "the files there", tm.b.read("artifacts/new.md")+tm.b.read("agents/founder/SOUL.md"), "Edited beside", "Mended.")
		contains(t, "the committed file there", tm.b.read("artifacts/known.md"), slackToken)
	})
}

func TestWhatADaemonSendsUnaskedHasNoSecret(t *testing.T) {
	t.Parallel()
	server := initialised(t)
	asker, host := server.admit("Asker"), server.admit("Host")
	check(os.WriteFile(filepath.Join(server.serving(), ".env"), []byte("A=1\nT="+githubToken+"\n"), 0o600))
	server.grant("asker", "fs:read", "exec")
	contains(t, "a read", asker.result(asker.request("founder", "fs-read", `{"path":".env"}`)), `"error":"it has a secret (github-pat)`)
	contains(t, "a read of a piece", asker.result(asker.request("founder", "fs-read", `{"path":".env","offset":12,"length":9}`)), `"error":"it has a secret`)
	contains(t, "a command", asker.result(asker.request("founder", "exec", `{"cmd":"cat .env"}`)), `"exit":0`, `T=[github-pat]\n`)

	server.awp("share", "host")
	server.send("asker", "For you alone: "+slackToken, "--allow-secret")
	await(t, "the host has its copy", func() bool { return strings.Contains(fmt.Sprint(host.files()), "For you alone: [slack-bot-token]") })
	settle(server, asker, host)
	contains(t, "the recipient's files", fmt.Sprint(asker.files()), slackToken)
	equal(t, "the host's replica", host.storedTraces(slackToken[20:]), nil)
}

func TestTheScreenFindsASecretAcrossTwoChunks(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.save("data.json", strings.Repeat(" ", chunk.MaxSize-20)+githubToken+strings.Repeat(" ", 1<<20))
	equal(t, "the refusal", m.failure("add", "--shared", "data.json").Code, workspace.CodeSecret)
}
