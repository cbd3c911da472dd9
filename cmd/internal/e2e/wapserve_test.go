package e2e

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/wap"
)

type storage struct {
	URL, Token string
	server     *exec.Cmd
}

func (m *machine) storage() (s storage) {
	s.server = m.command("awp", "wap", "serve", "--listen", "127.0.0.1:0", "--json")
	out := must(s.server.StdoutPipe())
	check(s.server.Start())
	m.t.Cleanup(func() { _, _ = s.server.Process.Kill(), s.server.Wait() })
	check(json.NewDecoder(out).Decode(&s))
	await(m.t, "its daemon runs", func() bool { return gjson.Get(m.awp("status", "--json"), "daemon.pid").Exists() })
	return s
}

// ask posts a body or, without one, gets. It returns the status, a space and the answer.
func (s storage) ask(path string, body []byte) string {
	req := must(http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == nil], s.URL+path, bytes.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+s.Token)
	res, err := http.DefaultClient.Do(req)
	check(err)
	defer res.Body.Close()
	return fmt.Sprintf("%d %s", res.StatusCode, must(io.ReadAll(res.Body)))
}

// resigned returns a record with one field changed, as a dishonest producer would sign it.
func resigned(r wap.Record, key ed25519.PrivateKey, path, value string) []byte {
	unsigned := must(wap.Canonical(must(sjson.SetRawBytes(must(sjson.DeleteBytes(r.Bytes(), "integrity")), path, []byte(value)))))
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(unsigned))
	signature := base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(wap.Profile+":"+digest)))
	return must(sjson.SetBytes(unsigned, "integrity", wap.Integrity{Digest: digest, Signer: wap.DID(key), Signature: signature}))
}

func TestStorageOverHTTP(t *testing.T) {
	t.Parallel()
	m, key := initialised(t), ed25519.NewKeyFromSeed(make([]byte, 32))
	s := m.storage()
	vectors := gjson.ParseBytes(must(os.ReadFile("../../../conformance/vectors.json")))
	vector := func(name string) []byte { return []byte(vectors.Get(`#(name%"` + name + `*").text`).Str) }
	commitment := must(wap.Parse(vector("a commitment")))
	for _, c := range []struct {
		body []byte
		want string
	}{
		{vector("a commitment"), `201 {"digest":"` + commitment.Integrity.Digest},
		{commitment.Bytes(), `200 {"digest":"` + commitment.Integrity.Digest},
		{resigned(commitment, key, "predictions.0.probability", "0.25"), "409 "},
		{resigned(must(wap.Parse(vector("an unknown field"))), key, "actor.did", `"did:example:other"`), "403 "},
		{vector("a signed, wrong score"), "400 "},
		{vector("an orphan"), "201 "},
		{vector("75"), "201 "},
		{vector("an experience with a receipt"), "409 "},
		{vector("keys in UTF-16"), "201 "},
		{vector("an unknown field"), "201 "},
		{vector("a sequence"), "201 "},
	} {
		contains(t, string(c.body), s.ask("", c.body), c.want)
	}
	contains(t, "with another token", storage{URL: s.URL, Token: "guess"}.ask("", nil), "401 ")

	daemon := m.daemonPID()
	_, _ = s.server.Process.Kill(), s.server.Wait()
	signal(daemon, syscall.SIGKILL)
	s.URL = m.storage().URL
	for _, name := range []string{"a commitment", "an orphan", "75", "keys in UTF-16", "an unknown field", "a sequence"} {
		r := must(wap.Parse(vector(name)))
		equal(t, "after a restart, "+name, s.ask("/"+r.Integrity.Digest, nil), "200 "+string(r.Bytes()))
	}
	contains(t, "another digest", s.ask("/sha256:"+strings.Repeat("0", 64), nil), "404 ")
	var pages []string
	for after := ""; len(pages) == 0 || after != ""; {
		page := gjson.Parse(strings.TrimPrefix(s.ask("?limit=4&after="+after, nil), "200 "))
		pages, after = append(pages, page.Get("records.#.type").Raw), page.Get("next").Str
	}
	equal(t, "pages", pages, []string{`["commitment","experience","experience","sequence"]`, `["commitment","commitment"]`})
	contains(t, "no token beyond loopback", m.failure("wap", "serve", "--no-auth", "--listen", "0.0.0.0:0").Message, "only for a loopback")
	m.run("awp-replay", "verify")
}
