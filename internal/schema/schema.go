// Package schema has the JSON Schema of each type of file, and checks frontmatter against it.
package schema

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema" // the validators that list every fault add milliseconds to each command's start

	"github.com/awp/awp/internal/frontmatter"
)

//go:embed schemas.yaml
var source string

// Add takes further types, as a YAML mapping that may use the parts of schemas.yaml. It comes before any other call.
func Add(types string) { added = append(added, types) }

var added []string

// All returns the schemas, as a mapping by type. Each has a title, and its files' place as its description.
var All = sync.OnceValue(func() frontmatter.Node {
	further := strings.ReplaceAll("\n"+strings.Join(added, ""), "\n", "\n  ")
	d, err := frontmatter.Parse([]byte("---\n" + source + further + "\n---\n"))
	if err != nil {
		panic(err)
	}
	return d.At("types")
})

// Types returns the names of the types.
func Types() (names []string) {
	for name := range All().Fields() {
		names = append(names, name)
	}
	return names
}

// keywords are those of the schemas that judge a value without going into it.
var keywords = []string{"type", "const", "enum", "pattern", "minimum", "maximum", "minLength", "minItems"}

// assertions holds a validator for each keyword's value in the schemas.
var assertions = sync.OnceValue(func() map[frontmatter.Node]*jsonschema.Resolved {
	all := map[frontmatter.Node]*jsonschema.Resolved{}
	var gather func(rule frontmatter.Node)
	gather = func(rule frontmatter.Node) {
		for key, value := range rule.Fields() {
			switch {
			case slices.Contains(keywords, key) && all[value] == nil:
				all[value] = compile(fmt.Appendf(nil, "{%q: %s}", key, value.JSON()))
			case key == "items", key == "additionalProperties":
				gather(value)
			case key == "properties":
				for _, inner := range value.Fields() {
					gather(inner)
				}
			}
		}
	}
	for _, schema := range All().Fields() {
		gather(schema)
	}
	return all
})

func compile(source []byte) *jsonschema.Resolved {
	var schema jsonschema.Schema
	err := json.Unmarshal(source, &schema)
	resolved, resolveErr := schema.Resolve(nil)
	if err = cmp.Or(err, resolveErr); err != nil {
		panic(err)
	}
	return resolved
}

func brokenKeyword(rule frontmatter.Node, value any) string {
	for _, keyword := range keywords {
		if assertion := assertions()[rule.At(keyword)]; assertion != nil && assertion.Validate(value) != nil {
			return keyword
		}
	}
	return ""
}
