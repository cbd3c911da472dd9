package swarm

import (
	_ "embed"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
)

//go:embed schemas.yaml
var schemas string

// Files is the place of the swarms.
var Files = filing.Place{Folder: "swarms", Type: protocol.SwarmType, Noun: "swarm"}

// Summaries lists them.
var Summaries = listing.Read("swarms", Files, func(path string, content []byte) Summary {
	return Read(path, content).Summary
})

func init() {
	projection.Register(projection.Area{
		Kinds:  []projection.Kind{projection.KindOf[Update](), projection.KindOf[Opening](), projection.KindOf[Appointment]()},
		Places: []filing.Place{Files}, Schemas: schemas, Indexes: []projection.Index{Summaries.Index},
	})
}
