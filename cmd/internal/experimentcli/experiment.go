// Package experimentcli is the command line of awp-experiment.
package experimentcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/experiment"
)

// Providers make a model from its name, or from none their default.
type Providers map[string]func(model string) (experiment.Model, error)

// lab is the console of awp-experiment.
type lab struct {
	c *console.Console
	experiment.Manager
	providers Providers
}

// Run runs the awp-experiment command, and returns its exit code.
func Run(args []string, providers Providers) int {
	l := &lab{c: console.New(), providers: providers}
	root := l.c.Root("awp", "Run societies of agents under a manifesto; awp hands these commands to "+experimentProgram)
	root.Example = "  awp experiment list"
	for i, commands := range [][]*cobra.Command{
		{
			l.c.Group("society", "Make a society", l.createCommand()), l.runCommand(false), l.runCommand(true), l.listCommand(),
			l.showCommand(), l.compareCommand(),
		},
		l.manifestoCommands(), l.statusCommands(),
	} {
		group := l.c.Group(experimentGroups[i][0], experimentGroups[i][1], commands...)
		if root.AddCommand(group); group.Name() != "manifesto" {
			group.PersistentFlags().StringVar(&l.Dir, "dir", "societies", "the `DIR` that holds the societies")
		}
	}
	return l.c.Execute(root, args)
}

func (l *lab) createCommand() *cobra.Command {
	var path, output string
	var agents int
	var seed int64
	cmd := &cobra.Command{
		Use: "create", Short: "Make a society: one workspace, with a key for each agent", Args: cobra.NoArgs,
		Example: "  awp experiment society create --manifesto MANIFESTO.md --agents 3 --seed 42",
	}
	cmd.RunE = console.Action(func(ctx context.Context, _ []string) error {
		m, err := experiment.ParseManifesto(path)
		if err != nil {
			return err
		}
		given := &seed
		if !cmd.Flags().Changed("seed") {
			given = nil
		}
		s, err := experiment.Manager{Dir: cmp.Or(output, l.Dir)}.Create(ctx, "", m, agents, given)
		return console.Respond(l.c, s, err, func() {
			l.c.Fields("Society", s.ID, "Folder", s.Path, "Agents", strconv.Itoa(agents), "Seed", fmt.Sprint(*s.Seed))
			l.c.Warn(append(m.Faults, m.Warnings...)...)
			if dir := cmp.Or(output, l.Dir); dir != "societies" {
				path += " --dir " + dir
			}
			l.c.Notice(fmt.Sprintf("To run it: awp experiment run --society %s --cycles 5 --manifesto %s", s.ID, path))
		})
	})
	cmd.Flags().StringVarP(&path, "manifesto", "m", "", "the manifesto's `FILE`")
	cmd.Flags().IntVarP(&agents, "agents", "a", 0, "how many agents the society has")
	cmd.Flags().Int64VarP(&seed, "seed", "s", 0, "the random seed that decides the tasks and who gets them (default: awp chooses one)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the same as --dir")
	console.Require(cmd, "manifesto", "agents")
	return cmd
}

func (l *lab) runCommand(single bool) *cobra.Command {
	var id, path, provider, modelName string
	o, cycles := experiment.Orchestrator{Notify: l.c.Notice, Progress: l.c.Meter.Show}, 1
	cmd := &cobra.Command{
		Use: "run", Short: "Run a society for some cycles, or finish a run that was interrupted", Args: cobra.NoArgs,
		Example: "  awp experiment run --society manifesto-x-123 --cycles 5 --manifesto MANIFESTO.md --provider anthropic",
		RunE: console.Action(func(ctx context.Context, _ []string) error {
			open := l.providers[strings.ToLower(provider)]
			if open == nil {
				return console.Invalid(fmt.Errorf("there is no provider %q; use openai or anthropic", provider))
			}
			model, err := open(modelName)
			if err != nil {
				return err
			}
			society, err := l.Open(id)
			if err != nil {
				return err
			}
			manifesto, err := experiment.ParseManifesto(path)
			if err != nil {
				return err
			}
			for _, folder := range society.Agents {
				o.Agents = append(o.Agents, experiment.Agent{ID: filepath.Base(folder), Model: model})
			}
			o.Society, o.Manifesto, o.OnCycle, o.MixModels = society, manifesto, l.reportCycle, modelName != ""
			result, err := o.Run(ctx, cycles)
			if ctx.Err() != nil || errors.Is(err, experiment.ErrUnusable) {
				l.c.Notice("The same command resumes this run.")
			}
			return console.Respond(l.c, result, err, func() { l.printResult(society, result) })
		}),
	}
	f := cmd.Flags()
	f.StringVarP(&id, "society", "s", "", "the society's `ID`")
	f.StringVarP(&path, "manifesto", "m", "", "the manifesto's `FILE`")
	f.StringVar(&provider, "provider", "openai", "openai or anthropic")
	f.StringVar(&modelName, "model", "", "the `MODEL` of every agent (default: gpt-6-luna, or claude-sonnet-4-6)")
	f.IntVar(&o.Concurrency, "concurrency", 4, "how many model calls may run at once")
	f.Int64Var(&o.TokenBudget, "token-budget", 0,
		"stop the run once its model calls have used `N` tokens; the run can be resumed")
	f.DurationVar(&o.Timeout, "timeout", 0,
		"how long a call may take, with its retries (default: $AWP_MODEL_TIMEOUT, else 2m)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if text := os.Getenv("AWP_MODEL_TIMEOUT"); text != "" && !f.Changed("timeout") {
			return f.Set("timeout", text)
		}
		return nil
	}
	if console.Require(cmd, "society", "manifesto"); single {
		cmd.Use, cmd.Short, cmd.Example = "cycle", "Run a society for one cycle", "  awp experiment cycle --society manifesto-x-123 --manifesto MANIFESTO.md"
	} else {
		f.IntVarP(&cycles, "cycles", "c", 0, "how many cycles the run has in all")
		console.Require(cmd, "cycles")
	}
	return cmd
}

func (l *lab) reportCycle(c experiment.Cycle) {
	l.c.Notice(fmt.Sprintf("Cycle %d: %d of %s succeeded, with %d tokens.",
		c.CycleNumber, c.Metrics.TasksSucceeded, console.Count(c.Metrics.TasksAttempted, "task"), c.Metrics.TotalTokens))
	for _, t := range c.TasksExecuted {
		if t.Result.Error != "" {
			l.c.Notice(fmt.Sprintf("  %s failed %s: %.200s", t.AgentID, t.ContractID, console.Harmless(t.Result.Error)))
		} else if t.Evaluation != nil && t.Evaluation.Error != "" {
			l.c.Notice(fmt.Sprintf("  %s was not evaluated: %.200s", t.ContractID, console.Harmless(t.Evaluation.Error)))
		}
	}
}

func (l *lab) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the societies", Args: cobra.NoArgs, Example: "  awp experiment list",
		RunE: console.Action(func(context.Context, []string) error {
			societies, err := l.List()
			if err != nil {
				l.c.Warn(err.Error())
			}
			return console.Respond(l.c, append([]experiment.Society{}, societies...), nil, func() {
				console.Listing(l.c, societies, "No societies; make one with awp experiment society create.",
					"SOCIETY MANIFESTO STATUS AGENTS CYCLES CREATED", func(s experiment.Society) []string {
						return []string{
							s.ID, s.ManifestoID, string(s.Status), strconv.Itoa(len(s.Agents)), strconv.Itoa(s.CurrentCycle),
							console.LocalTime(s.CreatedAt),
						}
					})
			})
		}),
	}
}

func (l *lab) statusCommands() (commands []*cobra.Command) {
	for _, c := range []struct {
		verb, summary string
		status        experiment.Status
	}{
		{"pause", "Pause a society; a run in progress stops after its current cycle", experiment.Paused},
		{"resume", "Let a paused society run again", experiment.Active},
		{"archive", "End a society permanently; its files and results stay", experiment.Archived},
	} {
		commands = append(commands, &cobra.Command{
			Use: c.verb + " ID", Short: c.summary, Args: cobra.ExactArgs(1),
			Example: "  awp society " + c.verb + " manifesto-x-123",
			RunE: console.Action(func(ctx context.Context, args []string) error {
				s, err := l.SetStatus(ctx, args[0], c.status)
				return console.Respond(l.c, s, err, func() { l.c.Line("%s is %s.", s.ID, s.Status) })
			}),
		})
	}
	return commands
}
