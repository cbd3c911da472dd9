package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/awp/awp/workspace"
)

func (m *machine) request(peer, capability, data string) string {
	return m.send(peer, "--mime", "application/vnd.awp."+capability+"+json", "--data", data, "--wait-ack", "0").Thread
}

// result returns the data of a thread's next letter, or the code of its refusal.
func (m *machine) result(thread string) string {
	m.t.Helper()
	e := asJSON(m.next("-t", thread)).Get("events.0.msg")
	return e.Get("code").Str + e.Get("parts.1.data").Raw
}

func (m *machine) serving() (root string) {
	root = must(filepath.EvalSymlinks(m.t.TempDir()))
	check(os.WriteFile(filepath.Join(root, "a.txt"), []byte("inside"), 0o600))
	m.awp("up", "--serve", "exec,fs:read,fs:write", "--root", root)
	return root
}

// grant returns its hash, once the peer has it.
func (m *machine) grant(args ...string) string {
	hash := ask[workspace.Grant](m, append([]string{"grant"}, args...)...).Hash
	m.delivered()
	return hash
}

func TestRequestsNeedALiveGrant(t *testing.T) {
	t.Parallel()
	for name, meet := range map[string]func(*machine) *machine{
		"a member": func(m *machine) *machine { return m.admit("Asker") },
		"a peer":   func(m *machine) *machine { return stranger(m.t, "Asker").connect(m) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := initialised(t)
			asker := meet(server)
			read := func() string { return asker.result(asker.request("founder", "fs-read", `{"path":"a.txt"}`)) }
			equal(t, "with no grant", read(), "forbidden")
			contains(t, "what the model sees", server.awp("tail", "--once"), "WITHOUT a grant")

			hash := server.grant("asker", "fs:read")
			unserved := asker.request("founder", "fs-read", `{"path":"a.txt"}`)
			contains(t, "granted, with serving off", server.awp("wait", "--timeout", ample.String()), "allowed, but not served")
			server.delivered()
			server.serving()
			contains(t, "served", read(), `"content":"inside"`)
			equal(t, "the earlier request", len(asker.story(unserved)), 1)
			equal(t, "another capability", asker.result(asker.request("founder", "exec", `{"cmd":"true"}`)), "forbidden")

			server.awp("revoke", hash)
			equal(t, "revoked", read(), "forbidden")
			server.grant("asker", "fs:read", "--ttl", "1ms")
			equal(t, "expired", read(), "forbidden")
			for _, m := range []*machine{server, asker} {
				m.awp("down")
				m.awp("up")
			}
			equal(t, "after a reconnect", read(), "forbidden")
		})
	}
}

func TestServedRequestsAreConfined(t *testing.T) {
	t.Parallel()
	server := initialised(t)
	server.env = []string{"DEPLOY_TOKEN=tok-4f9a77"}
	contains(t, "a root with the keys", server.failure("up", "--serve", "fs:read", "--root", ".").Message, "keys")
	root, outside := server.serving(), t.TempDir()
	check(os.WriteFile(filepath.Join(outside, "secret"), []byte("outside"), 0o600))
	check(os.Symlink(outside, filepath.Join(root, "link")))
	check(os.Symlink(filepath.Join(outside, "secret"), filepath.Join(root, "file-link")))
	check(syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600))
	asker := stranger(t, "Asker").connect(server)
	server.grant("asker", "exec", "fs:read", "fs:write")
	do := func(capability, data string) string { return asker.result(asker.request("founder", capability, data)) }
	for _, path := range []string{must(filepath.Rel(root, outside)) + "/secret", outside + "/secret", "link/secret", "link/new/file", "file-link"} {
		contains(t, "reading "+path, do("fs-read", fmt.Sprintf(`{"path":%q}`, path)), "escapes")
		contains(t, "writing "+path, do("fs-write", fmt.Sprintf(`{"path":%q,"content":"x","mkdir":true}`, path)), `"error"`)
	}
	equal(t, "the files outside", tree(outside), map[string]string{"secret": "outside"})
	for _, c := range [][3]string{
		{"fs-write", `{"path":"d/b","content":"/w==","encoding":"base64","mkdir":true}`, `"written":1`},
		{"fs-write", `{"path":"d/b","content":"x","apend":true}`, `unknown field`},
		{"fs-read", fmt.Sprintf(`{"path":%q}`, root+"/d/b"), `"content":"/w==","encoding":"base64"`},
		{"fs-read", `{"path":"a.txt","offset":2,"length":3}`, `"content":"sid"`},
		{"fs-read", `{"path":"."}`, `"entries":["a.txt","d/",`},
		{"fs-read", `{"path":"pipe"}`, `not a regular file`},
		{"exec", `{"cmd":"cat; echo $A-$DEPLOY_TOKEN; exit 3","stdin":"in ","env":{"A":"a"}}`, `"stdout":"in a-\n"`},
		{"exec", `{"cmd":["pwd"],"cwd":"link"}`, `escapes`},
		{"exec", `{"cmd":["sleep","600"],"timeout":0.05}`, `timed out`},
		{"exec", `{"cmd":["yes"]}`, `"stdout_truncated":true,"error":"its output passed the limit`},
		{"exec", `{"cmd":["no-such-program"]}`, `"exit":-1`},
	} {
		contains(t, c[1], do(c[0], c[1]), c[2])
	}
}

func TestARequestRunsAtMostOnce(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	server, asker := hub.admit("Server"), hub.admit("Asker")
	twin := server.secondMachine()
	root := server.serving()
	twin.awp("up", "--serve", "exec", "--root", root)
	server.grant("asker", "exec")
	runs := func() string {
		marks, _ := os.ReadFile(filepath.Join(root, "marks"))
		return string(marks)
	}
	contains(t, "on one of two machines", asker.result(asker.request("server", "exec", `{"cmd":"echo first >> marks"}`)), `"exit":0`)
	settle(server, twin, asker)

	// It kills its daemon, after the commitment and before the result.
	thread := asker.request("server", "exec", `{"cmd":"echo second >> marks; echo $$ > pid; kill -9 $PPID; exec sleep 600"}`)
	await(t, "it has run", func() bool {
		return strings.Contains(runs(), "second") && len(daemonsOf(server))+len(daemonsOf(twin)) == 1
	})
	await(t, "the command has ended with its daemon", func() bool {
		name, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(must(os.ReadFile(filepath.Join(root, "pid"))))) + "/cmdline")
		return len(name) == 0
	})
	server.awp("up")
	twin.awp("up")
	contains(t, "after the crash", asker.result(thread), "will not run again")
	agree(hub, server, twin, asker, server.secondMachine())
	equal(t, "runs, after replication and replay", runs(), "first\nsecond\n")
}

func TestAnIntroductionPassesOnNoMoreThanItsIssuerHolds(t *testing.T) {
	t.Parallel()
	a, b, c, d := stranger(t, "A"), stranger(t, "B"), stranger(t, "C"), stranger(t, "D")
	a.serving()
	b.connect(a)
	c.connect(b)
	d.connect(c)
	held := a.grant("b", "introduce", "fs:read")
	read := func(m *machine) string { return m.result(m.request("a", "fs-read", `{"path":"a.txt"}`)) }

	b.awp("introduce", "c", "a", "fs:read", "exec", "introduce")
	contains(t, "the introduction", c.awp("wait", "--timeout", ample.String()), "connect with: awp connect")
	c.awp("connect", "a")
	contains(t, "what both named", read(c), "inside")
	equal(t, "what the introducer lacks", c.result(c.request("a", "exec", `{"cmd":"true"}`)), "forbidden")

	c.awp("introduce", "d", "a", "fs:read")
	d.next()
	equal(t, "a second hop", read(d), "forbidden")
	a.awp("up", "--trust", "c")
	contains(t, "once its issuer is trusted", read(d), "inside")

	a.awp("revoke", held)
	equal(t, "once the introducer holds nothing", read(c), "forbidden")
}

func TestARequestFindsAMembersServer(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	server, asker := hub.admit("Server"), hub.admit("Asker")
	read := func() string { return asker.result(asker.request("server", "fs-read", `{"path":"a.txt"}`)) }
	server.serving()
	server.awp("up", "--trust", "founder")
	hub.grant("asker", "fs:read")
	settle(hub, server, asker)
	contains(t, "the first, to an agent that it has never written to", read(), "inside")

	server.delivered()
	server.awp("down")
	thread := asker.request("server", "fs-read", `{"path":"a.txt"}`)
	place := filepath.Join(t.TempDir(), "moved")
	check(os.Rename(server.dir, place))
	moved := machineAt(t, place)
	moved.awp("up")
	equal(t, "one to a folder that has been moved", asker.result(thread), "moved")
	moved.serving()
	moved.awp("up", "--trust", "founder")
	settle(moved, asker)
	contains(t, "sent again", read(), "inside")
}
