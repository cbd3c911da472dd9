package journal

import (
	"crypto/ed25519"
	"runtime"
	"sync"

	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// signing makes a group's signatures. No hash covers one, so other cores sign while the group is still being chained.
type signing struct {
	queue   chan *unsigned
	added   int
	helpers sync.WaitGroup
}

type unsigned struct {
	signature *[]byte
	signer    ed25519.PrivateKey
	message   []byte
}

func (u *unsigned) sign() { *u.signature = voi.Sign(voi.PrivateKey(u.signer), u.message) }

func newSigning() *signing { return &signing{queue: make(chan *unsigned, 64)} }

func (s *signing) add(u *unsigned) {
	const worthAHelper = 4
	if s.added++; s.added%worthAHelper == 0 && s.added/worthAHelper < runtime.GOMAXPROCS(0) {
		s.helpers.Go(s.work)
	}
	select {
	case s.queue <- u:
	default:
		u.sign()
	}
}

func (s *signing) work() {
	for u := range s.queue {
		u.sign()
	}
}

// finish returns once all are signed.
func (s *signing) finish() {
	close(s.queue)
	s.work()
	s.helpers.Wait()
}
