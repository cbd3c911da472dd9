package wrap

import (
	"io"
	"strings"
	"testing"

	"github.com/awp/awp/wap/secrets"
)

func TestTheTailNeverHoldsPartOfASecret(t *testing.T) {
	for after := tailSize - 20; after <= tailSize; after++ {
		s, err := newStream(io.Discard, secrets.In([]string{"API_TOKEN=hunter2-hunter2", "db_pass=12345678"}))
		if err != nil {
			t.Fatal(err)
		}
		for _, piece := range []string{strings.Repeat(".", 3*tailSize), "hunter2", "-hunter2", strings.Repeat(".", after)} {
			_, _ = s.writer.WriteString(piece)
		}
		out := s.finish(false)
		if rest := strings.Trim(out.Tail, "."); rest != "" && rest != "[$API_TOKEN]" || len(out.Tail) < after || len(out.Tail) > tailSize || out.Bytes != 3*tailSize+15+after {
			t.Errorf("with %d bytes after it: %q, in %d of %d bytes", after, rest, len(out.Tail), out.Bytes)
		}
	}
}
