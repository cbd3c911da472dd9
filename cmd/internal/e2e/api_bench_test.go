package e2e

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/awp/awp/workspace"
)

// BenchmarkHTTPWriters has 64 writers log memories: through the Go API, beside a daemon in their own process; and over
// HTTP, with 100 feeds open. A turn over HTTP lasts until each feed has had every entry. The two take turns, each on a new
// workspace.
func BenchmarkHTTPWriters(b *testing.B) {
	const writers, each, feeds = 64, 100, 100
	write := func(log func(text string)) {
		var all sync.WaitGroup
		for writer := range writers {
			all.Go(func() {
				for i := range each {
					log(fmt.Sprint("entry ", writer, " ", i))
				}
			})
		}
		all.Wait()
	}
	inProcess := func() time.Duration {
		w, ready, ended := must(workspace.At(initialised(b).dir)), make(chan struct{}), make(chan error)
		ctx, stop := context.WithCancel(b.Context())
		go func() { ended <- w.Serve(ctx, workspace.ServeOptions{Ready: func() { close(ready) }}) }()
		<-ready
		defer func() { stop(); check(<-ended) }()
		return timed(func() { write(func(text string) { must(w.LogMemory(ctx, workspace.LogRequest{Content: text})) }) })
	}
	overHTTP := func(isKeyed bool) time.Duration {
		m := initialised(b)
		c := m.api()
		defer func() { c.kill(); m.awp("down") }()
		var readers sync.WaitGroup
		for range feeds {
			feed := c.feed("?after=now")
			readers.Go(func() {
				for seen := 0; seen < writers*each; {
					if !feed.lines.Scan() {
						b.Error("a feed has ended")
						return
					} else if bytes.HasPrefix(feed.lines.Bytes(), []byte("data: ")) {
						seen++
					}
				}
			})
		}
		return timed(func() {
			write(func(text string) {
				c.call("write_memory", `{"content":"`+text+`"}`, map[bool][]string{true: {"Idempotency-Key", text}}[isKeyed]...)
			})
			readers.Wait()
		})
	}
	var own, plain, keyed []time.Duration
	for b.Loop() {
		own, plain, keyed = append(own, inProcess()), append(plain, overHTTP(false)), append(keyed, overHTTP(true))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(writers*each*1000/median(own), "in-process/s")
	b.ReportMetric(median(own)/median(plain), "×in-process")
	b.ReportMetric(median(own)/median(keyed), "×in-process,keyed")
}
