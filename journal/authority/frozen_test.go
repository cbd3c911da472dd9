package authority

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/awp/awp/internal/codec"
)

func TestFormat2BodiesEncodeToTheSameBytes(t *testing.T) {
	var vectors []struct {
		Kind  string
		Parts []struct{ Hex string }
	}
	data, err := os.ReadFile("../../conformance/testdata/format2/changes.json")
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, v := range vectors {
		if !Knows(v.Kind) {
			continue
		}
		body, _ := hex.DecodeString(v.Parts[0].Hex)
		a, err := decoders[v.Kind](body)
		if again := hex.EncodeToString(codec.Encode(a)); err != nil || again != v.Parts[0].Hex {
			t.Errorf("%s: %s became %s: %v", v.Kind, v.Parts[0].Hex, again, err)
		}
		kinds = append(kinds, v.Kind)
	}
	if want := []string{kindUpgrade, kindRevoke, kindInvite, kindExpire}; !slices.Equal(kinds, want) {
		t.Errorf("the vectors are of %v, not %v", kinds, want)
	}
}
