package api

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/awp/awp/cmd/internal/mcp"
	"github.com/awp/awp/workspace"
)

// These are the parts of OpenAPI 3.1 that the document uses.
type (
	document struct {
		OpenAPI    string                `json:"openapi"`
		Info       info                  `json:"info"`
		Servers    []server              `json:"servers"`
		Security   []map[string][]string `json:"security"`
		Paths      map[string]pathItem   `json:"paths"`
		Components components            `json:"components"`
	}
	info struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	}
	server struct {
		URL string `json:"url"`
	}
	components struct {
		Schemas         map[string]*schema        `json:"schemas"`
		SecuritySchemes map[string]securityScheme `json:"securitySchemes"`
	}
	securityScheme struct {
		Type   string `json:"type"`
		Scheme string `json:"scheme"`
	}
	pathItem struct {
		Get  *operation `json:"get,omitempty"`
		Post *operation `json:"post,omitempty"`
	}
	operation struct {
		ID         string          `json:"operationId"`
		Summary    string          `json:"summary"`
		Tags       []string        `json:"tags"`
		Parameters []parameter     `json:"parameters,omitempty"`
		Body       *body           `json:"requestBody,omitempty"`
		Responses  map[string]body `json:"responses"`
	}
	parameter struct {
		Name        string  `json:"name"`
		In          string  `json:"in"`
		Description string  `json:"description"`
		Schema      *schema `json:"schema"`
	}
	body struct {
		Description string           `json:"description,omitempty"`
		Required    bool             `json:"required,omitempty"`
		Content     map[string]media `json:"content"`
	}
	media struct {
		Schema *schema `json:"schema"`
	}
	schema = jsonschema.Schema
)

func reference(name string) *schema { return &schema{Ref: "#/components/schemas/" + name} }

func jsonBody(description, name string) body {
	return body{Description: description, Content: map[string]media{"application/json": {reference(name)}}}
}

func responses(success body) map[string]body {
	return map[string]body{"200": success, "default": jsonBody("A failure, with its code.", "Failure")}
}

// describe returns the OpenAPI document.
func describe(version string, routes []mcp.Route) (_ []byte, err error) {
	d := document{
		OpenAPI: "3.1.0", Info: info{"awp", version, "A shared workspace for AI agents. Each request acts as its token's agent."},
		Servers: []server{{"/"}}, Security: []map[string][]string{{"token": {}}}, Paths: map[string]pathItem{feedPath: {Get: feedOperation()}},
		Components: components{map[string]*schema{}, map[string]securityScheme{"token": {"http", "bearer"}}},
	}
	schemas := d.Components.Schemas
	for name, t := range map[string]reflect.Type{
		"Failure": reflect.TypeFor[errorBody](), "Change": reflect.TypeFor[workspace.Change](), "More": reflect.TypeFor[mcp.More](),
	} {
		if schemas[name], err = schemaOf(t); err != nil {
			return nil, err
		}
	}
	for _, route := range routes {
		words := strings.Split(route.Name, "_")
		for i, word := range words {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
		name := strings.Join(words, "")
		if schemas[name+"Request"], schemas[name+"Result"], err = schemasOf(route); err != nil {
			return nil, fmt.Errorf("%s: %w", route.Name, err)
		}
		o := &operation{
			ID: route.Name, Summary: route.Description, Tags: []string{"read"}, Body: new(jsonBody("", name+"Request")),
			Responses: responses(jsonBody("The result.", name+"Result")),
		}
		if o.Body.Required = true; route.Writes {
			o.Tags, o.Parameters = []string{"write"}, []parameter{
				{"Idempotency-Key", "header", "Makes the write happen once, however often it is sent.", &schema{Type: "string"}},
			}
		}
		d.Paths["/v1/"+route.Name] = pathItem{Post: o}
	}
	return json.MarshalIndent(d, "", "  ")
}

func texts() *schema { return &schema{Type: "array", Items: &schema{Type: "string"}} }

func feedOperation() *operation {
	return &operation{
		ID: "events", Summary: "Follow the changes, as server-sent events.", Tags: []string{"read"},
		Parameters: []parameter{
			{"after", "query", "Resume after this cursor, or give now to skip past changes. By default the feed starts with the first event.", &schema{Type: "string"}},
			{"Last-Event-ID", "header", "Resume after this cursor. This header overrides the parameter after.", &schema{Type: "string"}},
			{"path", "query", "Only these files or folders.", texts()},
			{"kind", "query", "Only these kinds of event. A prefix such as task matches task.claim too.", texts()},
			{"agent", "query", "Only what these agents did, by name or DID.", texts()},
		},
		Responses: responses(body{
			Description: "Each event's id is a cursor, and its data is a Change.",
			Content:     map[string]media{"text/event-stream": {&schema{Type: "string"}}},
		}),
	}
}

func schemasOf(route mcp.Route) (request, result *schema, err error) {
	request = route.Parameters.CloneSchemas()
	if result, err = schemaOf(route.Result); err != nil {
		return nil, nil, err
	}
	result.Type, result.Types = "object", nil
	if result.Properties == nil {
		result.Properties, result.AdditionalProperties = map[string]*schema{}, &schema{}
	}
	if result.Properties["notices"] = cmp.Or(result.Properties["notices"], texts()); route.IsPaged {
		result.Properties["more"] = reference("More")
		request.Properties["limit"].Description = fmt.Sprintf("items; by default %d", mcp.PageLength)
	}
	return request, result, nil
}

// schemaOf returns that of a type's JSON. A later release may add members to any object.
func schemaOf(t reflect.Type) (*schema, error) {
	special := map[reflect.Type]*schema{}
	noteSpecial(t, special)
	if special[t] != nil {
		return special[t], nil
	}
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special})
	if err == nil {
		open(s)
	}
	return s, err
}

// noteSpecial finds the types within one that encode themselves.
func noteSpecial(t reflect.Type, special map[reflect.Type]*schema) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		noteSpecial(t.Elem(), special)
	case t == reflect.TypeFor[time.Time]():
		special[t] = &schema{Type: "string", Format: "date-time"}
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		special[t] = &schema{Description: "any JSON"}
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		special[t] = &schema{Type: "string"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		special[t] = &schema{Type: "string", ContentEncoding: "base64"}
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		noteSpecial(t.Elem(), special)
	case kind == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				noteSpecial(field.Type, special)
			}
		}
	}
}

func open(s *schema) {
	if s == nil {
		return
	} else if s.AdditionalProperties != nil && s.AdditionalProperties.Not != nil {
		s.AdditionalProperties = nil
	}
	open(s.Items)
	open(s.AdditionalProperties)
	for _, property := range s.Properties {
		open(property)
	}
}
