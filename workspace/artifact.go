package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
)

var artifacts = shelf[artifact.Artifact]{"artifact", "awp artifact list", artifact.Path, artifact.Read}

// ArtifactRequest is the request of [Workspace.CreateArtifact], [Workspace.CommitArtifact] and
// [Workspace.WriteArtifact]. What it leaves out stays as it is.
type ArtifactRequest struct {
	Slug        string    `json:"slug"`
	Title       string    `json:"title,omitempty"`
	Content     *string   `json:"content,omitempty" jsonschema:"the whole Markdown body, without frontmatter"`
	BaseVersion int       `json:"baseVersion,omitempty" jsonschema:"the version that content was made from; by default the closest recent one"`
	Append      bool      `json:"append,omitempty" jsonschema:"add content to the end of the body"`
	Tags        *[]string `json:"tags,omitempty" jsonschema:"replaces the tags"`
	Confidence  *float64  `json:"confidence,omitempty" jsonschema:"from 0 to 1"`
	Message     string    `json:"message,omitempty" jsonschema:"why, for the provenance"`
}

// ArtifactResult is their result, and that of [Workspace.MergeArtifacts].
type ArtifactResult struct {
	Receipt
	artifact.Summary
	Created bool `json:"created"`
}

func artifactResult(_ *desk, made done) (ArtifactResult, error) {
	_, created := made.changes[0].(projection.Creation)
	return ArtifactResult{made.Receipt, artifacts.of(made.file).Summary, created}, nil
}

var (
	createArtifactOperation = mutation("artifact.create", (*desk).createArtifact, artifactResult)
	commitArtifactOperation = mutation("artifact.commit", (*desk).commitArtifact, artifactResult)
	writeArtifactOperation  = mutation("artifact.write", func(d *desk, req ArtifactRequest) (changes, error) {
		if entry, err := artifacts.find(d, req.Slug); err != nil {
			return nil, err
		} else if entry.Exists {
			return d.commitArtifact(req)
		}
		return d.createArtifact(req)
	}, artifactResult)
)

// CreateArtifact makes an artifact, at version 1. It fails with [CodeExists] if there is one.
func (w *Workspace) CreateArtifact(ctx context.Context, req ArtifactRequest) (ArtifactResult, error) {
	return createArtifactOperation.call(ctx, w, req)
}

// CommitArtifact makes an artifact's next version, with whatever was edited in its file by hand.
func (w *Workspace) CommitArtifact(ctx context.Context, req ArtifactRequest) (ArtifactResult, error) {
	return commitArtifactOperation.call(ctx, w, req)
}

// WriteArtifact creates an artifact or, if it exists, commits it.
func (w *Workspace) WriteArtifact(ctx context.Context, req ArtifactRequest) (ArtifactResult, error) {
	return writeArtifactOperation.call(ctx, w, req)
}

// bodyFor returns text as the body of a file, with that file's line ends.
func bodyFor(file []byte, text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n")+"\n", "\n", frontmatter.LineEnd(file))
}

func (d *desk) createArtifact(req ArtifactRequest) (changes, error) {
	a := artifact.Artifact{Summary: artifact.Summary{Slug: req.Slug, Title: req.Title, Confidence: req.Confidence, Tags: tagChange(nil, req.Tags).Add}}
	if req.Content != nil {
		a.Body = bodyFor(nil, "\n"+*req.Content)
	}
	creation, fault := artifact.New(a, d.did(), req.Message, d.now)
	return artifacts.create(d, creation, fault)
}

func (d *desk) commitArtifact(req ArtifactRequest) (changes, error) {
	entry, err := artifacts.take(d, req.Slug)
	if err != nil {
		return nil, err
	}
	now := artifacts.of(entry)
	commit := artifact.Commit{
		Path: entry.ID.Path, Message: req.Message, Confidence: req.Confidence,
		Tags: tagChange(now.Tags, req.Tags),
	}
	if req.Title != "" {
		commit.Title = stored(entry).change("title", &req.Title, asTyped)
	}
	switch {
	case req.Content == nil && (req.Append || req.BaseVersion != 0):
		return nil, failf(CodeInvalid, "an addition or a base version needs the text; give it with --file, or as content")
	case req.Content == nil:
		return changes{commit}, nil
	case req.Append && req.BaseVersion != 0:
		return nil, failf(CodeInvalid, "an addition goes to the end of whatever the body is, so give no base version")
	case len(*req.Content) > projection.MaxFileSize:
		return nil, failf(CodeInvalid, "the content is past the limit of %d MiB for a file", projection.MaxFileSize>>20)
	case req.Append:
		body := bodyFor(entry.Version.Content, *req.Content)
		if now.Body != "" && !strings.HasSuffix(now.Body, "\n") {
			body = frontmatter.LineEnd(entry.Version.Content) + body
		}
		return d.withBody(entry, commit, &now.Body, now.Body+body)
	}
	body := bodyFor(entry.Version.Content, "\n"+*req.Content)
	if req.BaseVersion == 0 {
		return d.withBody(entry, commit, nil, body)
	}
	base, err := d.version(entry, req.BaseVersion)
	if err != nil {
		return nil, err
	}
	return d.withBody(entry, commit, new(artifacts.of(base).Body), body)
}

// withBody returns a commit that also gives its artifact a body, which was made from base or, if that is nil, from the closest recent one.
func (d *desk) withBody(entry projection.Entry, commit artifact.Commit, base *string, body string) (changes, error) {
	if _, err := d.directory.Write(); err != nil { // so that the folder has had every version
		return nil, err
	}
	entry, err := d.state.File(entry.ID)
	if err != nil {
		return nil, err
	}
	save, isStale, err := d.directory.SaveBody(entry, base, []byte(body), d.actor.id())
	if isStale && base == nil {
		d.warn("the text was made from an earlier version, so it is merged with what has changed since; to replace that, give the base version %d", artifacts.of(entry).Version)
	}
	return changes{artifact.Revision{Save: save}, commit}, err
}

// MergeRequest is the request of [Workspace.MergeArtifacts].
type MergeRequest struct {
	TargetSlug string `json:"targetSlug"`
	SourceSlug string `json:"sourceSlug" jsonschema:"stays as it is"`
	Strategy   string `json:"strategy,omitempty" jsonschema:"additive (default) appends; authority puts the more reputable author's text first"`
	Message    string `json:"message,omitempty"`
}

var mergeArtifactsOperation = mutation("artifact.merge", (*desk).mergeArtifacts, artifactResult)

// MergeArtifacts takes the body, authors and tags of one artifact into another, as its next version.
func (w *Workspace) MergeArtifacts(ctx context.Context, req MergeRequest) (ArtifactResult, error) {
	return mergeArtifactsOperation.call(ctx, w, req)
}

func (d *desk) mergeArtifacts(req MergeRequest) (changes, error) {
	strategy, fault := protocol.MergeStrategy.Parse(cmp.Or(req.Strategy, "additive"))
	into, targetErr := artifacts.take(d, req.TargetSlug)
	from, sourceErr := artifacts.take(d, req.SourceSlug)
	if err := cmp.Or(invalid(fault), targetErr, sourceErr); err != nil {
		return nil, err
	}
	if into.ID == from.ID {
		return nil, failf(CodeInvalid, "an artifact cannot be merged into itself; name two")
	}
	target, source := artifacts.of(into), artifacts.of(from)
	body := artifact.Additive(target, source, d.now)
	if strategy == "authority" {
		known, err := d.wholeProfiles()
		if err != nil {
			return nil, err
		}
		body = artifact.ByAuthority(target, source, known)
	}
	commit := artifact.Merge(target, source, strategy, req.Message)
	commit.Path = into.ID.Path
	return d.withBody(into, commit, &target.Body, bodyFor(into.Version.Content, body))
}

// TagRequest is the request of [Workspace.Artifacts].
type TagRequest struct {
	Tag string `json:"tag,omitempty" jsonschema:"only those with this tag"`
}

// ArtifactsResult is its result.
type ArtifactsResult struct {
	Artifacts []artifact.Summary `json:"artifacts"`
}

var artifactsOperation = query("artifact.list", func(d *desk, req TagRequest) (result ArtifactsResult, err error) {
	all, err := list(d, artifact.Summaries)
	for _, a := range all {
		if req.Tag == "" || slices.ContainsFunc(a.Tags, func(tag string) bool { return search.Fold(tag) == search.Fold(req.Tag) }) {
			result.Artifacts = append(result.Artifacts, a)
		}
	}
	return result, err
})

// Artifacts lists the artifacts.
func (w *Workspace) Artifacts(ctx context.Context, req TagRequest) (ArtifactsResult, error) {
	return artifactsOperation.call(ctx, w, req)
}

// QueryRequest is the request of [Workspace.SearchArtifacts].
type QueryRequest struct {
	Query string `json:"query" jsonschema:"found as a substring, in any letter case"`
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

var searchArtifactsOperation = query("artifact.search", func(d *desk, req QueryRequest) (result ArtifactMatches, err error) {
	has := search.Finder(req.Query)
	err = d.each(artifact.Files.Holds, func(file projection.Entry) {
		a := artifacts.of(file)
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
})

// SearchArtifacts finds a substring in titles, tags and bodies. [Workspace.Search] ranks.
func (w *Workspace) SearchArtifacts(ctx context.Context, req QueryRequest) (ArtifactMatches, error) {
	return searchArtifactsOperation.call(ctx, w, req)
}
