package artifact

import (
	_ "embed"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/listing"
)

//go:embed schemas.yaml
var schemas string

// Files is the place of the artifacts.
var Files = filing.Place{Folder: "artifacts", Type: protocol.ArtifactType, Noun: "artifact", Usual: true}

// Summaries lists them.
var Summaries = listing.Read("artifacts", Files, func(path string, content []byte) Summary {
	return Read(path, content).Summary
})

func init() {
	projection.Register(projection.Area{
		Kinds:  []projection.Kind{projection.KindOf[Commit](), projection.CompoundKind[Revision, Commit]().Since(2)},
		Places: []filing.Place{Files}, Schemas: schemas, Indexes: []projection.Index{Summaries.Index}, Forbids: forbids, Undone: undone,
		Numbers: func(path string, f *projection.File) int {
			if !Files.Holds(path) {
				return 0
			}
			return versionOf(form.Parse(form.WithoutLog(f.Content, f.Hint)))
		},
	})
}
