// Package wire is the CBOR of what never enters the journal: requests, results and the cards of indexes.
// Unlike events, those may hold any file name.
package wire

import "github.com/fxamacker/cbor/v2"

// The options are constant, and valid.
var (
	Encoder, _ = cbor.EncOptions{
		NilContainers: cbor.NilContainerAsEmpty, Time: cbor.TimeRFC3339Nano, OmitEmpty: cbor.OmitEmptyGoValue,
	}.EncMode()
	Decoder = decoder(cbor.ExtraDecErrorNone)
	// Strict refuses a field that it does not know, since to pass over one is to do something else than was asked.
	Strict = decoder(cbor.ExtraDecErrorUnknownField)
)

func decoder(extra cbor.ExtraDecErrorCond) cbor.DecMode {
	mode, _ := cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 30, MaxMapPairs: 1 << 30, ExtraReturnErrors: extra,
	}.DecMode()
	return mode
}
