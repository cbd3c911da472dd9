package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choice is a field with a fixed set of values. The fold reads these, so neither they nor their aliases may change.
type Choice struct {
	Name    string
	Values  []string
	aliases map[string]string
}

// The choices.
var (
	TaskStatus = Choice{"task status", []string{"pending", "in-progress", "blocked", "review", "completed", "cancelled"}, map[string]string{
		"todo": "pending", "to-do": "pending", "open": "pending", "wip": "in-progress", "inprogress": "in-progress", "doing": "in-progress",
		"in-review": "review", "done": "completed", "complete": "completed", "canceled": "cancelled",
	}}
	Priority = Choice{"priority", []string{"low", "medium", "high", "critical"}, map[string]string{
		"normal": "medium", "med": "medium", "urgent": "critical",
	}}
	ProjectStatus    = Choice{"project status", []string{"draft", "active", "paused", "completed", "archived"}, finished}
	ContractStatus   = Choice{"contract status", []string{"draft", "active", "completed", "evaluated"}, finished}
	SwarmStatus      = Choice{"swarm status", []string{"recruiting", "active", "completed", "disbanded"}, finished}
	ProvenanceAction = Choice{"provenance action", []string{"created", "updated", "merged", "synced"}, nil}
	MergeStrategy    = Choice{"merge strategy", []string{"additive", "authority"}, nil}

	finished = map[string]string{"done": "completed", "complete": "completed"}
)

// Read returns the value that text means as people type it, or else text itself.
func (c Choice) Read(text string) string {
	word := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(text), "_", " ")), "-")
	if meant, isAlias := c.aliases[word]; isAlias {
		return meant
	}
	if slices.Contains(c.Values, word) {
		return word
	}
	return text
}

// Parse is [Choice.Read], but fails for a text that means no value. An empty text stays empty.
func (c Choice) Parse(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	return c.Read(text), c.Check(c.Read(text))
}

// Check reports a text that is not exactly one of the values.
func (c Choice) Check(text string) error {
	if slices.Contains(c.Values, text) {
		return nil
	}
	cure := "use one of " + strings.Join(c.Values, ", ")
	if near := Nearest(text, c.Values); near != "" {
		cure = "did you mean " + near + "? Otherwise " + cure
	}
	return fmt.Errorf("%.40q is not a %s; %s", text, c.Name, cure)
}

// Nearest returns the candidate that text is a slip of the hand away from, or "".
func Nearest(text string, candidates []string) (nearest string) {
	least := 3
	for _, candidate := range candidates {
		if len(text) > len(candidate)+least {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(text), strings.ToLower(candidate)); distance < min(least, len(candidate)) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
