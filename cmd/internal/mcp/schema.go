package mcp

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace/table"
)

// prepare makes its schema from its request.
func (t *tool) prepare() {
	schema, err := jsonschema.ForType(t.request, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():   {},
		reflect.TypeFor[reputation.Scores](): {Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "number"}},
	}})
	if err != nil {
		panic(err)
	}
	// Some clients cannot read an object without properties.
	if schema.AdditionalProperties = nil; schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	if schema.Required = append(schema.Required, t.required...); len(t.lists) > 0 {
		schema.Properties["offset"] = &jsonschema.Schema{Type: "integer"}
		schema.Properties["limit"] = &jsonschema.Schema{Type: "integer", Description: "items; by default what fits in 16 KB"}
	}
	if t.number != "" {
		schema.Properties[t.number].Types = []string{"number"}
	}
	if !t.traits.Has(table.Writes) {
		schema.Properties["resume"] = &jsonschema.Schema{Type: "integer"}
	}
	t.schema = portable(schema)
	if t.resolved, err = t.schema.Resolve(nil); err != nil {
		panic(err)
	}
}

// portable takes out what makes some clients drop every tool: a list of types, or a schema that is written as true.
func portable(schema *jsonschema.Schema) *jsonschema.Schema {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	} else if reflect.ValueOf(*schema).IsZero() {
		schema.Description = "any JSON"
	}
	for _, property := range schema.Properties {
		portable(property)
	}
	if schema.Items != nil {
		portable(schema.Items)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Not == nil {
		portable(schema.AdditionalProperties)
	}
	return schema
}

func (t *tool) listing(omitted []string) *sdk.Tool {
	schema := *t.schema
	schema.Properties = maps.Clone(schema.Properties)
	maps.DeleteFunc(schema.Properties, func(name string, _ *jsonschema.Schema) bool { return slices.Contains(omitted, name) })
	hints := &sdk.ToolAnnotations{
		ReadOnlyHint: !t.traits.Has(table.Writes), OpenWorldHint: new(t.traits.Has(table.Outward)),
	}
	if !hints.ReadOnlyHint {
		hints.DestructiveHint = new(false) // a write adds to the journal, which keeps every version
	}
	return &sdk.Tool{Name: prefix + t.name, Description: t.description, InputSchema: &schema, Annotations: hints}
}
