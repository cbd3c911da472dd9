package sync

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/awp/awp/journal"
)

// A session is a node's work over one connection. It ends with the connection.
type session struct {
	*Node
	login
	conn *nats.Conn
	// url is where it leads, and hub is the node of the replica that serves there.
	url string
	hub nodeName
	js  jetstream.JetStream
	ctx context.Context
	end context.CancelFunc

	// consumed is the last message of the stream that the store has taken.
	consumed atomic.Uint64
	// resumed is set when a consumer has started, until the hub has been asked for what came before.
	resumed atomic.Bool
	// tainted signals that the stream has taken a copy of text which is erased here.
	tainted chan struct{}
	arbiter arbiter
	// tickets counts the claims that this node has asked for, and awaited has those whose answers it waits for.
	tickets atomic.Uint64
	awaited sync.Map

	mu    sync.Mutex
	tasks sync.WaitGroup
	// peers are the nodes and when they were last heard of. They may have parts that the hub lacks.
	peers *simplelru.LRU[nodeName, time.Time]
	// askers are by the owner of their nodes.
	askers  map[string]*asker
	repairs map[nodeName]*repair
}

func (n *Node) connect(ctx context.Context) (*session, error) {
	s := &session{
		Node: n, login: login{subjects: subjectsOf(n.Store.ID()), node: newNodeName(journal.KeyOf(n.Key)), signer: TransportKey(n.Key)},
		askers: map[string]*asker{}, repairs: map[nodeName]*repair{}, tainted: make(chan struct{}, 1),
	}
	s.peers, _ = simplelru.NewLRU[nodeName, time.Time](512, nil) // fails only for a size below 1
	n.mu.Lock()
	shunned := n.shunned
	n.mu.Unlock()
	var err error
	if s.conn, s.url, err = n.Hub.dial(ctx, s.login, shunned); err != nil {
		return nil, err
	}
	s.hub = n.Hub.hubOf(s.conn)
	s.ctx, s.end = context.WithCancel(ctx)
	s.conn.SetClosedHandler(func(*nats.Conn) { s.end() })
	if s.js, err = jetstream.New(s.conn); err == nil {
		err = s.subscribe()
	}
	if err != nil {
		s.close()
		return nil, errors.Join(n.Hub.silent(), err)
	}
	return s, nil
}

// tryAnotherHub ends the session, if there is another hub to go to.
func (s *session) tryAnotherHub() {
	if len(s.Hub.Pins) > 1 {
		s.Node.mu.Lock()
		s.shunned = s.url
		s.Node.mu.Unlock()
		s.end()
	}
}

// An asker is one member's share of a node's attention, so that a flood of questions delays only its sender.
type asker struct {
	working chan struct{}
	waiting int
}

const (
	questionsAtOnce  = 8
	questionsWaiting = 256
)

func (s *session) inTurn(handler nats.MsgHandler) nats.MsgHandler {
	return func(msg *nats.Msg) {
		owner := senderOf(msg.Subject).owner()
		s.mu.Lock()
		a := cmp.Or(s.askers[owner], &asker{working: make(chan struct{}, questionsAtOnce)})
		admitted := a.waiting < questionsWaiting
		if s.askers[owner] = a; admitted {
			a.waiting++
		}
		s.mu.Unlock()
		if !admitted {
			return
		}
		s.spawn(func() {
			if a.working <- struct{}{}; s.ctx.Err() == nil {
				handler(msg)
			}
			<-a.working
			s.mu.Lock()
			defer s.mu.Unlock()
			if a.waiting--; a.waiting == 0 {
				delete(s.askers, owner)
			}
		})
	}
}

func (s *session) subscribe() error {
	answer := s.inTurn(responder(s.subjects, s.answer))
	handlers := map[string]nats.MsgHandler{
		s.subjects.heads(anyNode):       s.guarded(s.hear),
		s.subjects.ask(s.node, anyNode): answer,
	}
	if s.Host != nil {
		handlers[s.subjects.ask(s.hub, anyNode)] = answer
		handlers[s.subjects.join(s.hub, anyNode)] = s.guarded(responder(s.subjects, s.admit))
	}
	if s.Visited != nil && !s.Hub.isExternal() {
		handlers[s.subjects.mail(journal.KeyOf(s.Key), anyNode)] = s.inTurn(responder(s.subjects, func(_ nodeName, frame []byte) ([]byte, error) {
			return s.Visited(s.ctx, frame)
		}))
	}
	for subject, handler := range handlers {
		if _, err := s.conn.Subscribe(subject, handler); err != nil {
			return err
		}
	}
	return s.conn.FlushTimeout(askTimeout)
}

func (s *session) run() {
	if s.Host == nil {
		s.spawn(s.measureSkew)
		s.repairFrom(s.hub)
	} else if s.Hub.isExternal() {
		s.report("make the streams", s.makeExternalStreams())
	}
	if s.Host != nil {
		s.spawn(func() { s.persist("purge the stream", s.purge) })
		s.spawn(s.watchClock)
	}
	s.spawn(func() { s.persist("consume", s.consume) })
	s.spawn(func() { s.persist("publish", s.publish) })
	for s.announce(); pause(s.ctx, announceEvery); s.announce() {
		if s.Host != nil {
			s.report("sweep deposits", s.sweepDeposits())
		}
		if s.Host != nil && s.Hub.isExternal() {
			s.report("make the streams", s.makeExternalStreams())
		}
	}
	s.close()
}

func (s *session) close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.conn.Close()
	s.tasks.Wait()
}

// enter reports whether the session is still open, and then keeps it from closing until tasks.Done.
func (s *session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.tasks.Add(1)
	return true
}

func (s *session) spawn(task func()) bool {
	entered := s.enter()
	if entered {
		go func() {
			defer s.tasks.Done()
			task()
		}()
	}
	return entered
}

func (s *session) guarded(handler nats.MsgHandler) nats.MsgHandler {
	return func(msg *nats.Msg) {
		if s.enter() {
			defer s.tasks.Done()
			handler(msg)
		}
	}
}

// persist repeats work that uses the stream. While that fails, comparing heads does its job.
func (s *session) persist(what string, work func(attempt int) error) {
	for retry, failures := (backoff{}), 0; ; failures++ {
		started := time.Now()
		err := work(failures)
		if time.Since(started) > time.Minute {
			retry = backoff{}
		}
		if retry == (backoff{}) {
			s.report(what, err)
		}
		s.announce()
		if !retry.wait(s.ctx, streamTimeout) {
			return
		}
	}
}

func (s *session) report(what string, err error) {
	if err != nil && s.ctx.Err() == nil {
		s.Log.Warn(what, "cause", err)
	}
}

// ingest stores events that came from a node, and logs any that are forged or malformed.
func (s *session) ingest(from nodeName, events [][]byte) (journal.Receipt, error) {
	critical := s.Store.CriticalCount()
	receipt, err := s.Store.Ingest(events...)
	if err == nil && s.Enforce != nil && s.Store.CriticalCount() != critical {
		err = s.Enforce()
	}
	if len(receipt.Rejected) > 0 {
		first := receipt.Rejected[0]
		s.Log.Warn("rejected events", "from", from, "count", len(receipt.Rejected), "first", first.Event.Short(), "cause", first.Reason)
	}
	return receipt, err
}
