package reputation

import (
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// undone withdraws the signals that an admin's revert takes out of a profile, and counts again those that it puts back.
func undone(path string, before []byte, f *projection.File, step projection.Step) {
	if filing.TypeOf(path) != protocol.ProfileType || step.Member.Role < authority.Admin {
		return
	}
	listedIn := func(content []byte) map[Signed]bool {
		d, listed := form.Parse(content), map[Signed]bool{}
		for _, r := range recordsIn(d) {
			listed[r.about(d.Text("agentDid"))] = true
		}
		return listed
	}
	was, is, ledger := listedIn(before), listedIn(f.Content), []byte(nil)
	for _, s := range codec.DecodeAll[Signed](f.Ledger) {
		plain := s
		plain.IsWithdrawn = false
		s.IsWithdrawn = !is[plain] && (s.IsWithdrawn || was[plain])
		ledger = append(ledger, codec.Encode(s)...)
	}
	f.Ledger = ledger
}
