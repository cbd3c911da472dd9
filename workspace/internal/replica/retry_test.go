package replica_test

import (
	"testing"

	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/overview"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
	"github.com/awp/awp/workspace/internal/tasks"
	"github.com/awp/awp/workspace/internal/workspacetest"
)

// A daemon can die after an event is durable and before it has answered. The caller then sends the same request again.
func TestARetryCountsOnce(t *testing.T) {
	w := workspacetest.New(t)
	for name, input := range map[string]any{
		"project.create": tasks.ProjectRequest{Slug: "p"},
		"reputation.signal": profiles.SignalRequest{
			Slug: "bot", Dimension: "d", AgentDID: "did:example:bot", AgentName: "Bot",
		},
		"agent.add": cluster.AgentRequest{Name: "Scout"},
	} {
		req := socket.Request{Operation: name, ID: op.NewID(w.Now())}
		req.Input, _ = wire.Encoder.Marshal(input)
		var outputs [2]string
		var events [2]uint64
		for i := range outputs {
			res, err := replica.Perform(t.Context(), w, req, op.Writes)
			status, statusErr := overview.StatusOp.Call(t.Context(), w, op.None{})
			if err != nil || res.Error != nil || statusErr != nil {
				t.Fatalf("%s, attempt %d: %v %v %v", name, i, err, res.Error, statusErr)
			}
			outputs[i], events[i] = string(res.Output), status.Journal.Events
		}
		if outputs[0] != outputs[1] || events[0] != events[1] {
			t.Errorf("%s: the retry gave %q at %d events, and the first %q at %d",
				name, outputs[1], events[1], outputs[0], events[0])
		}
	}
}

func TestADaemonRefusesAFieldThatItDoesNotKnow(t *testing.T) {
	w := workspacetest.New(t)
	req := socket.Request{Operation: "project.create", ID: op.NewID(w.Now())}
	req.Input, _ = wire.Encoder.Marshal(struct {
		tasks.ProjectRequest
		FromALaterRelease bool
	}{tasks.ProjectRequest{Slug: "p"}, true})
	res, err := replica.Perform(t.Context(), w, req, op.Writes)
	if err != nil || res.Error == nil || res.Error.Code != op.CodeNewerRelease ||
		home.Present(home.Of(w).Absolute("projects/p.md")) {
		t.Fatalf("got %v, %v", res.Error, err)
	}
}
