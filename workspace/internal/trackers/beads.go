package trackers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
)

var (
	// beadsPriorities are ours, by its numbers.
	beadsPriorities = []string{"critical", "high", "medium", "low", "low"}
	notWork         = []string{"message", "agent", "event", "role", "rig"}
	// beadsFacts have no field here, and stay in the description.
	beadsFacts = []string{"assignee", "owner", "created_by", "external_ref", "started_at", "closed_at"}
	beadsKnown = slices.Concat(beadsFacts, []string{
		"_type", "id", "title", "description", "design", "acceptance_criteria", "notes", "close_reason", "status", "priority",
		"issue_type", "created_at", "updated_at", "due_at", "defer_until", "labels", "comments", "dependencies",
	})
)

// readBeads reads one JSON object a line. Of lines with one id, the one that was updated last counts.
func readBeads(text string) (b backlog) {
	var lines []map[string]gjson.Result
	unread := map[string]bool{}
	number, at := 0, map[string]int{}
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		fields := gjson.Parse(line).Map()
		id, kind := strings.TrimSpace(fields["id"].String()), fields["_type"].Str
		earlier, isRepeat := at[id]
		switch {
		case !gjson.Valid(line) || len(fields) == 0:
			b.note(fmt.Sprint("line ", number), "it is not a JSON object, and is left out")
			unread[id] = true
		case kind != "" && kind != "issue":
			b.count("lines of the type %.40q, which are left out", kind)
		case id == "":
			b.note(fmt.Sprint("line ", number), "it has no id, and is left out")
		case !isRepeat:
			at[id], lines = len(lines), append(lines, fields)
		case protocol.Instant(fields["updated_at"].Str) >= protocol.Instant(lines[earlier]["updated_at"].Str):
			lines[earlier] = fields
			fallthrough
		default:
			b.note(id, "several lines have this id, so the most recently updated line is used")
		}
	}
	for _, fields := range lines {
		if kind := strings.ToLower(fields["issue_type"].Str); strings.EqualFold(fields["status"].Str, "tombstone") {
			b.count("deleted items, which are left out")
		} else if slices.Contains(notWork, kind) {
			b.count("items of the type %q, which are not tasks and are left out", kind)
		} else {
			b.Items = append(b.Items, b.bead(fields))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unread)) {
		if _, isRead := at[id]; !isRead && id != "" {
			b.Items = append(b.Items, unreadItem(id))
		}
	}
	return b
}

func (b *backlog) bead(fields map[string]gjson.Result) (it item) {
	id, d := strings.TrimSpace(fields["id"].String()), &it.Draft
	d.ExternalID, d.Title, d.Summary = id, cmp.Or(strings.TrimSpace(fields["title"].String()), id), fields["close_reason"].Str
	it.Created, _ = protocol.ParseStamp(b.stamp(id, "created_at", fields["created_at"].Str)) // or else it is made now
	d.Deadline, d.DeferUntil = b.stamp(id, "due_at", fields["due_at"].Str), b.stamp(id, "defer_until", fields["defer_until"].Str)
	switch status := strings.ToLower(fields["status"].Str); {
	case status == "closed":
		d.Status = "completed"
	case status == "hooked":
		d.Status = "in-progress"
	case status != "deferred" || d.DeferUntil == "":
		b.setStatus(d, status)
	}
	if priority := strings.TrimLeft(fields["priority"].String(), "Pp"); len(priority) == 1 && priority >= "0" && priority <= "4" {
		d.Priority = beadsPriorities[priority[0]-'0']
	} else if priority != "" {
		b.note(id, "its priority, %.20q, is not from 0 to 4, so medium is used", fields["priority"])
	}
	for _, label := range fields["labels"].Array() {
		d.Tags = append(d.Tags, label.String())
	}
	if kind := fields["issue_type"].Str; !strings.EqualFold(kind, "task") {
		d.Tags = append(d.Tags, kind)
	}
	d.Tags, d.Criteria = input.Distinct(d.Tags), criteriaIn(fields["acceptance_criteria"].Str)
	if notes := fields["notes"].Str; strings.TrimSpace(notes) != "" {
		d.Notes = append(d.Notes, project.Note{Text: notes})
	}
	for _, c := range fields["comments"].Array() {
		d.Notes = append(d.Notes, project.Note{At: c.Get("created_at").Str, By: c.Get("author").Str, Text: c.Get("text").Str})
	}
	addSection(d, "", fields["description"].Str)
	addSection(d, "Design", fields["design"].Str)
	facts := b.beadsLinks(d, fields["dependencies"].Array())
	for _, name := range beadsFacts {
		if value := fields[name].String(); value != "" {
			facts = append(facts, "- "+name+": "+strings.Join(strings.Fields(value), " "))
		}
	}
	addSection(d, "From beads", strings.Join(facts, "\n"))
	for name := range fields {
		if !slices.Contains(beadsKnown, name) {
			b.count("items with the field %.40q, which is left out", name)
		}
	}
	if fields["assignee"].Str != "" {
		b.count("assignees, who are not members here and are only named in the text")
	}
	return it
}

// beadsLinks returns a line for each link that is neither a blocker, nor the first parent or origin.
func (b *backlog) beadsLinks(d *project.Draft, links []gjson.Result) (facts []string) {
	for _, link := range links {
		other, kind := strings.TrimSpace(link.Get("depends_on_id").String()), strings.ToLower(link.Get("type").Str)
		switch from := link.Get("issue_id").String(); {
		case other == "" || from != "" && from != d.ExternalID:
			b.note(d.ExternalID, "a dependency is left out, as it names no item or belongs to another item: %.120s", link.Raw)
		case kind == "blocks" || kind == "":
			d.BlockedBy = append(d.BlockedBy, other)
		case kind == "parent-child" && d.Parent == "":
			d.Parent = other
		case kind == "discovered-from" && d.DiscoveredFrom == "":
			d.DiscoveredFrom = other
		default:
			facts = append(facts, "- "+strings.Join(strings.Fields(kind+": "+other), " "))
			b.count("links of the type %.40q, which do not block and are only named in the text", kind)
		}
	}
	return facts
}
