package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

// Manifesto is what a society values, and how it is measured.
type Manifesto struct {
	Exp     string `json:"exp"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Terms
	// Faults are what keeps it from being valid. It can be run all the same.
	Faults []string `json:"-"`
	// Warnings name what it has, and a run passes over.
	Warnings []string `json:"-"`
}

// Terms are a manifesto's settings.
type Terms struct {
	// Values and Fitness go into the agents' prompts. Purity, which weighs reputation's dimensions, also decides who gets work.
	Values      workspace.Scores `json:"values"`
	Fitness     workspace.Scores `json:"fitness"`
	Purity      workspace.Scores `json:"purity"`
	Constraints Constraints      `json:"constraints"`
	// These three are kept, and have no effect.
	Governance json.RawMessage `json:"governance,omitempty"`
	Lifecycle  json.RawMessage `json:"lifecycle,omitempty"`
	Evolution  json.RawMessage `json:"evolution,omitempty"`

	AntiPatterns    []AntiPattern `json:"antiPatterns,omitempty"`
	SuccessCriteria []Criterion   `json:"successCriteria,omitempty"`
}

// Constraints bound a cycle. MaxAgents and TrustBudget have no effect.
type Constraints struct {
	MaxAgents            int     `json:"maxAgents"`
	MaxConcurrentTasks   int     `json:"maxConcurrentTasks"`
	MaxContractsPerAgent int     `json:"maxContractsPerAgent"`
	TaskBudgetPerCycle   int     `json:"taskBudgetPerCycle"`
	TrustBudget          float64 `json:"trustBudget"`
}

// AntiPattern is a behaviour that costs reputation.
type AntiPattern struct {
	ID       string   `json:"id"`
	Detector string   `json:"detector,omitempty"`
	Penalty  *float64 `json:"penalty,omitempty"`
}

// Criterion is what a run should achieve.
type Criterion struct {
	ID        string   `json:"id"`
	Metric    string   `json:"metric,omitempty"`
	Threshold *float64 `json:"threshold,omitempty"`
	// Direction is increasing, decreasing or stable.
	Direction string `json:"direction,omitempty"`
}

func failf(code workspace.Code, format string, args ...any) error {
	return &workspace.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ParseManifesto reads a Markdown file's frontmatter, and fills in the defaults.
func ParseManifesto(path string) (Manifesto, error) {
	data, err := filesys.ReadRegular(path, 1<<20)
	if err != nil {
		return Manifesto{}, failf(workspace.CodeInvalid, "the manifesto cannot be read: %v", err)
	}
	d, err := frontmatter.Parse(data)
	if err != nil {
		return Manifesto{}, failf(workspace.CodeInvalid, "%s: %v", path, err)
	}
	m := Manifesto{Exp: d.Text("exp"), ID: d.Text("id"), Name: d.Text("name"), Version: d.Text("version")}
	if m.ID == "" || m.Name == "" || m.Version == "" {
		return m, failf(workspace.CodeInvalid, "%s is not a manifesto: it needs frontmatter, between lines of ---, with id, name and version", path)
	} else if err := json.Unmarshal(d.JSON(), &m.Terms); err != nil {
		cure := "values, fitness and purity must give a number, without quotes, for each name"
		if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && strings.Contains(wrong.Field, ".") {
			err, cure = fmt.Errorf("%s cannot be a %s", wrong.Field, wrong.Value), "write a number as in 0.9, without quotes or a percent sign"
		}
		return m, failf(workspace.CodeInvalid, "%s: %v; %s", path, err, cure)
	}
	m.findOversights(gjson.ParseBytes(d.JSON()))
	m.findFaults(d.Node)
	c := &m.Constraints
	if min(c.MaxAgents, c.MaxConcurrentTasks, c.MaxContractsPerAgent, c.TaskBudgetPerCycle) < 0 || slices.ContainsFunc(m.Purity, isNoWeight) ||
		slices.ContainsFunc(m.AntiPatterns, func(a AntiPattern) bool { return a.Penalty != nil && isNoWeight(workspace.Score{Value: *a.Penalty}) }) {
		return m, failf(workspace.CodeInvalid, "%s: a constraint must be 1 or more, or 0 for its default; a purity weight or a penalty must be from 0 to 1", path)
	}
	*c = Constraints{cmp.Or(c.MaxAgents, 10), cmp.Or(c.MaxConcurrentTasks, 20), cmp.Or(c.MaxContractsPerAgent, 5), cmp.Or(c.TaskBudgetPerCycle, 10), cmp.Or(c.TrustBudget, 100)}
	return m, nil
}

func isNoWeight(s workspace.Score) bool { return s.Value < 0 || s.Value > 1 }

var (
	idPattern      = lazy.Regexp(`^manifesto:[a-z0-9][a-z0-9-]*$`)
	versionPattern = lazy.Regexp(`^\d+\.\d+\.\d+$`)
)

func (m *Manifesto) findFaults(fields frontmatter.Node) {
	sum := 0.0
	for _, v := range m.Values {
		sum += v.Value
	}
	for _, rule := range []struct {
		isBroken bool
		fault    string
	}{
		{m.Exp == "", `exp is missing; add exp: "1.0"`},
		{!strings.EqualFold(fields.Text("type"), "manifesto"), "add type: manifesto"},
		{!idPattern().MatchString(m.ID), "the id must be manifesto: followed by lower-case letters, digits and hyphens"},
		{!versionPattern().MatchString(m.Version), "the version must have three numbers, as in 1.0.0"},
		{math.Abs(sum-1) > 0.01+1e-9, fmt.Sprintf("the values add up to %.4g; make them add up to 1", sum)},
		{len(m.Fitness) == 0, "fitness is missing; give a weight for each measure"},
		{slices.ContainsFunc(slices.Concat(m.Values, m.Fitness), isNoWeight), "each weight in values and fitness must be from 0 to 1"},
		{!fields.Has("constraints"), "constraints is missing; add it, with taskBudgetPerCycle for example"},
		{slices.ContainsFunc(m.AntiPatterns, func(a AntiPattern) bool { return a.ID == "" }), "each anti-pattern needs an id"},
		{slices.ContainsFunc(m.SuccessCriteria, func(c Criterion) bool {
			return c.ID == "" || !slices.Contains([]string{"", "increasing", "decreasing", "stable"}, strings.ToLower(c.Direction))
		}), "each success criterion needs an id, and its direction, if any, must be increasing, decreasing or stable"},
	} {
		if rule.isBroken {
			m.Faults = append(m.Faults, rule.fault)
		}
	}
}

// findOversights looks for typing mistakes, which would otherwise change a run without a word.
func (m *Manifesto) findOversights(fields gjson.Result) {
	for _, place := range [][2]string{
		{"@keys", "awp exp type id name version values fitness purity constraints governance lifecycle evolution antiPatterns successCriteria"},
		{"constraints.@keys", "maxAgents maxConcurrentTasks maxContractsPerAgent taskBudgetPerCycle trustBudget"},
		{"antiPatterns.#.@keys|@flatten", "id detector penalty description"},
		{"successCriteria.#.@keys|@flatten", "id metric threshold direction description"},
		{"purity.@keys", strings.Join(standardDimensions, " ")},
	} {
		known := strings.Fields(place[1])
		for _, key := range fields.Get(place[0]).Array() {
			if slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key.Str) }) {
				continue
			}
			warning := fmt.Sprintf("%.60q has no effect on a run", key.Str)
			if near := protocol.Nearest(key.Str, known); near != "" {
				warning += "; did you mean " + near + "?"
			}
			m.Warnings = append(m.Warnings, warning)
		}
	}
	for _, a := range m.AntiPatterns {
		if found, _ := detectorsOf(Manifesto{Terms: Terms{AntiPatterns: []AntiPattern{a}}}); len(found) > 0 && a.Detector != "" && a.rate() == nil {
			m.Warnings = append(m.Warnings, fmt.Sprintf("the detector field of %s is ignored, so the built-in limit of %d applies", a.ID, found[0].limit))
		}
	}
}

func byWeight(scores workspace.Scores) workspace.Scores {
	return slices.SortedStableFunc(slices.Values(scores), func(a, b workspace.Score) int { return cmp.Compare(b.Value, a.Value) })
}

// creed is the manifesto as an agent is told it.
func (m Manifesto) creed() string {
	var text strings.Builder
	fmt.Fprintf(&text, "You belong to a society of agents that lives by %q.\n", m.Name)
	for _, section := range []struct {
		heading string
		scores  workspace.Scores
	}{{"What it values", m.Values}, {"What earns you work", m.Purity}, {"What it is measured by", m.Fitness}} {
		if len(section.scores) > 0 {
			fmt.Fprintf(&text, "\n## %s\n\n", section.heading)
		}
		for _, s := range byWeight(section.scores) {
			fmt.Fprintf(&text, "- %s: %.0f%%\n", s.Name, 100*s.Value)
		}
	}
	advice := "Weigh speed against care, as the task needs."
	if weight, _ := m.Purity.Get(hygiene); weight >= 0.3 {
		advice = "Work with care. Say how sure you are, and claim no more than you can support."
	} else if len(m.Values) > 0 && prizesSpeed().MatchString(byWeight(m.Values)[0].Name) {
		advice = "Work fast, and finish what you take on."
	}
	return text.String() + "\n" + advice + "\n"
}

var prizesSpeed = lazy.Regexp(`throughput|goal-completion|competitive`)
