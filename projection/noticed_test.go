package projection_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// crowded returns a replica with enough files for one that stays open to trust the system's notices.
func crowded(t *testing.T, staysOpen bool) *replica {
	r := founder(t, "a")
	r.directory.StaysOpen = staysOpen
	for i := range 520 {
		r.save(fmt.Sprintf("memory/old/%d/%d.md", i%5, i), fmt.Sprintln("old", i))
	}
	for _, name := range []string{"notes/a.txt", "elsewhere/deep/added.txt", "memory/a/one.md", "memory/a/b/two.md"} {
		r.save(name, "the first text of "+name+"\n")
	}
	r.apply(projection.Follow{Rule: projection.Rule{Path: "notes"}})
	must(r.directory.Capture(folder.Force, "elsewhere/deep/added.txt"))
	r.scan()
	return r
}

// A scan that asks the system what has changed finds just what one finds that looks at every file.
func TestAScanByNoticesMissesNothing(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			noticing, looking := crowded(t, true), crowded(t, false)
			outside := map[*replica]string{noticing: t.TempDir(), looking: t.TempDir()}
			for round := range uint64(4) {
				awaitSettledStamps(t, noticing) // or else every file would be looked at anyway
				noticing.scan()
				looking.scan()
				for step := range uint64(25) {
					for r, dir := range outside {
						r.directory.Now = func() time.Time { return time.Time{} } // so that no absence lasts long enough to be a deletion
						r.meddle(rand.New(rand.NewPCG(seed, 100*round+step)), dir)
					}
					if step%3 == 0 {
						must(noticing.directory.Scan(0, "memory"))
						must(looking.directory.Scan(0, "memory"))
					}
					what := fmt.Sprintf(" in round %d, step %d", round, step)
					equal(t, "findings"+what, withoutFolders(noticing.scan()), withoutFolders(looking.scan()))
					equal(t, "files"+what, noticing.folded(), looking.folded())
				}
			}
		})
	}
}

func withoutFolders(found map[string]projection.Condition) map[string]projection.Condition {
	maps.DeleteFunc(found, func(path string, _ projection.Condition) bool { return strings.HasSuffix(path, "/") })
	return found
}

func awaitSettledStamps(t *testing.T, r *replica) {
	r.save(".awp/clock", "")
	for !must(filesys.Stat(r.path(".awp/clock"))).Stamp.Settled() && t.Context().Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
}

// meddle changes the folder at random. What cannot be done is of no matter, as long as it is the same on each replica.
func (r *replica) meddle(random *rand.Rand, outside string) {
	oneOf := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	dir := func() string {
		return oneOf("memory/a", "memory/a/b", "memory/c", "memory/old/1", "notes", "notes/sub", "elsewhere/deep", "memory/linked")
	}
	file := func() string { return dir() + "/" + oneOf("one.md", "two.md", "1.md", "added.txt", "a.txt") }
	text := fmt.Sprintln("text", random.Uint64())
	add := func(path string) {
		_ = os.MkdirAll(filepath.Dir(path), 0o777)
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
			_, _ = f.WriteString(text)
			_ = f.Close()
		}
	}
	switch far := filepath.Join(outside, oneOf("one.md", "two.md")); random.IntN(14) {
	case 0:
		_ = os.Remove(r.path(file()))
	case 1:
		_ = os.Rename(r.path(file()), r.path(file()))
	case 2:
		_ = os.Rename(r.path(oneOf("memory/a/b", "memory/c", "notes/sub", "elsewhere/deep")), r.path(oneOf("memory/c", "memory/a/b", "notes/sub")))
	case 3:
		_ = os.Symlink(outside, r.path("memory/linked"))
	case 4:
		add(far)
		_ = os.Link(far, r.path("memory/a/hard-"+filepath.Base(far)))
	case 5:
		add(far)
		_ = os.Symlink(far, r.path("memory/a/soft-"+filepath.Base(far)))
	case 6, 7:
		add(far)
	case 8:
		r.save(folder.IgnoreFile, oneOf("", "", "memory/c/\n", "one.md\n"))
	default:
		add(r.path(file()))
	}
}

func TestARecheckFindsASaveThroughANewHardLink(t *testing.T) {
	t.Parallel()
	r, link := crowded(t, true), filepath.Join(t.TempDir(), "link")
	awaitSettledStamps(t, r)
	r.scan()
	r.scan()
	r.check(os.Link(r.path("memory/old/0/0.md"), link))
	r.check(os.WriteFile(link, []byte("old 0\nnew\n"), 0o666))
	r.check(r.directory.Recheck())
	equal(t, "the file", r.scan()["memory/old/0/0.md"], projection.Edited)
}

func TestMoreChangesThanTheSystemQueuesAreAllFound(t *testing.T) {
	t.Parallel()
	r := crowded(t, true)
	awaitSettledStamps(t, r)
	r.scan()
	r.scan()
	for i := range 17_000 { // Linux queues 16,384 by default
		r.check(os.Chmod(r.path(fmt.Sprintf("memory/old/0/%d.md", i%2*5)), 0o644))
	}
	r.save("memory/old/2/2.md", "old 2\nnew\n")
	equal(t, "the file", r.scan()["memory/old/2/2.md"], projection.Edited)
}
