// Package artifacts has the operations on shared knowledge.
package artifacts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
)

// BySlug finds artifacts.
var BySlug = collection.New("artifact", "awp artifact list", artifact.Path, artifact.Read)

// ArtifactRequest is the request of [Workspace.CreateArtifact], [Workspace.CommitArtifact] and
// [Workspace.WriteArtifact]. What it leaves out stays as it is.
type ArtifactRequest struct {
	Slug        string    `json:"slug"`
	Title       string    `json:"title,omitempty" flag:"-t"`
	Content     *string   `json:"content,omitempty" jsonschema:"the whole Markdown body, without frontmatter" flag:"--file FILE contents" help:"take the body from this file, or from stdin for -"`
	BaseVersion int       `json:"baseVersion,omitempty" jsonschema:"the version that content was made from; by default the closest recent one" help:"the version that the body was made from; by default the closest recent one"`
	Append      bool      `json:"append,omitempty" jsonschema:"add content to the end of the body" help:"add the text of --file to the end of the body"`
	Tags        *[]string `json:"tags,omitempty" jsonschema:"replaces the tags" help:"all of the artifact's tags, replacing the current tags"`
	Confidence  *float64  `json:"confidence,omitempty" jsonschema:"from 0 to 1"`
	Message     string    `json:"message,omitempty" jsonschema:"the reason, which is recorded in the provenance" flag:"-m"`
}

// ArtifactResult is their result, and that of [Workspace.MergeArtifacts].
type ArtifactResult struct {
	replica.Receipt
	artifact.Summary
	Created bool `json:"created"`
}

func artifactResult(_ *replica.Txn, made replica.Applied) (ArtifactResult, error) {
	_, created := made.Changes[0].(projection.Creation)
	return ArtifactResult{made.Receipt, artifact.Latest(made.File).Summary, created}, nil
}

// CreateArtifactOp makes an artifact, at version 1. It fails with [CodeExists] if there is one.
var CreateArtifactOp = replica.Mutation("artifact.create", createArtifact, artifactResult).
	Command("artifact create SLUG", "Create an artifact",
		`llm-research --title "LLM Context Research" --tags ai,research`).
	Without("base-version", "append")

// CommitArtifactOp makes an artifact's next version, with whatever was edited in its file by hand.
var CommitArtifactOp = replica.Mutation("artifact.commit", commitArtifact, artifactResult).
	Command("artifact commit SLUG", "Commit the artifact's file, as it is now, as the next version", `llm-research -m "Added benchmarks"`,
		"llm-research --file findings.md --append")

// WriteArtifactOp creates an artifact or, if it exists, commits it.
var WriteArtifactOp = replica.Mutation("artifact.write",
	func(tx *replica.Txn, req ArtifactRequest) (replica.Changes, error) {
		if entry, err := BySlug.Find(tx, req.Slug); err != nil {
			return nil, err
		} else if entry.Exists {
			return commitArtifact(tx, req)
		}
		return createArtifact(tx, req)
	}, artifactResult).
	Is(op.Core).
	Tool("artifact_write", "Create a shared artifact, or commit its next version.")

// bodyFor returns text as the body of a file, with that file's line ends.
func bodyFor(file []byte, text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n")+"\n", "\n", frontmatter.LineEnd(file))
}

func createArtifact(tx *replica.Txn, req ArtifactRequest) (replica.Changes, error) {
	a := artifact.Artifact{
		Summary: artifact.Summary{
			Slug: req.Slug, Title: req.Title, Confidence: req.Confidence, Tags: collection.TagChange(nil, req.Tags).Add,
		},
	}
	if req.Content != nil {
		a.Body = bodyFor(nil, "\n"+*req.Content)
	}
	creation, fault := artifact.New(a, tx.DID(), req.Message, tx.Now)
	return BySlug.Create(tx, creation, fault)
}

func commitArtifact(tx *replica.Txn, req ArtifactRequest) (replica.Changes, error) {
	entry, err := BySlug.GetToChange(tx, req.Slug)
	if err != nil {
		return nil, err
	}
	now := artifact.Latest(entry)
	commit := artifact.Commit{
		Path: entry.ID.Path, Message: req.Message, Confidence: req.Confidence,
		Tags: collection.TagChange(now.Tags, req.Tags),
	}
	if req.Title != "" {
		commit.Title = collection.FieldsOf(entry).Change("title", &req.Title, collection.AsTyped)
	}
	switch {
	case req.Content == nil && (req.Append || req.BaseVersion != 0):
		return nil, op.Invalidf("appending, or giving a base version, needs the new text; give the text with --file, or as content")
	case req.Content == nil:
		return replica.Changes{commit}, nil
	case req.Append && req.BaseVersion != 0:
		return nil, op.Invalidf("appended text always goes at the end of the current body, so leave out the base version")
	case len(*req.Content) > filing.MaxFileSize:
		return nil, op.Invalidf("the content is past the limit of %d MiB for a file", filing.MaxFileSize>>20)
	case req.Append:
		body := bodyFor(entry.Version.Content, *req.Content)
		if now.Body != "" && !strings.HasSuffix(now.Body, "\n") {
			body = frontmatter.LineEnd(entry.Version.Content) + body
		}
		return withBody(tx, entry, commit, &now.Body, now.Body+body)
	}
	body := bodyFor(entry.Version.Content, "\n"+*req.Content)
	if req.BaseVersion == 0 {
		return withBody(tx, entry, commit, nil, body)
	}
	base, err := versionOf(tx, entry, req.BaseVersion)
	if err != nil {
		return nil, err
	}
	return withBody(tx, entry, commit, new(BySlug.Parse(base).Body), body)
}

// withBody returns a commit that also gives its artifact a body, which was made from base or, if that is nil, from the
// closest recent one.
func withBody(
	tx *replica.Txn, entry projection.Entry, commit artifact.Commit, base *string, body string,
) (replica.Changes, error) {
	if _, err := tx.Folder.WriteAtLeast(entry.Path); err != nil { // so that the folder has had every version
		return nil, err
	}
	entry, err := tx.State.File(entry.ID)
	if err != nil {
		return nil, err
	}
	save, isStale, err := tx.Folder.SaveBody(entry, base, []byte(body), tx.Actor.ID())
	if isStale && base == nil {
		tx.Warn("the text was made from an earlier version, so it is merged with the changes made since; "+
			"to overwrite those changes, give the base version %d", BySlug.Parse(entry).Version)
	}
	return replica.Changes{artifact.Revision{Save: save}, commit}, err
}

// MergeRequest is the request of [Workspace.MergeArtifacts].
type MergeRequest struct {
	TargetSlug string `json:"targetSlug"`
	SourceSlug string `json:"sourceSlug" jsonschema:"the artifact to merge in, which is not changed"`
	Strategy   string `json:"strategy,omitempty" jsonschema:"additive (the default) appends; authority puts the more reputable author's text first" flag:"-s" help:"additive appends; authority puts the more reputable author's text first"`
	Message    string `json:"message,omitempty" flag:"-m" help:"the reason, which is recorded in the provenance"`
}

// MergeArtifactsOp takes the body, authors and tags of one artifact into another, as its next version.
var MergeArtifactsOp = replica.Mutation("artifact.merge", mergeArtifacts, artifactResult).
	Command("artifact merge TARGET SOURCE", "Merge one artifact into another", "llm-research notes --strategy authority").
	With(MergeRequest{Strategy: "additive"}).
	Choice("strategy", protocol.MergeStrategy).
	Tool("artifact_merge", "Merge one artifact into another.")

func mergeArtifacts(tx *replica.Txn, req MergeRequest) (replica.Changes, error) {
	strategy, err := protocol.MergeStrategy.Parse(cmp.Or(req.Strategy, "additive"))
	if err != nil {
		return nil, op.Invalid(err)
	}
	into, err := BySlug.GetToChange(tx, req.TargetSlug)
	if err != nil {
		return nil, err
	}
	from, err := BySlug.GetToChange(tx, req.SourceSlug)
	if err != nil {
		return nil, err
	}
	if into.ID == from.ID {
		return nil, op.Invalidf("an artifact cannot be merged into itself; name two different artifacts")
	}
	target, source := BySlug.Parse(into), BySlug.Parse(from)
	body := artifact.Additive(target, source, tx.Now)
	if strategy == "authority" {
		known, err := profiles.Whole(tx)
		if err != nil {
			return nil, err
		}
		body = artifact.ByAuthority(target, source, known)
	}
	commit := artifact.Merge(target, source, strategy, req.Message)
	commit.Path = into.ID.Path
	return withBody(tx, into, commit, &target.Body, bodyFor(into.Version.Content, body))
}

// TagRequest is the request of [Workspace.Artifacts].
type TagRequest struct {
	Tag string `json:"tag,omitempty" jsonschema:"only those with this tag"`
}

// ArtifactsResult is its result.
type ArtifactsResult struct {
	Artifacts []artifact.Summary `json:"artifacts"`
}

// ArtifactsOp lists the artifacts.
var ArtifactsOp = replica.Query("artifact.list",
	func(tx *replica.Txn, req TagRequest) (result ArtifactsResult, err error) {
		all, err := collection.All(tx, artifact.Summaries)
		for _, a := range all {
			if req.Tag == "" || slices.ContainsFunc(a.Tags, func(tag string) bool {
				return search.Fold(tag) == search.Fold(req.Tag)
			}) {
				result.Artifacts = append(result.Artifacts, a)
			}
		}
		return result, err
	}).
	Command("artifact list", "List the artifacts", "--tag ai").
	Tool("artifact_list", "List the artifacts.", "artifacts")

// QueryRequest is the request of [Workspace.SearchArtifacts].
type QueryRequest struct {
	Query string `json:"query" jsonschema:"found as a substring, in any letter case" flag:"words"`
}

// ArtifactMatches is its result.
type ArtifactMatches struct {
	Results []ArtifactMatch `json:"results"`
}

// ArtifactMatch is an artifact that has the text.
type ArtifactMatch struct {
	artifact.Summary
	// MatchedIn holds some of "title", "tags" and "body", and Snippet the text around a match in the body.
	MatchedIn []string `json:"matchedIn"`
	Snippet   string   `json:"snippet,omitempty"`
}

// SearchArtifactsOp finds a substring in titles, tags and bodies. [Workspace.Search] ranks.
var SearchArtifactsOp = replica.Query("artifact.search",
	func(tx *replica.Txn, req QueryRequest) (result ArtifactMatches, err error) {
		has := search.Finder(req.Query)
		err = tx.EachFile(artifact.Files.Holds, func(file projection.Entry) {
			a := BySlug.Parse(file)
			match := ArtifactMatch{Summary: a.Summary}
			if has(a.Title) {
				match.MatchedIn = append(match.MatchedIn, "title")
			}
			if slices.ContainsFunc(a.Tags, has) {
				match.MatchedIn = append(match.MatchedIn, "tags")
			}
			if has(a.Body) {
				match.MatchedIn, match.Snippet = append(match.MatchedIn, "body"), search.Snippet(a.Body, req.Query)
			}
			if len(match.MatchedIn) > 0 {
				result.Results = append(result.Results, match)
			}
		}, artifact.Files.Top())
		return result, err
	}).
	Command("artifact search QUERY", "Find text in titles, tags and bodies", `"context window"`).
	Tool("artifact_search", "Find artifacts by title, tag or body.", "results")
