package projection_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
)

// Whatever a change of membership leaves as it was folded, the result is that of a fold from nothing.
func TestChangesOfMembershipEndAsAReplayDoes(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := founder(t, "a")
			a.furnish()
			all := []*replica{a, a.otherAgent("b", authority.Admin), a.otherAgent("c", authority.Writer), a.otherAgent("d", authority.Writer)}
			s := swarm{rand.New(rand.NewPCG(seed, 1)), slices.Clone(all), map[string]bool{}, map[string][]string{}}
			for step := range 240 {
				switch r, other := pick(s, s.replicas), pick(s, all[1:]); {
				case step%60 == 59: // by one that may lack the other's work, and may itself be removed meanwhile
					journaltest.Append(t, r.store, authority.Remove(r.key, journal.KeyOf(other.key)))
				case step%20 == 9:
					journaltest.Append(t, r.store, authority.Rename(r.key, pick(s, []string{"a", "b", "c"})))
				case step%50 == 0:
					journaltest.Append(t, r.store, authority.Promote(r.key, journal.KeyOf(other.key), authority.Admin))
				default:
					s.step(fmt.Sprintf("<%d>", step))
				}
			}
			settle(all...)
			for i, r := range all {
				fresh := refolded(r)
				equal(t, fmt.Sprint("files of replica ", i), r.folded(), fresh.folded())
				equal(t, fmt.Sprint("conflicts of replica ", i), r.conflicts(), fresh.conflicts())
				equal(t, fmt.Sprint("voids of replica ", i), must(r.state.Voids()), must(fresh.state.Voids()))
			}
		})
	}
}

func TestAChangeOfMembershipFoldsOnlyWhatItAffects(t *testing.T) {
	a := founder(t, "a")
	b, admin := a.otherAgent("b", authority.Writer), a.otherAgent("admin", authority.Admin)
	a.apply(creation("artifacts/untouched.md", artifact("")))
	b.apply(creation("SOUL.md", "kind"))
	settle(a, b, admin)
	b.apply(creation("artifacts/unseen.md", artifact("")))
	a.receive(b)

	_, mark, _ := a.state.ChangedSince(0)
	for _, step := range []struct {
		what    string
		by      *replica
		event   journal.Draft
		touched []string
	}{
		{"a rename", b, authority.Rename(b.key, "c"), []string{"agents/b/SOUL.md", "agents/c/SOUL.md"}},
		{"a promotion", a, authority.Promote(a.key, journal.KeyOf(admin.key), authority.Owner), nil},
		{"a removal", admin, authority.Remove(admin.key, journal.KeyOf(b.key)), []string{"agents/b/SOUL.md", "agents/c/SOUL.md", "artifacts/unseen.md"}},
	} {
		journaltest.Append(t, step.by.store, step.event)
		a.receive(step.by)
		touched, next, isAll := a.state.ChangedSince(mark)
		mark = next
		equal(t, "whether "+step.what+" folds everything anew", isAll, false)
		equal(t, "the files that "+step.what+" touches", touched, step.touched)
	}
	equal(t, "the files", a.files(), map[string]string{"agents/b/SOUL.md": "kind", "artifacts/untouched.md": artifact("")})
}

// folded returns the state's files.
func (r *replica) folded() map[string]string {
	files := map[string]string{}
	r.check(r.state.Files(func(string) bool { return true }, func(e projection.Entry) error {
		files[e.Path] = string(e.Version.Content)
		return nil
	}))
	return files
}
