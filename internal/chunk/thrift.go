package chunk

import (
	"runtime/debug"
	"sync"
	"time"
)

var thrift struct {
	sync.Mutex
	usual int
	end   *time.Timer
}

// Thrift has the process collect garbage early, until no chunk has passed for a moment. Each chunk is copied several
// times on its way, and by default those copies may double the heap.
func Thrift() {
	const percent, moment = 10, 3 * time.Second
	thrift.Lock()
	defer thrift.Unlock()
	if thrift.end != nil {
		thrift.end.Reset(moment)
		return
	}
	thrift.usual = debug.SetGCPercent(percent)
	thrift.end = time.AfterFunc(moment, func() {
		thrift.Lock()
		defer thrift.Unlock()
		debug.SetGCPercent(thrift.usual)
		thrift.end = nil
	})
}
