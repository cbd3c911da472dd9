package cluster_test

import (
	"testing"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/workspacetest"
)

// reconnect has the daemon replace its node, as it does when the hubs change. A second call changes nothing.
func reconnect(j *replica.Job) error {
	return cluster.ServeHub(j, cluster.Endpoints{WebSocket: new("127.0.0.1:0")}, false)
}

var interrupted = map[string]func(*replica.Job) error{
	"sync": func(j *replica.Job) error {
		return cluster.WithNode(j.Ctx, j, func(node *sync.Node) error {
			if err := reconnect(j); err != nil {
				return err
			}
			return node.Sync(j.Ctx, cluster.HubPatience)
		})
	},
	"claim": func(j *replica.Job) error {
		return cluster.WithArbiter(j, cluster.ClaimPatience, func(rule cluster.Arbiter) error {
			if err := reconnect(j); err != nil {
				return err
			}
			_, err := rule(lease.Request{Action: lease.Claim, Name: "projects/p/tasks/t.md", ID: j.ID, TTL: lease.DefaultTTL})
			return err
		})
	},
}

var interruptedOp = replica.Define("interrupted", op.Writes|op.NeedsDaemon, func(j *replica.Job, call string) (op.None, error) {
	return op.None{}, interrupted[call](j)
})

func TestACallOutlastsAChangeOfTheHubs(t *testing.T) {
	for call := range interrupted {
		t.Run(call, func(t *testing.T) {
			w := workspacetest.New(t)
			t.Cleanup(workspacetest.Serve(t, w))
			_, err := cluster.InviteOp.Call(t.Context(), w, cluster.InviteRequest{TTL: lease.DefaultTTL, Uses: 1})
			workspacetest.Succeed(t, err)
			_, err = interruptedOp.Call(t.Context(), w, call)
			workspacetest.Succeed(t, err)
		})
	}
}
