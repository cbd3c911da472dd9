package sync

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
)

// nodeName names one connection. It starts with its member's key, or its invitation's.
type nodeName string

// hubNodeOf stands for the node of a replica that runs a hub. It is also the name of its server.
func hubNodeOf(member journal.Key) nodeName {
	return nodeName("hub-" + hex.EncodeToString(member[:12]))
}

// A node's consumer takes these names in turn, since one on a hub that has died cannot be deleted.
const consumerNames = 4

func (n nodeName) consumer(attempt int) string { return fmt.Sprintf("%s-%d", n, attempt%consumerNames) }

// owner is the part of the name that the gate has checked.
func (n nodeName) owner() string {
	owner, _, _ := strings.Cut(string(n), "-")
	return owner
}

var nodeNamePattern = lazy.Regexp(`^[0-9a-f]{24}-[A-Z2-7]{12}$`)

func newNodeName(key journal.Key) nodeName { return nodeName(nodePrefix(key) + rand.Text()[:12]) }

func nodePrefix(key journal.Key) string { return hex.EncodeToString(key[:12]) + "-" }

func (n nodeName) belongsTo(key journal.Key) bool {
	return strings.HasPrefix(string(n), nodePrefix(key)) && nodeNamePattern().MatchString(string(n))
}

// senderOf returns the node that a subject claims to be from.
func senderOf(subject string) nodeName {
	return nodeName(subject[strings.LastIndexByte(subject, '.')+1:])
}

// subjects spells one journal's subjects.
type subjects string

const anyNode nodeName = "*"

func subjectsOf(id journal.Hash) subjects { return subjects(hex.EncodeToString(id[:12])) }

func (s subjects) of(kind string, node nodeName) string {
	return "awp." + string(s) + "." + kind + "." + string(node)
}

func (s subjects) stream() string                { return "awp-" + string(s) }
func (s subjects) events(from nodeName) string   { return s.of("events", from) }
func (s subjects) heads(from nodeName) string    { return s.of("heads", from) }
func (s subjects) ask(to, from nodeName) string  { return s.of("ask."+string(to), from) }
func (s subjects) join(to, from nodeName) string { return s.of("join."+string(to), from) }
func (s subjects) mail(to journal.Key, from nodeName) string {
	return s.of("mail."+hex.EncodeToString(to[:12]), from)
}
func (s subjects) leaseStream() string      { return s.stream() + "-leases" }
func (s subjects) leases() string           { return "awp." + string(s) + ".lease" }
func (s subjects) inbox(of nodeName) string { return s.of("inbox", of) }
