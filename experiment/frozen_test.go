package experiment_test

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"sync/atomic"
	"testing"

	"github.com/awp/awp/experiment"
)

type counted struct {
	scripted
	calls atomic.Int32
}

func (c *counted) Reply(ctx context.Context, p experiment.Prompt) (experiment.Reply, error) {
	c.calls.Add(1)
	return c.scripted.Reply(ctx, p)
}

// The frozen society has a finished run, and one of a single cycle that stopped after 5 of its 8 calls.
func TestAFrozenSocietyOpensAndResumes(t *testing.T) {
	archive, err := zip.OpenReader("../conformance/testdata/format1/societies.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	manager := experiment.Manager{Dir: t.TempDir()}
	err = os.CopyFS(manager.Dir, archive)
	society, openErr := manager.Open("frozen")
	first, resultErr := manager.Result("frozen", "")
	stored, readErr := os.ReadFile(society.Path + "/metrics/" + first.ExperimentID + ".json")
	if err := cmp.Or(err, openErr, resultErr, readErr); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.MarshalIndent(first, "", "  "); string(again)+"\n" != string(stored) {
		t.Errorf("the finished run reads as %s", again)
	}

	model := new(counted)
	agents := []experiment.Agent{{ID: "agent-01", Model: model}, {ID: "agent-02", Model: model}}
	second, err := experiment.Orchestrator{Society: society, Agents: agents}.Run(t.Context(), 1)
	if err != nil || second.ExperimentID != society.UnfinishedRun || second.AggregateMetrics.OverallSuccessRate != 1 || model.calls.Load() != 3 {
		t.Errorf("after %d calls: %+v, %v", model.calls.Load(), second, err)
	}
}
