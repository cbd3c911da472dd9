package workspace

import (
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/reputation"
)

// These let a caller build requests, and name what results hold, without importing the projection.
type (
	// Score is a number with a name, such as a criterion's weight.
	Score = reputation.Score
	// Scores are some of those, in order.
	Scores = reputation.Scores
	// Rating is what the signals of one dimension or domain add up to.
	Rating = reputation.Rating
	// RecordedSignal is a signal as a profile holds it.
	RecordedSignal = reputation.Record
	// Provenance is one step of an artifact's history.
	Provenance = artifact.Record
)

// MaxFileSize is the largest file that is journaled.
const MaxFileSize = filing.MaxFileSize
