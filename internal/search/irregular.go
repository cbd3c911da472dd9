package search

import (
	"strings"
	"sync"
)

// irregular gives the plain form of the English words that no rule of stemming reaches. A question has "did … buy"
// where a note has "bought".
var irregular = sync.OnceValue(func() map[string]string {
	const families = `become became, begin began begun, break broke broken, bring brought, build built, buy bought,
		catch caught, child children, choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, drink drank,
		drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
		foot feet, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone goes,
		grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led,
		learn learnt, leave left, lend lent, lose lost, make made, man men, mean meant, meet met, mouse mice, pay paid,
		ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent, shoot shot, show shown,
		sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
		stick stuck, swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown,
		tooth teeth, understand understood, wake woke woken, wear wore worn, win won, woman women, write wrote written`
	plain := map[string]string{}
	for family := range strings.SplitSeq(families, ",") {
		forms := strings.Fields(family)
		for _, form := range forms[1:] {
			plain[form] = forms[0]
		}
	}
	return plain
})
