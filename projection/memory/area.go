package memory

import (
	_ "embed"
	"strings"

	"github.com/awp/awp/projection"
)

//go:embed schemas.yaml
var schemas string

// Listing has the entries of each file, for each of the replica's agents.
var Listing = projection.NewListing("entries", projection.Place{}, func(file projection.Entry) *[]Entry {
	return new(Entries(file.Version.Content))
})

func init() {
	Listing.Within = []string{"memory.md", "memory", "agents"}
	Listing.Covers = func(path string) bool {
		names := strings.SplitN(path, "/", 3)
		return Holds(path) || len(names) == 3 && names[0] == "agents" && Holds(names[2])
	}
	projection.Register(projection.Area{
		Kinds:  []projection.Kind{projection.KindOf[Log](), projection.CompoundKind[Compaction, Retirement]()},
		Places: []projection.Place{{Folder: "memory", Usual: true}}, Schemas: schemas,
		Indexes: []projection.Index{Listing.Index}, Drops: drops,
	})
}
