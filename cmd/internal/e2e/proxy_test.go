package e2e

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A network is TCP proxies on loopback, behind which a machine can be cut off. Its bytes then vanish, as when a cable is pulled.
type network struct {
	t  *testing.T
	mu sync.Mutex
	// severed is the machine that is cut off, and daemon its process.
	severed *machine
	daemon  int
	links   map[*link]bool
}

type link struct {
	from, to net.Conn
	target   *machine
	// socket is the caller's end, as /proc names it.
	socket string
	dead   atomic.Bool
}

func newNetwork(t *testing.T) *network {
	if runtime.GOOS != "linux" {
		t.Skip("this test reads /proc")
	}
	n := &network{t: t, links: map[*link]bool{}}
	t.Cleanup(func() { n.closeLinks(func(*link) bool { return true }) })
	return n
}

var lastPort atomic.Int32

// freeAddress returns one that neither an outgoing connection, a daemon nor another test will take.
func freeAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", 10000+(os.Getpid()%40*250+int(lastPort.Add(1)))%10000)
		if probe, err := net.Listen("tcp", address); err == nil {
			check(probe.Close())
			return address
		}
	}
}

// front returns the address of a proxy for a machine's listener.
func (n *network) front(target *machine, address string) string {
	listener := must(net.Listen("tcp", freeAddress()))
	n.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go n.relay(&link{from: from, target: target}, address)
		}
	}()
	return listener.Addr().String()
}

func (n *network) relay(l *link, address string) {
	defer l.from.Close()
	var err error
	if l.to, err = net.Dial("tcp", address); err != nil {
		return
	}
	defer l.to.Close()
	l.socket = socketOf(l.from)
	n.mu.Lock()
	n.links[l] = true
	l.dead.Store(n.crossesCut(l))
	n.mu.Unlock()
	ended := make(chan struct{}, 2)
	for _, ends := range [][2]net.Conn{{l.from, l.to}, {l.to, l.from}} {
		go func() {
			_, _ = io.Copy(lossy{ends[1], l}, ends[0])
			ended <- struct{}{}
		}()
	}
	if <-ended; l.dead.Load() { // the other end does not even hear of the close
		<-ended
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.links, l)
}

type lossy struct {
	io.Writer
	link *link
}

func (w lossy) Write(p []byte) (int, error) {
	if w.link.dead.Load() {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

func socketOf(accepted net.Conn) string {
	port := func(a net.Addr) string { return fmt.Sprintf(":%04X", must(netip.ParseAddrPort(a.String())).Port()) }
	for line := range strings.Lines(string(must(os.ReadFile("/proc/net/tcp")))) {
		if f := strings.Fields(line); strings.HasSuffix(f[1], port(accepted.RemoteAddr())) && strings.HasSuffix(f[2], port(accepted.LocalAddr())) {
			return "socket:[" + f[9] + "]"
		}
	}
	return "closed"
}

func (n *network) crossesCut(l *link) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", n.daemon))
	return n.severed != nil && (l.target == n.severed || slices.ContainsFunc(descriptors, func(fd string) bool {
		socket, _ := os.Readlink(fd)
		return socket == l.socket
	}))
}

// cut parts a machine's daemon from all others, in both directions.
func (n *network) cut(m *machine) {
	daemon := m.daemonPID()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.severed, n.daemon = m, daemon
	for l := range n.links {
		l.dead.Store(n.crossesCut(l))
	}
}

func (n *network) mend() { n.closeLinks(func(l *link) bool { return l.dead.Load() }) }

func (n *network) closeLinks(wanted func(*link) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.severed = nil
	for l := range n.links {
		if wanted(l) {
			_, _ = l.from.Close(), l.to.Close()
		}
	}
}

// serve has a machine offer a hub that is reached only through the network.
func (n *network) serve(m *machine, ofThree bool) {
	listen, routes := freeAddress(), freeAddress()
	args := []string{"up", "--listen", listen, "--advertise", n.front(m, listen)}
	if ofThree {
		args = append(args, "--cluster", routes, "--cluster-advertise", n.front(m, routes))
	}
	m.awp(args...)
}
