package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/swarm"
	"github.com/awp/awp/workspace"
)

func (c *console) swarmCommand() *cobra.Command {
	return c.group("swarm", "Compose teams whose roles are filled by reputation", c.swarmCreateCommand(), c.group("role", "Say what a swarm needs", c.roleAddCommand()),
		c.recruitCommand(), c.assignCommand(), c.swarmShowCommand(), c.swarmListCommand(), c.swarmUpdateCommand())
}

func staffing(s swarm.Summary) string {
	return fmt.Sprintf("%d/%d", s.Staffing.Filled, s.Staffing.Total)
}

func (c *console) printSwarmSaved(r workspace.SwarmResult) {
	c.saved(r.Receipt, "Updated %s (status: %s, staffed: %s)", r.Path, r.Status, staffing(r.Summary))
}

func (c *console) swarmCreateCommand() *cobra.Command {
	var req workspace.SwarmRequest
	cmd := &cobra.Command{
		Use: "create SLUG", Short: "Create a swarm", Args: cobra.ExactArgs(1), Example: `  awp swarm create launch-team --goal "Ship by April" --project launch`,
		RunE: operate(c, (*ws).CreateSwarm, with(&req, &req.Slug), func(r workspace.SwarmResult) {
			c.saved(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
	}
	cmd.Flags().StringVarP(&req.Name, "name", "n", "", "its `NAME`")
	cmd.Flags().StringVarP(&req.Goal, "goal", "g", "", "its `GOAL`")
	cmd.Flags().StringVarP(&req.ProjectID, "project", "p", "", "the `SLUG` of its project")
	cmd.Flags().StringVar(&req.HumanLead, "human-lead", "", "the `PERSON` who leads it")
	cmd.Flags().BoolVar(&req.VetoPower, "veto-power", false, "note that the lead has a veto")
	return cmd
}

func (c *console) roleAddCommand() *cobra.Command {
	var gates []string
	req := workspace.RoleRequest{Count: new(int)}
	cmd := &cobra.Command{
		Use: "add SWARM ROLE", Short: "Add a role", Example: "  awp swarm role add launch-team researcher --count 2 --min-reputation reliability:0.7",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(gates) > 0 { // further gates may follow one flag
				return cobra.MinimumNArgs(2)(cmd, args)
			}
			return cobra.ExactArgs(2)(cmd, args)
		},
		RunE: operate(c, (*ws).AddSwarmRole, func(args []string) (_ workspace.RoleRequest, err error) {
			req.Slug, req.RoleName = args[0], args[1]
			req.MinReputation, err = parseScores(append(gates, args[2:]...)...)
			return req, err
		}, c.printSwarmSaved),
	}
	cmd.Flags().IntVarP(req.Count, "count", "c", 1, "`N` places")
	listFlag(cmd, &gates, "min-reputation", "r", gateUsage)
	return cmd
}

func (c *console) recruitCommand() *cobra.Command {
	var auto bool
	cmd := &cobra.Command{
		Use: "recruit SWARM", Short: "Rank the candidates for each role", Args: cobra.ExactArgs(1), Example: "  awp swarm recruit launch-team --auto",
		RunE: func(cmd *cobra.Command, args []string) error {
			if auto {
				return operate(c, (*ws).RecruitSwarm, bySlug, c.printRecruits)(cmd, args)
			}
			return operate(c, (*ws).SwarmCandidates, bySlug, c.printCandidates)(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&auto, "auto", false, "assign the best that qualify")
	return cmd
}

const noRoles = "The swarm has no roles; awp swarm role add adds one."

func (c *console) printRecruits(r workspace.RecruitResult) {
	listing(c, r.Results, noRoles, "ROLE RECRUITED UNFILLED", func(role workspace.RoleRecruits) []string {
		return []string{role.Role, strings.Join(role.AssignedSlugs, ", "), strconv.Itoa(role.Unfilled)}
	})
	c.line("The swarm is %s.", r.NewStatus)
}

func (c *console) printCandidates(r workspace.CandidatesResult) {
	if len(r.Roles) == 0 {
		c.line(noRoles)
	}
	for _, role := range r.Roles {
		c.heading(fmt.Sprintf("%s (%d/%d)", role.Role, role.Filled, role.Count))
		listing(c, role.Candidates, "No candidates.", "CANDIDATE NAME SCORES QUALIFIES", func(candidate swarm.Candidate) []string {
			verdict := "yes"
			if !candidate.Qualifies {
				verdict = "no: " + strings.Join(candidate.Gaps, ", ")
			}
			return []string{candidate.Slug, candidate.Name, scoresText(candidate.Scores), verdict}
		})
	}
}

func (c *console) assignCommand() *cobra.Command {
	var req workspace.AssignRequest
	cmd := &cobra.Command{
		Use: "assign SWARM ROLE AGENT", Short: "Put an agent, by its slug, in a role", Args: cobra.ExactArgs(3),
		Example: "  awp swarm assign launch-team researcher research-bot",
		RunE:    operate(c, (*ws).AssignSwarmRole, with(&req, &req.Slug, &req.Role, &req.AgentSlug), c.printSwarmSaved),
	}
	cmd.Flags().StringVar(&req.AgentDID, "did", "", "its `DID` (default: that of the reputation profile AGENT)")
	return cmd
}

func (c *console) swarmShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show SLUG", Short: "Print a swarm, with its roles", Args: cobra.ExactArgs(1), Example: "  awp swarm show launch-team",
		RunE: operate(c, (*ws).Swarm, bySlug, func(s workspace.SwarmView) {
			if s.VetoPower {
				s.HumanLead += " (with a veto)"
			}
			c.fields("Swarm", s.Name, "Goal", s.Goal, "Status", s.Status, "Staffed", staffing(s.Summary), "Project", s.ProjectID, "Lead", s.HumanLead)
			c.line("")
			listing(c, s.Roles, noRoles, "ROLE FILLED GATES ASSIGNED", func(r swarm.Role) []string {
				if len(r.AssignedSlugs) != len(r.Assigned) {
					r.AssignedSlugs = r.Assigned
				}
				return []string{r.Name, fmt.Sprintf("%d/%d", r.Filled, r.Count), scoresText(r.MinReputation), strings.Join(r.AssignedSlugs, ", ")}
			})
		}),
	}
}

func (c *console) swarmListCommand() *cobra.Command {
	var req workspace.ListRequest
	cmd := &cobra.Command{
		Use: "list", Short: "List the swarms", Args: cobra.NoArgs, Example: "  awp swarm list --status recruiting",
		RunE: operate(c, (*ws).Swarms, with(&req), func(r workspace.SwarmsResult) {
			listing(c, r.Swarms, "No swarms.", "SLUG STATUS STAFFED GOAL", func(s swarm.Summary) []string { return []string{s.Slug, s.Status, staffing(s), s.Goal} })
		}),
	}
	statusFilter(cmd, &req.Status, protocol.SwarmStatus)
	return cmd
}

func (c *console) swarmUpdateCommand() *cobra.Command {
	var req workspace.SwarmUpdate
	cmd := &cobra.Command{
		Use: "update SLUG", Short: "Change a swarm's fields", Args: cobra.ExactArgs(1), Example: "  awp swarm update launch-team --status completed",
		RunE: operate(c, (*ws).UpdateSwarm, with(&req, &req.Slug), c.printSwarmSaved),
	}
	optionalText(cmd, &req.Status, "status", "", "its `STATUS`")
	optionalText(cmd, &req.Name, "name", "n", "its `NAME`")
	optionalText(cmd, &req.Goal, "goal", "g", "its `GOAL`")
	choiceFlag(cmd, "status", protocol.SwarmStatus)
	return cmd
}
