package memory

import (
	_ "embed"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
)

//go:embed schemas.yaml
var schemas string

// Listing has the entries of each file: the team's, and those of each of the replica's agents.
var Listing = listing.New("memory", filing.Place{}, func(file projection.Entry) *[]Entry {
	if !IsMemory(file.ID) {
		return nil
	}
	return new(Read(file.Version.Content, file.Ledger))
})

// Days has a card, which says nothing more, for each file of memory.
var Days = listing.New("memory files", filing.Place{}, func(projection.Entry) *bool { return new(true) })

func init() {
	Listing.Within = []string{"memory.md", "memory", TeamFolder, "agents"}
	Listing.Covers = func(path string) bool {
		names := strings.SplitN(path, "/", 3)
		return Holds(path) || IsTeam(path) || len(names) == 3 && names[0] == "agents" && Holds(names[2])
	}
	Days.Covers = Listing.Covers
	projection.Register(projection.Area{
		Kinds: []projection.Kind{
			projection.KindOf[Log](), projection.CompoundKind[Compaction, Retirement](), projection.KindOf[TeamLog]().Since(2),
		},
		Common: &projection.Common{Folder: TeamFolder, Keeps: IsBy},
		Places: []filing.Place{{Folder: "memory", Usual: true}}, Schemas: schemas,
		Indexes: []projection.Index{Listing.Index, Days.Index}, Drops: drops,
	})
}
