package validation

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
)

// checkReferences applies the rules that no schema can state. The files stay readable, so most are warnings.
func checkReferences(all []*candidate) {
	all = slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool {
		return c.document == nil || c.Verdict == Skip || !c.isShared()
	})
	byID, tasks := map[string]*candidate{}, map[string][]project.Task{}
	for _, c := range all {
		if byID[filing.IDOf(c.Path)] = c; c.kind == protocol.TaskType {
			t := project.ReadTask(c.Path, c.document.Bytes())
			tasks[t.ProjectSlug] = append(tasks[t.ProjectSlug], t)
		}
	}
	for _, c := range all {
		d := c.document
		c.expect(filing.IDOf(c.Path), "going by the file's name", "id")
		refers := func(id string, field ...string) {
			if d.Text(field...) != "" && byID[id] == nil {
				c.note(Warn, field, fmt.Sprintf("there is no %.120s", id), "create it, or remove this reference")
			}
		}
		switch c.kind {
		case protocol.ArtifactType:
			c.expect("created", "as the first record", "provenance", "0", "action")
		case protocol.ContractType:
			c.checkResult()
		case protocol.SwarmType:
			refers(d.Text("projectId"), "projectId")
		case protocol.ProjectType:
			var counted project.Summary
			counted.Count(tasks[protocol.SlugOf(c.Path)])
			c.expect(strconv.Itoa(counted.TaskCount), "going by the task files", "taskCount")
			c.expect(strconv.Itoa(counted.CompletedCount), "going by the task files", "completedCount")
		case protocol.TaskType:
			t := project.ReadTask(c.Path, d.Bytes())
			c.expect("project:"+t.ProjectSlug, "going by the file's folder", "projectId")
			refers("project:"+t.ProjectSlug, "projectId")
			refers("contract:"+t.ContractSlug, "contractSlug")
			refers(t.Parent, "parent")
			for key, ids := range map[string][]string{"blockedBy": t.BlockedBy, "blocks": t.Blocks} {
				for i, id := range ids {
					refers(id, key, strconv.Itoa(i))
				}
			}
		}
	}
	every := slices.Concat(slices.Collect(maps.Values(tasks))...)
	slices.SortFunc(every, func(a, b project.Task) int { return strings.Compare(a.ID(), b.ID()) })
	for _, cycle := range project.Analyse(every).Cycles {
		byID[cycle[0]].note(Warn, []string{"blockedBy"}, "it waits for itself, by way of "+cycle[1],
			"awp task graph shows the cycle")
	}
}

func (c *candidate) expect(want, why string, field ...string) {
	if got := c.document.Text(field...); got != "" && got != want {
		if i := slices.IndexFunc(c.Faults, func(f Fault) bool { return f.Pointer == "/"+strings.Join(field, "/") }); i >= 0 {
			c.Faults[i].Cure = "write " + want
			return
		}
		c.note(Warn, field, fmt.Sprintf("it is %.120s, but %s it should be %s", got, why, want), "write "+want)
	}
}

func (c *candidate) checkResult() {
	evaluated, scored := protocol.ContractStatus.Read(c.document.Text("status")) == "evaluated", false
	for range c.document.Fields("evaluation", "result") {
		scored = true
	}
	if evaluated != scored {
		c.note(Warn, []string{"status"}, "a contract must have a result if it is evaluated, and must not have one otherwise",
			"run awp contract evaluate, which sets both the status and the result")
	}
}
