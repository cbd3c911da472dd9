package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

type profile struct {
	reputation.Profile
	history []series
	// Unexplained are the ratings that its signals do not add up to, as in a file that came with its scores.
	Unexplained []string
	// latest are its signals, the newest first.
	latest []reputation.Record
}

func profileOf(f workspace.File) (p profile) {
	p.Profile = *f.Profile
	p.Signals = f.Signals
	ratings, history, stored := map[string]*reputation.Rating{}, map[string][]point{}, map[string]reputation.Standing{}
	for i, s := range p.Signals {
		name, standing := s.Dimension, p.Dimensions[s.Dimension]
		if name == reputation.DomainDimension {
			name, standing = name+":"+s.Domain, p.Domains[s.Domain]
		}
		if rating, err := ratings[name].After(s.Score, stamp(s.Timestamp)); err == nil {
			ratings[name], history[name], stored[name] = &rating, append(history[name], point{float64(i + 1), rating.Score}), standing
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ratings)) {
		if ratings[name].Score != stored[name].Score {
			p.Unexplained = append(p.Unexplained, name)
			delete(history, name)
		}
	}
	const mostLines = 6
	names := slices.SortedFunc(maps.Keys(history), func(a, b string) int { return cmp.Or(len(history[b])-len(history[a]), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), mostLines)] {
		p.history = append(p.history, series{name, history[name]}.thinned())
	}
	p.latest = slices.Clone(p.Signals)
	slices.Reverse(p.latest)
	return p
}

// A standing is a rating as it has decayed.
type standing struct {
	Name     string
	IsDomain bool
	reputation.Standing
}

// Standings are as of the page's moment: the dimensions, and then the domains.
func (v *visit) Standings(p *profile, most int) (all []standing) {
	at := time.Now()
	if v.Then != nil {
		at = v.Then.Time
	}
	for i, group := range []map[string]reputation.Standing{p.Dimensions, p.Domains} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			s := group[name]
			if decayed, err := s.Decayed(at); err == nil {
				s.DecayedScore = decayed
			}
			all = append(all, standing{name, i == 1, s})
		}
	}
	return all[:min(len(all), most)]
}

func roster(v *visit) (view, error) {
	return view{template: "roster", Data: pageOf(v, "page", v.profiles.sorted, 18)}, nil
}

func profilePage(v *visit) (view, error) {
	p := v.profiles.byKey[v.r.PathValue("slug")]
	if p == nil {
		return view{}, notFound("such profile")
	}
	standings, axes := v.Standings(p, len(p.Dimensions)+len(p.Domains)), reputation.Scores{}
	for _, s := range standings[:min(len(standings), 10)] {
		axes = append(axes, reputation.Score{Name: s.Name, Value: min(max(s.DecayedScore, 0), 1)})
	}
	for len(axes) < 3 { // a radar has three spokes at least
		axes = append(axes, reputation.Score{Name: "not rated"})
	}
	bySignal := axis{label: func(x float64) string { return "#" + strconv.Itoa(int(x)) }}
	return view{template: "profile", Title: cmp.Or(p.AgentName, p.Slug), Data: struct {
		Profile   *profile
		Radar     radar
		History   *chart
		Standings paged[standing]
		Signals   paged[reputation.Record]
	}{p, radarOf(axes), lineChart("Score after each signal", bySignal, scores, p.history...), pageOf(v, "ratings", standings, 12), pageOf(v, "page", p.latest, 20)}}, nil
}
