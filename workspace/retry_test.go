package workspace

import (
	"testing"

	"github.com/awp/awp/internal/wire"
)

// A daemon can die after an event is durable and before it has answered. The caller then sends the same request again.
func TestARetryCountsOnce(t *testing.T) {
	w := newWorkspace(t)
	for name, input := range map[string]any{
		"project.create":    ProjectRequest{Slug: "p"},
		"reputation.signal": SignalRequest{Slug: "bot", Dimension: "d", AgentDID: "did:example:bot", AgentName: "Bot"},
		"agent.add":         AgentRequest{Name: "Scout"},
	} {
		req := request{Operation: name, ID: newID()}
		req.Input, _ = wire.Encoder.Marshal(input)
		var outputs [2]string
		var events [2]uint64
		for i := range outputs {
			res, err := w.perform(t.Context(), req, needsReplica)
			status, statusErr := w.Status(t.Context())
			if err != nil || res.Error != nil || statusErr != nil {
				t.Fatalf("%s, attempt %d: %v %v %v", name, i, err, res.Error, statusErr)
			}
			outputs[i], events[i] = string(res.Output), status.Journal.Events
		}
		if outputs[0] != outputs[1] || events[0] != events[1] {
			t.Errorf("%s: the retry gave %q at %d events, and the first %q at %d", name, outputs[1], events[1], outputs[0], events[0])
		}
	}
}

func TestADaemonRefusesAFieldThatItDoesNotKnow(t *testing.T) {
	w := newWorkspace(t)
	req := request{Operation: "project.create", ID: newID()}
	req.Input, _ = wire.Encoder.Marshal(struct {
		ProjectRequest
		FromALaterRelease bool
	}{ProjectRequest{Slug: "p"}, true})
	res, err := w.perform(t.Context(), req, needsReplica)
	if err != nil || res.Error == nil || res.Error.Code != CodeNewerRelease || present(w.absolute("projects/p.md")) {
		t.Fatalf("got %v, %v", res.Error, err)
	}
}
