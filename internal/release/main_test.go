package main

import (
	"os"
	"path/filepath"
	"testing"
)

// A link that leads nowhere fails the copy, so this also checks the manual's own.
func TestAnArchiveHasWhatItsManualLinksTo(t *testing.T) {
	dir := t.TempDir()
	t.Chdir("../..")
	if err := copyManual(dir, "README.md"); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"CONTRIBUTING.md", "docs/dashboard.png", "conformance/python/wap.py", "conformance/testdata/format1/events.json"} {
		if _, err := os.Stat(filepath.Join(dir, path)); err != nil {
			t.Error(err)
		}
	}
}
