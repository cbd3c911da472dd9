package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	awpsync "github.com/awp/awp/sync"
	"github.com/awp/awp/workspace"
)

// worksTogether has each machine write and claim, and demands that all see it.
func worksTogether(machines ...*machine) {
	t := machines[0].t
	t.Helper()
	machines[0].withTasks("t")
	settle(machines...)
	exits := map[int]int{}
	for i, o := range race(len(machines), machines, "task", "claim", "p", "t", "--timeout", ample.String()) {
		exits[o.exit]++
		machines[i].awp("artifact", "create", fmt.Sprint("a", i))
	}
	equal(t, "the exit codes of the claims", exits, map[int]int{0: 1, 3: len(machines) - 1})
	await(t, "the writes arrive unasked", func() bool { return len(machines[len(machines)-1].shared()) == len(machines)+2 })
	agree(machines...)
}

var buildNATS = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binDir, "github.com/nats-io/nats-server/v2").CombinedOutput()
})

// externalNATS runs the stock server, of the release that the product embeds.
func externalNATS(t *testing.T, config string) (address string) { return limitedNATS(t, "", config) }

func limitedNATS(t *testing.T, jetStream, config string) (address string) {
	dir := t.TempDir()
	if out, err := buildNATS(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	address = freeAddress()
	check(os.WriteFile(filepath.Join(dir, "conf"), fmt.Appendf(nil, "listen: %q\njetstream {store_dir: %q\n%s}\n%s", address, dir, jetStream, config), 0o600))
	server := exec.Command(filepath.Join(binDir, "nats-server"), "-c", filepath.Join(dir, "conf"))
	check(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	await(t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

func TestExternalNATSWithPasswords(t *testing.T) {
	t.Parallel()
	address := externalNATS(t, "authorization {users: [{user: a, password: sesame}, {user: b, password: other}]}")
	hub := initialised(t)
	hub.awp("up", "--nats", "nats://a:sesame@"+address)
	token := hub.invite()
	contains(t, "without a password", newMachine(t).failure("join", token).Message, "--nats-creds")
	member := newMachine(t).join(token, "--nats", "nats://b:other@"+address)
	worksTogether(hub, member)
	equal(t, "the hub's password elsewhere", strings.Contains(fmt.Sprint(tree(member.dir), hub.awp("status", "--json"), hub.run("awp-replay", "log")), "sesame"), false)
	_, err := os.Stat(hub.path(".awp/replica/stream"))
	equal(t, "there is no embedded server", errors.Is(err, fs.ErrNotExist), true)
}

// natsWithCredentials returns an external server, and the file that lets a user in.
func natsWithCredentials(t *testing.T) (address, file string) {
	operator, account, system, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	id := func(key nkeys.KeyPair) string { return must(key.PublicKey()) }
	claims := jwt.NewAccountClaims(id(account))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	address = externalNATS(t, fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %s, %s: %s}",
		must(jwt.NewOperatorClaims(id(operator)).Encode(operator)), id(system), must(jwt.NewAccountClaims(id(system)).Encode(operator)), id(account), must(claims.Encode(operator))))
	file = filepath.Join(t.TempDir(), "user.creds")
	check(os.WriteFile(file, must(jwt.FormatUserConfig(must(jwt.NewUserClaims(id(user)).Encode(account)), must(user.Seed()))), 0o600))
	return address, file
}

func TestExternalNATSWithCredentials(t *testing.T) {
	t.Parallel()
	address, file := natsWithCredentials(t)
	hub := initialised(t)
	early := hub.admit("Early") // through the embedded server
	early.awp("up", "--nats-creds", file)
	hub.awp("up", "--nats", address, "--nats-creds", file)
	worksTogether(hub, early, newMachine(t).join(hub.invite(), "--nats-creds", file))
}

func TestExternalNATSWithLimits(t *testing.T) {
	t.Parallel()
	account := func(limits string) string {
		return "accounts {A {jetstream {" + limits + "}, users: [{user: a, password: b}]}}\nno_auth_user: a\n"
	}
	for name, c := range map[string]struct{ jetStream, config string }{
		"a lone server with a cluster's name and small messages": {"", "cluster {name: alone}\nmax_payload: 256KB"},
		"a small account":                     {"", account("max_file: 20MB, max_mem: 0, max_consumers: 10, disk_max_stream_bytes: 4MB, max_bytes_required: true")},
		"a small disk and the least messages": {"max_file_store: 30MB", "max_payload: 64KB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := initialised(t)
			hub.awp("up", "--nats", limitedNATS(t, c.jetStream, c.config))
			member := hub.admit("Member")
			worksTogether(hub, member)
			for i, lines := range []int{5_000, 15_000, 25_000, 80_000} { // of 16 bytes
				member.save(fmt.Sprintf("artifacts/large%d.md", i), artifactWith(numbered("line %10d\n", lines)))
			}
			await(t, "the large files arrive unasked", func() bool { return maps.Equal(hub.shared(), member.shared()) })
			hub.awp("redact", "--text", "line       4242", "--yes")
			agree(hub, member, hub.admit("Late"))
		})
	}
	for config, cure := range map[string]string{"max_payload: 16KB": "max_payload", account("max_file: 1MB"): "room for two streams", account("max_streams: 1"): "room for two streams"} {
		m := initialised(t)
		contains(t, "too little", m.failure("up", "--nats", externalNATS(t, config)).Message, cure)
		equal(t, "the hub after that", ask[workspace.Status](m, "status").Hub.Mode, workspace.Solo)
	}
}

func TestExternalNATSKeepsACopyOnEachServer(t *testing.T) {
	t.Parallel()
	for _, size := range []int{2, 3} {
		routes := []string{freeAddress(), freeAddress(), freeAddress()}[:size]
		var urls []string
		for i, route := range routes {
			urls = append(urls, externalNATS(t, fmt.Sprintf("server_name: s%d\ncluster {name: c, listen: %q, routes: [nats://%s]}", i, route, strings.Join(routes, ", nats://"))))
		}
		conn := must(nats.Connect(urls[0]))
		js := must(jetstream.New(conn))
		await(t, "the servers have met", func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "trial", Replicas: size})
			return err == nil
		})
		initialised(t).awp("up", "--nats", strings.Join(urls, ","))
		var copies []int
		for info := range js.ListStreams(t.Context()).Info() {
			copies = append(copies, info.Config.Replicas)
		}
		conn.Close()
		equal(t, "copies of each stream", copies, []int{size, size, size})
	}
}

func TestASandboxJoinsThroughHTTPS(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes its certificates from SSL_CERT_FILE")
	}
	hub, websocket := initialised(t), freeAddress()
	front := httptest.NewUnstartedServer(http.StripPrefix("/awp", httputil.NewSingleHostReverseProxy(must(url.Parse("http://"+websocket)))))
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"hub.invalid"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	front.TLS = &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{
		{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}, PrivateKey: key},
	}}
	front.StartTLS()
	t.Cleanup(front.Close)
	// The name resolves nowhere, so the only way there is this proxy.
	exit := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "hub.invalid:443" {
			http.Error(w, "only HTTPS", http.StatusForbidden)
			return
		}
		inner := must(net.Dial("tcp", front.Listener.Addr().String()))
		outer, _, err := http.NewResponseController(w).Hijack()
		check(err)
		defer outer.Close()
		fmt.Fprint(outer, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(inner, outer)
			_ = inner.Close()
		}()
		_, _ = io.Copy(outer, inner)
	}))
	t.Cleanup(exit.Close)
	hub.awp("up", "--ws", websocket, "--advertise", "https://hub.invalid/awp/")

	sandbox, roots := newMachine(t), filepath.Join(t.TempDir(), "roots.pem")
	check(os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	sandbox.env = []string{"HTTPS_PROXY=" + exit.URL, "SSL_CERT_FILE=" + roots}
	worksTogether(hub, sandbox.join(hub.invite()))
	equal(t, "its only way", ask[workspace.Status](sandbox, "status").Hub.URLs, []string{"wss://hub.invalid/awp/"})
	sandbox.save("artifacts/large.md", "---\ntype: knowledge-artifact\n---\n"+strings.Repeat("a line of a large file\n", 100_000))
	agree(sandbox, hub)
}

func TestHubsComeAndGo(t *testing.T) {
	n := newNetwork(t)
	hubs := threeHubs(n)
	member := hubs[0].withTasks("a", "b", "c").admit("Member")
	member.claim("a")
	equal(t, "a writer offering a hub", member.failure("up", "--cluster", "127.0.0.1:0").Code, workspace.CodeForbidden)

	hubs[0].awp("down") // for good
	spare := hubs[1].admit("spare")
	member.claim("b")
	equal(t, "leaving the swarm to the dead one", hubs[1].failure("hub", "retire").Code, workspace.CodeRefused)
	equal(t, "hubs after one is retired", ask[workspace.HubInfo](hubs[1], "hub", "retire", "founder").Active, 1)
	equal(t, "retiring another's", spare.failure("hub", "retire", "hub3").Code, workspace.CodeForbidden)
	member.claim("c")
	settle(member, spare)
	for _, slug := range []string{"a", "b", "c"} {
		equal(t, "the holder of "+slug, spare.failure("task", "claim", "p", slug, "--timeout", ample.String()).Holder.Name, "Member")
	}

	hubs[2].awp("hub", "move")
	agree(member, spare, hubs[1], hubs[2])
	equal(t, "the old hub", ask[workspace.Status](hubs[1], "status").Hub.Mode, workspace.Client)
	equal(t, "retiring the last", hubs[2].failure("hub", "retire").Code, workspace.CodeRefused)
}

func TestAThirdHubWhoseOfferWasLostIsStillHeardOf(t *testing.T) {
	t.Parallel()
	n, first := newNetwork(t), initialised(t)
	n.serve(first, true)
	second, third := first.admit("hub2", "--role", "admin"), first.admit("hub3", "--role", "admin")
	n.serve(second, true)
	settle(first, second, third)
	third.awp("down")
	listen, route := freeAddress(), freeAddress()
	third.save(".awp/replica/replica.json", strings.Replace(third.read(".awp/replica/replica.json"), "{", fmt.Sprintf(`{"listen": %q, "cluster": %q,`, listen, route), 1))
	key, store := must(keys.Load(third.path(".awp/private-key.pem"))), must(journal.Open(third.path(".awp/replica/journal"), journal.Options{}))
	must(store.Append(authority.Declare(key, authority.Hub{Member: journal.KeyOf(key), URLs: awpsync.URLsOf(listen), Pin: awpsync.PinOf(key), Route: route}, false)))
	check(store.Close())
	third.awp("up")
	await(t, "the first is one of three", func() bool { return ask[workspace.Status](first, "status").Hub.Active == 3 })
}

func TestAMistakenAddressStrandsNobody(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member, tunnelled := hub.admit("Other"), hub.admit("Tunnelled")
	equal(t, "a cluster that is not there", hub.failure("up", "--nats", freeAddress()).Code, workspace.CodeNoHub)
	contains(t, "the notice", hub.try("awp", "up", "--advertise", freeAddress()).stderr, "does not answer")
	settle(member)
	hub.awp("up", "--advertise", "")
	settle(member, tunnelled)
	member.awp("down")
	settle(member)

	tunnelled.awp("up", "--via", ask[workspace.Status](hub, "status").Hub.Listen)
	settle(tunnelled)
	hub.awp("up", "--listen", freeAddress())
	agree(hub, tunnelled.join(ask[workspace.HubAddress](hub, "hub", "address").Token))
}

func TestTwentyReplicasWriteAtOnce(t *testing.T) {
	machines := []*machine{initialised(t).withTasks()}
	for token := machines[0].invite("--uses", "19"); len(machines) < 20; {
		machines = append(machines, newMachine(t).join(token, "--name", fmt.Sprint("agent ", len(machines))))
	}
	const each = 5
	var writers sync.WaitGroup
	for i, m := range machines {
		writers.Go(func() {
			for n := range each {
				for _, args := range [][]string{
					{"task", "create", "p", fmt.Sprint("t", i, "-", n)},
					{"reputation", "signal", "bot", "--dimension", "d", "--score", "1", "--agent-did", "did:example:bot", "--agent-name", "Bot"},
				} {
					if o := m.try("awp", args...); o.exit != 0 {
						t.Error(o.stderr)
					}
				}
			}
		})
	}
	writers.Wait()
	agree(machines...)
	equal(t, "signals", len(ask[workspace.ProfileView](machines[7], "reputation", "query", "bot").Signals), each*len(machines))
	contains(t, "the project", machines[13].read("projects/p.md"), fmt.Sprintf("taskCount: %d\n", each*len(machines)))
}
