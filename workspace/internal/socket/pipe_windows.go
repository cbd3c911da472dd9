package socket

import (
	"context"
	"errors"

	"github.com/awp/awp/workspace/internal/home"
)

func dialPipes(_ context.Context, l home.Layout) (Conn, error) {
	if !l.IsServed() {
		return nil, ErrNoDaemon
	}
	return nil, errors.ErrUnsupported
}

// AcceptPipes returns none, as a folder on Windows cannot hold a named pipe.
func AcceptPipes(home.Layout) []Conn { return nil }
