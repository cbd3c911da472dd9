package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/schema"
)

func (c *console) schemaCommand() *cobra.Command {
	return c.group("schema", "Describe the types of file",
		&cobra.Command{Use: "list", Short: "List the types", Args: cobra.NoArgs, Example: "  awp schema list", RunE: action(c.listSchemas)},
		&cobra.Command{
			Use: "show TYPE", Short: "Describe a type's fields; with --json, print its JSON Schema", Args: cobra.ExactArgs(1), Example: "  awp schema show task",
			ValidArgsFunction: completeTypes, RunE: action(c.showSchema),
		},
		&cobra.Command{Use: "values", Short: "List the values of the fields that have fixed ones", Args: cobra.NoArgs, Example: "  awp schema values", RunE: action(c.listValues)},
		&cobra.Command{
			Use: "example TYPE", Short: "Print a valid file of a type", Args: cobra.ExactArgs(1), Example: "  awp schema example task",
			ValidArgsFunction: completeTypes, RunE: action(c.showExample),
		})
}

func completeTypes(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return schema.Types(), cobra.ShellCompDirectiveNoFileComp
}

func parseType(text string) (string, error) {
	short := map[string]string{"artifact": protocol.ArtifactType, "reputation": protocol.ProfileType, "contract": protocol.ContractType}
	name, err := protocol.Choice{Name: "type of file", Values: schema.Types()}.Parse(cmp.Or(short[text], text, " "))
	if err != nil {
		return "", invalid(err)
	}
	return name, nil
}

func (c *console) listSchemas(context.Context, []string) error {
	type entry struct {
		Type  string `json:"type"`
		Path  string `json:"path"`
		Title string `json:"title"`
	}
	var result struct {
		Types []entry `json:"types"`
	}
	for name, rules := range schema.All().Fields() {
		result.Types = append(result.Types, entry{name, rules.Text("description"), rules.Text("title")})
	}
	return respond(c, result, nil, func() {
		listing(c, result.Types, "", "TYPE PATH HOLDS", func(e entry) []string { return []string{e.Type, e.Path, e.Title} })
	})
}

func (c *console) showSchema(_ context.Context, args []string) error {
	name, err := parseType(args[0])
	rules := schema.All().At(name)
	return respond(c, rules.JSON(), err, func() {
		c.heading(fmt.Sprintf("%s: %s (%s)", name, rules.Text("title"), rules.Text("description")))
		var rows [][]string
		for key, rule := range rules.Fields("properties") {
			need := "optional"
			if slices.Contains(rules.Texts("required"), key) {
				need = "required"
			}
			rows = append(rows, []string{key, need, strings.TrimSuffix(schema.Wanted(rule)+": "+rule.Text("description"), ": ")})
		}
		c.table(rows)
	})
}

func (c *console) listValues(context.Context, []string) error {
	values := map[string][]string{
		"taskStatus": protocol.TaskStatus.Values, "projectStatus": protocol.ProjectStatus.Values, "provenanceAction": protocol.ProvenanceAction.Values,
		"priority": protocol.Priority.Values, "artifactType": schema.Types(), "contractStatus": protocol.ContractStatus.Values, "swarmStatus": protocol.SwarmStatus.Values,
	}
	return respond(c, values, nil, func() {
		listing(c, slices.Sorted(maps.Keys(values)), "", "FIELD VALUES", func(key string) []string { return []string{key, strings.Join(values[key], ", ")} })
	})
}

func (c *console) showExample(_ context.Context, args []string) error {
	name, err := parseType(args[0])
	if err != nil {
		return err
	}
	result := struct {
		Content string `json:"content"`
	}{schema.Example(name)}
	return respond(c, result, nil, func() { c.block("", "", result.Content) })
}
