package wap

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
	"github.com/oklog/ulid/v2"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/keys"
)

// Profile is the value of every record's field wap.
const Profile = "awp-wap/1"

// Type says what a record is.
type Type string

// The types.
const (
	TypeCommitment Type = "commitment"
	TypeExperience Type = "experience"
	TypeSequence   Type = "sequence"
	TypeReceipt    Type = "receipt"
)

// Body is the fields that go with one type.
type Body interface {
	Commitment | Experience | Sequence | Receipt
	body
}

type body interface {
	kind() Type
	check() error
}

// Integrity ties a record's bytes to a key.
type Integrity struct {
	// Digest is "sha256:" and the hex hash of the record's canonical form without its integrity.
	Digest string `json:"digest"`
	// Signer is a did:key, and Signature is in unpadded base64url.
	Signer    string `json:"signer"`
	Signature string `json:"signature"`
}

// Record is a valid record of any type. As JSON it is its canonical form, with any fields that this package does not know.
type Record struct {
	Type      Type
	ID        string
	Integrity Integrity

	canonical []byte
	body      body
}

// Signed is a record with its fields. Changing those does not change the record.
type Signed[T Body] struct {
	Record
	Body T
}

// Bytes returns the record's canonical form, which is one line.
func (r Record) Bytes() []byte { return r.canonical }

// MarshalJSON implements [encoding/json.Marshaler].
func (r Record) MarshalJSON() ([]byte, error) {
	if r.canonical == nil {
		return []byte("null"), nil
	}
	return r.canonical, nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler], by [Parse].
func (r *Record) UnmarshalJSON(data []byte) (err error) {
	*r, err = Parse(data)
	return err
}

// UnmarshalJSON implements [encoding/json.Unmarshaler], by [Parse].
func (s *Signed[T]) UnmarshalJSON(data []byte) error {
	r, err := Parse(data)
	if err != nil {
		return err
	}
	var is bool
	if *s, is = As[T](r); !is {
		return fmt.Errorf("it is a %s, where a %s belongs", r.Type, s.Body.kind())
	}
	return nil
}

// As returns a record with its fields, if it is of that type.
func As[T Body](r Record) (Signed[T], bool) {
	fields, is := r.body.(T)
	return Signed[T]{r, fields}, is
}

// Commitment returns the one that a commitment or an experience is about.
func (r Record) Commitment() (Signed[Commitment], bool) {
	if e, is := As[Experience](r); is {
		return e.Body.Commitment, true
	}
	return As[Commitment](r)
}

func digestOf(canonical []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)) }

func signedBytes(digest string) []byte { return []byte(Profile + ":" + digest) }

var signatureEncoding = base64.RawURLEncoding.Strict()

// DID returns the did:key by which records name a key.
func DID(key ed25519.PrivateKey) string { return keys.DID([32]byte(key[ed25519.SeedSize:])) }

// entropy keeps the ids of one process in order, even within a millisecond.
var entropy = &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 0)}

// Sign makes a record with a new id, or says why the fields are not valid.
func Sign[T Body](fields T, key ed25519.PrivateKey) (Signed[T], error) {
	if err := fields.check(); err != nil {
		return Signed[T]{}, err
	}
	r := Record{Type: fields.kind(), ID: ulid.MustNew(ulid.Now(), entropy).String(), body: fields}
	encoded, err := jsonv2.Marshal(fields, emptyAsNull)
	if err != nil {
		return Signed[T]{}, err
	}
	whole := jsontext.Value(fmt.Appendf(nil, `{"wap":%q,"type":%q,"id":%q,%s`, Profile, r.Type, r.ID, encoded[1:]))
	unique := jsontext.AllowDuplicateNames(true) // as Marshal has refused them
	if err := cmp.Or(checkJSON(whole, r.Type.depth(), unique), whole.Canonicalize(unique)); err != nil {
		return Signed[T]{}, err
	}
	digest := digestOf(whole)
	r.Integrity = Integrity{digest, DID(key), signatureEncoding.EncodeToString(voi.Sign(voi.PrivateKey(key), signedBytes(digest)))}
	r.canonical = r.Integrity.insertInto(whole)
	if err := r.Type.checkSize(len(r.canonical)); err != nil {
		return Signed[T]{}, err
	}
	return Signed[T]{r, fields}, nil
}

// insertInto keeps a record canonical without sorting it again: no body has a field between "id" and "integrity".
func (i Integrity) insertInto(canonical []byte) []byte {
	id := gjson.GetBytes(canonical, "id")
	end := id.Index + len(id.Raw)
	return fmt.Appendf(nil, `%s,"integrity":{"digest":"%s","signature":"%s","signer":"%s"}%s`, canonical[:end], i.Digest, i.Signature, i.Signer, canonical[end:])
}

func (t Type) depth() int {
	if t == TypeCommitment {
		return maxDepth - 1
	}
	return maxDepth
}

func (t Type) checkSize(size int) error {
	limit := MaxSize
	if t == TypeCommitment {
		limit = MaxCommitmentSize
	}
	if size > limit {
		return fmt.Errorf("it is past the limit of %d MiB for a %s", limit>>20, cmp.Or(t, "record"))
	}
	return nil
}
