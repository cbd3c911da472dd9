package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/internal/thrift"
)

// Free space that a write must leave. New events are refused first, so that the store can still
// be opened and what was acknowledged can still be folded.
const (
	eventReserve = 4 << 20
	openReserve  = 1 << 20
	localReserve = 256 << 10
)

// The memtables come out of the cache. While chunks pass, it does without its spare part.
const cacheSize, spareCache = 24 << 20, 14 << 20

// engine is pebble, made safe against a failing disk.
//
// Pebble reports a failed log write by calling Logger.Fatalf, and reports success if that returns.
// Fatalf here never returns: it marks the engine failed and parks its goroutine. So every call that
// writes runs on a goroutine of its own, and its caller waits for either the result or the failure.
type engine struct {
	db      *pebble.DB
	fs      *logFS
	dir     string
	scratch bool
	// squeeze shrinks the cache, which chunks would only fill.
	squeeze thrift.Spell
	opened  atomic.Bool
	// manifests counts those that pebble has begun.
	manifests atomic.Int64
	// snapshot is nil unless it was opened as one.
	snapshot *snapshot

	failOnce sync.Once
	failed   chan struct{}
	failure  error // set before failed closes
}

func openEngine(dir string, o Options) (*engine, error) {
	g := &engine{fs: &logFS{FS: cmp.Or(o.FS, vfs.Default), padding: !o.Brief}, dir: dir, scratch: o.Scratch, failed: make(chan struct{})}
	options := &pebble.Options{
		FS:     g.fs,
		Logger: g,
		EventListener: &pebble.EventListener{
			BackgroundError: g.backgroundError,
			ManifestCreated: func(pebble.ManifestCreateInfo) { g.manifests.Add(1) },
			DataCorruption:  func(pebble.DataCorruptionInfo) {}, // the read returns it; the default would call Fatalf
		},
		FormatMajorVersion: pebble.FormatValueSeparation,
		ReadOnly:           o.ReadOnly,
		DisableWAL:         o.Scratch,
		DisableTableStats:  true,
		CacheSize:          cacheSize,

		DisableAutomaticCompactions: o.Snapshot,
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	switch {
	case o.Snapshot:
		options.L0StopWritesThreshold = math.MaxInt32
	case o.Brief:
		// Each opening leaves a tiny table that spans all keys. It must be merged into a tiny level, as Close waits for that.
		options.LBaseMaxBytes, options.L0CompactionThreshold, options.L0StopWritesThreshold = 128<<10, 8, 32
	case o.Scratch:
		options.MemTableSize, options.CacheSize = 16<<20, 80<<20 // the memtables come out of the cache
		options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	}
	if !o.Scratch { // so that Compact can outlast a manifest. Pebble still waits for as many changes as it has tables
		options.MaxManifestFileSize = 1
	}
	if !o.Brief {
		options.Experimental.SpanPolicyFunc = splitByPrefix
	}
	if !o.ReadOnly {
		if err := g.checkRoom(openReserve); err != nil {
			return nil, err
		}
	}
	cache := pebble.NewCache(options.CacheSize)
	defer cache.Unref()
	options.Cache, g.squeeze.Start = cache, func() func() { return cache.Reserve(spareCache) }
	err := g.guard(func() (err error) {
		g.db, err = pebble.Open(dir, options)
		return err
	})
	if err != nil {
		return nil, g.explain(err)
	}
	g.opened.Store(true)
	return g, nil
}

// splitByPrefix gives each kind of key tables of its own. Those of the log then overlap no others, and are not rewritten.
func splitByPrefix(first []byte) (pebble.SpanPolicy, []byte, error) {
	return pebble.SpanPolicy{}, []byte{first[0] + 1}, nil
}

func (g *engine) Infof(string, ...any)  {}
func (g *engine) Errorf(string, ...any) {}

func (g *engine) Fatalf(format string, args ...any) {
	cause := fmt.Errorf(format, args...)
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			cause = err
		}
	}
	g.fail(cause)
	select {}
}

// backgroundError hears of a failed flush or compaction, which pebble retries at once and for ever.
func (g *engine) backgroundError(err error) {
	if !g.opened.Load() {
		g.fail(err) // Open waits for that flush
	}
	time.Sleep(100 * time.Millisecond)
}

func (g *engine) fail(cause error) {
	g.failOnce.Do(func() {
		g.failure = fmt.Errorf("%w: %w", ErrFailed, g.explain(cause))
		close(g.failed)
	})
}

func (g *engine) explain(err error) error {
	switch {
	case errors.Is(err, ErrFailed):
		return err
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%w (%s)", ErrDiskFull, g.dir)
	case pebble.IsCorruptionError(err), errors.Is(err, fs.ErrNotExist), errors.Is(err, pebble.ErrDBDoesNotExist):
		cause, _, _ := strings.Cut(err.Error(), "\n") // what follows is for pebble's own tools
		return fmt.Errorf("%w: %s", ErrCorrupt, strings.TrimSuffix(cause, ": <corruption detail carrier>"))
	}
	return err
}

func (g *engine) err() error {
	select {
	case <-g.failed:
		return g.failure
	default:
		return nil
	}
}

func (g *engine) guard(write func() error) error {
	if err := g.err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- write() }()
	return g.await(done)
}

func (g *engine) await(done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-g.failed:
		return g.failure
	}
}

// checkRoom refuses a write before pebble meets a full disk, which it does not survive.
func (g *engine) checkRoom(size int) error {
	if usage, err := g.fs.GetDiskUsage(g.dir); err == nil && usage.AvailBytes < uint64(size) {
		return g.explain(syscall.ENOSPC)
	}
	return nil
}

func (g *engine) commit(batch *pebble.Batch, durable bool) error {
	return g.explain(batch.Commit(&pebble.WriteOptions{Sync: durable && !g.scratch}))
}

// noteRead saves memory once a large event has been read, as more will follow.
func (g *engine) noteRead(key, value []byte) {
	if len(value) >= thrift.Large && key[0] == prefixEvent {
		thrift.Garbage.Prolong()
		g.squeeze.Prolong()
	}
}

// get returns a copy of the value at key, or nil.
func (g *engine) get(key []byte) ([]byte, error) {
	value, closer, err := g.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, g.explain(err)
	}
	g.noteRead(key, value)
	value = append([]byte{}, value...)
	return value, closer.Close()
}

// scan visits [lower, upper) until visit returns false. Its arguments are valid only during the call.
func (g *engine) scan(lower, upper []byte, visit func(key, value []byte) bool) error {
	it, err := g.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return g.explain(err)
	}
	for ok := it.First(); ok; ok = it.Next() {
		value, err := it.ValueAndErr()
		if g.noteRead(it.Key(), value); err != nil || !visit(it.Key(), value) {
			break
		}
	}
	return g.explain(it.Close())
}

// prefixEnd returns the first key after all that start with prefix, whose first byte is below 0xff.
func prefixEnd(prefix []byte) []byte {
	end := bytes.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
