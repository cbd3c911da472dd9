// Package closest infers which version of a file a save was made from, since no editor or model says so.
//
// Each recent version is scored by what the save would have had to do to it. Typing a line that another version
// has is unlikely, and costs by its words. Deleting is cheap, and cheaper in bulk. Lines are compared by their
// wording, in any order. The choice goes into the event, so these rules may change between releases.
package closest

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/awp/awp/internal/merge"
)

// A Step leads from one version to the one before it.
type Step struct {
	// Back turns the newer version into the older, and Added holds what each of its hunks replaces.
	Back  []merge.Hunk
	Added [][]byte
	// Foreign is set if the newer version has the work of someone other than the saver.
	Foreign bool
	// Familiar is set if the saver has probably read it. A line that resembles one of its own is then a revision of that.
	Familiar bool
}

// StepBetween returns the step from newer back to older.
func StepBetween(older, newer []byte) Step {
	step := Step{Back: merge.Patch(newer, older)}
	for _, h := range step.Back {
		step.Added = append(step.Added, newer[h.Start:h.End])
	}
	return step
}

// History is the versions that a save may have been made from.
type History struct {
	Newest []byte
	// Steps go back from there.
	Steps []Step
	// Cut is set if there were earlier versions, which are no longer known.
	Cut bool
}

// Version returns the one that is so many steps back.
func (h History) Version(age int) []byte {
	content := h.Newest
	for _, step := range h.Steps[:age] {
		content, _ = merge.Apply(content, step.Back) // it was made from this content
	}
	return content
}

// Choice is the base of a save.
type Choice struct {
	Base []byte
	// Age counts the steps back to it.
	Age int
	// Hunks turn it into the save.
	Hunks []merge.Hunk
	// Doubts are the hunks that take out text which the saver may never have seen.
	Doubts []Doubt
}

// Doubt is the position of a hunk. It is Foreign if the text is another's.
type Doubt struct {
	Hunk    int
	Foreign bool
}

// closeCall is the least lead that settles a choice: one line of a few words that only the winner has, less one deletion.
const closeCall = 5

// Choose returns the version that is closest to a save. Of equals, that is the newest.
func (h History) Choose(save []byte) Choice {
	hunks := merge.Patch(h.Newest, save)
	surplus := surplusOf(h.Newest, hunks)
	kept, neutral := h.revisions(hunks, surplus)
	costs := h.costs(surplus, neutral)
	age := slices.Index(costs, slices.Min(costs))
	rival := age
	for i := age; i < len(costs); i++ {
		if costs[i] < costs[age]+closeCall {
			rival = i
		}
	}
	age = h.beforeRearranging(age, save)
	rival = max(rival, age)
	c := Choice{Base: h.Newest, Hunks: hunks}
	if base := h.Version(age); age > 0 && h.gainsByMerging(age, base, save) {
		c = Choice{Base: base, Age: age, Hunks: merge.Patch(base, save)}
	}
	c.Doubts = h.doubts(c, rival, kept)
	return c
}

// Undo returns the choice for a save that is exactly the version of some age, and so takes back what came after.
// An age past the last step stands for a version before all that are known.
func (h History) Undo(save []byte, age int) Choice {
	h.Cut = age > len(h.Steps)
	c := Choice{Base: h.Newest, Hunks: merge.Patch(h.Newest, save)}
	theirs := map[string]int{}
	for _, step := range h.Steps[:min(age, len(h.Steps))] {
		for i := 0; step.Foreign && i < len(step.Back); i++ {
			count(theirs, step.Added[i], 1)
			count(theirs, step.Back[i].Text, 1)
		}
	}
	for i, hunk := range c.Hunks {
		touched := tally(slices.Concat(c.Base[hunk.Start:hunk.End], []byte("\n"), hunk.Text))
		c.Doubts = append(c.Doubts, Doubt{i, h.Cut && len(touched) > 0 || overlap(touched, theirs) > 0})
	}
	return c
}

// surplusOf returns how many more of each wording a text has than what some hunks make of it.
func surplusOf(text []byte, hunks []merge.Hunk) map[string]int {
	surplus := map[string]int{}
	for _, hunk := range hunks {
		count(surplus, text[hunk.Start:hunk.End], 1)
		count(surplus, hunk.Text, -1)
	}
	return surplus
}

// costs returns what the save would have had to do to each version, the newest first. It uses up that one's surplus over the save.
func (h History) costs(surplus map[string]int, neutral map[string]bool) []float64 {
	typed, deleted := 0, 0
	account := func(wording string, sign int) {
		if n := surplus[wording]; !neutral[wording] {
			typed, deleted = typed+sign*max(0, -n)*effortOf(wording), deleted+sign*max(0, n)
		}
	}
	for wording := range surplus {
		account(wording, 1)
	}
	cost := func() float64 { return float64(typed) + 2*math.Log2(float64(1+deleted)) }
	costs := []float64{cost()}
	for _, step := range h.Steps {
		for wording, n := range step.gains() {
			account(wording, -1)
			surplus[wording] -= n
			account(wording, 1)
		}
		costs = append(costs, cost())
	}
	return costs
}

// effortOf is bounded, so that one line which two people happened to type does not outweigh all else.
func effortOf(wording string) int {
	return min(8, 2*max(1+strings.Count(wording, " "), len(wording)/8))
}

// gains returns how many more of each wording the newer version has.
func (s Step) gains() map[string]int {
	gains := map[string]int{}
	for i, hunk := range s.Back {
		count(gains, s.Added[i], 1)
		count(gains, hunk.Text, -1)
	}
	return gains
}

// beforeRearranging goes back past steps that only moved or formatted lines, while the save lacks that.
func (h History) beforeRearranging(age int, save []byte) int {
	size := func(age int) (n int) {
		for _, hunk := range merge.Patch(h.Version(age), save) {
			n += hunk.End - hunk.Start + len(hunk.Text)
		}
		return n
	}
	for ; age < len(h.Steps); age++ {
		for _, n := range h.Steps[age].gains() {
			if n != 0 {
				return age
			}
		}
		if size(age+1) >= size(age) {
			break
		}
	}
	return age
}

// gainsByMerging reports whether an older base would keep anything of the newer versions that is worth keeping.
func (h History) gainsByMerging(age int, base, save []byte) bool {
	isOwn := !slices.ContainsFunc(h.Steps[:age], func(s Step) bool { return s.Foreign })
	if was := prose(base); isOwn && len(was) > 0 && overlap(was, prose(save)) == 0 {
		return false // all of the saver's own text is rewritten
	}
	merged, _ := merge.Combine(base, h.Newest, save)
	return !bytes.Equal(merged, save)
}

// doubts are the removals of what came between the base and its oldest close rival, but for lines that are kept in a revision.
func (h History) doubts(c Choice, rival int, kept map[string]bool) (doubts []Doubt) {
	isForeign, surplus := map[string]bool{}, surplusOf(c.Base, c.Hunks)
	for _, step := range h.Steps[c.Age:rival] {
		for wording, n := range step.gains() {
			if n > 0 {
				isForeign[wording] = isForeign[wording] || step.Foreign
			}
		}
	}
	unknown := h.Cut && rival == len(h.Steps)
	for i, hunk := range c.Hunks {
		doubt, isDoubtful := Doubt{Hunk: i}, false
		for wording := range tally(c.Base[hunk.Start:hunk.End]) {
			if foreign, isRecent := isForeign[wording]; (isRecent || unknown) && surplus[wording] > 0 && !kept[wording] {
				isDoubtful, doubt.Foreign = true, doubt.Foreign || foreign || !isRecent
			}
		}
		if isDoubtful {
			doubts = append(doubts, doubt)
		}
	}
	return doubts
}
