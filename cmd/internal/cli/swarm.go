package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection/swarm"
	"github.com/awp/awp/workspace"
)

func swarmCommand(c *console.Console) *cobra.Command {
	updated := func(r workspace.SwarmResult) {
		written(c, "Updated", r.Receipt, r.Status+", staffed: "+staffing(r.Summary))
	}
	addRole := console.Printed(c, "swarm role add", updated)
	addRole.Args = func(cmd *cobra.Command, args []string) error {
		if gates := cmd.Flag("min-reputation"); gates.Changed && len(args) > 2 { // further gates may follow one flag
			return gates.Value.Set(strings.Join(args[2:], ","))
		}
		return cobra.ExactArgs(2)(cmd, args)
	}
	return c.Group("swarm", "Compose teams whose roles are filled by reputation",
		console.Printed(c, "swarm create", func(r workspace.SwarmResult) { written(c, "Created", r.Receipt, r.Status) }),
		c.Group("role", "Define the roles that a swarm needs", addRole), recruitCommand(c), console.Printed(c, "swarm assign", updated),
		console.Printed(c, "swarm show", func(s workspace.SwarmView) {
			if s.VetoPower {
				s.HumanLead += " (with a veto)"
			}
			c.Fields("Swarm", s.Name, "Goal", s.Goal, "Status", s.Status, "Staffed", staffing(s.Summary), "Project", s.ProjectID,
				"Lead", s.HumanLead)
			c.Line("")
			console.Listing(c, s.Roles, noRoles, "ROLE FILLED GATES ASSIGNED", func(r swarm.Role) []string {
				if len(r.AssignedSlugs) != len(r.Assigned) {
					r.AssignedSlugs = r.Assigned
				}
				return []string{
					r.Name, fmt.Sprintf("%d/%d", r.Filled, r.Count), scoresText(r.MinReputation), strings.Join(r.AssignedSlugs, ", "),
				}
			})
		}),
		console.Printed(c, "swarm list", func(r workspace.SwarmsResult) {
			console.Listing(c, r.Swarms, "No swarms.", "SLUG STATUS STAFFED GOAL", func(s swarm.Summary) []string {
				return []string{s.Slug, s.Status, staffing(s), s.Goal}
			})
		}),
		console.Printed(c, "swarm update", updated))
}

func staffing(s swarm.Summary) string {
	return fmt.Sprintf("%d/%d", s.Staffing.Filled, s.Staffing.Total)
}

func recruitCommand(c *console.Console) *cobra.Command {
	var auto bool
	cmd := console.Handled(c, "swarm recruit", func(ctx context.Context, w *ws, req workspace.SlugRequest) error {
		if auto {
			r, err := w.RecruitSwarm(ctx, req)
			return console.Respond(c, r, err, func() { printRecruits(c, r) })
		}
		r, err := w.SwarmCandidates(ctx, req)
		return console.Respond(c, r, err, func() { printCandidates(c, r) })
	})
	cmd.Flags().BoolVar(&auto, "auto", false, "assign the best candidates that qualify")
	return cmd
}

const noRoles = "The swarm has no roles; add one with awp swarm role add."

func printRecruits(c *console.Console, r workspace.RecruitResult) {
	console.Listing(c, r.Results, noRoles, "ROLE RECRUITED UNFILLED", func(role workspace.RoleRecruits) []string {
		return []string{role.Role, strings.Join(role.AssignedSlugs, ", "), strconv.Itoa(role.Unfilled)}
	})
	c.Line("The swarm is %s.", r.NewStatus)
}

func printCandidates(c *console.Console, r workspace.CandidatesResult) {
	if len(r.Roles) == 0 {
		c.Line(noRoles)
	}
	for _, role := range r.Roles {
		c.Heading(fmt.Sprintf("%s (%d/%d)", role.Role, role.Filled, role.Count))
		console.Listing(c, role.Candidates, "No candidates.", "CANDIDATE NAME SCORES QUALIFIES",
			func(candidate swarm.Candidate) []string {
				verdict := "yes"
				if !candidate.Qualifies {
					verdict = "no: " + strings.Join(candidate.Gaps, ", ")
				}
				return []string{candidate.Slug, candidate.Name, scoresText(candidate.Scores), verdict}
			})
	}
}
