// Package wapproxy stands between an MCP client and a server on stdio, and records each tool call.
//
// It passes lines and holds no session, so whatever the two agree on works, in any version of the protocol.
// It changes two things: each tool gains an optional argument, and each call loses it.
package wapproxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/wap/wapmcp"
)

const (
	argument       = "awp_probability"
	argumentSchema = `{"type":"number","minimum":0,"maximum":1,"description":"Your probability that this call returns no error. It is recorded before the call, and scored."}`
	longestLine    = 256 << 20
)

// Proxy serves one client.
type Proxy struct {
	Calls *wapmcp.Calls
	// Notify gets what has no place on the protocol's stream.
	Notify func(string)

	client, server *lineWriter
	recording      sync.WaitGroup

	mu sync.Mutex
	// awaited gets each open call's response, or nil if the client cancels it. It is nil once the server has gone.
	awaited  map[requestID]chan []byte
	listings map[requestID]bool
}

type requestID struct {
	kind gjson.Type
	text string
}

func idOf(id gjson.Result) requestID { return requestID{id.Type, id.String()} }

type lineWriter struct {
	sync.Mutex
	to io.Writer
}

// send ignores a side that has gone, which its own stream's end will tell.
func (w *lineWriter) send(line []byte) {
	w.Lock()
	defer w.Unlock()
	_, _ = w.to.Write(append(line, '\n'))
}

// eachMessage takes a batch apart, as its calls end at different times.
func eachMessage(from io.Reader, handle func([]byte)) error {
	lines := bufio.NewScanner(from)
	for lines.Buffer(nil, longestLine); lines.Scan(); {
		line := bytes.Clone(lines.Bytes())
		if !gjson.ParseBytes(line).IsArray() || !json.Valid(line) {
			handle(line)
			continue
		}
		for _, message := range gjson.ParseBytes(line).Array() {
			handle([]byte(message.Raw))
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a message is past the limit of %d MiB", longestLine>>20)
	}
	return nil
}

// Run starts the server, and returns how that ended, once every call is recorded.
func (p *Proxy) Run(ctx context.Context, server *exec.Cmd, in io.Reader, out io.Writer) error {
	toServer, err := server.StdinPipe()
	if err != nil {
		return err
	}
	fromServer, serverOut := io.Pipe()
	server.Stdout, server.WaitDelay = serverOut, 5*time.Second
	if err := server.Start(); err != nil {
		return err
	}
	p.client, p.server = &lineWriter{to: out}, &lineWriter{to: toServer}
	p.awaited, p.listings = map[requestID]chan []byte{}, map[requestID]bool{}
	defer context.AfterFunc(ctx, func() {
		_, _ = toServer.Close(), server.Process.Signal(syscall.SIGTERM)
		time.AfterFunc(server.WaitDelay, func() { _ = server.Process.Kill() })
	})()
	go func() {
		defer toServer.Close()
		if err := eachMessage(in, func(message []byte) { p.fromClient(ctx, message) }); err != nil {
			p.Notify(err.Error())
		}
	}()
	exited := make(chan error, 1)
	go func() {
		defer serverOut.Close()
		exited <- server.Wait()
	}()
	if err = eachMessage(fromServer, p.fromServer); err != nil {
		_, _ = fromServer.Close(), server.Process.Kill()
	}
	p.mu.Lock()
	for _, response := range p.awaited {
		close(response)
	}
	p.awaited = nil
	p.mu.Unlock()
	p.recording.Wait()
	if ended := <-exited; err == nil && ctx.Err() == nil && !errors.Is(ended, exec.ErrWaitDelay) {
		return ended
	}
	return err
}

func (p *Proxy) fromClient(ctx context.Context, message []byte) {
	switch id := gjson.GetBytes(message, "id"); gjson.GetBytes(message, "method").Str {
	case "tools/call":
		if id.Exists() {
			p.call(ctx, id, message)
		} else {
			p.Notify("A tool call without an id was dropped, as its outcome could not be recorded.")
		}
		return
	case "tools/list":
		p.mu.Lock()
		p.listings[idOf(id)] = true
		p.mu.Unlock()
	case "notifications/cancelled":
		p.answer(idOf(gjson.GetBytes(message, "params.requestId")), nil)
	}
	p.server.send(message)
}

func (p *Proxy) fromServer(message []byte) {
	if id := idOf(gjson.GetBytes(message, "id")); !gjson.GetBytes(message, "method").Exists() { // the server's own requests have ids too
		if p.answer(id, message) {
			return
		}
		p.mu.Lock()
		if p.listings[id] {
			message = withArgument(message)
			delete(p.listings, id)
		}
		p.mu.Unlock()
	}
	p.client.send(message)
}

// answer hands a response to the call that awaits it, if one does.
func (p *Proxy) answer(id requestID, message []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	response, isAwaited := p.awaited[id]
	if delete(p.awaited, id); isAwaited {
		response <- message
	}
	return isAwaited
}

func withArgument(listing []byte) []byte {
	var tools [][]byte
	for _, tool := range gjson.GetBytes(listing, "result.tools").Array() {
		changed, err := sjson.SetRaw(tool.Raw, "inputSchema.properties."+argument, argumentSchema)
		if err != nil {
			return listing
		}
		tools = append(tools, []byte(changed))
	}
	if changed, err := sjson.SetRawBytes(listing, "result.tools", fmt.Appendf(nil, "[%s]", bytes.Join(tools, []byte(",")))); err == nil && len(tools) > 0 {
		return changed
	}
	return listing
}

// call returns once the call is dispatched or refused, so that the server sees the client's order.
func (p *Proxy) call(ctx context.Context, id gjson.Result, message []byte) {
	var probability *float64
	given := gjson.GetBytes(message, "params.arguments."+argument)
	if given.Type == gjson.Number && given.Num >= 0 && given.Num <= 1 {
		probability = &given.Num
	} else if given.Type != gjson.Null {
		p.refuse(id, fmt.Errorf("%w: %s must be a number from 0 to 1, not %.40s", wap.ErrNotDispatched, argument, given.Raw))
		return
	}
	message, _ = sjson.DeleteBytes(message, "params.arguments."+argument)
	response, dispatched := make(chan []byte, 1), make(chan struct{})
	p.mu.Lock()
	switch _, isTaken := p.awaited[idOf(id)]; {
	case p.awaited == nil:
		close(dispatched)
	case isTaken:
		defer p.refuse(id, fmt.Errorf("%w: another call with the same id is still running", wap.ErrNotDispatched))
		close(dispatched)
	default:
		p.awaited[idOf(id)] = response
		p.recording.Go(func() { p.record(ctx, id, message, probability, response, sync.OnceFunc(func() { close(dispatched) })) })
	}
	p.mu.Unlock()
	<-dispatched
}

func (p *Proxy) record(ctx context.Context, id gjson.Result, message []byte, probability *float64, response <-chan []byte, dispatched func()) {
	defer dispatched()
	var reply []byte
	params := gjson.GetBytes(message, "params")
	e, err := p.Calls.Record(ctx, params.Get("name").Str, json.RawMessage(params.Get("arguments").Raw), probability, func(context.Context) (wap.Outcome, error) {
		p.server.send(message)
		dispatched()
		var answered bool
		if reply, answered = <-response; !answered {
			return wap.Outcome{}, errors.New("the server ended without an answer")
		} else if reply == nil {
			return wap.Outcome{Status: wap.Cancelled}, nil
		} else if refusal := gjson.GetBytes(reply, "error"); refusal.IsObject() {
			return wap.Outcome{Status: wap.Failed, Result: json.RawMessage(refusal.Raw)}, nil
		}
		return wapmcp.OutcomeOf(json.RawMessage(gjson.GetBytes(reply, "result").Raw)), nil
	})
	if errors.Is(err, wap.ErrNotDispatched) {
		p.answer(idOf(id), nil)
		p.refuse(id, err)
	} else if err != nil {
		p.Notify(fmt.Sprintf("The tool ran, but %v. Keep its record: %s", err, e.Bytes()))
	}
	if reply != nil {
		p.client.send(reply)
	}
}

// refuse answers as a tool that failed, which a model gets to read.
func (p *Proxy) refuse(id gjson.Result, why error) {
	p.client.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{"isError":true,"content":[{"type":"text","text":%s}]}}`, id.Raw, wap.JSON("awp: "+why.Error())))
}
