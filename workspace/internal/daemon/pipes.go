package daemon

import (
	"context"
	gosync "sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/socket"
)

// answerPipes serves the callers whose sandboxes deny them the socket. The first of those makes the folder, and from
// then on a notifier spares them the wait for the next look.
func (d *daemon) answerPipes(ctx context.Context, tasks *gosync.WaitGroup) {
	dir := d.replica.Layout.PipeDir()
	var notifier *fsnotify.Watcher
	var events <-chan fsnotify.Event
	var failures <-chan error
	for tick := time.Tick(socket.Heartbeat / 4); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-events:
		case <-failures:
		case <-tick:
			if !home.Present(dir) {
				continue
			} else if notifier == nil {
				if notifier, _ = fsnotify.NewWatcher(); notifier == nil { // the looks will do
					break
				}
				events, failures = notifier.Events, notifier.Errors
			}
			_ = notifier.Add(dir) // again, in case it was made anew
		}
		for _, conn := range socket.AcceptPipes(d.replica.Layout) {
			tasks.Go(func() { d.answer(ctx, conn, true) })
		}
	}
	if notifier != nil {
		_ = notifier.Close()
	}
}
