package contract

import (
	_ "embed"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/reputation"
)

//go:embed schemas.yaml
var schemas string

// Files is the place of the contracts.
var Files = filing.Place{Folder: "contracts", Type: protocol.ContractType, Noun: "contract", Usual: true}

// Summaries lists them.
var Summaries = listing.Read("contracts", Files, func(path string, content []byte) Summary {
	return Read(path, content).Summary
})

func init() {
	projection.Register(projection.Area{
		Kinds:  []projection.Kind{projection.KindOf[Advance](), projection.CompoundKind[Evaluation, reputation.Signal]()},
		Places: []filing.Place{Files}, Schemas: schemas, Indexes: []projection.Index{Summaries.Index}, Forbids: forbids,
	})
}
