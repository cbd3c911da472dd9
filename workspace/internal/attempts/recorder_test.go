package attempts_test

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/workspacetest"
)

var succeed = workspacetest.Succeed

var noOp = wap.Intent{Action: wap.Action{Name: "nothing"}, Predictions: []wap.Prediction{attempts.Expectation("", 0.9)}}

func doNothing(context.Context, wap.Signed[wap.Commitment]) (wap.Outcome, error) {
	return wap.Outcome{Status: wap.Succeeded}, nil
}

func seeSuccess(context.Context, wap.Execution) (wap.Values, error) {
	return wap.Values{attempts.Succeeds: wap.JSON(true)}, nil
}

// The daemon keeps the store open, so only an fsync makes anything survive.
func TestPowerLossKeepsTheCommitmentOfEachAction(t *testing.T) {
	w, disk, random := workspacetest.New(t), vfs.NewCrashableMem(), rand.New(rand.NewPCG(6, 0))
	store := home.Of(w).ReplicaDir().Store()
	_, err := vfs.Clone(vfs.Default, disk, store, store, vfs.CloneSync)
	succeed(t, err)
	for dir := store; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		parent, err := disk.OpenDir(filepath.Dir(dir))
		succeed(t, err)
		succeed(t, parent.Sync())
	}
	w.Disk = disk
	stop := workspacetest.Serve(t, w)
	r, err := attempts.RecorderOp.Call(t.Context(), w, attempts.RecordOptions{})
	succeed(t, err)

	type crash struct {
		disk     vfs.FS
		statuses string
	}
	var crashes []crash
	var finished []string
	cutPower := func(open ...string) {
		for _, percent := range []int{0, 50} {
			crashes = append(crashes, crash{
				disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random}),
				fmt.Sprint(append(finished, open...)),
			})
		}
	}
	for range 5 {
		_, err := r.Execute(t.Context(), noOp, func(ctx context.Context, c wap.Signed[wap.Commitment]) (wap.Outcome, error) {
			cutPower("unknown")
			return doNothing(ctx, c)
		}, seeSuccess)
		succeed(t, err)
		finished = append(finished, "succeeded")
		cutPower()
	}
	succeed(t, r.Close())
	stop()

	for i, c := range crashes {
		succeed(t, os.RemoveAll(home.Of(w).Absolute("experiences")))
		w.Disk = c.disk
		result, err := attempts.AttemptsOp.Call(t.Context(), w, attempts.AttemptsRequest{})
		succeed(t, err)
		var statuses []string
		for _, a := range result.Attempts {
			statuses = append(statuses, a.Status)
		}
		if fmt.Sprint(statuses) != c.statuses {
			t.Errorf("after power loss %d: %v, want %v", i, statuses, c.statuses)
		}
	}
}

// BenchmarkExecute wraps an action that does nothing, and reports its time, less that of its four signatures
// (two records and two events), in raw appends with fdatasync. The two take turns, so that both meet the same disk.
// The time runs until the experience is durable; "written" adds the wait for the turn's files.
func BenchmarkExecute(b *testing.B) {
	const turn, signatures = 50, 4
	w := workspacetest.New(b)
	defer workspacetest.Serve(b, w)()
	r, err := attempts.RecorderOp.Call(b.Context(), w, attempts.RecordOptions{})
	succeed(b, err)
	defer func() { succeed(b, r.Close()) }()
	raw, err := vfs.Default.Create(filepath.Join(b.TempDir(), "raw"), vfs.WriteCategoryUnspecified)
	succeed(b, err)
	defer raw.Close()
	key := voi.PrivateKey(r.Attempt(noOp).Key)
	timed := func(times int, work func()) time.Duration {
		started := time.Now()
		for range times {
			work()
		}
		return time.Since(started)
	}
	var syncing, signing, executing, writing time.Duration
	for data := make([]byte, 400); b.Loop(); {
		syncing += timed(turn, func() {
			_, err := raw.Write(data)
			succeed(b, cmp.Or(err, raw.SyncData()))
		})
		signing += timed(turn*signatures, func() { voi.Sign(key, data[:ed25519.SignatureSize]) })
		executing += timed(turn, func() {
			_, err := r.Execute(b.Context(), noOp, doNothing, seeSuccess)
			succeed(b, err)
		})
		writing += timed(1, func() {
			_, err := attempts.FlushStep.Call(b.Context(), w, op.None{})
			succeed(b, err)
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(executing.Microseconds())/float64(b.N*turn), "µs/attempt")
	b.ReportMetric(float64(syncing.Microseconds())/float64(b.N*turn), "µs/fdatasync")
	b.ReportMetric(float64(executing-signing)/float64(syncing), "fdatasyncs")
	b.ReportMetric(float64(executing+writing-signing)/float64(syncing), "fdatasyncs-written")
}
