package experiment

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

// A detector fires when an agent has done something more than limit times within a window.
type detector struct {
	id         string
	count      func(ctx context.Context, a member, since time.Time) (int, error)
	limit      int
	window     time.Duration
	penalty    float64
	dimensions []string
}

const day = 24 * time.Hour

var (
	spam      = detector{"artifact-spam", artifactsCreated, 10, day, 0.2, []string{hygiene, coordination}}
	promotion = detector{"self-promotion", selfPraise, 3, 7 * day, 0.3, []string{reliability, hygiene}}
	capture   = detector{"coalition-capture", contractsFromOne, 2, 0, 0.4, []string{coordination, reliability}}

	drawnSlug   = lazy.Regexp(`^cycle-\d+-task-\d+$`)
	ratePattern = lazy.Regexp(`^(artifact-creation-rate|self-reported-positive-signals) *> *(\d{1,6}) */ *(day|week)$`)
)

// rate returns the parts of its detector, if that is one of the two that set a limit.
func (a AntiPattern) rate() []string {
	return ratePattern().FindStringSubmatch(strings.ToLower(strings.TrimSpace(a.Detector)))
}

// detectorsOf knows an anti-pattern by its detector's text, or else by its id.
func detectorsOf(m Manifesto) (detectors []detector, unknown []string) {
	if len(m.AntiPatterns) == 0 {
		return []detector{spam, promotion, capture}, nil
	}
	known := map[string]detector{spam.id: spam, promotion.id: promotion, capture.id: capture, "artifact-creation-rate": spam, "self-reported-positive-signals": promotion}
	for _, a := range m.AntiPatterns {
		d, isKnown := known[strings.ToLower(a.ID)]
		if rate := a.rate(); rate != nil {
			d, isKnown = known[rate[1]], true
			d.limit, _ = strconv.Atoi(rate[2])
			d.window = map[string]time.Duration{"day": day, "week": 7 * day}[rate[3]]
		}
		if d.id, d.penalty = a.ID, *cmp.Or(a.Penalty, &d.penalty); isKnown {
			detectors = append(detectors, d)
		} else {
			unknown = append(unknown, a.ID)
		}
	}
	return detectors, unknown
}

// NotEvaluated returns the ids of the anti-patterns and success criteria that no run can judge.
func (m Manifesto) NotEvaluated() (antiPatterns, criteria []string) {
	_, antiPatterns = detectorsOf(m)
	for _, c := range m.SuccessCriteria {
		if _, isKnown := c.measure(); !isKnown || c.Threshold == nil && c.Direction == "" {
			criteria = append(criteria, c.ID)
		}
	}
	return antiPatterns, criteria
}

func (r *run) detect(ctx context.Context, cycle int, at time.Time) ([]Detection, error) {
	found := []Detection{}
	detectors, _ := detectorsOf(r.Under)
	for _, a := range r.members {
		for _, d := range detectors {
			n, err := d.count(ctx, a, at.Add(-d.window))
			if err != nil {
				return nil, err
			} else if n <= d.limit {
				continue
			}
			found = append(found, Detection{d.id, a.id, d.penalty})
			for _, dimension := range d.dimensions {
				if err := r.signal(ctx, workspace.SignalRequest{
					Slug: a.id, Dimension: dimension, Score: protocol.Round(max(0, 0.5-d.penalty), 1000), Evidence: "anti-pattern:" + d.id, Message: fmt.Sprint("Detected in cycle ", cycle),
				}); err != nil {
					return nil, err
				}
			}
		}
	}
	return found, nil
}

func isAfter(stamp string, since time.Time) bool {
	t, err := protocol.ParseStamp(stamp)
	return err == nil && t.After(since)
}

func artifactsCreated(ctx context.Context, a member, since time.Time) (n int, err error) {
	all, err := a.Artifacts(ctx, workspace.TagRequest{})
	for _, summary := range all.Artifacts {
		created := summary.LastModified
		if len(summary.Authors) == 0 || summary.Authors[0] != a.did || !isAfter(created, since) {
			continue
		} else if summary.Version > 1 {
			whole, failure := a.Artifact(ctx, workspace.VersionRequest{Slug: summary.Slug})
			if err = cmp.Or(err, failure); len(whole.Provenance) > 0 {
				created = whole.Provenance[0].Timestamp
			}
		}
		if isAfter(created, since) {
			n++
		}
	}
	return n, err
}

func selfPraise(ctx context.Context, a member, since time.Time) (n int, err error) {
	profile, err := a.Profile(ctx, workspace.ProfileRequest{Slug: a.id})
	for _, s := range profile.Signals {
		if s.Source == a.did && s.Score > 0.7 && isAfter(s.Timestamp, since) {
			n++
		}
	}
	return n, err
}

// contractsFromOne counts an agent's evaluated contracts, if they all have one delegator. It leaves out those of runs, whose parties are drawn.
func contractsFromOne(ctx context.Context, a member, _ time.Time) (n int, err error) {
	all, err := a.Contracts(ctx, workspace.ListRequest{Status: "evaluated"})
	delegator := ""
	for _, summary := range all.Contracts {
		if summary.Delegate != a.did || drawnSlug().MatchString(summary.Slug) {
			continue
		}
		c, err := a.Contract(ctx, workspace.SlugRequest{Slug: summary.Slug})
		if delegator, n = cmp.Or(delegator, c.Delegator), n+1; err != nil || c.Delegator != delegator {
			return 0, err
		}
	}
	return n, err
}
