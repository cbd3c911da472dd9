package conformance

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/wap"
)

// Options say what to test.
type Options struct {
	// Command starts the producer, with Env added to this process's environment.
	Command, Env []string
	// Patience is how long to wait for each of its lines; by default, 30 seconds.
	Patience time.Duration
	// Duties are the numbers of those to test; by default, all. Duty 0 is to write valid records.
	Duties []int
}

// Report is how a producer fared.
type Report struct {
	Profile string `json:"profile"`
	Passed  bool   `json:"passed"`
	Duties  []Duty `json:"duties"`
	// NotShown says what passing does not prove.
	NotShown []string `json:"notShown"`
}

// Duty is how it fared with one of them.
type Duty struct {
	Number int     `json:"number"`
	Title  string  `json:"title"`
	Passed bool    `json:"passed"`
	Checks []Check `json:"checks"`
}

// Check is one scenario.
type Check struct {
	Name string `json:"name"`
	// Failure is empty if it passed.
	Failure string `json:"failure,omitempty"`
}

var notShown = []string{
	"that records reach the disk (fsync): a killed process leaves its writes with the kernel, and only a power loss drops them",
	"what happens between two steps, as the suite kills the producer only at a step",
	"that the producer's real actions take the path that was tested",
}

// Run tests a producer. It fails only if that cannot be started or does not speak the protocol; a broken duty is in the report.
func Run(ctx context.Context, o Options) (Report, error) {
	if len(o.Command) == 0 {
		return Report{}, errors.New("give the command that starts the producer")
	} else if slices.ContainsFunc(o.Duties, func(n int) bool { return n < 0 || n >= len(duties) }) {
		return Report{}, fmt.Errorf("the duties are numbered from 0 to %d", len(duties)-1)
	}
	o.Patience = cmp.Or(max(o.Patience, 0), 30*time.Second)
	if v := try(ctx, o, func(t *trial) { t.start().order(order{Order: orderList}, script{}) }); v.unusable {
		return Report{}, cmp.Or(ctx.Err(), fmt.Errorf("the producer did not answer the first order, %q: %s", orderList, v.failure))
	}
	r := Report{Profile: wap.Profile, Passed: true, NotShown: slices.Clone(notShown)}
	for number, duty := range duties {
		if len(o.Duties) > 0 && !slices.Contains(o.Duties, number) {
			continue
		}
		d := Duty{Number: number, Title: duty.title, Passed: true}
		for _, c := range duty.checks {
			failure := try(ctx, o, c.run).failure
			d.Checks, d.Passed = append(d.Checks, Check{c.name, failure}), d.Passed && failure == ""
		}
		r.Duties, r.Passed = append(r.Duties, d), r.Passed && d.Passed
	}
	return r, ctx.Err()
}

// tester is a [*testing.T], which programs that only call [Run] need not link.
type tester[T any] interface {
	Context() context.Context
	Helper()
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Run(name string, subtest func(T)) bool
}

// Test is [Run] within a Go test, with a subtest for each duty.
func Test[T tester[T]](t T, o Options) {
	t.Helper()
	r, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range r.Duties {
		t.Run(fmt.Sprint("duty ", d.Number), func(t T) {
			for _, c := range d.Checks {
				if c.Failure != "" {
					t.Errorf("%s: %s: %s", d.Title, c.Name, c.Failure)
				}
			}
		})
	}
}

// JUnit returns the report as XML, with a suite for each duty.
func (r Report) JUnit() []byte {
	type failure struct {
		Message string `xml:"message,attr"`
	}
	type testCase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		Failure *failure `xml:"failure"`
	}
	type suite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testcase"`
		Out      string     `xml:"system-out,omitempty"`
	}
	document := struct {
		XMLName xml.Name `xml:"testsuites"`
		Name    string   `xml:"name,attr"`
		Suites  []suite  `xml:"testsuite"`
	}{Name: r.Profile}
	for i, d := range r.Duties {
		s := suite{Name: fmt.Sprintf("%d. %s", d.Number, d.Title), Tests: len(d.Checks)}
		for _, c := range d.Checks {
			test := testCase{Name: c.Name, Class: fmt.Sprint("duty", d.Number)}
			if c.Failure != "" {
				test.Failure, s.Failures = &failure{c.Failure}, s.Failures+1
			}
			s.Cases = append(s.Cases, test)
		}
		if i == 0 {
			s.Out = "A test from outside cannot show " + strings.Join(r.NotShown, "; nor ") + "."
		}
		document.Suites = append(document.Suites, s)
	}
	data, _ := xml.MarshalIndent(document, "", "  ") // strings and numbers always encode
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data)
}
