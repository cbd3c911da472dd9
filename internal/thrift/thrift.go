// Package thrift saves memory while a large file passes through the process. Each of its chunks is copied several times
// on its way, and is then of no more use.
package thrift

import (
	"runtime/debug"
	"sync"
	"time"
)

// Large is the size from which a value is taken for a chunk.
const Large = 128 << 10

// A Spell is a saving that lasts until it has not been asked for in a while.
type Spell struct {
	// Start begins the saving, and returns what ends it.
	Start func() (end func())
	mu    sync.Mutex
	timer *time.Timer
}

// Prolong starts it, or has it go on.
func (s *Spell) Prolong() {
	const while = 3 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil && s.timer.Stop() {
		s.timer.Reset(while)
	} else if s.timer == nil {
		end := s.Start()
		s.timer = time.AfterFunc(while, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			end()
			s.timer = nil
		})
	}
}

// Garbage is collected early, since by default it may double the heap.
var Garbage = Spell{Start: func() func() {
	usual := debug.SetGCPercent(10)
	return func() { debug.SetGCPercent(usual) }
}}
