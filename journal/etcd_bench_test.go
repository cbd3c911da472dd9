package journal_test

import (
	"context"
	"crypto/rand"
	"net"
	"os/exec"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// BenchmarkAppendAgainstEtcd has 64 writers take turns at the journal, and at one etcd node on the same disk.
func BenchmarkAppendAgainstEtcd(b *testing.B) {
	const writers = 64
	put, appendNote := startEtcd(b), appender(b)
	var putTime, appendTime time.Duration
	for b.Loop() {
		putTime += inTurn(b, writers, put)
		appendTime += inTurn(b, writers, appendNote)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*turn*writers)/putTime.Seconds(), "puts/s")
	b.ReportMetric(putTime.Seconds()/appendTime.Seconds(), "×etcd")
}

func startEtcd(b *testing.B) (put func() error) {
	if _, err := exec.LookPath("etcd"); err != nil {
		b.Skip("there is no etcd on PATH")
	}
	clients, peers := freeURL(b), freeURL(b)
	etcd := exec.Command("etcd", "--data-dir", b.TempDir(), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	if err := etcd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = etcd.Process.Kill(), etcd.Wait() })
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{clients}, Logger: zap.NewNop()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = client.Close() })
	put = func() error {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		_, err := client.Put(ctx, rand.Text(), payload)
		return err
	}
	if err := put(); err != nil { // which waits until etcd is ready
		b.Fatal(err)
	}
	return put
}

func freeURL(b *testing.B) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	return "http://" + listener.Addr().String()
}
