package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

// errLifetime is for a zero too, which would mean the default to an operation.
var errLifetime = console.Invalid(errors.New("a grant's lifetime must be above zero, such as 30m"))

func grantCommands(c *console.Console) []*cobra.Command {
	return []*cobra.Command{
		console.Handled(c, "grant", func(ctx context.Context, w *ws, req workspace.GrantRequest) error {
			if req.TTL <= 0 {
				return errLifetime
			}
			g, err := w.Grant(ctx, req)
			return console.Respond(c, g, err, func() {
				c.Line("granted %s to %s until %s (grant %s)",
					strings.Join(g.Caps, ", "), g.SubjectName, console.LocalTime(g.Expires), g.Hash)
			})
		}),
		console.Printed(c, "grants", func(grants []workspace.Grant) {
			console.Listing(c, grants, "No grants.", "HASH ROLE ISSUER SUBJECT CAPS EXPIRES", func(g workspace.Grant) []string {
				expires := console.LocalTime(g.Expires)
				if g.Revoked {
					expires += " (revoked)"
				} else if time.Now().After(g.Expires) {
					expires += " (expired)"
				}
				return []string{
					g.Hash, g.Role, fmt.Sprintf("%.40s", g.IssuerName), fmt.Sprintf("%.40s", g.SubjectName),
					fmt.Sprintf("%.80s", strings.Join(g.Caps, ",")), expires,
				}
			})
		}),
		console.Printed(c, "revoke", func(g workspace.Grant) { c.Line("revoked %s", g.Hash) }),
		console.Handled(c, "introduce", func(ctx context.Context, w *ws, req workspace.IntroduceRequest) error {
			if req.TTL <= 0 {
				return errLifetime
			}
			s, err := w.Introduce(ctx, req)
			return console.Respond(c, s, err, func() { c.Line("introduced %s to %s", req.Peer, peerName(s.PeerName)) })
		}),
	}
}
