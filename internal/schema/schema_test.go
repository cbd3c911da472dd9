package schema_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/schema"
	_ "github.com/awp/awp/workspace" // whose areas add their types
)

func faults(t *testing.T, name, file string) []schema.Fault {
	d, err := frontmatter.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Check(name, d.Node)
}

func TestExamplesAreValid(t *testing.T) {
	for _, name := range schema.Types() {
		file := schema.Example(name)
		if name == "workspace" {
			file = "---\n" + file + "---\n"
		}
		if found := faults(t, name, file); len(found) > 0 {
			t.Errorf("%s: %v", name, found)
		}
	}
}

func TestFaultsHaveCures(t *testing.T) {
	for line, want := range map[string]struct {
		cure     string
		readable bool
	}{
		"deadline: 2026-04-01":      {},
		"assignee: 2024":            {},
		"deadline: April 1st, 2026": {"write 2026-04-01", true},
		"deadline: 04/05/2026":      {"write the one that you mean", false},
		"deadline:":                 {"write a time like", true},
		"status: In Progress":       {"write in-progress", true},
		"status: pendng":            {"did you mean pending?", false},
		"deadline: true":            {"write it as", false},
		"tags: a, b":                {"write a list", true},
		"assigneeSlug: ../x":        {"write text like research-bot", false},
	} {
		file := strings.Replace(schema.Example("task"), "status: pending\n", "", strings.Count(line, "status:"))
		found := faults(t, "task", strings.Replace(file, "---\n", "---\n"+line+"\n", 1))
		if want.cure == "" && len(found) == 0 {
			continue
		}
		if len(found) != 1 || want.cure == "" || !strings.HasPrefix(found[0].Cure, want.cure) || found[0].Readable != want.readable {
			t.Errorf("%s: got %+v, want %+v", line, found, want)
		}
	}
}

// A whole validator is the judge, but for the numbers and booleans that are read as text.
func TestCheckAgreesWithAValidator(t *testing.T) {
	field, compared := regexp.MustCompile(`(?m)^[ -]*"?\w+"?:(.*?),?$`), 0
	for _, name := range schema.Types() {
		compiler, file := jsonschema.NewCompiler(), schema.Example(name)
		compiler.AssertFormat()
		rules, _ := jsonschema.UnmarshalJSON(bytes.NewReader(schema.All().JSON(name)))
		if err := compiler.AddResource(name, rules); err != nil {
			t.Fatal(err)
		}
		validator := compiler.MustCompile(name)
		if name == "workspace" {
			file = "---\n" + file + "---\n"
		}
		for _, at := range field.FindAllStringSubmatchIndex(file, -1) {
			variants := []string{file[:at[0]] + file[at[1]:], file[:at[0]] + strings.Replace(file[at[0]:], ":", "x:", 1)}
			for _, value := range []string{"''", "Odd text", "[]", "[[a]]", "{}", "null", "-1", "1.5", "true"} {
				variants = append(variants, file[:at[2]]+" "+value+file[at[3]:])
			}
			for _, variant := range variants {
				d, err := frontmatter.Parse([]byte(variant))
				if err != nil {
					continue
				}
				instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(d.JSON()))
				verdict := validator.Validate(instance)
				tolerated := regexp.MustCompile(`got (number|boolean), want string$`).MatchString(fmt.Sprint(verdict)) && !strings.Contains(file[at[2]:at[3]], "2026-04-30")
				if compared++; (len(schema.Check(name, d.Node)) == 0) != (verdict == nil || tolerated) {
					t.Errorf("%v, but the validator says %v of\n%s", schema.Check(name, d.Node), verdict, variant)
				}
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d files were compared", compared)
	}
}
