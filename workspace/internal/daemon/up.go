package daemon

import (
	"context"

	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// UpRequest is the request of [Workspace.Up] and [Workspace.MoveHub].
type UpRequest struct {
	cluster.Endpoints
	Name string `json:"name,omitempty" help:"rename the agent"`
}

// UpResult is the result of [Workspace.Up].
type UpResult struct {
	Daemon replica.DaemonInfo `json:"daemon"`
	Hub    cluster.HubInfo    `json:"hub"`
	// Metrics is where /metrics and /healthz are served, if anywhere.
	Metrics string `json:"metrics,omitempty"`
	mail.Self
}

var upStep = replica.Define("up", op.Writes|op.NeedsDaemon|op.Unsandboxed,
	func(j *replica.Job, req UpRequest) (UpResult, error) { return up(j, req, false) })

var moveHubStep = replica.Define("hub.move", op.Writes|op.NeedsDaemon|op.Unsandboxed,
	func(j *replica.Job, req UpRequest) (UpResult, error) { return up(j, req, true) })

// UpOp keeps the running daemon, and has it serve as the hub unless another replica is. With Cluster,
// an admin's replica stands by until three have offered, and those then serve together.
var UpOp = op.Declare("up", op.Writes|op.NeedsDaemon|op.Letters,
	func(ctx context.Context, w *op.Handle, req UpRequest) (_ UpResult, err error) {
		if req.Credentials, err = cluster.LocateCredentials(req.Credentials); err != nil {
			return UpResult{}, err
		}
		return upStep.Call(ctx, w, req)
	}).
	Command("up",
		"Start the daemon, which shares saves as they happen\n"+
			"The addresses that you give are remembered for next time. To turn one off, give '' as its value.",
		"--listen 0.0.0.0:7420   # on the hub, so that other machines can reach it",
		"--ws 127.0.0.1:7421 --advertise wss://hub.example.com/awp", "--listen 0.0.0.0:7420 --cluster hub2.internal:7422").
	Command("daemon", "Run the daemon in the foreground, as for a service manager", "--listen 0.0.0.0:7420")

// MoveHubOp makes this replica the only hub. It takes an admin or an owner, and a running daemon. Members that are
// connected follow by themselves, and the others need [Workspace.HubAddress].
var MoveHubOp = op.Declare("hub.move", op.Writes|op.NeedsDaemon,
	func(ctx context.Context, w *op.Handle, req UpRequest) (_ UpResult, err error) {
		if req.Credentials, err = cluster.LocateCredentials(req.Credentials); err != nil {
			return UpResult{}, err
		}
		return moveHubStep.Call(ctx, w, req)
	}).
	Command("hub move", "Make this replica the only hub, whether or not the old hub is still there",
		"--listen 0.0.0.0:7420")

func up(j *replica.Job, req UpRequest, alone bool) (result UpResult, err error) {
	if err := input.CheckGivenName(req.Name); err != nil {
		return result, err
	} else if err := cluster.ServeHub(j, req.Endpoints, alone); err != nil {
		return result, err
	} else if err := cluster.RenameAgent(j, req.Name); err != nil {
		return result, err
	}
	self, _ := mail.SelfOf(j) // status says why there is none
	return UpResult{j.Replica.Daemon.Info(), cluster.DescribeHub(j), j.Replica.Settings().Metrics, self}, nil
}
