// Package recipes is a made-up area, and the smallest example of a whole one.
package recipes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

const schemas = `
recipe:
  title: How to make something
  description: recipes/SLUG.md
  type: object
  required: [awp, type, id]
  properties: {awp: *awp, type: {const: recipe}, id: *text, serves: *positive}
`

var (
	files  = filing.Place{Folder: "recipes", Type: "recipe", Noun: "recipe"}
	counts = listing.Read("recipes", files, read)
	bySlug = collection.New("recipe", "awp recipe list", func(slug string) string { return "recipes/" + slug + ".md" }, read)
)

func init() {
	projection.Register(projection.Area{
		Kinds: []projection.Kind{projection.KindOf[step]()}, Places: []filing.Place{files},
		Schemas: schemas, Indexes: []projection.Index{counts.Index},
	})
}

// Recipe is what a file holds, in brief.
type Recipe struct {
	Slug  string `json:"slug"`
	Steps int    `json:"steps"`
}

func read(path string, content []byte) Recipe {
	return Recipe{protocol.SlugOf(path), strings.Count(string(content), "\n- ")}
}

// step is the area's one kind of event.
type step struct {
	Path string `cbor:"1,keyasint"`
	Text string `cbor:"2,keyasint"`
}

func (step) Kind() string       { return "recipe.step" }
func (s step) Target() string   { return s.Path }
func (s step) Describe() string { return fmt.Sprintf("added %q to %s", s.Text, s.Path) }

func (s step) Check() error {
	if !files.Holds(s.Path) || s.Text == "" || strings.Contains(s.Text, "\n") {
		return errors.New("a step is one line of a recipe")
	}
	return nil
}

func (s step) Apply(f *projection.File, _ projection.Step) {
	if !f.Exists {
		f.Exists, f.Content = true, frontmatter.New(protocol.Header(files.Type).Text("id", filing.IDOf(s.Path)), "")
	}
	f.Content = fmt.Appendf(slices.Clip(f.Content), "- %s\n", s.Text)
}

// StepRequest is the request of AddStepOp.
type StepRequest struct {
	Slug string `json:"slug"`
	Text string `json:"text" flag:"-t required" jsonschema:"what to do"`
}

// AddStepOp adds a step to a recipe, which it makes if it must.
var AddStepOp = replica.Mutation("recipe.step",
	func(tx *replica.Txn, req StepRequest) (replica.Changes, error) {
		entry, err := bySlug.Find(tx, req.Slug)
		return replica.Changes{step{entry.ID.Path, req.Text}}, err
	},
	func(_ *replica.Txn, made replica.Applied) (Recipe, error) { return bySlug.Parse(made.File), nil }).
	Command("recipe step SLUG", "Add a step", "soup --text 'Boil water.'").
	Tool("recipe_step", "Add a step to a recipe.")

// RecipesOp lists them.
var RecipesOp = replica.Query("recipe.list", func(tx *replica.Txn, _ op.None) ([]Recipe, error) {
	return collection.All(tx, counts)
}).
	Command("recipe list", "List the recipes")
