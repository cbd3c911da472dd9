package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

// lifetimeFlag returns a check of it, as zero would mean the default to an operation.
func lifetimeFlag(cmd *cobra.Command, ttl *time.Duration) (check func() error) {
	cmd.Flags().DurationVar(ttl, "ttl", time.Hour, "how long the grant lasts")
	return func() error {
		if *ttl <= 0 {
			return invalid(errors.New("a grant's lifetime is positive, such as 30m"))
		}
		return nil
	}
}

func (c *console) grantCommands() []*cobra.Command {
	var grant workspace.GrantRequest
	granting := &cobra.Command{
		Use: "grant PEER CAP…", Short: "Let a peer ask for fs:read, fs:write or exec, or introduce others", Args: cobra.MinimumNArgs(2),
		Example: "  awp grant builder fs:read --ttl 30m",
	}
	checkGrant := lifetimeFlag(granting, &grant.TTL)
	granting.RunE = operate(c, (*ws).Grant, func(args []string) (workspace.GrantRequest, error) {
		grant.Peer, grant.Caps = args[0], args[1:]
		return grant, checkGrant()
	}, func(g workspace.Grant) {
		c.line("granted %s to %s until %s (grant %s)", strings.Join(g.Caps, ", "), g.SubjectName, localTime(g.Expires), g.Hash)
	})

	var introduction workspace.IntroduceRequest
	introducing := &cobra.Command{
		Use: "introduce TO PEER [CAP…]", Short: "Give one peer another's address, and some of what you may ask of that", Args: cobra.MinimumNArgs(2),
		Example: "  awp introduce reviewer builder fs:read",
	}
	checkIntroduction := lifetimeFlag(introducing, &introduction.TTL)
	introducing.Flags().StringVarP(&introduction.Thread, "thread", "t", "", "the `THREAD` with TO in which to do it")
	introducing.RunE = operate(c, (*ws).Introduce, func(args []string) (workspace.IntroduceRequest, error) {
		introduction.To, introduction.Peer, introduction.Caps = args[0], args[1], args[2:]
		return introduction, checkIntroduction()
	}, func(s workspace.Sent) { c.line("introduced %s to %s", introduction.Peer, peerName(s.PeerName)) })

	var hash string
	return c.anywhere(makePersonal, granting, &cobra.Command{
		Use: "grants", Short: "List the grants that you have issued, hold or were shown", Args: cobra.NoArgs, Example: "  awp grants",
		RunE: report(c, (*ws).Grants, c.printGrants),
	}, &cobra.Command{
		Use: "revoke HASH", Short: "End a grant for good", Args: cobra.ExactArgs(1), Example: "  awp revoke 5f0c9a1e",
		RunE: operate(c, (*ws).Revoke, with(&hash, &hash), func(g workspace.Grant) { c.line("revoked %s", g.Hash) }),
	}, introducing)
}

func (c *console) printGrants(grants []workspace.Grant) {
	listing(c, grants, "No grants.", "HASH ROLE ISSUER SUBJECT CAPS EXPIRES", func(g workspace.Grant) []string {
		expires := localTime(g.Expires)
		if g.Revoked {
			expires += " (revoked)"
		} else if time.Now().After(g.Expires) {
			expires += " (expired)"
		}
		return []string{g.Hash, g.Role, fmt.Sprintf("%.40s", g.IssuerName), fmt.Sprintf("%.40s", g.SubjectName), fmt.Sprintf("%.80s", strings.Join(g.Caps, ",")), expires}
	})
}
