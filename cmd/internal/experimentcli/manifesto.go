package experimentcli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/experiment"
	"github.com/awp/awp/wap"
)

func (l *lab) manifestoCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use: "validate FILE", Short: "Check a manifesto, and list the parts that a run cannot evaluate", Args: cobra.ExactArgs(1),
		Example: "  awp manifesto validate MANIFESTO.md",
		RunE: console.Action(func(_ context.Context, args []string) error {
			m, err := experiment.ParseManifesto(args[0])
			if err == nil && len(m.Faults) > 0 {
				err = console.Invalid(errors.New(args[0] + " is not valid:\n  " + strings.Join(m.Faults, "\n  ")))
			}
			antiPatterns, criteria := m.NotEvaluated()
			return console.Respond(l.c, struct {
				Valid        bool     `json:"valid"`
				NotEvaluated []string `json:"notEvaluated,omitempty"`
				Warnings     []string `json:"warnings,omitempty"`
			}{true, append(antiPatterns, criteria...), m.Warnings}, err, func() {
				l.c.Line("%s is valid.", m.ID)
				l.c.List("Ignored:", m.Warnings)
				l.c.List("Anti-patterns that awp cannot detect:", antiPatterns)
				l.c.List("Success criteria that awp cannot measure, or that have neither a threshold nor a direction:", criteria)
			})
		}),
	}, {
		Use: "show FILE", Short: "Print a manifesto's settings, with the defaults filled in", Args: cobra.ExactArgs(1),
		Example: "  awp manifesto show MANIFESTO.md",
		RunE: console.Action(func(_ context.Context, args []string) error {
			m, err := experiment.ParseManifesto(args[0])
			return console.Respond(l.c, m, err, func() { l.c.Table(settingsOf(m)) })
		}),
	}, {
		Use: "diff A B", Short: "List the settings in which two manifestos differ", Args: cobra.ExactArgs(2),
		Example: "  awp manifesto diff careful.md swift.md",
		RunE: console.Action(func(_ context.Context, args []string) error {
			a, err := experiment.ParseManifesto(args[0])
			if err != nil {
				return err
			}
			b, err := experiment.ParseManifesto(args[1])
			differences := differencesOf(settingsOf(a), settingsOf(b))
			return console.Respond(l.c, differences, err, func() {
				console.Listing(l.c, differences, "Their settings are the same.", "SETTING A B", func(d difference) []string {
					return []string{d.Setting, d.A, d.B}
				})
			})
		}),
	}}
}

// settingsOf returns each value with its path, in which a list's item goes by its id if it has one.
func settingsOf(m experiment.Manifesto) (rows [][]string) {
	var visit func(path string, value gjson.Result)
	visit = func(path string, value gjson.Result) {
		if value.Type != gjson.JSON {
			rows = append(rows, []string{path[1:], value.String()})
			return
		}
		value.ForEach(func(key, field gjson.Result) bool {
			if isItemsID := key.Str == "id" && path != ""; !isItemsID {
				visit(path+"."+cmp.Or(key.Str, field.Get("id").Str, key.String()), field)
			}
			return true
		})
	}
	visit("", gjson.ParseBytes(wap.JSON(m)))
	return rows
}

type difference struct {
	Setting string `json:"setting"`
	A       string `json:"a,omitempty"`
	B       string `json:"b,omitempty"`
}

func differencesOf(a, b [][]string) []difference {
	all, at := []difference{}, map[string]int{}
	for _, row := range a {
		at[row[0]], all = len(all), append(all, difference{Setting: row[0], A: row[1]})
	}
	for _, row := range b {
		if i, inBoth := at[row[0]]; inBoth {
			all[i].B = row[1]
		} else {
			all = append(all, difference{Setting: row[0], B: row[1]})
		}
	}
	return slices.DeleteFunc(all, func(d difference) bool { return d.A == d.B })
}
