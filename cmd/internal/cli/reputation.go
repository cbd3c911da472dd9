package cli

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

func reputationCommand(c *console.Console) *cobra.Command {
	var raw bool
	list := console.Printed(c, "reputation list", func(r workspace.ProfilesResult) {
		console.Listing(c, r.Profiles, "No profiles.", "SLUG NAME SIGNALS DIMENSIONS TOP",
			func(p workspace.ProfileSummary) []string {
				dimensions := strconv.Itoa(len(p.Dimensions) + len(p.Domains))
				return []string{p.Slug, p.AgentName, strconv.Itoa(p.SignalCount), dimensions, protocol.TwoDecimals(p.TopScore)}
			})
	})
	query := console.PrintedWith(c, "reputation query", func(req workspace.ProfileRequest, p workspace.ProfileView) {
		printProfile(c, req, p, raw)
	})
	query.Flags().BoolVar(&raw, "raw", false, "the stored scores, without decay")
	query.PreRun = func(_ *cobra.Command, args []string) {
		if len(args) == 0 {
			query.RunE = list.RunE
		}
	}
	return c.Group("reputation", "Record and query how well agents do",
		console.Printed(c, "reputation signal", func(r workspace.SignalResult) {
			saved(c, r.Receipt, "Recorded in %s; the score is now %v, from %s.",
				r.Path, r.Rating.Score, console.Count(r.Rating.SampleSize, "signal"))
		}), query, list)
}

func printProfile(c *console.Console, req workspace.ProfileRequest, p workspace.ProfileView, raw bool) {
	c.Heading(p.AgentName + " (" + p.AgentDID + ")")
	standings := map[string]reputation.Standing{}
	if req.Dimension != "" || req.Domain == "" {
		maps.Copy(standings, p.Dimensions)
	}
	for domain, s := range p.Domains {
		if req.Dimension == "" || strings.HasPrefix(req.Dimension, reputation.DomainDimension) {
			standings[reputation.DomainDimension+":"+domain] = s
		}
	}
	console.Listing(c, slices.Sorted(maps.Keys(standings)), "No signals match.",
		"DIMENSION SCORE CONFIDENCE SIGNALS LAST", func(name string) []string {
			s := standings[name]
			if raw {
				s.DecayedScore = s.Score
			}
			return []string{
				name, protocol.TwoDecimals(s.DecayedScore), protocol.TwoDecimals(s.Confidence), strconv.Itoa(s.SampleSize),
				shortTime(s.LastSignal),
			}
		})
	if n := p.Proofs; n != (workspace.ProofCounts{}) {
		c.Line("Checks: %d passed, %d failed. A second agent confirmed %d, and refuted %d.", n.Passed, n.Failed, n.Confirmed, n.Refuted)
	}
	if n := p.Unverified(); n > 0 {
		c.Line("Unverified signals: %d of %d. They were already in the file when it was added. "+
			"They count in these scores, but not for reputation gates.",
			n, len(p.Signals))
	}
}
