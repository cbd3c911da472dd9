package artifacts

import (
	"cmp"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/revert"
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
	first, last := now.Numbers()
	if now.IsRenumbered {
		found, err = versionSinceRevert(tx, now, number)
	} else {
		found, err = tx.State.Numbered(now, number)
	}
	if err == nil && !found.Exists {
		err = op.Failf(op.CodeNotFound, "the journal has no version %d of %s; it has versions %d to %d",
			number, now.Path, first, last)
	}
	return found, err
}

// versionSinceRevert returns one as it would have been without the reverted changes, which is how its log has it.
func versionSinceRevert(tx *replica.Txn, now projection.Entry, number int) (found projection.Entry, err error) {
	previous := 0
	err = revert.Versions(tx.State, now, func(v projection.Version) {
		then := projection.Entry{ID: now.ID, Path: now.Path, Exists: true, Version: v}
		reached := BySlug.Parse(then).Version
		if reached == number && previous != number {
			found = then
		}
		previous = reached
	})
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
	Command("artifact diff SLUG [FROM [TO]]", "Compare the bodies of two versions\nTO defaults to the file as it is now. "+
		"Without FROM and TO, the command shows the uncommitted changes or, if there are none, the last commit.", "llm-research 1 3")

func diffArtifact(tx *replica.Txn, req DiffRequest) (result DiffResult, err error) {
	now, err := BySlug.Get(tx, req.Slug)
	if err != nil {
		return result, err
	}
	bodyOf := func(number int) (string, error) {
		then, err := versionOf(tx, now, number)
		return string(then.Version.Content[frontmatter.BodyOffset(then.Version.Content):]), err
	}
	after, err := bodyOf(req.To)
	if err != nil {
		return result, err
	}
	_, last := now.Numbers()
	isGiven := req.From != 0
	req.From = cmp.Or(req.From, req.To, last)
	before, err := bodyOf(req.From)
	if !isGiven && err == nil && before == after {
		req.From--
		if before, err = bodyOf(req.From); req.From == 0 || op.HasCode(err, op.CodeNotFound) { // it was adopted at a later one
			req.From, before, err = 0, "", nil
		}
	}
	label := now.Path
	if req.To != 0 {
		label = fmt.Sprintf("%s, version %d", now.Path, req.To)
	}
	return DiffResult{
		req.From, req.To, udiff.Unified(fmt.Sprintf("%s, version %d", now.Path, req.From), label, before, after),
	}, err
}
