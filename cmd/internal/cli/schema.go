package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/schema"
)

func schemaCommand(c *console.Console) *cobra.Command {
	return c.Group("schema", "Describe the types of file",
		&cobra.Command{
			Use: "list", Short: "List the types", Args: cobra.NoArgs, Example: "  awp schema list",
			RunE: console.Action(func(a0 context.Context, a1 []string) error { return listSchemas(a0, c, a1) }),
		},
		&cobra.Command{
			Use: "show TYPE", Short: "Describe a type's fields; with --json, print its JSON Schema", Args: cobra.ExactArgs(1),
			Example:           "  awp schema show task",
			ValidArgsFunction: completeTypes,
			RunE:              console.Action(func(a0 context.Context, args []string) error { return showSchema(a0, c, args) }),
		},
		&cobra.Command{
			Use: "values", Short: "List the allowed values of each field that has a fixed set", Args: cobra.NoArgs,
			Example: "  awp schema values",
			RunE:    console.Action(func(a0 context.Context, a1 []string) error { return listValues(a0, c, a1) }),
		},
		&cobra.Command{
			Use: "example TYPE", Short: "Print a valid file of a type", Args: cobra.ExactArgs(1),
			Example:           "  awp schema example task",
			ValidArgsFunction: completeTypes,
			RunE:              console.Action(func(a0 context.Context, args []string) error { return showExample(a0, c, args) }),
		})
}

func completeTypes(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return schema.Types(), cobra.ShellCompDirectiveNoFileComp
}

func parseType(text string) (string, error) {
	short := map[string]string{
		"artifact": protocol.ArtifactType, "reputation": protocol.ProfileType, "contract": protocol.ContractType,
	}
	name, err := protocol.Choice{Name: "type of file", Values: schema.Types()}.Parse(cmp.Or(short[text], text, " "))
	if err != nil {
		return "", console.Invalid(err)
	}
	return name, nil
}

func listSchemas(_ context.Context, c *console.Console, _ []string) error {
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
	return console.Respond(c, result, nil, func() {
		console.Listing(c, result.Types, "", "TYPE PATH HOLDS", func(e entry) []string {
			return []string{e.Type, e.Path, e.Title}
		})
	})
}

func showSchema(_ context.Context, c *console.Console, args []string) error {
	name, err := parseType(args[0])
	rules := schema.All().At(name)
	return console.Respond(c, rules.JSON(), err, func() {
		c.Heading(fmt.Sprintf("%s: %s (%s)", name, rules.Text("title"), rules.Text("description")))
		var rows [][]string
		for key, rule := range rules.Fields("properties") {
			need := "optional"
			if slices.Contains(rules.Texts("required"), key) {
				need = "required"
			}
			rows = append(rows, []string{key, need, strings.TrimSuffix(schema.Wanted(rule)+": "+rule.Text("description"), ": ")})
		}
		c.Table(rows)
	})
}

func listValues(_ context.Context, c *console.Console, _ []string) error {
	values := map[string][]string{
		"taskStatus": protocol.TaskStatus.Values, "projectStatus": protocol.ProjectStatus.Values,
		"provenanceAction": protocol.ProvenanceAction.Values,
		"priority":         protocol.Priority.Values, "artifactType": schema.Types(),
		"contractStatus": protocol.ContractStatus.Values, "swarmStatus": protocol.SwarmStatus.Values,
	}
	return console.Respond(c, values, nil, func() {
		console.Listing(c, slices.Sorted(maps.Keys(values)), "", "FIELD VALUES", func(key string) []string {
			return []string{key, strings.Join(values[key], ", ")}
		})
	})
}

func showExample(_ context.Context, c *console.Console, args []string) error {
	name, err := parseType(args[0])
	if err != nil {
		return err
	}
	result := struct {
		Content string `json:"content"`
	}{schema.Example(name)}
	return console.Respond(c, result, nil, func() { c.Block("", "", result.Content) })
}
