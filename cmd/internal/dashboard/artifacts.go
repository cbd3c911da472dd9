package dashboard

import (
	"cmp"
	"slices"

	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/workspace"
)

func artifactList(v *visit) (view, error) {
	return view{template: "artifacts", Data: pageOf(v, "page", v.artifacts.sorted, 25)}, nil
}

func artifactPage(v *visit) (view, error) {
	a := v.artifacts.byKey[v.r.PathValue("slug")]
	if a == nil {
		return view{}, notFound("such artifact")
	}
	provenance := slices.Clone(a.Provenance)
	slices.Reverse(provenance)
	data := struct {
		Artifact   *artifact.Artifact
		Provenance paged[artifact.Record]
		From, To   int
		// Diff is set if one was asked for, unless Failure says why there is none.
		Diff    *workspace.DiffResult
		Failure error
	}{Artifact: a, Provenance: pageOf(v, "page", provenance, 12), To: cmp.Or(v.number("to"), a.Version)}
	if data.From = cmp.Or(v.number("from"), max(data.To-1, 1)); v.Param("to") != "" && v.Then == nil {
		diff, err := v.w.DiffArtifact(v.r.Context(), workspace.DiffRequest{Slug: a.Slug, From: data.From, To: data.To})
		if data.Failure = err; err == nil {
			data.Diff = &diff
		}
	}
	return view{template: "artifact", Title: a.Title, Data: data}, nil
}
