package op

import (
	"context"

	"github.com/oklog/ulid/v2"
)

type (
	remoteKey struct{}
	retryKey  struct{}
)

// Remotely marks the calls of someone who has only a token, and nothing else of this machine.
func Remotely(ctx context.Context) context.Context { return context.WithValue(ctx, remoteKey{}, true) }

// IsRemote reports whether [Remotely] has marked a call.
func IsRemote(ctx context.Context) bool { return ctx.Value(remoteKey{}) != nil }

// Retrying has each write take its id from this one, so that the journal knows it again in a later try.
func Retrying(ctx context.Context, id ulid.ULID) context.Context {
	return context.WithValue(ctx, retryKey{}, id)
}

// RetryID returns the id that [Retrying] was given, if it was.
func RetryID(ctx context.Context) (id ulid.ULID, has bool) {
	id, has = ctx.Value(retryKey{}).(ulid.ULID)
	return id, has
}

// An Expectation is the version of a file that a caller has seen.
type Expectation struct{ Path, Version string }

type expectationKey struct{}

// Expecting has a write fail, before it does anything, unless a file is as its caller has seen it.
func Expecting(ctx context.Context, e Expectation) context.Context {
	return context.WithValue(ctx, expectationKey{}, e)
}

// ExpectationOf returns what [Expecting] was given, or zero.
func ExpectationOf(ctx context.Context) Expectation {
	e, _ := ctx.Value(expectationKey{}).(Expectation)
	return e
}
