package screen

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awp/awp/internal/sampletest"
)

const (
	digits  = "0123456789"
	hex     = digits + "abcdef"
	capital = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnum   = digits + capital + "abcdefghijklmnopqrstuvwxyz"
)

// maker makes the tests' secrets, so that this file has none.
type maker struct{ *rand.Rand }

func (m maker) of(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[m.IntN(len(alphabet))]
	}
	return string(text)
}

func (m maker) tokens() map[string]string {
	return map[string]string{
		"github-pat":              "ghp_" + m.of(alnum, 36),
		"github-fine-grained-pat": "github_pat_" + m.of(alnum, 22) + "_" + m.of(alnum, 59),
		"gitlab-pat":              "glpat-" + m.of(alnum, 20),
		"slack-bot-token":         "xoxb-" + m.of(digits, 12) + "-" + m.of(digits, 13) + "-" + m.of(alnum, 24),
		"slack-webhook-url":       "https://hooks.slack.com/services/T" + m.of(capital, 8) + "/B" + m.of(capital, 10) + "/" + m.of(alnum, 24),
		"aws-access-token":        "AKIA" + m.of(capital+"234567", 16),
		"gcp-api-key":             "AIza" + m.of(alnum, 35),
		"anthropic-api-key":       "sk-ant-api03-" + m.of(alnum+"-_", 93) + "AA",
		"openai-api-key":          "sk-proj-" + m.of(alnum, 74) + "T3BlbkFJ" + m.of(alnum, 74),
		"stripe-access-token":     "sk_live_" + m.of(alnum, 24),
		"npm-access-token":        "npm_" + m.of(alnum, 36),
		"jwt":                     "eyJ" + m.of(alnum, 33) + ".eyJ" + m.of(alnum, 900) + "." + m.of(alnum, 43),
		"awp-invitation":          "awp-invite-" + m.of(alnum, 200),
	}
}

func TestTokensAreFoundHoweverTheyAreWritten(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(1, 2))}
	for range 20 {
		for kind, token := range m.tokens() {
			for _, form := range []string{"%s", "Use %s.", "(%s), then", "`%s`", "**%s**", `{"t":"a\n%s\n"}`, "T=%s\r", "| %s |", "令牌：%s。", "<%s>"} {
				text := "one\r\ntwo\n" + fmt.Sprintf(form, token) + "\nfour"
				s, found := First([]byte(text))
				if !found || s.Kind != kind || s.Line != 3 {
					t.Fatalf("%s in %q: found %v, %v", kind, text, found, s)
				}
				if masked := Mask(text); strings.Contains(masked, token[len(token)-12:]) || !strings.HasSuffix(masked, "\nfour") {
					t.Fatalf("%s: masked as %q", kind, masked)
				}
			}
		}
	}
}

func TestSecretsThatOnlyTheirPlaceGivesAway(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(3, 4))}
	lines := m.of(alnum+"+/", 64) + "\n" + m.of(alnum+"+/", 64) + "\n" + m.of(alnum, 9) + "="
	pem := "-----BEGIN RSA PRIVATE KEY-----\n" + lines + "\n-----END RSA PRIVATE KEY-----"
	for _, c := range []struct{ kind, form, value string }{
		{"private-key", "-----BEGIN OPENSSH PRIVATE KEY-----\r\n%s\r\n-----END OPENSSH PRIVATE KEY-----", strings.ReplaceAll(lines, "\n", "\r\n")},
		{"private-key", `{"private_key": "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"}`, strings.ReplaceAll(lines, "\n", `\n`)},
		{"private-key", strings.Replace(pem, lines, "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,"+m.of("0123456789ABCDEF", 32)+"\n\n%s", 1), lines},
		{"generic-api-key", "aws_secret_access_key = %s", m.of(alnum+"+/", 40)},
		{"private-key", "  1\t-----BEGIN EC PRIVATE KEY-----\n  2\t%s\n  5\t-----END EC PRIVATE KEY-----", strings.ReplaceAll(lines, "\n", "\n  3\t")},
		{"private-key", "------BEGIN PRIVATE KEY-----\n-%s\n------END PRIVATE KEY-----", strings.ReplaceAll(lines, "\n", "\n-")},
		{"generic-api-key", "aws_secret_access_key   = %s", m.of(alnum+"+/", 40)},
		{"generic-api-key", "API_KEY=%s", m.of(hex, 32)},
		{"generic-api-key", `"client_secret": "%s"`, m.of(hex, 64)},
		{"password", "DB_PASSWORD=%s", "q7R" + m.of(alnum, 9) + "!x2Y" + m.of(alnum, 9)},
		{"password", "password: %s", "q7Rx2Y" + m.of(alnum, 10)},
		{"authorization-header", `curl -H "Authorization: Bearer %s"`, m.of(alnum, 32)},
		{"datadog-access-token", "datadog_api_key: %s", m.of(hex, 40)},
		{"password-in-url", "postgres://app:%s@db.test.corp.io:5432/app", m.of(alnum, 11) + "7"},
	} {
		text := fmt.Sprintf(c.form, c.value)
		if s, found := First([]byte(text)); !found || s.Kind != c.kind {
			t.Errorf("%s in %q: found %v, %v", c.kind, text, found, s)
		}
		if masked := Mask(text); strings.Contains(masked, c.value[:8]) || strings.Contains(masked, c.value[len(c.value)-8:]) {
			t.Errorf("%s: masked as %q", c.kind, masked)
		}
	}
}

func TestIdentifiersAreNoSecrets(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(5, 6))}
	for range 50 {
		for _, value := range []string{
			m.of(hex, 40), m.of(hex, 64), "sha256:" + m.of(hex, 64), "01" + m.of(digits+"ABCDEFGHJKMNPQRSTVWXYZ", 24), "did:key:z6Mk" + m.of(alnum, 44),
			"sha512-" + m.of(alnum, 86) + "==", "1798269600000.17", "ghp_" + strings.Repeat("x", 36), "${{ secrets.GITHUB_TOKEN }}", "AKIAIOSFODNN7EXAMPLE",
			"https://user:password123@example.com", "NewTokenSourceForOAuth2Config", m.of(digits, 18), "0x" + m.of(hex+"ABCDEF", 40),
			"sk-ant-api03-your-api-key-goes-here-replace-me-1234", "postgres://user:password123@db:5432/app", `"nextPageToken": "` + m.of(alnum, 40) + `"`,
		} {
			for _, form := range []string{"%s", "token: %s", "key = '%s'", "sentry token bug, %s", "secret=%s", "sourcegraph: %s", "datadog: %s", "discord: %s", "Bearer %s"} {
				if s, found := First(fmt.Appendf(nil, form, value)); found {
					t.Fatalf("%q: %v", fmt.Sprintf(form, value), s)
				}
			}
		}
	}
}

func TestUTF16IsScreenedToo(t *testing.T) {
	token := maker{rand.New(rand.NewPCG(7, 8))}.tokens()["github-pat"]
	text := []byte("narrow\n\xff\xfe" + strings.Join(strings.Split("wide\n"+token, ""), "\x00"))
	if s, _ := First(text); s.String() != "line 3 has a secret (github-pat)" {
		t.Fatal(s)
	} else if s, found := First(text, text); found {
		t.Fatal(s)
	}
}

func TestKnownSecretsPass(t *testing.T) {
	tokens := maker{rand.New(rand.NewPCG(7, 8))}.tokens()
	before := []byte("kept " + tokens["github-pat"])
	if s, found := First([]byte("new line\nstill kept "+tokens["github-pat"]), before); found {
		t.Fatal(s)
	}
	if s, _ := First([]byte(tokens["github-pat"]+"\n"+tokens["jwt"]), before); s.String() != "line 2 has a secret (jwt)" {
		t.Fatal(s)
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	for _, r := range rules().all {
		if pattern, _ := r.compiled(); len(r.Keywords) == 0 || pattern.NumSubexp() < r.SecretGroup {
			t.Errorf("%s can find nothing", r.ID)
		}
	}
}

func TestNoFalseAlarms(t *testing.T) {
	for name, dir := range map[string]func(*testing.T) string{
		"this repository": func(*testing.T) string { return "../.." },
		"outside data":    func(t *testing.T) string { t.Helper(); return filepath.Dir(sampletest.Path(t, "workspaces")) },
	} {
		t.Run(name, func(t *testing.T) {
			root, files := os.DirFS(dir(t)), 0
			err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.Name() == ".git" && entry.IsDir() {
					return fs.SkipDir
				} else if !entry.Type().IsRegular() {
					return nil
				}
				content, err := fs.ReadFile(root, path)
				if s, found := First(content); found {
					t.Errorf("%s: %v", path, s)
				}
				files++
				return err
			})
			if err != nil || files < 50 {
				t.Fatal(files, err)
			}
		})
	}
}

func BenchmarkFirst(b *testing.B) {
	m := maker{rand.New(rand.NewPCG(9, 10))}
	for name, line := range map[string]func() string{
		"prose": func() string { return "They keep the key to each task in the secret drawer, as the token says.\n" },
		"records": func() string {
			return fmt.Sprintf("{\"key\":\"did:key:z6Mk%s\",\"task\":\"%s\"}\n", m.of(alnum, 44), m.of(hex, 64))
		},
		"base64": func() string { return base64.StdEncoding.EncodeToString([]byte(m.of(alnum, 57))) + "\n" },
	} {
		for _, size := range []int{100 << 10, 1000 << 10} {
			var text bytes.Buffer
			for text.Len() < size {
				text.WriteString(line())
			}
			b.Run(fmt.Sprintf("%s/%dKiB", name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					First(text.Bytes())
				}
			})
		}
	}
}
