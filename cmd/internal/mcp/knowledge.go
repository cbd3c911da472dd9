package mcp

import (
	"cmp"
	"context"
	"encoding/json"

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
	write := define("artifact_write", "Create a shared artifact, or commit its next version.", replaces|core, (*ws).WriteArtifact,
		func(_ workspace.ArtifactRequest, r workspace.ArtifactResult) string {
			return receipt(r.Receipt, "%s %s (version %d)", verb(r.Created), r.Path, r.Version)
		})
	write.schema.Required = append(write.schema.Required, "content")
	return []tool{
		define("artifact_read", "Read a shared artifact.", readOnly|core, func(w *ws, ctx context.Context, req workspace.VersionRequest) (workspace.Document, error) {
			view, err := w.Artifact(ctx, req)
			return view.Document, err
		}, nil),
		write,
		define("artifact_list", "List the artifacts.", readOnly, (*ws).Artifacts, nil).paged("artifacts"),
		define("artifact_search", "Find artifacts by title, tag or body.", readOnly, (*ws).SearchArtifacts, nil).paged("results"),
		define("artifact_merge", "Merge one artifact into another.", 0, (*ws).MergeArtifacts, func(req workspace.MergeRequest, r workspace.ArtifactResult) string {
			return receipt(r.Receipt, "Merged artifact:%s into artifact:%s (now version %d, strategy: %s)", req.SourceSlug, r.Slug, r.Version, cmp.Or(req.Strategy, "additive"))
		}),
		define("reputation_query", "Read an agent's reputation, with scores decayed to today, or list the profiles.", readOnly, queryReputation, nil).paged("profiles", "signals"),
		define("reputation_signal", "Record your judgement of an agent's work.", 0, (*ws).Signal, func(req workspace.SignalRequest, r workspace.SignalResult) string {
			if req.Domain != "" {
				req.Dimension += ":" + req.Domain
			}
			return receipt(r.Receipt, "%s %s — %s: %v", verb(r.Created), r.Path, req.Dimension, req.Score)
		}),
		define("contract_create", "Delegate work by a contract, with the criteria that it will be judged by.", 0, (*ws).CreateContract,
			func(_ workspace.ContractRequest, r workspace.ContractResult) string {
				return receipt(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
			}),
		define("contract_update", "Activate a draft contract, or mark its work as completed.", 0, (*ws).AdvanceContract,
			func(_ workspace.AdvanceRequest, r workspace.ContractResult) string {
				return receipt(r.Receipt, "Updated %s (status: %s)", r.Path, r.Status)
			}),
		define("contract_evaluate", "Score a contract that you delegated. That also rates the delegate's reliability.", 0, (*ws).EvaluateContract,
			func(_ workspace.EvaluateRequest, r workspace.EvaluateResult) string {
				return receipt(r.Receipt, "Evaluated %s — weighted score: %v\nUpdated %s with a reliability signal", r.Path, r.WeightedScore, r.Profile)
			}),
		define("contract_show", "Read a contract, with its criteria.", readOnly, (*ws).Contract, nil),
		define("contract_list", "List the contracts.", readOnly, (*ws).Contracts, nil).paged("contracts").showing(func(object json.RawMessage) string {
			if list := gjson.GetBytes(object, "contracts"); len(list.Array()) > 0 {
				return indented(json.RawMessage(list.Raw))
			}
			return "No contracts found."
		}),
	}
}

// showing gives a tool a text that is made from each page.
func (t tool) showing(text func(json.RawMessage) string) tool {
	run := t.run
	t.run = func(ctx context.Context, w *ws, arguments []byte) (reply, error) {
		r, err := run(ctx, w, arguments)
		r.text = text
		return r, err
	}
	return t
}

// queryReputation returns a profile as its frontmatter, with its body and its decayed scores added.
func queryReputation(w *ws, ctx context.Context, req workspace.ProfileRequest) (json.RawMessage, error) {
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
	return object, cmp.Or(dimensionsErr, domainsErr, err)
}
