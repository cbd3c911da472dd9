package mcp

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// inTurn makes pipelined calls run in the order in which they were sent, and all be answered before the end
// of the input ends the session. The SDK would run them at once, and cancel them at that end.
type inTurn struct{ sdk.Transport }

func (t inTurn) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	c := &turnConnection{Connection: conn}
	c.answered = sync.NewCond(&c.mu)
	return c, err
}

type turnConnection struct {
	sdk.Connection
	mu       sync.Mutex
	answered *sync.Cond
	// current is the call that is being worked on, if it is valid.
	current jsonrpc.ID
	closed  bool
}

func (c *turnConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	req, _ := message.(*jsonrpc.Request)
	takesTurn := req != nil && req.IsCall() &&
		(req.Method == "tools/call" || req.Method == "tools/list" || req.Method == "initialize")
	for (takesTurn || err != nil) && c.current.IsValid() && !c.closed {
		c.answered.Wait()
	}
	if takesTurn && !mayBlock(req) { // a later call may be what it waits for
		c.current = req.ID
	} else if req != nil && cancels(req, c.current) { // which then need not be answered
		c.current = jsonrpc.ID{}
	}
	return message, err
}

func mayBlock(req *jsonrpc.Request) bool {
	arguments := gjson.GetBytes(req.Params, "arguments")
	if inner := gjson.Get(arguments.String(), "arguments"); inner.Exists() { // a gateway's
		arguments = inner
	}
	return slices.ContainsFunc(gjson.GetMany(arguments.String(), "waitSeconds", "wait_seconds"),
		func(wait gjson.Result) bool { return wait.Float() > 0 })
}

func cancels(req *jsonrpc.Request, call jsonrpc.ID) bool {
	named, err := jsonrpc.MakeID(gjson.GetBytes(req.Params, "requestId").Value())
	return req.Method == "notifications/cancelled" && err == nil && named == call
}

func (c *turnConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	err := c.Connection.Write(ctx, message)
	c.mu.Lock()
	defer c.mu.Unlock()
	if res, isResponse := message.(*jsonrpc.Response); isResponse && res.ID == c.current {
		c.current = jsonrpc.ID{}
		c.answered.Broadcast()
	}
	return err
}

func (c *turnConnection) Close() error {
	c.mu.Lock()
	c.closed = true
	c.answered.Broadcast()
	c.mu.Unlock()
	return c.Connection.Close()
}
