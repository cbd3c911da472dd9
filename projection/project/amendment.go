package project

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// Amendment changes the parts of a task that a [TaskUpdate] cannot. The other parts of its event are those.
type Amendment struct {
	Path           string                 `cbor:"1,keyasint"`
	Parent         *projection.TextChange `cbor:"2,keyasint,omitzero"`
	DiscoveredFrom *projection.TextChange `cbor:"3,keyasint,omitzero"`
	DeferUntil     *projection.TextChange `cbor:"4,keyasint,omitzero"`
	Summary        *projection.TextChange `cbor:"5,keyasint,omitzero"`
	BlockedReason  *projection.TextChange `cbor:"6,keyasint,omitzero"`
	// MaxAttempts is removed by 0.
	MaxAttempts *int `cbor:"7,keyasint,omitzero"`
	// Criteria are added.
	Criteria []string `cbor:"8,keyasint,omitempty"`
	// Token and HandsOver are those of the update that it comes with, whose fate it shares.
	Token     lease.Token `cbor:"9,keyasint,omitzero"`
	HandsOver bool        `cbor:"10,keyasint,omitempty"`
}

func (a Amendment) fields() form.Fields {
	return form.Fields{
		form.Text("parent", a.Parent), form.Text("discoveredFrom", a.DiscoveredFrom), form.Date("deferUntil", a.DeferUntil),
		form.Text("summary", a.Summary), form.Text("blockedReason", a.BlockedReason),
	}
}

// IsEmpty reports whether it changes nothing.
func (a Amendment) IsEmpty() bool {
	return cmp.Or(a.Parent, a.DiscoveredFrom, a.DeferUntil, a.Summary, a.BlockedReason) == nil && a.MaxAttempts == nil &&
		len(a.Criteria) == 0
}

// Kind implements [projection.Change].
func (Amendment) Kind() string { return "task.amend" }

// Target implements [projection.Change].
func (a Amendment) Target() string { return a.Path }

// Describe implements [projection.Change].
func (a Amendment) Describe() string {
	text := a.fields().Describe(a.Path)
	if a.MaxAttempts != nil {
		text += ", maxAttempts to " + strconv.Itoa(*a.MaxAttempts)
	}
	if len(a.Criteria) > 0 {
		text += fmt.Sprintf(", criteria with %.120q", a.Criteria)
	}
	return strings.Replace(text, a.Path+": , ", a.Path+": ", 1)
}

// Check implements [projection.Change].
func (a Amendment) Check() error {
	const mostAttempts = 1000
	if a.MaxAttempts != nil && (*a.MaxAttempts < 0 || *a.MaxAttempts > mostAttempts) {
		return errors.New("the number of attempts is from 1 to 1000")
	}
	return cmp.Or(form.CheckTarget(a.Path, protocol.TaskType), a.fields().Check(),
		projection.ListChange{Add: a.Criteria}.Check())
}

// Apply implements [projection.Change].
func (a Amendment) Apply(f *projection.File, step projection.Step) {
	edit := func(e *form.Editor) error {
		if a.MaxAttempts != nil && *a.MaxAttempts == 0 {
			e.Drop("maxAttempts")
		} else if a.MaxAttempts != nil {
			e.Put(frontmatter.Number(*a.MaxAttempts), "maxAttempts")
		}
		for _, name := range a.misspelt(form.Parse(f.Content).Node) {
			e.Drop(name)
		}
		return a.fields().Edit(e)
	}
	if TenureOf(f.Ledger).Fences(a.Token, a.HandsOver) {
		form.Sideline(f, step, edit)
		return
	}
	before := *f
	if !form.EditLog(f, step, "", edit) || len(a.Criteria) == 0 {
		return
	} else if content := withCriteria(f.Content, Unticked(a.Criteria)); len(content) <= filing.MaxFileSize {
		f.Set(content)
		return
	}
	*f = before
	f.Refuse(step, form.ErrTooLarge)
}

// misspelt returns the keys that give one of its fields in another way than as plain text under its own name.
func (a Amendment) misspelt(fields frontmatter.Node) (names []string) {
	changed := map[string]bool{
		"parent": a.Parent != nil, "discoveredFrom": a.DiscoveredFrom != nil, "deferUntil": a.DeferUntil != nil,
		"maxAttempts": a.MaxAttempts != nil,
	}
	for name, value := range fields.Fields() {
		for key, isChanged := range changed {
			if isChanged && strings.EqualFold(keySeparators.Replace(name), key) && (name != key || len(textsIn(value)) > 0 && value.Text() == "") {
				names = append(names, name)
			}
		}
	}
	return names
}

// Unticked returns criteria with these texts.
func Unticked(texts []string) (criteria []Criterion) {
	for _, text := range texts {
		criteria = append(criteria, Criterion{Text: text})
	}
	return criteria
}
