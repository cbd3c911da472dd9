package reputation

import (
	"fmt"
	"strings"
	"time"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/internal/form"
)

// DomainDimension is the dimension whose signals name a domain. A gate on one is "domain-competence:NAME".
const DomainDimension = "domain-competence"

// The fields that hold ratings.
const (
	dimensionsKey = "dimensions"
	domainsKey    = "domainCompetence"
	signalsKey    = "signals"
)

// Profile is what is known of one agent, as of some time.
type Profile struct {
	Slug        string              `json:"slug"`
	AgentName   string              `json:"agentName"`
	AgentDID    string              `json:"agentDid"`
	LastUpdated string              `json:"lastUpdated"`
	Dimensions  map[string]Standing `json:"dimensions"`
	Domains     map[string]Standing `json:"domainCompetence"`
	Signals     []Record            `json:"signals"`
}

// Standing is a rating with its decay.
type Standing struct {
	Rating
	DecayedScore float64 `json:"decayedScore"`
}

// Record is a signal as a profile holds it.
type Record struct {
	Source    string  `json:"source"`
	Dimension string  `json:"dimension"`
	Domain    string  `json:"domain,omitempty"`
	Score     float64 `json:"score"`
	Timestamp string  `json:"timestamp"`
	Evidence  string  `json:"evidence,omitempty"`
	Message   string  `json:"message,omitempty"`
	// Verified is set if its source signed it, about this agent. One that came with a file is only that file's word.
	Verified bool `json:"verified"`
}

// Path returns the path of a profile.
func Path(slug string) string { return "reputation/" + slug + ".md" }

// Read returns the profile in a file. It leaves out a rating that cannot be read, and returns the first such fault.
func Read(path string, content []byte, now time.Time) (p Profile, fault error) {
	d := form.Parse(content)
	standings := func(key string) map[string]Standing {
		all := map[string]Standing{}
		for name, fields := range d.Fields(key) {
			s, err := standingOf(fields, now)
			if err == nil {
				all[name] = s
			} else if fault == nil {
				fault = fmt.Errorf("%s, line %d: %w", path, d.Line(key, name), err)
			}
		}
		return all
	}
	p = Profile{
		protocol.SlugOf(path), d.Text("agentName"), d.Text("agentDid"), protocol.ReadDate(d.Text("lastUpdated")),
		standings(dimensionsKey), standings(domainsKey), recordsIn(d),
	}
	return p, fault
}

func standingOf(fields frontmatter.Node, now time.Time) (s Standing, err error) {
	if s.Rating, err = ratingOf(fields); err == nil {
		s.DecayedScore, err = s.Decayed(now)
	}
	return s, err
}

func ratingOf(fields frontmatter.Node) (Rating, error) {
	score, isNumber := fields.Number("score")
	if !isNumber {
		return Rating{}, fmt.Errorf("the score %.40q is not a number", fields.Text("score"))
	}
	confidence, _ := fields.Number("confidence")
	return Rating{score, confidence, fields.Count("sampleSize"), fields.Text("lastSignal")}, protocol.CheckUnit("the score", score)
}

func recordsIn(d *frontmatter.Document) (records []Record) {
	for _, item := range d.Items(signalsKey) {
		score, _ := item.Number("score")
		records = append(records, Record{
			item.Text("source"), item.Text("dimension"), item.Text("domain"), score,
			item.Text("timestamp"), item.Text("evidence"), item.Text("message"), false,
		})
	}
	return records
}

// Gated returns the decayed score that a gate reads.
func (p Profile) Gated(gate string) (score float64, known bool) {
	s, known := p.Dimensions[gate]
	if domain, isDomain := strings.CutPrefix(gate, DomainDimension+":"); isDomain {
		s, known = p.Domains[domain]
	}
	return s.DecayedScore, known
}

// Gaps returns the gates that the profile fails. One that it has no signal for is among them.
func (p Profile) Gaps(gates Scores) (gaps []string) {
	for _, gate := range gates {
		if score, known := p.Gated(gate.Name); !known || score < gate.Value {
			gaps = append(gaps, gate.Name)
		}
	}
	return gaps
}

// Authority returns the highest decayed competence in some domains or, if that is 0, the reliability.
func (p Profile) Authority(domains []string) (score float64) {
	for _, domain := range domains {
		score = max(score, p.Domains[domain].DecayedScore)
	}
	if score == 0 {
		return p.Dimensions["reliability"].DecayedScore
	}
	return score
}
