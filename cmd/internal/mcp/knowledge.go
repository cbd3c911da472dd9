package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/workspace"
)

func verb(created bool) string {
	if created {
		return "Created"
	}
	return "Updated"
}

// knowledgeTools are about artifacts, reputation and contracts.
func knowledgeTools() []tool {
	write := worded("artifact_write", func(_ workspace.ArtifactRequest, r workspace.ArtifactResult) string {
		return receipt(r.Receipt, "%s %s (version %d)", verb(r.Created), r.Path, r.Version)
	})
	write.required = []string{"content"}
	contracts := fromTable("contract_list")
	contracts.pageText = func(page json.RawMessage) string {
		if list := gjson.GetBytes(page, "contracts"); len(list.Array()) > 0 {
			return indented(json.RawMessage(list.Raw))
		}
		return "No contracts found."
	}
	return []tool{
		write, contracts,
		adapted("artifact_read", func(ctx context.Context, w *ws, req workspace.VersionRequest) (workspace.Document, error) {
			view, err := w.Artifact(ctx, req)
			return view.Document, err
		}, nil),
		worded("artifact_merge", func(req workspace.MergeRequest, r workspace.ArtifactResult) string {
			return receipt(r.Receipt, "Merged artifact:%s into artifact:%s (now version %d, strategy: %s)",
				req.SourceSlug, r.Slug, r.Version, cmp.Or(req.Strategy, "additive"))
		}),
		adapted("reputation_query", queryReputation, nil),
		worded("reputation_signal", func(req workspace.SignalRequest, r workspace.SignalResult) string {
			if req.Domain != "" {
				req.Dimension += ":" + req.Domain
			}
			return receipt(r.Receipt, "%s %s — %s: %v", verb(r.Created), r.Path, req.Dimension, req.Score)
		}),
		worded("contract_create", func(_ workspace.ContractRequest, r workspace.ContractResult) string {
			return receipt(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
		worded("contract_update", func(_ workspace.AdvanceRequest, r workspace.ContractResult) string {
			return receipt(r.Receipt, "Updated %s (status: %s)", r.Path, r.Status)
		}),
		worded("contract_evaluate", func(_ workspace.EvaluateRequest, r workspace.EvaluateResult) string {
			return receipt(r.Receipt, "Evaluated %s — weighted score: %v\nUpdated %s with a reliability signal",
				r.Path, r.WeightedScore, r.Profile)
		}),
	}
}

// queryReputation returns a profile as its frontmatter, with its body and its decayed scores added.
func queryReputation(ctx context.Context, w *ws, req workspace.ProfileRequest) (json.RawMessage, error) {
	if req.Slug == "" {
		return encoded(w.Profiles(ctx))
	}
	view, err := w.Profile(ctx, req)
	if err != nil {
		return nil, err
	}
	object, dimensionsErr := sjson.SetBytes(view.Frontmatter, "dimensions", view.Dimensions)
	object, domainsErr := sjson.SetBytes(object, "domainCompetence", view.Domains)
	object, err = sjson.SetBytes(object, "body", view.Body)
	return object, errors.Join(dimensionsErr, domainsErr, err)
}
