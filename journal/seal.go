package journal

import (
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/blake3"
	"golang.org/x/crypto/chacha20"

	"github.com/awp/awp/internal/codec"
)

// ErrSealed is returned by [Keyring.Open] for a part that is sealed to someone else.
var ErrSealed = errors.New("journal: sealed to another agent")

// SealingKey is the X25519 public key that parts are sealed to.
type SealingKey [32]byte

// SealingSecret is the private half of a [SealingKey].
type SealingSecret [32]byte

// A PartKey opens one sealed part, and no other.
type PartKey [32]byte

type keyID [8]byte

type envelope struct {
	_          struct{} `cbor:",toarray"`
	Wraps      []wrap
	Nonce      [16]byte
	Commitment [32]byte
	Ciphertext []byte
}

type wrap struct {
	_      struct{} `cbor:",toarray"`
	Key    keyID
	Secret []byte
}

// NewSealingSecret returns a random secret.
func NewSealingSecret() (secret SealingSecret) {
	rand.Read(secret[:])
	return secret
}

// Key returns the public half.
func (s SealingSecret) Key() SealingKey { return SealingKey(s.private().PublicKey().Bytes()) }

func (s SealingSecret) private() hpke.PrivateKey {
	key, err := hpke.DHKEM(ecdh.X25519()).NewPrivateKey(s[:])
	if err != nil {
		panic(err) // any 32 bytes are an X25519 key
	}
	return key
}

func (k SealingKey) id() (id keyID) {
	blake3.DeriveKey("awp sealing key id 1", k[:], id[:])
	return id
}

func sealInfo(author Key) []byte { return append([]byte("awp seal 1\n"), author[:]...) }

// A Sealer seals one author's parts to a fixed set of readers. Its parts share the public-key work,
// and each has a key of its own. It is safe for concurrent use.
type Sealer struct {
	secret [32]byte
	wraps  []wrap
}

// NewSealer returns a sealer for parts of events that author signs.
func NewSealer(author Key, readers ...SealingKey) (*Sealer, error) {
	s := new(Sealer)
	rand.Read(s.secret[:])
	for _, reader := range readers {
		public, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(reader[:])
		if err != nil {
			return nil, fmt.Errorf("sealing key: %w", err)
		}
		wrapped, err := hpke.Seal(public, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), sealInfo(author), s.secret[:])
		if err != nil {
			return nil, fmt.Errorf("sealing key: %w", err)
		}
		s.wraps = append(s.wraps, wrap{Key: reader.id(), Secret: wrapped})
	}
	return s, nil
}

// Seal returns text as a sealed part.
func (s *Sealer) Seal(text []byte) Part {
	sealed := envelope{Wraps: s.wraps}
	rand.Read(sealed.Nonce[:])
	key := partKey(s.secret[:], sealed.Nonce)
	sealed.Commitment, sealed.Ciphertext = key.commitment(), applyKeystream(key, text)
	return Part{Sealed: true, Body: codec.Encode(sealed)}
}

// A derivation keeps its hashers, as to set one up costs more than to use it.
type derivation struct{ hashers sync.Pool }

func derivationOf(context string) *derivation {
	return &derivation{sync.Pool{New: func() any { return blake3.NewDeriveKey(context) }}}
}

var partKeys, commitments = derivationOf("awp part key 1"), derivationOf("awp part commitment 1")

func (d *derivation) derive(material, key []byte) {
	h := d.hashers.Get().(*blake3.Hasher)
	h.Reset()
	_, _ = h.Write(material)
	h.Sum(key[:0])
	d.hashers.Put(h)
}

func partKey(secret []byte, nonce [16]byte) (key PartKey) {
	partKeys.derive(slices.Concat(secret, nonce[:]), key[:])
	return key
}

func (k PartKey) commitment() (sum [32]byte) {
	commitments.derive(k[:], sum[:])
	return sum
}

func applyKeystream(key PartKey, in []byte) []byte {
	stream, err := chacha20.NewUnauthenticatedCipher(key[:], make([]byte, chacha20.NonceSize))
	if err != nil {
		panic(err) // both sizes are fixed
	}
	out := make([]byte, len(in))
	stream.XORKeyStream(out, in)
	return out
}

// A Keyring opens the parts that are sealed to its secrets. It is safe for concurrent use.
type Keyring struct {
	keys      map[keyID]hpke.PrivateKey
	unwrapped *lru.Cache[string, []byte]
	disclosed map[[32]byte]PartKey
}

// NewKeyring returns a keyring that holds secrets.
func NewKeyring(secrets ...SealingSecret) *Keyring {
	unwrapped, _ := lru.New[string, []byte](4096) // fails only for a size below 1
	k := &Keyring{keys: map[keyID]hpke.PrivateKey{}, unwrapped: unwrapped, disclosed: map[[32]byte]PartKey{}}
	for _, secret := range secrets {
		private := secret.private()
		k.keys[SealingKey(private.PublicKey().Bytes()).id()] = private
	}
	return k
}

// Open returns the text of a sealed body from an event that author signed.
// The body's integrity is the caller's to establish, as the store does by its hash.
func (k *Keyring) Open(author Key, body []byte) ([]byte, error) {
	key, ciphertext, err := k.unlock(author, body)
	if err != nil {
		return nil, err
	}
	return applyKeystream(key, ciphertext), nil
}

// Disclose lets the keyring open the parts that have these keys. It must come before any other use.
func (k *Keyring) Disclose(keys ...PartKey) {
	for _, key := range keys {
		k.disclosed[key.commitment()] = key
	}
}

// KeyTo returns the key of a sealed body, as for [Keyring.Open].
func (k *Keyring) KeyTo(author Key, body []byte) (PartKey, error) {
	key, _, err := k.unlock(author, body)
	return key, err
}

func (k *Keyring) unlock(author Key, body []byte) (key PartKey, ciphertext []byte, err error) {
	sealed, err := codec.Decode[envelope](body)
	if err != nil {
		return key, nil, fmt.Errorf("malformed sealed part: %w", err)
	}
	if key, disclosed := k.disclosed[sealed.Commitment]; disclosed {
		return key, sealed.Ciphertext, nil
	}
	ours := slices.IndexFunc(sealed.Wraps, func(w wrap) bool { return k.keys[w.Key] != nil })
	if ours < 0 {
		return key, nil, ErrSealed
	}
	secret, err := k.unwrap(author, sealed.Wraps[ours])
	if err != nil {
		return key, nil, fmt.Errorf("sealed part does not open: %w", err)
	}
	if key = partKey(secret, sealed.Nonce); key.commitment() != sealed.Commitment {
		return PartKey{}, nil, errors.New("sealed part commits to another key")
	}
	return key, sealed.Ciphertext, nil
}

func (k *Keyring) unwrap(author Key, w wrap) ([]byte, error) {
	name := string(slices.Concat(author[:], w.Key[:], w.Secret))
	if secret, ok := k.unwrapped.Get(name); ok {
		return secret, nil
	}
	secret, err := hpke.Open(k.keys[w.Key], hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), sealInfo(author), w.Secret)
	if err == nil && len(secret) != 32 {
		err = errors.New("its secret has the wrong length")
	}
	if err != nil {
		return nil, err
	}
	k.unwrapped.Add(name, secret)
	return secret, nil
}

// Unreadable counts an event's sealed parts that it has no key to.
func (k *Keyring) Unreadable(e *Event) (count int) {
	for i, part := range e.Parts {
		if part.Sealed && e.Complete() {
			if _, err := k.KeyTo(e.Author, e.Body(i)); err != nil {
				count++
			}
		}
	}
	return count
}
