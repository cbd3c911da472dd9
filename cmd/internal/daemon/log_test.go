package daemon

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogRotates(t *testing.T) {
	log := logFile(filepath.Join(t.TempDir(), "daemon.log"))
	for _, text := range []string{strings.Repeat("a", largestLog+1), strings.Repeat("b", largestLog+1), "newest"} {
		if _, err := log.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	current, _ := os.ReadFile(string(log))
	previous, _ := os.ReadFile(string(log) + ".1")
	if string(current) != "newest" || bytes.Count(previous, []byte("b")) != len(previous) || len(previous) == 0 {
		t.Errorf("the log has %.20q, and the one before %.20q", current, previous)
	}
}
