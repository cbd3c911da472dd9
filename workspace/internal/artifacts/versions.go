package artifacts

import (
	"cmp"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// VersionRequest is the request of [Workspace.Artifact].
type VersionRequest struct {
	Slug    string `json:"slug"`
	Version int    `json:"version,omitempty" jsonschema:"an earlier version, as it was committed"`
}

// ArtifactView is its result.
type ArtifactView struct {
	collection.Document
	artifact.Summary
	Provenance []artifact.Record `json:"provenance"`
}

// ArtifactOp returns an artifact as its file is now, or as one of its versions was committed.
var ArtifactOp = replica.Query("artifact.show", func(tx *replica.Txn, req VersionRequest) (ArtifactView, error) {
	entry, err := BySlug.Get(tx, req.Slug)
	if err != nil {
		return ArtifactView{}, err
	}
	entry, err = versionOf(tx, entry, req.Version)
	a := BySlug.Parse(entry)
	return ArtifactView{collection.DocumentOf(entry), a.Summary, a.Provenance}, err
}).
	Is(op.Core).
	Command("artifact show SLUG", "Print an artifact, or an earlier version", "llm-research --version 1").
	Command("artifact log SLUG", "Show an artifact's provenance, newest first", "llm-research").
	Without("version").
	Tool("artifact_read", "Read a shared artifact.")

// versionOf returns an artifact as it was when it last reached a version, or for 0 as it is.
func versionOf(tx *replica.Txn, now projection.Entry, number int) (found projection.Entry, err error) {
	if number == 0 {
		return now, nil
	}
	first, previous := 0, 0
	err = tx.State.History(now.ID, func(then projection.Entry) {
		version := BySlug.Parse(then).Version
		if version == number && previous != number {
			found = then
		}
		first, previous = cmp.Or(first, version), version
	})
	if err == nil && !found.Exists {
		err = op.Failf(op.CodeNotFound, "the journal has no version %d of %s; it has them from %d to %d",
			number, now.Path, first, previous)
	}
	return found, err
}

// DiffRequest is the request of [Workspace.DiffArtifact].
type DiffRequest struct {
	Slug string `json:"slug"`
	// To is by default the file as it is. From is by default its last version if the body has been edited
	// since, and otherwise the one before To.
	From int `json:"from,omitempty" flag:"-"`
	To   int `json:"to,omitempty" flag:"-"`
}

// DiffResult is its result.
type DiffResult struct {
	// From is 0 for the nothing before the first version, and To is 0 for the file as it is.
	From int `json:"from"`
	To   int `json:"to"`
	// Diff is a unified diff of the bodies.
	Diff string `json:"diff"`
}

// DiffArtifactOp compares the bodies of two versions.
var DiffArtifactOp = replica.Query("artifact.diff", diffArtifact).
	Command("artifact diff SLUG [FROM [TO]]", "Compare the bodies of two versions\nTO is by default the file as it is. "+
		"With neither, it shows what is not yet committed or, if nothing, the last commit.", "llm-research 1 3")

func diffArtifact(tx *replica.Txn, req DiffRequest) (result DiffResult, err error) {
	now, err := BySlug.Get(tx, req.Slug)
	bodyOf := func(number int) string {
		var entry projection.Entry
		if err == nil {
			entry, err = versionOf(tx, now, number)
		}
		return BySlug.Parse(entry).Body
	}
	after, before := bodyOf(req.To), ""
	if req.From == 0 {
		if req.From = cmp.Or(req.To, BySlug.Parse(now).Version); bodyOf(req.From) == after {
			req.From--
		}
		if _, absent := versionOf(tx, now, req.From); absent != nil { // it was adopted at a later one
			req.From = 0
		}
	}
	if req.From != 0 {
		before = bodyOf(req.From)
	}
	label := now.Path
	if req.To != 0 {
		label = fmt.Sprintf("%s, version %d", now.Path, req.To)
	}
	return DiffResult{
		req.From, req.To, udiff.Unified(fmt.Sprintf("%s, version %d", now.Path, req.From), label, before, after),
	}, err
}
