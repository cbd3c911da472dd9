package overview

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/fulltext"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/identity"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/memories"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
	"github.com/awp/awp/workspace/internal/tasks"
)

// PrimeRequest is the request of [Workspace.PrimeFor].
type PrimeRequest struct {
	Task string `json:"task,omitempty" jsonschema:"PROJECT/SLUG; adds what a search finds for it" flag:"TASK"`
}

// PrimeOp briefs the acting agent at the start of a session.
var PrimeOp = replica.Query("prime", func(tx *replica.Txn, _ op.None) (Briefing, error) { return prime(tx, PrimeRequest{}) })

// PrimeForOp is [Workspace.Prime] for an agent that is about to work on a task.
var PrimeForOp = replica.Query("prime.for", prime).
	Is(op.Core|op.Daily).
	Command("prime", "Brief a model in under 8 KB: who it is, its own and the team's memory, its tasks and its letters",
		"", "--task launch/research").
	Tool("prime", "Get your briefing: who you are, memory, tasks and unread letters.")

func prime(tx *replica.Txn, req PrimeRequest) (b Briefing, err error) {
	if err := tx.Scan(); err != nil {
		return b, err
	} else if b.Tasks.Lines, b.Ready.Lines, err = tasks.Agenda(tx); err != nil {
		return b, err
	}
	for _, add := range []func(*replica.Txn) error{b.addIdentity, b.addMemory, b.addLetters, b.addReadOn} {
		if err := add(tx); err != nil {
			return b, err
		}
	}
	if req.Task != "" {
		err = b.addRelated(tx, req.Task)
	}
	b.fit()
	return b, err
}

func (b *Briefing) addIdentity(tx *replica.Txn) error {
	me, err := identity.Describe(tx)
	if err != nil {
		return err
	}
	who := []string{
		fmt.Sprintf("%s, with the role %s: %s", me.Name, me.Role, me.DID),
		"Workspace: " + tx.Replica.Layout.Absolute(path.Dir(tx.PathOf(home.IdentityFile))),
		me.Creature, me.Vibe, strings.Join(me.Capabilities, ", "),
	}
	for _, name := range []scaffold.AgentFile{scaffold.IdentityFile, scaffold.SoulFile} {
		file, err := tx.OwnFile(name)
		if err != nil {
			return err
		} else if name == scaffold.SoulFile {
			b.Boundaries.Lines = boundariesIn(file)
		}
		if fields, body := collection.Split(file.Version.Content); fields.Text("type") == "" { // it says all in its body
			who = append(who, statementsIn(boundariesSection().ReplaceAllString(body, "# "))...)
		}
	}
	b.Identity.Lines = input.Distinct(who)
	return nil
}

var (
	continued = lazy.Regexp(`:\**[ \t]*\r?\n[ \t]+`)
	// decoration matches a line that only gives a text its shape.
	decoration = lazy.Regexp(`^(#{1,6} .*|[-*_=#|: ]*|<!--.*-->|[<=>]{7}( .*)?|` + "```.*)$")
)

// statementsIn returns the lines of some Markdown that say something. A label takes the value on the line below it.
func statementsIn(body string) (lines []string) {
	for line := range strings.Lines(continued().ReplaceAllString(body, ": ")) {
		if line = strings.TrimSpace(line); !decoration().MatchString(line) {
			lines = append(lines, strings.ReplaceAll(strings.TrimPrefix(line, "- "), "**", ""))
		}
	}
	return lines
}

func (b *Briefing) addMemory(tx *replica.Txn) error {
	const recentDays, perDay = 5, 20
	entries, err := memories.Entries(tx, false)
	entries = slices.DeleteFunc(entries, func(m memories.Match) bool { return m.Superseded || decoration().MatchString(m.Content) })
	var teams, logs []memories.Match
	for _, m := range entries {
		switch own := strings.TrimPrefix(m.Path, string(tx.Viewpoint())); {
		case m.Author != "":
			teams = append(teams, m)
		case m.Pinned:
			b.Pinned.Lines = append(b.Pinned.Lines, textOf(m))
		case strings.EqualFold(own, memory.LongTermFile):
			b.LongTerm.Lines = append(b.LongTerm.Lines, textOf(m))
		case memory.IsLog(own), m.Date != "" && strings.Count(own, "/") == 1:
			logs = append(logs, m)
		}
	}
	b.Pinned.Lines = input.Distinct(b.Pinned.Lines)
	shown := map[string]int{}
	for _, m := range latestFirst(logs) {
		if shown[m.Date]++; len(shown) > recentDays {
			break
		} else if shown[m.Date] > perDay {
			b.Recent.Omitted++
		} else {
			b.Recent.Lines = append(b.Recent.Lines, strings.TrimSpace(m.Date+" "+m.Time)+": "+textOf(m))
		}
	}
	for _, isPinned := range []bool{true, false} {
		for _, m := range latestFirst(teams) {
			if m.Pinned == isPinned {
				b.Team.Lines = append(b.Team.Lines, fmt.Sprintf("%s, %.30q: %.180q", m.Date, m.Author, textOf(m)))
			}
		}
	}
	return err
}

func textOf(m memories.Match) string { return strings.TrimPrefix(m.Content, "- ") }

// latestFirst keeps the lines that have no time in their order, after the entries that have one.
func latestFirst(entries []memories.Match) []memories.Match {
	var timed, others []memories.Match
	for _, m := range entries {
		if m.Time != "" {
			timed = append(timed, m)
		} else {
			others = append(others, m)
		}
	}
	slices.Reverse(timed)
	return slices.SortedStableFunc(slices.Values(slices.Concat(timed, others)), func(a, b memories.Match) int {
		return cmp.Or(strings.Compare(b.Date, a.Date), strings.Compare(b.Time, a.Time))
	})
}

func (b *Briefing) addLetters(tx *replica.Txn) error {
	unread, err := mail.Unread(tx, 10)
	for _, l := range unread.Events {
		if !l.IsNotice() {
			b.Letters.Lines = append(b.Letters.Lines, fmt.Sprintf("from %.30q: %.100q", l.PeerName, cmp.Or(l.Subject, l.Body)))
		}
	}
	b.Letters.Omitted = unread.More
	return err
}

func (b *Briefing) addReadOn(tx *replica.Txn) error {
	var own, shared []string
	for _, name := range append(slices.Clone(scaffold.AgentFileNames), "memory/") {
		if home.Present(tx.Replica.Layout.Absolute(tx.PathOf(string(name)))) {
			own = append(own, string(name))
		}
	}
	b.ReadOn.Lines = []string{"awp search QUESTION finds what is not in this briefing, and awp memory log adds to your memory", "Your files: " + strings.Join(own, ", ")}
	for _, f := range tx.State.Followed() {
		if f.Share != nil {
			shared = append(shared, fmt.Sprintf("%.40q", f.Root))
		}
	}
	if len(shared) > 0 {
		b.ReadOn.Lines = append(b.ReadOn.Lines, "The team's files: "+strings.Join(shared, ", "))
	}
	return nil
}

func (b *Briefing) addRelated(tx *replica.Txn, name string) error {
	const most = 8
	file, err := tasks.Named(tx, name)
	if err != nil {
		return err
	}
	t := project.TaskOf(file)
	hits, err := fulltext.Like(tx, fmt.Sprintf("%s %s %.2000s", t.Title, strings.Join(t.Tags, " "), project.DescriptionIn(file.Version.Content)), most+1)
	for _, hit := range input.AtMost(slices.DeleteFunc(hits, func(h fulltext.Hit) bool { return h.Path == file.Path }), most) {
		b.Related.Lines = append(b.Related.Lines, fmt.Sprintf("%.80s: %.140q", hit.Path, cmp.Or(hit.Snippet, hit.Title)))
	}
	return err
}

var boundariesSection = lazy.Regexp(`(?ims)^#+ +boundaries\s*$(.*?)(?:^#+ |\z)`)

// boundariesIn returns the rules of SOUL.md, hard ones first. Without any in its frontmatter, they are
// the lines under a heading Boundaries.
func boundariesIn(soul projection.Entry) (rules []string) {
	fields, body := collection.Split(soul.Version.Content)
	var soft []string
	for _, item := range fields.Items("boundaries") {
		if rule := cmp.Or(item.Text("rule"), item.Text()); strings.EqualFold(item.Text("severity"), "soft") {
			soft = append(soft, rule)
		} else {
			rules = append(rules, rule+" (hard)")
		}
	}
	if match := boundariesSection().FindStringSubmatch(body); match != nil && len(rules)+len(soft) == 0 {
		for line := range strings.Lines(match[1]) {
			rules = append(rules, strings.TrimLeft(line, "-+ \t"))
		}
	}
	if acts := fields.Texts("governance", "humanApprovalRequired"); len(acts) > 0 {
		rules = append(rules, "Needs a person's approval: "+strings.Join(acts, ", "))
	}
	return input.Distinct(append(rules, soft...))
}
