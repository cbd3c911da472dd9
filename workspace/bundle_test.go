package workspace_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
	"github.com/awp/awp/workspace"
)

// exported returns the bundle of a small history with two agents, sealed parts and a redaction, and its founder's key.
func exported(t testing.TB) ([]byte, ed25519.PrivateKey) {
	ctx, w := t.Context(), must(workspace.At(t.TempDir()))
	must(w.Init(ctx, workspace.InitRequest{WithExamples: true}))
	must(w.AddAgent(ctx, workspace.AgentRequest{Name: "second"}))
	must(w.CreateArtifact(ctx, workspace.ArtifactRequest{Slug: "leak", Content: new("the key is hunter2-hunter2")}))
	must(w.Redact(ctx, workspace.RedactRequest{Text: "hunter2-hunter2"}))
	w.Agent = "second"
	must(w.NextTask(ctx, workspace.NextRequest{}))
	must(w.LogMemory(ctx, workspace.LogRequest{Content: "last"}))
	replay, file := must(w.Audit(ctx)), filepath.Join(t.TempDir(), "bundle")
	defer replay.Close()
	must(w.Export(t.Context(), replay, workspace.ExportRequest{File: file, Disclose: []string{"USER.md"}}))
	return must(os.ReadFile(file)), must(keys.Load(filepath.Join(w.Root(), ".awp", "private-key.pem")))
}

type unpacked struct {
	bundle.Header
	records []journal.Record
}

func unpack(data []byte) (u unpacked) {
	reader := must(bundle.NewReader(bytes.NewReader(data)))
	for page, err := range reader.Pages {
		u.records = append(u.records, must(page, err)...)
	}
	u.Header = reader.Header
	return u
}

func (u unpacked) pack() []byte {
	var out bytes.Buffer
	must(0, bundle.Write(&out, u.Header, func(yield func(journal.Record, error) bool) {
		for _, record := range u.records {
			yield(record, nil)
		}
	}))
	return out.Bytes()
}

type wireEvent struct {
	_                 struct{} `cbor:",toarray"`
	Header, Signature []byte
	Parts             [][]byte
}

// resign returns an event with a changed header, and a signature that is good for it.
func resign(record journal.Record, key ed25519.PrivateKey, change func(*journal.Header)) journal.Record {
	wire := must(codec.Decode[wireEvent](record.Bytes))
	header := must(codec.Decode[journal.Header](wire.Header))
	header.Author = journal.KeyOf(key)
	change(&header)
	wire.Header = codec.Encode(header)
	signed := append([]byte("awp event 1\n"), wire.Header...)
	wire.Signature = ed25519.Sign(key, signed)
	return journal.Record{Hash: blake3.Sum256(signed), Bytes: codec.Encode(wire)}
}

// verdictOn returns the faults in a bundle, or its log if it has none.
func verdictOn(t testing.TB, data []byte, checkpoints ...journal.Checkpoint) (faults, log string) {
	file := filepath.Join(t.TempDir(), "bundle")
	must(0, os.WriteFile(file, data, 0o600))
	replay, err := workspace.AuditBundle(t.Context(), file, nil)
	if err != nil {
		return err.Error(), ""
	}
	defer replay.Close()
	for _, c := range checkpoints {
		must(0, replay.Hold(c))
	}
	if report := must(replay.Report()); !report.Intact {
		return fmt.Sprint(report.Faults), ""
	}
	for entry, err := range replay.Log() {
		log += fmt.Sprintln(must(entry, err).Event, entry.Void)
	}
	return "", log
}

// mutate returns a changed bundle, and what its faults must mention one of. That is nil if the history may be the same.
func mutate(original []byte, founder ed25519.PrivateKey, random *rand.Rand) (kind string, data []byte, places []string) {
	u := unpack(original)
	i, j := random.IntN(len(u.records)), random.IntN(len(u.records))
	victim := u.records[i]
	places = []string{victim.Hash.String()}
	switch kind = []string{"flip", "flip", "flip anywhere", "drop", "swap", "swap parts", "re-sign", "re-sign by its founder", "mask", "insert", "cut"}[random.IntN(11)]; kind {
	case "flip":
		victim.Bytes[random.IntN(len(victim.Bytes))] ^= 1 << random.IntN(8)
	case "flip anywhere":
		data = bytes.Clone(original)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		return kind, data, nil
	case "drop":
		u.records = slices.Delete(u.records, i, i+1)
	case "swap":
		u.records[i], u.records[j], places = u.records[j], u.records[i], nil
	case "swap parts":
		wire, other := must(codec.Decode[wireEvent](victim.Bytes)), u.records[(i+1+j%(len(u.records)-1))%len(u.records)]
		wire.Parts = must(codec.Decode[wireEvent](other.Bytes)).Parts
		u.records[i].Bytes = codec.Encode(wire)
	case "re-sign":
		u.records[i] = resign(victim, keys.New(), func(*journal.Header) {})
	case "re-sign by its founder":
		u.records[i] = resign(victim, founder, func(h *journal.Header) { h.ID[15]++ })
	case "mask":
		wire := must(codec.Decode[wireEvent](victim.Bytes))
		clear(wire.Parts[0][:16])
		wire.Parts[0][len(wire.Parts[0])-1]++
		u.records[i].Bytes = codec.Encode(wire)
	case "insert":
		extra := resign(u.records[max(i, 1)], founder, func(h *journal.Header) { h.Seq, h.Feed = 1, journal.FeedID{1} })
		u.records, places = append(u.records, extra), []string{extra.Hash.String()}
	case "cut":
		return kind, original[:random.IntN(len(original))], []string{"at byte", "not a bundle"}
	}
	return kind, u.pack(), places
}

func TestEveryMutationOfABundleIsFound(t *testing.T) {
	original, founder := exported(t)
	faults, history := verdictOn(t, original)
	if faults != "" {
		t.Fatal(faults)
	}
	for shard := range uint64(4) {
		t.Run(fmt.Sprint("seed ", shard), func(t *testing.T) {
			t.Parallel()
			random, outcomes := rand.New(rand.NewPCG(shard, 0)), map[string]int{}
			for n := range 250 {
				kind, data, places := mutate(original, founder, random)
				faults, log := verdictOn(t, data)
				outcomes[fmt.Sprint(kind, " failed: ", faults != "")]++
				switch {
				case faults == "" && (places != nil || log != history || !sameEvents(unpack(data), unpack(original))):
					t.Errorf("mutation %d (%s) passes", n, kind)
				case places != nil && !slices.ContainsFunc(places, func(place string) bool { return strings.Contains(faults, place) }):
					t.Errorf("mutation %d (%s) at %s is reported as: %s", n, kind, places, faults)
				}
			}
			t.Log(outcomes)
		})
	}
}

func sameEvents(a, b unpacked) bool {
	return slices.EqualFunc(slices.SortedFunc(slices.Values(journal.BytesOf(a.records)), bytes.Compare), slices.SortedFunc(slices.Values(journal.BytesOf(b.records)), bytes.Compare), bytes.Equal)
}

func TestACleanlyShortenedHistoryFailsAgainstACheckpoint(t *testing.T) {
	original, founder := exported(t)
	u := unpack(original)
	earlier, last := u.Checkpoint, len(u.records)-1
	cut := u.records[last].Hash
	u.records, u.Checkpoint.Heads = u.records[:last], []journal.Hash{u.records[last-1].Hash}
	u.Checkpoint = u.Checkpoint.SignedBy(founder)
	if faults, _ := verdictOn(t, u.pack()); faults != "" {
		t.Errorf("alone, it has the faults %s", faults)
	}
	if faults, _ := verdictOn(t, u.pack(), earlier); !strings.Contains(faults, cut.String()+" is missing: the checkpoint") {
		t.Errorf("against the checkpoint: %q", faults)
	}
	if faults, _ := verdictOn(t, original, u.Checkpoint, earlier); faults != "" {
		t.Errorf("the whole history has the faults %s", faults)
	}
}

// The file is frozen: every later release must read it so.
func TestTheExampleBundleStillReads(t *testing.T) {
	replay := must(workspace.AuditBundle(t.Context(), "testdata/example.awp", nil))
	defer replay.Close()
	report, dir := must(replay.Report()), t.TempDir()
	must(replay.Rebuild(dir))
	leak, user := must(os.ReadFile(filepath.Join(dir, "artifacts/leak.md"))), must(os.ReadFile(filepath.Join(dir, "agents/my-agent/USER.md")))
	if !report.Intact || len(report.Void) > 0 || len(report.Redactions) != 1 || !bytes.Contains(leak, []byte("the key is xxxxxxxxxxxxxxx\n")) || len(user) == 0 {
		t.Errorf("%+v\n%s", report, leak)
	}
}

func FuzzBundle(f *testing.F) {
	original, _ := exported(f)
	short := unpack(original)
	short.records = short.records[:2]
	f.Add(original)
	f.Add(short.pack())
	f.Fuzz(func(t *testing.T, data []byte) { verdictOn(t, data) })
}
