//go:build !linux

package filesys

// Notices needs a queue that is filled before a change returns, which only Linux has.
type Notices struct{}

// NewNotices returns nil.
func NewNotices() *Notices { return nil }

// Watch reports false.
func (*Notices) Watch(_, _ string) bool { return false }

// Take reports false.
func (*Notices) Take(func(string)) bool { return false }

// Close does nothing.
func (*Notices) Close() error { return nil }
