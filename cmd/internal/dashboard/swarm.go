package dashboard

import (
	"fmt"
	"slices"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/swarm"
	"github.com/awp/awp/workspace"
)

func swarmPage(v *visit) (view, error) {
	return view{template: "swarm", Data: struct {
		Hub     workspace.HubInfo
		Journal workspace.JournalInfo
		Online  int
		Members paged[workspace.Member]
		Swarms  paged[*swarm.Swarm]
	}{v.status.Hub, v.status.Journal, online(v.status.Members), pageOf(v, "page", v.status.Members, 25), pageOf(v, "teams", v.swarms.sorted, 6)}}, nil
}

// Share returns a part of a whole, from 0 to 1.
func (*visit) Share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

const conflictsPerPage = 10

// ConflictAddress leads to a conflict, on the page that has it.
func (v *visit) ConflictAddress(c *workspace.Conflict) string {
	at := slices.IndexFunc(v.conflicts.Conflicts, func(other workspace.Conflict) bool { return other.ID == c.ID })
	return fmt.Sprintf("%sconflicts?page=%d#conflict-%s", v.root, at/conflictsPerPage+1, c.ID)
}

func conflictPage(v *visit) (view, error) {
	return view{template: "conflicts", Data: struct {
		Conflicts paged[workspace.Conflict]
		Void      paged[projection.Void]
	}{pageOf(v, "page", v.conflicts.Conflicts, conflictsPerPage), pageOf(v, "void", v.conflicts.Void, 20)}}, nil
}
