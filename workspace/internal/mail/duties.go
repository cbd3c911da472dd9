package mail

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
)

// doDuties writes the letters that others have made due. serve, if set, starts on requests once their verdict is
// durable.
func (m mailbox) doDuties(serve func(letter.Record, []letter.Ruling)) error {
	var letters []outgoing
	var failure error
	waived, behind := m.tx.Store.NewBatch(), map[journal.Key]bool{}
	for _, duty := range m.box.Duties() {
		cause := m.box.Record(duty.Cause)
		if duty.Type == letter.Verdict && !m.isFormerFeed(serverOf(cause)) {
			if !behind[duty.To] { // a peer's requests run in their order
				waits, err := m.rule(duty, cause, serve)
				behind[duty.To], failure = waits, errors.Join(failure, err)
			}
		} else if l, applies := m.discharge(duty, cause); !applies {
			m.box.Waive(waived, duty)
		} else if l != nil {
			letters = append(letters, toSend(*l))
		}
	}
	if waived.Size() > 0 {
		failure = errors.Join(failure, waived.Commit(false))
	}
	if len(letters) == 0 {
		return failure
	}
	return errors.Join(m.record(letters...), failure)
}

// discharge returns the letter that does a duty, or nil if it is not for this machine to write now.
func (m mailbox) discharge(duty letter.Duty, cause letter.Record) (_ *letter.Letter, applies bool) {
	l := letter.Letter{ID: duty.ID, Type: duty.Type, To: duty.To}
	switch duty.Type {
	case letter.Ack:
		l.Re = cause.Letter.ID
	case letter.Hello:
		if l.Re, l.Card = cause.Letter.ID, new(m.card(false)); cause.IsRelayed() && cause.Member != m.tx.Actor.ID() {
			return nil, true
		}
	case letter.Sharing:
		l.Note = fmt.Sprintf("%.1000s", strings.Join(m.labels(m.box.Hosts()), ", "))
		return &l, l.Note != ""
	case letter.Verdict:
		return m.movedNotice(cause, "unless that is still running, it will not run; send it again")
	case letter.Forget:
		l.Thread, l.Keys = cause.Letter.Thread, []journal.Key{cause.Peer}
	case letter.Copy:
		l.Original, l.Keys = new(cause.Letter.WithoutSecrets()), []journal.Key{cause.Peer}
		l.Original.Grants = nil
		t, _ := m.box.Thread(cause.Peer, cause.Letter.Thread)
		return &l, !t.Private && slices.Contains(m.box.Hosts(), duty.To)
	case letter.Message:
		request, _ := m.box.Find(true, duty.To, cause.Letter.Re)
		switch {
		case m.isFormerFeed(cause.Feed):
			return m.movedNotice(request, "it was started there, and will not run again")
		case cause.Feed != m.tx.Store.Feed(m.tx.Actor.ID()) || m.live.answering[[2]journal.Key{m.box.Agent, duty.To}]:
			return nil, true
		case duty.Request >= len(request.Letter.Requests()):
			return nil, false
		}
		lost := letter.Failure(request.Letter.Requests()[duty.Request].Cap,
			errors.New("its server stopped meanwhile; it may have run, and will not run again"))
		l = resultOf(request, duty.Request, lost).Letter
	}
	return &l, true
}

// serverOf returns the only feed that may serve a message's requests, or none.
func serverOf(r letter.Record) journal.FeedID {
	if r.IsRelayed() {
		return r.Feed
	}
	return r.Letter.Server
}

// isFormerFeed reports whether this folder was moved, copied or restored from the one that wrote a feed.
func (m mailbox) isFormerFeed(feed journal.FeedID) bool {
	return feed != m.tx.Store.Feed(m.tx.Actor.ID()) && m.box.MachineOf(feed) == m.tx.Actor.ID()
}

// movedNotice keeps an asker from waiting for ever. It is no verdict or result, as that other folder may yet give
// those.
func (m mailbox) movedNotice(request letter.Record, outlook string) (_ *letter.Letter, applies bool) {
	l := letter.Letter{
		ID: letter.IDFor(letter.Refusal, request.Letter.ID, "moved"), Type: letter.Refusal, To: request.Peer,
		Thread: request.Letter.Thread, Re: request.Letter.ID,
		State: "moved", Note: "the request went to a folder that has since been moved, copied or restored; " + outlook,
	}
	_, isSent := m.box.Find(false, l.To, l.ID)
	return &l, !isSent && l.Thread != ""
}

// announceService tells each other agent of the swarm, once, that this feed serves, so that its first request names it.
func (m mailbox) announceService() error {
	if len(m.policy().Serve) == 0 {
		return nil
	}
	var hellos []outgoing
	id := letter.IDFor(letter.Hello, fmt.Sprint(m.tx.Store.Feed(m.tx.Actor.ID())))
	for _, p := range m.correspondents() {
		if m.fellow(p.Key) != nil {
			hellos = append(hellos,
				toSend(letter.Letter{ID: id, Type: letter.Hello, To: p.Key, Re: id, Card: new(m.card(false))}))
		}
	}
	return m.record(hellos...)
}

func (m mailbox) labels(keys []journal.Key) (names []string) {
	for _, key := range keys {
		names = append(names, m.label(key))
	}
	return names
}

func resultOf(request letter.Record, n int, a letter.Answer) outgoing {
	l := request.Letter
	result := toSend(letter.Letter{
		ID: letter.IDFor(letter.Message, l.ID, fmt.Sprint(n)), Type: letter.Message, To: request.Peer, Thread: l.Thread,
		Re: l.ID, Parts: a.Parts,
	})
	result.files = a.Files
	return result
}

// rulings judges a message's requests as of now.
func (m mailbox) rulings(r letter.Record, mayServe bool) (rulings []letter.Ruling) {
	caps := m.authority().CapsOf(r.Peer)
	if p, _ := m.box.Peer(r.Peer); p.Blocked {
		caps = nil
	}
	for _, request := range r.Letter.Requests() {
		switch {
		case !slices.Contains(caps, request.Cap):
			rulings = append(rulings, letter.Denied)
		case mayServe && slices.Contains(m.policy().Serve, request.Cap):
			rulings = append(rulings, letter.Served)
		default:
			rulings = append(rulings, letter.Allowed)
		}
	}
	return rulings
}

// rule journals the verdict on a message's requests, unless that is another feed's to give, or it must wait for its
// turn.
func (m mailbox) rule(
	duty letter.Duty, r letter.Record, serve func(letter.Record, []letter.Ruling),
) (waits bool, err error) {
	named := serverOf(r)
	isNamed := named != journal.FeedID{}
	if isNamed && named != m.tx.Store.Feed(m.tx.Actor.ID()) {
		return false, nil
	}
	rulings := m.rulings(r, isNamed)
	runs := slices.Contains(rulings, letter.Served)
	if runs && (serve == nil || m.live.answering[[2]journal.Key{m.box.Agent, r.Peer}]) {
		return true, nil
	}
	letters := []outgoing{
		toSend(letter.Letter{ID: duty.ID, Type: letter.Verdict, To: r.Peer, Re: r.Letter.ID, Rulings: rulings}),
	}
	if at := slices.Index(rulings, letter.Denied); at >= 0 {
		letters = append(letters, toSend(letter.Letter{
			ID: letter.IDFor(letter.Refusal, r.Letter.ID), Type: letter.Refusal, To: r.Peer, Thread: r.Letter.Thread,
			Re:    r.Letter.ID,
			State: "forbidden", Note: "you hold no grant for " + r.Letter.Requests()[at].Cap,
		}))
	}
	if err = m.record(letters...); err == nil && runs {
		serve(r, rulings)
	}
	return runs, err
}
