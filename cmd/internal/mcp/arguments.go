package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

// accept returns a call's arguments as the tool's types have them, and a notice for each that it has no use for.
func (t *tool) accept(arguments json.RawMessage) (_ json.RawMessage, notices []string, err error) {
	arguments = json.RawMessage(fitted(t.schema, gjson.ParseBytes(arguments)))
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	given := map[string]any{}
	if err := json.Unmarshal(arguments, &given); err != nil {
		return nil, nil, invalidArguments(err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if t.schema.Properties[name] != nil || name == wholeParameter {
			continue
		}
		// The decoder would take a name that differs only in case for the parameter.
		if meant := t.misspelt(name); meant != "" && (given[meant] == nil || strings.EqualFold(name, meant)) {
			return nil, nil, invalidArguments(fmt.Errorf("the tool has no parameter %.60q; did you mean %s?", name, meant))
		}
		notices = append(notices, fmt.Sprintf("The parameter %.60q is unknown, and was not used.", name))
	}
	if err := t.resolved.Validate(given); err != nil {
		return nil, nil, invalidArguments(err)
	}
	return arguments, notices, nil
}

// misspelt returns the parameter that an unknown name seems to stand for, or "". Other names pass, as some clients add
// their own.
func (t *tool) misspelt(name string) string {
	known := slices.Sorted(maps.Keys(t.schema.Properties))
	for _, parameter := range known {
		if len(name) > 3 && strings.HasPrefix(strings.ToLower(parameter), strings.ToLower(name)) {
			return parameter
		}
	}
	return protocol.Nearest(name, known)
}

// fitted returns a value as JSON of the schema's type, if it has only one meaning there, and otherwise as it is.
// It returns "" for what models send in the place of a value that they leave out.
func fitted(schema *jsonschema.Schema, given gjson.Result) string {
	if schema == nil || schema.Type == "" {
		return given.Raw
	} else if given.Type == gjson.Null {
		return ""
	}
	switch schema.Type {
	case "string":
		return fittedText(given)
	case "array":
		if given.Str == "null" {
			return ""
		}
		return fittedList(schema.Items, given)
	}
	return fittedOther(schema, given)
}

// fittedOther is for the types that a model may have written out inside a text.
func fittedOther(schema *jsonschema.Schema, given gjson.Result) string {
	value := given
	if text := strings.TrimSpace(given.Str); given.Type == gjson.String && text == "" {
		return ""
	} else if schema.Type == "boolean" && gjson.Valid(strings.ToLower(text)) {
		value = gjson.Parse(strings.ToLower(text))
	} else if gjson.Valid(text) {
		value = gjson.Parse(text)
	}
	isNumber := value.Type == gjson.Number
	isWhole := isNumber && value.Num == math.Trunc(value.Num) && math.Abs(value.Num) < 1<<53
	switch {
	case schema.Type == "object" && value.IsObject():
		return fittedObject(schema, value)
	case schema.Type == "boolean" && (value.IsBool() || isNumber && (value.Num == 0 || value.Num == 1)):
		return strconv.FormatBool(value.Bool())
	case (schema.Type == "integer" || schema.Type == "number") && isWhole:
		return strconv.FormatInt(int64(value.Num), 10)
	case schema.Type == "number" && isNumber:
		return value.Raw
	}
	return given.Raw
}

func fittedText(given gjson.Result) string {
	if given.Type == gjson.Number {
		return `"` + given.Raw + `"`
	} else if items := given.Array(); given.IsArray() && len(items) == 1 && items[0].Type == gjson.String {
		return items[0].Raw
	}
	return given.Raw
}

func fittedList(item *jsonschema.Schema, given gjson.Result) string {
	if text := strings.TrimSpace(given.Str); gjson.Valid(text) && strings.ContainsAny(text[:1], "[{") {
		given = gjson.Parse(text)
	} else if given.Type == gjson.String && (text == "" || strings.Contains(text, ",") || startsList(text)) {
		return given.Raw // it could be none, one or several
	}
	var items []string
	for _, each := range given.Array() { // which makes a list of a single value
		if value := fitted(item, each); value != "" {
			items = append(items, value)
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}

func startsList(text string) bool {
	return strings.HasPrefix(text, `["`) || strings.HasPrefix(text, "['")
}

// fittedObject keeps the members in their order, which a list of scores needs.
func fittedObject(schema *jsonschema.Schema, given gjson.Result) string {
	var members []string
	given.ForEach(func(key, member gjson.Result) bool {
		inner := schema.Properties[key.Str]
		if name := respelt(schema, key.Str); inner == nil && name != "" && !given.Get(name).Exists() {
			key.Raw, inner = `"`+name+`"`, schema.Properties[name]
		}
		if inner == nil {
			inner = schema.AdditionalProperties
		}
		if value := fitted(inner, member); value != "" && (value != "null" || inner != nil) {
			members = append(members, key.Raw+":"+value)
		}
		return true
	})
	return "{" + strings.Join(members, ",") + "}"
}

var separators = strings.NewReplacer("_", "", "-", "")

// respelt returns the property that a name is in another style, as projectSlug is project_slug, or "".
func respelt(schema *jsonschema.Schema, name string) string {
	for property := range schema.Properties {
		if strings.EqualFold(separators.Replace(property), separators.Replace(name)) {
			return property
		}
	}
	return ""
}

func invalidArguments(err error) error {
	cause := strings.NewReplacer("validating root: ", "", "<invalid reflect.Value>", "null").Replace(err.Error())
	return &workspace.Error{
		Code: workspace.CodeInvalid, Message: fmt.Sprintf("the arguments do not fit the tool: %.300s", cause),
	}
}
