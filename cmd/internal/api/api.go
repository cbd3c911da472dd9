// Package api serves a workspace over HTTP, to callers that have a token: each tool as a route, the same tools as MCP,
// and the change feed.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/cmd/internal/mcp"
	"github.com/awp/awp/workspace"
)

// The limits. Those on counts are for each token.
const (
	MaxBody     = 4 << 20
	DefaultRate = 5000
	mostCalls   = 256
	mostFeeds   = 256
	longestKey  = 255
	// patience is for a client to send its request, and to take each part of the answer.
	patience = 30 * time.Second
)

// Options configure [NewServer].
type Options struct {
	Version string
	// Rate is how many requests a token may make in a second.
	Rate int
}

type api struct {
	workspace workspace.Workspace
	tools     *mcp.Remote
	gate      gate
	tails     tails
	document  []byte
}

// NewServer returns one whose requests end with ctx.
func NewServer(ctx context.Context, w *workspace.Workspace, o Options) (*http.Server, error) {
	a := &api{workspace: *w, tools: mcp.NewRemote(o.Version)}
	a.workspace.Notify, a.workspace.Progress = nil, nil
	a.gate = gate{workspace: &a.workspace, rate: o.Rate, usage: map[string]*usage{}}
	a.tails = tails{ctx: ctx, byAgent: map[string]*tail{}}
	var err error
	if a.document, err = describe(o.Version, a.tools.Routes()); err != nil {
		return nil, err
	}
	return &http.Server{
		Handler: a, ReadHeaderTimeout: patience, IdleTimeout: 4 * patience, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}, nil
}

const feedPath = "/v1/events"

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // also for a body that is only passed over
	ctx, token, leave, err := a.gate.admit(r, r.URL.Path == feedPath)
	if err != nil {
		refuse(w, err)
		return
	}
	defer leave()
	caller := mcp.Caller{Workspace: a.workspace, IsReadOnly: token.ReadOnly}
	caller.Workspace.Agent = token.Member.String()
	if err := a.route(patientWriter{w}, r.WithContext(ctx), caller); err != nil {
		refuse(w, causeOf(ctx, err))
	}
}

func (a *api) route(w http.ResponseWriter, r *http.Request, c mcp.Caller) error {
	name, isTool := strings.CutPrefix(r.URL.Path, "/v1/")
	switch {
	case r.URL.Path == "/mcp":
		return a.serveMCP(w, r, c)
	case !isTool:
		return failure(workspace.CodeNotFound, "there is no route %.80q; GET /v1/openapi.json lists the routes", r.URL.Path)
	case r.URL.Path != feedPath && name != "openapi.json":
		return a.serveTool(w, r, c, name)
	case r.Method != http.MethodGet:
		return wrongMethod(w, http.MethodGet)
	case r.URL.Path == feedPath:
		return a.serveFeed(w, r, &c.Workspace)
	}
	respond(w, http.StatusOK, a.document)
	return nil
}

func (a *api) serveTool(w http.ResponseWriter, r *http.Request, c mcp.Caller, name string) error {
	writes, err := a.tools.Writes(name)
	switch {
	case err != nil:
		return err
	case r.Method != http.MethodPost:
		return wrongMethod(w, http.MethodPost)
	case writes && c.IsReadOnly:
		return mcp.ErrReadOnly
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	} else if c.Key, err = keyOf(r); err != nil {
		return err
	} else if len(body) > 0 && !gjson.ParseBytes(body).IsObject() {
		return failure(workspace.CodeInvalid, "the request body is not a JSON object; send the parameters as a JSON object")
	}
	result, err := a.tools.Call(r.Context(), c, name, body)
	if err == nil {
		respond(w, http.StatusOK, result)
	}
	return err
}

func (a *api) serveMCP(w http.ResponseWriter, r *http.Request, c mcp.Caller) error {
	if r.Method != http.MethodPost { // which tells a client that there is no stream of notifications
		return wrongMethod(w, http.MethodPost)
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	} else if c.Key, err = keyOf(r); err != nil {
		return err
	}
	messages := gjson.ParseBytes(body).Array()
	if len(messages) > mostInBatch {
		return failure(workspace.CodeTooLarge, "a batch may have at most %d messages; send the messages one by one", mostInBatch)
	}
	for _, message := range messages {
		writes, _ := a.tools.Writes(message.Get("params.name").Str) // the tool's own error is the better one
		if writes && c.IsReadOnly && message.Get("method").Str == "tools/call" {
			return mcp.ErrReadOnly
		}
	}
	a.tools.ServeMCP(w, r, body, c)
	return nil
}

const mostInBatch = 16

var errTooLarge = failure(workspace.CodeTooLarge, "the body is past the limit of %d MiB; split it, or use the command line", MaxBody>>20)

// readBody returns valid JSON, or nothing.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	const mostPassedOver = 8 * MaxBody
	if r.ContentLength > mostPassedOver {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxBody+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, failure(workspace.CodeInvalid, "the body did not arrive within %v", patience)
	case err != nil:
		return nil, failure(workspace.CodeInvalid, "the body cannot be read: %v", err)
	case len(body) > MaxBody:
		_, _ = io.CopyN(io.Discard, r.Body, mostPassedOver) // some clients read no answer until they have sent it all
		return nil, errTooLarge
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or it would end a call that waits
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) == 0 {
		return nil, nil
	} else if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return nil, failure(workspace.CodeInvalid, "the body is not JSON: %v", err)
	} else if !utf8.Valid(body) {
		return nil, failure(workspace.CodeInvalid, "the body is not UTF-8; convert it to UTF-8")
	}
	return body, nil
}

func keyOf(r *http.Request) (string, error) {
	given := r.Header.Values("Idempotency-Key")
	if len(given) == 0 {
		return "", nil
	}
	key := strings.Trim(given[0], `"`)
	if len(given) > 1 || key == "" || len(key) > longestKey {
		return "", failure(workspace.CodeInvalid, "give one Idempotency-Key, of 1 to %d bytes, such as a UUID", longestKey)
	}
	return key, nil
}

// A patientWriter gives up on a client that takes nothing for long.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(patience))
	return w.ResponseWriter.Write(data)
}

// Flush sends what has been written. No deadline runs after that, as it would end a quiet stream of HTTP/2.
func (w patientWriter) Flush() {
	controller := http.NewResponseController(w.ResponseWriter)
	_ = controller.SetWriteDeadline(time.Now().Add(patience))
	_ = controller.Flush() // the next write fails too
	_ = controller.SetWriteDeadline(time.Time{})
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
