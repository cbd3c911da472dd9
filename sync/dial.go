package sync

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

var (
	// ErrNoHub is returned by the calls that need a hub, when none answers.
	ErrNoHub = errors.New("no hub answered")
	// ErrRefused is returned by them when the hub answers, and says no.
	ErrRefused = errors.New("the hub refused")
)

const (
	dialTimeout = 4 * time.Second
	askTimeout  = 10 * time.Second
	// streamTimeout is short, as comparing heads does the stream's job while that elects a leader.
	streamTimeout = 3 * time.Second
	// A hub that misses two pings is given up for another.
	pingEvery = 2 * time.Second
)

// login is who a connection says it is.
type login struct {
	subjects subjects
	node     nodeName
	signer   ed25519.PrivateKey
	// ticket is a visitor's.
	ticket string
}

func challenge(nonce []byte) []byte { return append([]byte("awp hub login 1\n"), nonce...) }

// connect returns a connection that never reconnects: whoever uses it has more to redo than NATS knows.
func (a Address) connect(ctx context.Context, url string, as login) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name(string(as.node)), nats.CustomInboxPrefix(as.subjects.inbox(as.node)),
		nats.NoReconnect(), nats.Timeout(dialTimeout), nats.PingInterval(pingEvery), nats.FlusherTimeout(streamTimeout),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints
	}
	if a.isExternal() && a.Credentials != "" {
		options = append(options, nats.UserCredentials(a.Credentials))
	}
	if a.isExternal() {
		return nats.Connect(url, options...)
	}
	return nats.Connect("tls://hub", append(options,
		nats.Nkey(journal.KeyOf(as.signer).String(), func(nonce []byte) ([]byte, error) { return ed25519.Sign(as.signer, challenge(nonce)), nil }),
		nats.UserInfo(as.ticket, ""),
		nats.Secure(pinnedTLS(a.Pins)), nats.TLSHandshakeFirst(), nats.SkipHostLookup(), nats.SetCustomDialer(dialer{ctx, url}),
	)...)
}

// dial connects to the hub that answers first, and returns its URL. The others get a start on the one at shunned.
func (a Address) dial(ctx context.Context, as login, shunned string) (*nats.Conn, string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn *nats.Conn
		url  string
		err  error
	}
	attempts := make(chan attempt)
	for _, url := range a.URLs {
		go func() {
			if url == shunned {
				pause(ctx, time.Second)
			}
			conn, err := a.connect(ctx, url, as)
			select {
			case attempts <- attempt{conn, url, err}:
			case <-ctx.Done():
				conn.Close()
			}
		}()
	}
	failure := a.silent()
	for range a.URLs {
		select {
		case <-ctx.Done():
			return nil, "", failure
		case tried := <-attempts:
			if tried.err == nil {
				return tried.conn, tried.url, nil
			} else if !errors.Is(failure, ErrRefused) { // which stands unless a hub that knows more says yes
				failure = a.explain(tried.err, failure)
			}
		}
	}
	return nil, "", failure
}

// ErrCredentials is the [ErrRefused] of an external cluster.
var ErrCredentials = fmt.Errorf("%w: the NATS cluster does not accept this machine's credentials; give them with --nats-creds, or in --nats", ErrRefused)

func (a Address) explain(err, otherwise error) error {
	_, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization) && a.isExternal():
		return ErrCredentials
	case errors.Is(err, nats.ErrAuthorization):
		return ErrRefused
	case isNetwork, errors.Is(err, nats.ErrNoServers), errors.Is(err, io.EOF):
		return otherwise
	}
	return fmt.Errorf("%w: %w", a.silent(), err)
}

// hubOf returns the node that serves a connection.
func (a Address) hubOf(conn *nats.Conn) nodeName {
	if a.isExternal() {
		return hubNodeOf(a.External)
	}
	return nodeName(conn.ConnectedServerName())
}

// Probe reports whether a hub with one of this address's keys answers there. It does not sign in.
// An external cluster is taken at its word.
func (a Address) Probe(ctx context.Context) error {
	if a.isExternal() {
		return nil
	}
	answered := make(chan bool, len(a.URLs))
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for _, url := range a.URLs {
		go func() {
			conn, err := dialer{ctx, url}.Dial("", "")
			if err == nil {
				defer conn.Close()
				err = tls.Client(conn, pinnedTLS(a.Pins)).HandshakeContext(ctx)
			}
			answered <- err == nil
		}()
	}
	for range a.URLs {
		if <-answered {
			return nil
		}
	}
	return a.silent()
}

// Public returns the URLs without any password in them.
func (a Address) Public() (urls []string) {
	for _, text := range a.URLs {
		if u, err := url.Parse(text); err == nil {
			u.User = nil
			urls = append(urls, u.String())
		}
	}
	return urls
}

func (a Address) silent() error {
	return fmt.Errorf("%w at %s", ErrNoHub, strings.Join(a.Public(), ", "))
}

// reply is every answer's envelope.
type reply[T any] struct {
	Value   T      `cbor:"1,keyasint"`
	Refusal string `cbor:"2,keyasint,omitempty"`
}

func request[Answer, Question any](ctx context.Context, conn *nats.Conn, subject string, q Question) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	msg, err := conn.RequestWithContext(ctx, subject, codec.Encode(q))
	if err != nil {
		return answer, err
	}
	r, err := codec.Decode[reply[Answer]](msg.Data)
	if err == nil && r.Refusal != "" {
		err = fmt.Errorf("%w: %s", ErrRefused, r.Refusal)
	}
	return r.Value, err
}

// responder returns a handler that answers requests. It answers only into the asker's own inbox,
// since a reply subject is otherwise a way to publish in another's name.
func responder[Question, Answer any](s subjects, answer func(nodeName, Question) (Answer, error)) nats.MsgHandler {
	return func(msg *nats.Msg) {
		from := senderOf(msg.Subject)
		if !strings.HasPrefix(msg.Reply, s.inbox(from)+".") {
			return
		}
		var r reply[Answer]
		q, err := codec.Decode[Question](msg.Data)
		if err == nil {
			r.Value, err = answer(from, q)
		}
		if err != nil {
			r.Refusal = strings.ToValidUTF8(err.Error(), "?")
		}
		_ = msg.Respond(codec.Encode(r)) // the asker times out, and asks again
	}
}

// backoff spaces out retries.
type backoff struct{ delay time.Duration }

// wait reports whether to try again.
func (b *backoff) wait(ctx context.Context, longest time.Duration) bool {
	b.delay = min(max(2*b.delay, 20*time.Millisecond), longest)
	return pause(ctx, b.delay)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
