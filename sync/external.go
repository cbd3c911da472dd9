package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// What an external server must allow at least.
const (
	leastPayload     = 64 << 10
	leastStreamBytes = 1 << 20
)

// room is how many bytes of events a message takes. The rest of the server's limit is for what frames them.
func (s *session) room() int { return int(min(max(s.conn.MaxPayload(), leastPayload), 1<<20)) * 3 / 4 }

// mostHashes is how long each of a message's two lists of hashes may be.
func (s *session) mostHashes() int { return min(s.room()/100, 4096) }

func (s *session) fitting(hashes []journal.Hash) []journal.Hash {
	return hashes[:min(len(hashes), s.mostHashes())]
}

// Prepare makes a journal's streams on an external cluster, or reports why that cannot carry it.
func (a Address) Prepare(ctx context.Context, id journal.Hash) error {
	conn, _, err := a.dial(ctx, login{subjects: subjectsOf(id), node: "trial"}, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	if conn.MaxPayload() < leastPayload {
		return fmt.Errorf("%w: the NATS server's max_payload is %d bytes; raise it to %d KiB or more", ErrRefused, conn.MaxPayload(), leastPayload>>10)
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	js, err := jetstream.New(conn)
	if err == nil {
		err = subjectsOf(id).fitStreams(ctx, js)
	}
	if err != nil {
		return fmt.Errorf("%w: the NATS account needs JetStream, with room for two streams of %d MiB or more: %w", ErrRefused, leastStreamBytes>>20, err)
	}
	return nil
}

// fitStreams makes the leases' stream first, so that it is the one that gets room when there is little.
func (s subjects) fitStreams(ctx context.Context, js jetstream.JetStream) error {
	if err := fitStream(ctx, js, s.leaseConfig()); err != nil {
		return err
	}
	return fitStream(ctx, js, s.eventConfig())
}

// fitStream makes a stream, unless it exists, with as many copies and as much room as the account allows.
// A server does not say how many servers have JetStream, or how large their disks are, except by refusing.
func fitStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) error {
	if _, err := js.Stream(ctx, config.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	account, err := js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	failure := errors.New("its limits leave too little storage")
	for replicas := authority.ClusterSize; replicas > 0; replicas-- {
		limits, free := roomIn(account, replicas)
		if limits.MaxConsumers > 0 {
			config.MaxConsumers = min(config.MaxConsumers, limits.MaxConsumers)
		}
		for config.MaxBytes = free; config.MaxBytes >= leastStreamBytes; config.MaxBytes /= 4 {
			failure = ensureStream(ctx, js, config, replicas)
			if isRefusal(failure, server.JSStreamReplicasNotSupportedErr) { // the server stands alone, whatever its cluster is called
				break
			} else if !isRefusal(failure, server.JSStorageResourcesExceededErr, server.JSClusterNoPeersErrF, server.JSInsufficientResourcesErr) {
				return failure
			}
		}
	}
	return failure
}

func isRefusal(err error, codes ...server.ErrorIdentifier) bool {
	refusal, is := errors.AsType[*jetstream.APIError](err)
	return is && slices.Contains(codes, server.ErrorIdentifier(refusal.ErrorCode))
}

// roomIn returns an account's limits for streams with so many copies, and how large one may be. It leaves half of what is free to others.
func roomIn(account *jetstream.AccountInfo, replicas int) (limits jetstream.AccountLimits, size int64) {
	tier, copies := account.Tier, int64(replicas)
	if len(account.Tiers) > 0 { // whose limits count each stream once
		tier, copies = account.Tiers[fmt.Sprint("R", replicas)], 1
	}
	size = streamBytes
	if tier.Limits.MaxStore >= 0 {
		size = min(size, (tier.Limits.MaxStore-max(int64(tier.Store), copies*int64(tier.ReservedStore)))/copies/2)
	}
	if tier.Limits.StoreMaxStreamBytes > 0 {
		size = min(size, tier.Limits.StoreMaxStreamBytes)
	}
	return tier.Limits, size
}
