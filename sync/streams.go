package sync

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/awp/awp/journal/authority"
)

// The stream only spares live replicas a repair, so it need not keep much.
const (
	streamBytes = 256 << 20
	streamAge   = 7 * 24 * time.Hour
)

func (s subjects) eventConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: s.stream(), Subjects: []string{s.events(anyNode)}, MaxBytes: streamBytes, MaxAge: streamAge, MaxConsumers: 4096}
}

func (s subjects) leaseConfig() jetstream.StreamConfig {
	// A member can have the server reply to any subject that it knows, so this one has a part that only hubs can look up.
	return jetstream.StreamConfig{Name: s.leaseStream(), Subjects: []string{s.leases() + "." + rand.Text() + ".*"}, MaxBytes: streamBytes, MaxMsgsPerSubject: 1}
}

func ensureStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, replicas int) error {
	config.Storage, config.Replicas = jetstream.FileStorage, replicas
	if _, err := js.CreateStream(ctx, config); !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return err
	}
	return nil
}

// makeStreams makes those that do not exist, on a hub's own server.
func (s subjects) makeStreams(ctx context.Context, js jetstream.JetStream, replicas int) error {
	if err := ensureStream(ctx, js, s.eventConfig(), replicas); err != nil {
		return err
	}
	return ensureStream(ctx, js, s.leaseConfig(), replicas)
}

func (s *session) makeExternalStreams() error {
	ctx, cancel := context.WithTimeout(s.ctx, askTimeout)
	defer cancel()
	return s.subjects.fitStreams(ctx, s.js)
}

// purge makes the stream of events anew whenever it may hold erased text, until an error.
// JetStream's own purge would leave the messages in a cluster's Raft log.
func (s *session) purge(int) error {
	for {
		grown, maskings := s.Store.Grown(), s.Store.Maskings()
		if purged, _ := loadCursor[uint64](s.Store, keyPurged); purged != maskings {
			if err := s.renewStream(); err != nil {
				return err
			}
			if err := saveCursor(s.Store, keyPurged, maskings); err != nil || !pause(s.ctx, time.Second) {
				return err
			}
		}
		select {
		case <-grown:
		case <-s.tainted:
			s.report("note a stale copy", saveCursor(s.Store, keyPurged, uint64(0)))
		case <-s.ctx.Done():
			return nil
		}
	}
}

func (s *session) renewStream() error {
	ctx, cancel := context.WithTimeout(s.ctx, askTimeout)
	defer cancel()
	if err := s.js.DeleteStream(ctx, s.subjects.stream()); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	defer s.announce()
	if s.Hub.isExternal() {
		return fitStream(ctx, s.js, s.subjects.eventConfig())
	} else if s.conn.ConnectedClusterName() == "" {
		return ensureStream(ctx, s.js, s.subjects.eventConfig(), 1)
	}
	return ensureStream(ctx, s.js, s.subjects.eventConfig(), authority.ClusterSize)
}
