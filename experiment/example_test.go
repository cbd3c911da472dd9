package experiment_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/awp/awp/experiment"
)

// scripted stands in for provider.OpenAI("gpt-6-luna"), and shows all that a model must do.
type scripted struct{}

func (scripted) Name() string { return "scripted" }

func (scripted) Reply(_ context.Context, p experiment.Prompt) (experiment.Reply, error) {
	call := experiment.Call{Name: "awp_artifact_write", Arguments: `{"slug":"notes","content":"What I found."}`}
	switch first := p.Tools[0].Name; {
	case first == "state_forecast":
		call = experiment.Call{Name: first, Arguments: `{"probability":0.9}`}
	case first == "submit_evaluation":
		call = experiment.Call{Name: first, Arguments: `{"accuracy":0.8,"clarity":0.8,"completeness":0.6,"thoroughness":0.6}`}
	case len(p.Turns) > 0:
		return experiment.Reply{Text: "Done."}, nil
	}
	return experiment.Reply{Calls: []experiment.Call{call}}, nil
}

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "societies")
	defer os.RemoveAll(dir)

	manifesto, err := experiment.ParseManifesto("examples/observatory.md")
	if err != nil {
		log.Panic(err)
	}
	society, err := experiment.Manager{Dir: dir}.Create(ctx, "my-experiment", manifesto, 3, nil)
	if err != nil {
		log.Panic(err)
	}
	var agents []experiment.Agent
	for _, folder := range society.Agents {
		agents = append(agents, experiment.Agent{ID: filepath.Base(folder), Model: scripted{}})
	}
	result, err := experiment.Orchestrator{Manifesto: manifesto, Society: society, Agents: agents}.Run(ctx, 2)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("Success rate: %.0f%%\n", 100*result.AggregateMetrics.OverallSuccessRate)
	// Output: Success rate: 100%
}
