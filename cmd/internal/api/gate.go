package api

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/awp/awp/workspace"
)

// A gate lets in the requests that have a valid token, within its limits.
type gate struct {
	workspace *workspace.Workspace
	rate      int
	mu        sync.Mutex
	// usage is by the id of each token that has been let in.
	usage map[string]*usage
}

type usage struct {
	limiter      *rate.Limiter
	calls, feeds int
}

// admit returns a context that ends when the token does. The caller must leave.
func (g *gate) admit(r *http.Request, isFeed bool) (_ context.Context, token workspace.TokenInfo, leave func(), err error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return nil, token, nil, failure(workspace.CodeUnauthorized,
			"every route needs the header Authorization: Bearer TOKEN; run awp token create to get a token")
	}
	if token, err = g.workspace.CheckToken(r.Context(), secret); err != nil {
		return nil, token, nil, err
	}
	release, err := g.take(token.ID, isFeed)
	if err != nil {
		return nil, token, nil, err
	}
	ctx, end := context.WithCancelCause(r.Context())
	var recheck func()
	recheck = func() {
		if _, err := g.workspace.CheckToken(ctx, secret); err != nil {
			end(err)
		} else if ctx.Err() == nil {
			time.AfterFunc(recheckEvery, recheck)
		}
	}
	first := time.AfterFunc(recheckEvery, recheck)
	return ctx, token, func() { first.Stop(); end(nil); release() }, nil
}

const recheckEvery = 500 * time.Millisecond

func (g *gate) take(id string, isFeed bool) (release func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.usage[id] == nil {
		g.usage[id] = &usage{limiter: rate.NewLimiter(rate.Limit(g.rate), g.rate)}
	}
	u := g.usage[id]
	open, most, what := &u.calls, mostCalls, "requests"
	if isFeed {
		open, most, what = &u.feeds, mostFeeds, "feeds"
	}
	if !u.limiter.Allow() {
		return nil, failure(workspace.CodeTooMany,
			"this token is past its limit of %d requests a second; slow down, or raise the limit with awp serve --rate", g.rate)
	} else if *open == most {
		return nil, failure(workspace.CodeTooMany, "this token has %d %s open, which is its limit; close some of them, or use more tokens", most, what)
	}
	*open++
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		*open--
	}, nil
}
