package replica

import (
	"crypto/ed25519"
	"errors"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/home"
)

// KeepKeys takes the sealing secrets that the agent's other machines have handed to this one. Once one of
// its machines has been removed, it makes sure that the current key is one which only the others have.
func (r *Replica) KeepKeys() error {
	r.lock()
	defer r.unlock()
	return r.keepKeysLocked()
}

func (r *Replica) keepKeysLocked() error {
	roster, err := r.Roster()
	if err != nil || roster == r.keyed {
		return err
	}
	if err := r.noteHubs(roster.Hubs()); err != nil {
		return err
	}
	me, err := roster.Present(r.First.ID())
	if err != nil {
		return nil //nolint:nilerr // one that is no member seals nothing
	}
	secrets := r.withHanded(me)
	isCurrent := func(s journal.SealingSecret) bool { return s.Key() == me.Agent.Sealing }
	current := slices.IndexFunc(secrets, isCurrent)
	if current >= 0 { // it goes last, where new parts are sealed to
		secrets = append(slices.Delete(slices.Clone(secrets), current, current+1), secrets[current])
	}
	machines := machinesToHandTo(roster, me.Agent, current >= 0)
	if machines != nil {
		secrets = append(secrets, journal.NewSealingSecret())
	}
	// The secret is stored first: one that was never announced does no harm, and an announced one that is lost would.
	if err := r.setSecrets(secrets); err != nil {
		return err
	}
	if r.keyed = roster; machines == nil {
		return nil
	}
	return r.rotate(machines, secrets)
}

func (r *Replica) withHanded(me *authority.Member) []journal.SealingSecret {
	secrets := r.Settings().SealingSecrets()
	for _, rotation := range me.Agent.Rotations {
		data, _ := journal.NewKeyring(MachineSecret(r.Key)).Open(rotation.Author, rotation.Secrets)
		handed, _ := codec.Decode[[]journal.SealingSecret](data) // one from before this machine came holds nothing for it
		for _, secret := range handed {
			if !slices.Contains(secrets, secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

// machinesToHandTo returns an agent's present machines if it needs a new key from this one, and otherwise nil.
func machinesToHandTo(
	roster *authority.Roster, agent *authority.Agent, hasCurrent bool,
) (machines []*authority.Member) {
	var keys []journal.Key
	lost := false
	for _, m := range roster.Members() {
		if m.Agent == agent && roster.Removed(m.Key) {
			lost = true
		} else if m.Agent == agent {
			machines, keys = append(machines, m), append(keys, m.Key)
		}
	}
	if !lost {
		return nil
	} else if len(agent.Rotations) == 0 {
		return machines
	}
	// A machine that came after the last rotation waits for one that has every secret.
	if last := agent.Rotations[len(agent.Rotations)-1]; roster.Removed(last.Author) ||
		hasCurrent && !slices.Equal(last.Machines, keys) {
		return machines
	}
	return nil
}

func (r *Replica) setSecrets(secrets []journal.SealingSecret) error {
	if slices.Equal(secrets, r.Settings().SealingSecrets()) {
		return nil
	}
	err := r.Amend(func(s *home.Settings) {
		s.Secrets = nil
		for _, secret := range secrets {
			s.Secrets = append(s.Secrets, home.Secret(secret))
		}
	})
	fold := r.Settings().FoldConfig()
	r.state.SetMembers(fold.Members, fold.Secrets)
	return errors.Join(err, r.First.Author.SealTo(r.Settings().SealingKey()))
}

func (r *Replica) rotate(machines []*authority.Member, secrets []journal.SealingSecret) error {
	rotation := authority.Rotation{Key: secrets[len(secrets)-1].Key()}
	var readers []journal.SealingKey
	for _, m := range machines {
		readers, rotation.Machines = append(readers, m.Machine), append(rotation.Machines, m.Key)
	}
	sealer, err := journal.NewSealer(r.First.ID(), readers...)
	if err != nil {
		return err
	}
	rotation.Secrets = sealer.Seal(codec.Encode(secrets)).Body
	_, err = r.Store.Append(authority.Rotate(r.Key, rotation))
	return err
}

// noteHubs keeps their address outside the store, where it outlasts damage to that.
func (r *Replica) noteHubs(hubs authority.Hubs) error {
	if known := r.Settings().Hub; len(hubs.Active) == 0 ||
		known != nil && (known.Declared == hubs.Event || !r.HasEvent(known.Declared)) {
		return nil
	}
	return r.Amend(func(s *home.Settings) { s.Hub = new(sync.AddressOf(hubs)) })
}

// MachineSecret opens what is sealed to one machine of an agent.
func MachineSecret(key ed25519.PrivateKey) journal.SealingSecret {
	return journal.SealingSecret(keys.Derive(key, "machine sealing").Seed())
}

// ProfileOf returns what a new member says of itself.
func ProfileOf(key ed25519.PrivateKey, name string, sealing journal.SealingKey) authority.Profile {
	return authority.Profile{
		Name: name, Sealing: sealing, Transport: journal.KeyOf(sync.TransportKey(key)),
		Machine: MachineSecret(key).Key(),
	}
}
