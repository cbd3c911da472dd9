package cli

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

func (c *console) reputationCommand() *cobra.Command {
	return c.group("reputation", "Record and query how well agents do", c.signalCommand(), c.reputationQueryCommand(), c.reputationListCommand())
}

func (c *console) signalCommand() *cobra.Command {
	var req workspace.SignalRequest
	cmd := &cobra.Command{
		Use: "signal SLUG", Short: "Record a judgement of an agent's work", Args: cobra.ExactArgs(1),
		Example: "  awp reputation signal research-bot --dimension reliability --score 0.9 --agent-did did:key:z123 --agent-name ResearchBot",
		RunE: operate(c, (*ws).Signal, with(&req, &req.Slug), func(r workspace.SignalResult) {
			c.saved(r.Receipt, "Recorded in %s; the score is now %v, from %s.", r.Path, r.Rating.Score, count(r.Rating.SampleSize, "signal"))
		}),
	}
	cmd.Flags().StringVar(&req.Dimension, "dimension", "", "a `NAME`, such as reliability, epistemic-hygiene, coordination or domain-competence")
	numberFlag(cmd, "score", "a `NUMBER` from 0 to 1", func(n float64) { req.Score = n })
	cmd.Flags().StringVar(&req.Domain, "domain", "", "the `DOMAIN`, for domain-competence")
	cmd.Flags().StringVar(&req.Evidence, "evidence", "", "a `REFERENCE` to what it rests on")
	cmd.Flags().StringVar(&req.Message, "message", "", "a `MESSAGE`")
	cmd.Flags().StringVar(&req.AgentDID, "agent-did", "", "the agent's `DID`, for a new profile that is no member's")
	cmd.Flags().StringVar(&req.AgentName, "agent-name", "", "the agent's `NAME`, for a new profile that is no member's")
	require(cmd, "dimension", "score")
	return cmd
}

func (c *console) reputationListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the profiles", Args: cobra.NoArgs, Example: "  awp reputation list",
		RunE: report(c, (*ws).Profiles, func(r workspace.ProfilesResult) {
			listing(c, r.Profiles, "No profiles.", "SLUG NAME SIGNALS DIMENSIONS TOP", func(p workspace.ProfileSummary) []string {
				return []string{p.Slug, p.AgentName, strconv.Itoa(p.SignalCount), strconv.Itoa(len(p.Dimensions) + len(p.Domains)), protocol.TwoDecimals(p.TopScore)}
			})
		}),
	}
}

func (c *console) reputationQueryCommand() *cobra.Command {
	var req workspace.ProfileRequest
	var raw bool
	show := operate(c, (*ws).Profile, with(&req, &req.Slug), func(p workspace.ProfileView) {
		c.heading(p.AgentName + " (" + p.AgentDID + ")")
		standings := map[string]reputation.Standing{}
		if req.Dimension != "" || req.Domain == "" {
			maps.Copy(standings, p.Dimensions)
		}
		for domain, s := range p.Domains {
			if req.Dimension == "" || strings.HasPrefix(req.Dimension, reputation.DomainDimension) {
				standings[reputation.DomainDimension+":"+domain] = s
			}
		}
		listing(c, slices.Sorted(maps.Keys(standings)), "No signals for that.", "DIMENSION SCORE CONFIDENCE SIGNALS LAST", func(name string) []string {
			s := standings[name]
			if raw {
				s.DecayedScore = s.Score
			}
			return []string{name, protocol.TwoDecimals(s.DecayedScore), protocol.TwoDecimals(s.Confidence), strconv.Itoa(s.SampleSize), shortTime(s.LastSignal)}
		})
		if n := p.Unverified(); n > 0 {
			c.line("Unverified signals: %d of %d. They came with the file, and are in these scores, but count for no gate.", n, len(p.Signals))
		}
	})
	cmd := &cobra.Command{
		Use: "query [SLUG]", Short: "Show an agent's scores, which drift toward 0.5 without signals", Args: cobra.MaximumNArgs(1),
		Example: "  awp reputation query research-bot --dimension reliability",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return c.reputationListCommand().RunE(cmd, args)
			}
			return show(cmd, args)
		},
	}
	cmd.Flags().StringVarP(&req.Dimension, "dimension", "d", "", "only this `DIMENSION`")
	cmd.Flags().StringVar(&req.Domain, "domain", "", "only this `DOMAIN`")
	cmd.Flags().BoolVar(&raw, "raw", false, "the stored scores, without decay")
	return cmd
}
