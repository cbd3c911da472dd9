package authority

import (
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
)

// Folders returns, by agent, the folder where other replicas keep its files. Of agents whose names collide, all but the
// senior take a suffix. The map must not be changed.
func (r *Roster) Folders() map[journal.Key]string {
	r.naming.Do(func() { r.folders = foldersOf(r.members) })
	return r.folders
}

func foldersOf(members []*Member) map[journal.Key]string {
	folders, taken := map[journal.Key]string{}, map[string]bool{}
	for _, m := range members {
		agent := m.Agent
		if m.Key != agent.ID {
			continue
		}
		name := slug(agent.Name)
		for _, suffix := range []string{"", "~" + hex.EncodeToString(agent.ID[:4]), "~" + hex.EncodeToString(agent.ID[:])} {
			if !taken[name+suffix] {
				taken[name+suffix], folders[agent.ID] = true, filing.AgentsFolder+"/"+name+suffix
				break
			}
		}
	}
	return folders
}

// slug keeps the letters and digits of a name, in any script.
func slug(name string) string {
	words := strings.FieldsFunc(filing.FoldCase(name), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
	if len(words) == 0 {
		return "agent"
	}
	runes := []rune(strings.Join(words, "-"))
	return string(runes[:min(len(runes), 40)])
}
