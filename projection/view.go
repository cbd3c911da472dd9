package projection

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// view is how one replica lays the files out.
type view struct {
	// local are the agents whose private files it has. The first one's are at the top.
	local   []journal.Key
	folders map[journal.Key]string
	// follows has each local agent's rules. It is nil until they have been read.
	follows  map[journal.Key][]Rule
	followed []Following
	sharings []sharing
}

func newView(roster *authority.Roster, members []journal.Key) view {
	v := view{folders: roster.Folders()}
	for _, key := range members {
		if m := roster.Member(key); m != nil {
			v.local = append(v.local, m.Agent.ID)
		}
	}
	return v
}

func (v view) isLocal(agent journal.Key) bool { return slices.Contains(v.local, agent) }

// own returns the agent whose files are at the top, or zero.
func (v view) own() journal.Key {
	if len(v.local) == 0 {
		return journal.Key{}
	}
	return v.local[0]
}

// inFolder returns the private file that a path would be. Below a further local agent's folder, it is that agent's.
func (v view) inFolder(path string) FileID {
	for _, agent := range v.local[min(1, len(v.local)):] {
		if inner, isBelow := strings.CutPrefix(path, v.folders[agent]+"/"); isBelow {
			return FileID{agent, inner}
		} else if path == v.folders[agent] {
			return FileID{agent, "."}
		}
	}
	return FileID{v.own(), path}
}

// idOf returns the file that a new one at path would be.
func (v view) idOf(path string) FileID {
	if filing.ScopeOf(path) == filing.Shared || filing.IsCommon(path) || len(v.sharings) > 0 && !filing.IsStandard(path) && v.followingOf(path).Share != nil {
		return FileID{Path: path}
	}
	return v.inFolder(path)
}

// holdsStandardFiles is the function of that name, for a replica that may have further agents.
func (v view) holdsStandardFiles(folder string) bool {
	for _, agent := range v.local[min(1, len(v.local)):] {
		if inner, isBelow := strings.CutPrefix(folder, v.folders[agent]+"/"); isBelow {
			return filing.IsPrivatePlace(filing.FoldedNames(inner)[0]) && filing.HoldsStandardFiles(inner)
		} else if folder == filing.AgentsFolder || folder == v.folders[agent] {
			return true
		}
	}
	return filing.HoldsStandardFiles(folder)
}

// pathOf returns where a file goes. One that collides with another takes a suffix.
func (v view) pathOf(id FileID, collides bool) string {
	name := id.Path
	if collides {
		name = filing.Suffixed(name, []byte(name))
	}
	if id.Owner == (journal.Key{}) || id.Owner == v.own() {
		return name
	}
	return v.folders[id.Owner] + "/" + name
}
