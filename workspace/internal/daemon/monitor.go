package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	gosync "sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

// monitor serves a daemon's metrics and health. It shows counts and members' keys, and no text of anyone's.
type monitor struct {
	job        *replica.Job
	operations *prometheus.CounterVec
	seconds    *prometheus.HistogramVec

	// scraping keeps the store open for a request that is under way.
	scraping gosync.RWMutex
	server   *http.Server
}

func newMonitor(ctx context.Context, d *daemon) *monitor {
	return &monitor{
		job: d.replica.NewJob(ctx),
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "awp_operations_total", Help: "Operations that the daemon has run, by their error's code, or ok.",
		}, []string{"operation", "code"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "awp_operation_seconds", Help: "How long operations took.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}, []string{"operation"}),
	}
}

func (m *monitor) count(operation string, failure *op.Error, took time.Duration) {
	if replica.IsDefined(operation) {
		m.operations.WithLabelValues(operation, string(cmp.Or(failure, &op.Error{Code: "ok"}).Code)).Inc()
		m.seconds.WithLabelValues(operation).Observe(took.Seconds())
	}
}

// listen serves at an address from now on or, if that is empty, nowhere. Calls must not overlap.
func (m *monitor) listen(address string) error {
	if m.server != nil && m.server.Addr == address {
		return nil
	} else if m.server != nil {
		_ = m.server.Close()
	}
	if m.server = nil; address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return cluster.ExplainListen(err)
	}
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(m, m.operations, m.seconds, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", m.health)
	m.server = &http.Server{Addr: address, ReadHeaderTimeout: socket.Silence, Handler: http.HandlerFunc(
		func(w http.ResponseWriter, r *http.Request) {
			m.scraping.RLock()
			defer m.scraping.RUnlock()
			if m.job.Ctx.Err() != nil {
				http.Error(w, "stopping", http.StatusServiceUnavailable)
				return
			}
			mux.ServeHTTP(w, r)
		})}
	go m.server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return nil
}

// close returns once no request uses the store. The daemon's context has ended.
func (m *monitor) close() {
	_ = m.listen("")
	m.scraping.Lock()
	defer m.scraping.Unlock()
}

func (m *monitor) health(w http.ResponseWriter, _ *http.Request) {
	if hub := cluster.DescribeHub(m.job); hub.Problem != "" {
		http.Error(w, "not connected: "+hub.Problem, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Describe implements [prometheus.Collector]. It describes nothing, as the members come and go.
func (*monitor) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (m *monitor) Collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("awp_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	oneIf := map[bool]float64{true: 1}
	j := m.job
	hub := cluster.DescribeHub(j)
	gauge("events", "Events in this replica's journal.", float64(j.Replica.Store.Count()))
	gauge("unsent_events", "Events of this replica's that no hub is known to have.", float64(hub.Unsent))
	gauge("hub_connected", "Whether the daemon is connected to a hub.", oneIf[hub.Connected])
	gauge("clock_skew_seconds", "How far this machine's clock is ahead of the hub's.", float64(hub.SkewMillis)/1000)
	if conflicts, err := replica.View(j, files.OpenConflicts); err == nil {
		gauge("open_conflicts", "Conflicts that wait to be resolved.", float64(len(conflicts)))
	}
	members, _ := cluster.ListMembers(j.Replica)
	members = slices.DeleteFunc(members, func(m cluster.Member) bool { return m.Removed })
	gauge("members", "Machines that are members.", float64(len(members)))
	if !hub.Connected || cluster.MarkPresence(j, members) != nil {
		return
	}
	for _, member := range members {
		if p := member.Presence; p != nil {
			labels = prometheus.Labels{"member": member.DID.String()}
			gauge("member_online", "Whether a member answers the hub.", oneIf[p.Online])
			gauge("member_lag_events", "How many fewer events a member has than the hub.", float64(p.Lag))
			gauge("member_clock_skew_seconds", "How far a member's clock is ahead of the hub's.", float64(p.SkewMillis)/1000)
		}
	}
}
