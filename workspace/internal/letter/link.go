package letter

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
)

// A Parcel is a letter on its way to a peer, with its files.
type Parcel struct {
	Letter    Letter   `cbor:"1,keyasint"`
	Signature []byte   `cbor:"2,keyasint"`
	Files     [][]byte `cbor:"3,keyasint,omitempty"`
}

func (l Letter) signedBytes() []byte { return append([]byte("awp letter 1\n"), codec.Encode(l)...) }

// Pack signs a letter.
func Pack(l Letter, files [][]byte, key ed25519.PrivateKey) *Parcel {
	return &Parcel{l, ed25519.Sign(key, l.signedBytes()), files}
}

func (p Parcel) check(from, to journal.Key) error {
	if l := p.Letter; l.To != to || l.Type.isNote() || l.Type.isBlocking() || l.Type == Ack ||
		!from.Verify(l.signedBytes(), p.Signature) {
		return errors.New("the letter is not this peer's, to this agent; if its awp is newer, upgrade this one")
	} else if !slices.EqualFunc(l.Blobs(), p.Files, func(part Part, file []byte) bool { return part.Size == len(file) }) {
		return errors.New("the letter lacks a file")
	}
	return p.Letter.Check()
}

// A Frame is one turn of an exchange: what its sender has of the other's parcels, and a piece of its own.
// Either side may repeat or lose one.
type Frame struct {
	// Stored is the last parcel that is durable, and Have how much of the parcel Receiving has come.
	Stored    journal.Hash `cbor:"1,keyasint,omitzero"`
	Receiving journal.Hash `cbor:"2,keyasint,omitzero"`
	Have      int          `cbor:"3,keyasint,omitempty"`
	// Data is at Offset in the parcel Sending, which has Size bytes.
	Sending journal.Hash `cbor:"4,keyasint,omitzero"`
	Size    int          `cbor:"5,keyasint,omitempty"`
	Offset  int          `cbor:"6,keyasint,omitempty"`
	Data    []byte       `cbor:"7,keyasint,omitempty"`
	// A visitor gives its Ticket and the key to seal the answer to, and says if that may Wait for a letter.
	Ticket sync.Ticket        `cbor:"8,keyasint,omitzero"`
	Reply  journal.SealingKey `cbor:"9,keyasint,omitzero"`
	Wait   bool               `cbor:"10,keyasint,omitempty"`
}

// An Envelope keeps a frame from the hub that carries it.
type Envelope struct {
	From      journal.Key `cbor:"1,keyasint"`
	To        journal.Key `cbor:"2,keyasint"`
	Sealed    []byte      `cbor:"3,keyasint"`
	Signature []byte      `cbor:"4,keyasint"`
}

func (e Envelope) signedBytes() []byte {
	return slices.Concat([]byte("awp frame 1\n"), e.To[:], e.Sealed)
}

// Seal returns a frame in its envelope.
func (f Frame) Seal(from ed25519.PrivateKey, to journal.Key, sealing journal.SealingKey) ([]byte, error) {
	e := Envelope{From: journal.KeyOf(from), To: to}
	sealer, err := journal.NewSealer(e.From, sealing)
	if err != nil {
		return nil, err
	}
	e.Sealed = sealer.Seal(codec.Encode(f)).Body
	e.Signature = ed25519.Sign(from, e.signedBytes())
	return codec.Encode(e), nil
}

// Open returns the frame, if From has signed it.
func (e Envelope) Open(secret journal.SealingSecret) (Frame, error) {
	if !e.From.Verify(e.signedBytes(), e.Signature) {
		return Frame{}, errors.New("a frame is forged")
	}
	data, err := journal.NewKeyring(secret).Open(e.From, e.Sealed)
	f, malformed := codec.Decode[Frame](data)
	return f, cmp.Or(err, malformed)
}

// A Depot is the durable side of a [Link].
type Depot interface {
	// Next returns the oldest letter that the peer has not acknowledged, or nil.
	Next() (*Parcel, error)
	Acknowledged(id string) error
	// Admit says why a parcel of some size may not come.
	Admit(size int) error
	// Store returns once the letter is durable. It may be given one again.
	Store(Parcel) error
}

// A Link moves parcels between two keys, one at a time each way, and so in order. It loses nothing by being
// dropped. It is not safe for concurrent use.
type Link struct {
	Own, Peer journal.Key

	stored  journal.Hash
	in, out transfer
}

type transfer struct {
	id     string
	digest journal.Hash
	data   []byte
	// size is what the sender has announced, and offset where the receiver has come to.
	size, offset int
}

const pieceSize = 512 << 10

// Take acts on the peer's frame.
func (l *Link) Take(f Frame, d Depot) error {
	if l.out.data != nil && f.Stored == l.out.digest {
		if err := d.Acknowledged(l.out.id); err != nil {
			return err
		}
		l.out = transfer{}
	} else if l.out.offset = 0; f.Receiving == l.out.digest && f.Have > 0 && f.Have < len(l.out.data) {
		l.out.offset = f.Have
	}
	if len(f.Data) == 0 || f.Sending == l.stored {
		return nil
	} else if f.Size < 0 || f.Size > MaxFiles+2*protocol.MaxLetterText {
		return errors.New("a letter is past the limit")
	}
	if f.Sending != l.in.digest || f.Size != l.in.size {
		if err := d.Admit(f.Size); err != nil {
			return err
		}
		l.in = transfer{digest: f.Sending, size: f.Size}
	}
	if f.Offset == len(l.in.data) {
		l.in.data = append(l.in.data, f.Data[:min(len(f.Data), f.Size-f.Offset)]...)
	}
	if len(l.in.data) < f.Size {
		return nil
	}
	parcel, err := codec.Decode[Parcel](l.in.data)
	if l.in = (transfer{}); err == nil {
		err = parcel.check(l.Peer, l.Own)
	}
	if err == nil {
		err = d.Store(parcel)
	}
	if err == nil {
		l.stored = f.Sending
	}
	return err
}

// Frame returns the next one for the peer.
func (l *Link) Frame(d Depot) (Frame, error) {
	f := Frame{Stored: l.stored, Receiving: l.in.digest, Have: len(l.in.data)}
	if l.out.data == nil {
		parcel, err := d.Next()
		if parcel == nil || err != nil {
			return f, err
		}
		data := codec.Encode(parcel)
		l.out = transfer{id: parcel.Letter.ID, digest: blake3.Sum256(data), data: data}
	}
	f.Sending, f.Size, f.Offset = l.out.digest, len(l.out.data), l.out.offset
	f.Data = l.out.data[f.Offset:min(f.Offset+pieceSize, f.Size)]
	return f, nil
}
