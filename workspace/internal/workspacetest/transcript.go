package workspacetest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/tidwall/gjson"

	_ "github.com/awp/awp/workspace" // which registers every operation
	"github.com/awp/awp/workspace/internal/op"
)

var (
	duration = regexp.MustCompile(`"\d+[smh]"`)
	variable = regexp.MustCompile(`\$\w+`)
	random   = regexp.MustCompile(`did:key:\w+|thr_\w+|\b[0-9a-f]{12,}\b|tls://[\d.:]+`)
)

// Transcripts runs each file in testdata/ on a new workspace, whose clock starts at noon on 1 January 2030 and moves
// only when it is told to. With -rewrite, it writes the outputs into the files.
//
//	after DURATION                    moves the clock on
//	serve                             starts the daemon
//	OPERATION [as=AGENT] [show=(PATH,…)] [keep=(NAME,PATH)]
//
// An operation's input is its request as JSON, in which "30m" is a duration and $NAME a value that was kept.
// Its output is its notices, and then its error or the values at some paths of its result.
func Transcripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &script{test: t, kept: map[string]string{}}
		s.w = newAt(t, func() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, int(s.elapsed.Load()), time.UTC) })
		datadriven.RunTest(t, path, s.step)
	})
}

type script struct {
	test    *testing.T
	w       *op.Handle
	elapsed atomic.Int64
	kept    map[string]string
}

func (s *script) step(t *testing.T, d *datadriven.TestData) string {
	switch d.Cmd {
	case "after":
		span, err := time.ParseDuration(d.CmdArgs[0].Key)
		Succeed(t, err)
		s.elapsed.Add(int64(span))
		return ""
	case "serve":
		s.test.Cleanup(Serve(t, s.w))
		return ""
	}
	var output strings.Builder
	w := *s.w
	w.Notify = func(notice string) { fmt.Fprintln(&output, "notice:", notice) }
	d.MaybeScanArgs(t, "as", &w.Agent)
	entry := lastNamed(t, d.Cmd)
	if result, err := entry.Run(t.Context(), &w, s.request(t, entry.Request, d.Input)); err != nil {
		fmt.Fprintf(&output, "%s: %v\n", op.ErrorOf(err).Code, err)
	} else {
		data, err := json.Marshal(result)
		Succeed(t, err)
		var shown, kept []string
		d.MaybeScanArgs(t, "show", &shown)
		for _, path := range shown {
			fmt.Fprintf(&output, "%s = %s\n", path, gjson.GetBytes(data, path))
		}
		if d.MaybeScanArgs(t, "keep", &kept) {
			s.kept["$"+kept[0]] = gjson.GetBytes(data, kept[1]).String()
		}
	}
	return random.ReplaceAllString(output.String(), "…")
}

// lastNamed returns the operation that callers use, as the steps that have its name are declared before it.
func lastNamed(t *testing.T, name string) *op.Entry {
	for _, entry := range slices.Backward(op.Table) {
		if entry.Name == name {
			return entry
		}
	}
	t.Fatalf("there is no operation %s", name)
	return nil
}

func (s *script) request(t *testing.T, of reflect.Type, input string) any {
	input = variable.ReplaceAllStringFunc(input, func(name string) string { return s.kept[name] })
	input = duration.ReplaceAllStringFunc(input, func(quoted string) string {
		span, _ := time.ParseDuration(strings.Trim(quoted, `"`)) // it has the form of one
		return strconv.FormatInt(int64(span), 10)
	})
	request := reflect.New(of)
	if input != "" {
		decoder := json.NewDecoder(strings.NewReader(input))
		decoder.DisallowUnknownFields()
		Succeed(t, decoder.Decode(request.Interface()))
	}
	return request.Elem().Interface()
}
