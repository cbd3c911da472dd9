package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkRecall reports how often a search puts the day that answers a question first, and among the first five
// results, beside SQLite's FTS5 with Porter stemming over the same lines and over whole days.
func BenchmarkRecall(b *testing.B) {
	m, days, answers, day := initialised(b), map[string]string{}, map[string]string{}, ""
	for line := range strings.Lines(string(must(os.ReadFile("testdata/recall/days.txt")))) {
		if name, isDay := strings.CutPrefix(line, "= "); isDay {
			day = "memory/" + strings.TrimSpace(name) + ".md"
		} else if question, isOne := strings.CutPrefix(line, "? "); isOne {
			answers[strings.TrimSpace(question)] = day
		} else if day != "" {
			days[day] += line
		}
	}
	script := bytes.NewBufferString("create virtual table lines using fts5(day unindexed, text, tokenize=porter);\n" +
		"create virtual table days using fts5(day unindexed, text, tokenize=porter);\n")
	for day, text := range days {
		m.save(day, text)
		text = strings.ReplaceAll(text, "'", "''")
		fmt.Fprintf(script, "insert into days values('%s', '%s');\n", day, text)
		for line := range strings.Lines(text) {
			fmt.Fprintf(script, "insert into lines values('%s', '%s');\n", day, line)
		}
	}
	sqlite := func(table string) func(string) []string {
		return func(question string) []string {
			cmd := exec.Command("sqlite3", ":memory:")
			words := regexp.MustCompile(`\w+`).FindAllString(question, -1)
			cmd.Stdin = strings.NewReader(fmt.Sprintf(`%sselect day from %s where %[2]s match '"%s"' order by rank limit 5;`,
				script, table, strings.Join(words, `" OR "`)))
			return strings.Fields(string(must(cmd.Output())))
		}
	}
	for name, find := range map[string]func(string) []string{
		"awp":        func(question string) []string { return m.found(question, "--kind", "memory", "--limit", "5") },
		"fts5-lines": sqlite("lines"), "fts5-days": sqlite("days"),
	} {
		var first, five float64
		for question, day := range answers {
			if at := slices.Index(find(question), day); at == 0 {
				first, five = first+1, five+1
			} else if at > 0 {
				five++
			}
		}
		b.ReportMetric(100*first/float64(len(answers)), name+"-first-%")
		b.ReportMetric(100*five/float64(len(answers)), name+"-five-%")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLargeFile reports the peak memory of each process that takes a file from one member's disk to another's.
func BenchmarkLargeFile(b *testing.B) {
	for _, mebibytes := range []int{16, 256} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			hub := initialised(b)
			hub.awp("up")
			member := hub.admit("Bea")
			hub.save("big/file.bin", noise(1, mebibytes<<20))
			hub.awp("add", "--shared", "big")
			await(b, "the file has arrived", func() bool { return member.has("big/file.bin") })
			for name, m := range map[string]*machine{"hub": hub, "member": member} {
				status := string(must(os.ReadFile(fmt.Sprint("/proc/", m.daemonPID(), "/status"))))
				peak := must(strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1]))
				b.ReportMetric(float64(peak)*1024/1e6, name+"-MB")
			}
			equal(b, "the same bytes", member.read("big/file.bin") == hub.read("big/file.bin"), true)
			b.ReportMetric(0, "ns/op")
		})
	}
}
