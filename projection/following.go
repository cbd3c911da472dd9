package projection

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/stored"
)

// A Rule starts or ends the following of a file or a folder, whose plain files are then journaled unasked.
// Of the rules for a path, that of the innermost folder counts, unless a later one ends it.
type Rule struct {
	Path string `cbor:"1,keyasint"`
	Ends bool   `cbor:"2,keyasint,omitempty"`
}

// overrules reports whether a rule counts for a path in place of the one before it, which may be zero.
func (r Rule) overrules(earlier Rule, path string) bool {
	return filing.IsWithin(path, r.Path) && (earlier.Path == "" || r.Ends || filing.IsWithin(r.Path, earlier.Path))
}

// Follow is a rule for its agent's private files, on all its machines.
type Follow struct{ Rule }

// followsPath is where an agent's rules are kept, in the ledger.
const followsPath = ".awp-follows"

// Kind implements [Change].
func (Follow) Kind() string { return "file.follow" }

// Target implements [Change].
func (Follow) Target() string { return followsPath }

// Describe implements [Change].
func (f Follow) Describe() string {
	if f.Ends {
		return "stopped following " + f.Path
	}
	return "began to follow " + f.Path
}

// Check implements [Change].
func (f Follow) Check() error {
	if f.Path == "." {
		return nil
	}
	return filing.CheckPath(f.Path)
}

// Apply implements [Change].
func (f Follow) Apply(file *File, _ Step) {
	file.Ledger = slices.Concat(file.Ledger, codec.Encode(f.Rule))
}

// Share is an admin's rule for files that all members read, and any writer changes. Its event is critical, as it decides
// which others are valid.
type Share struct{ Rule }

// Kind implements [Change].
func (Share) Kind() string { return "file.share" }

// Target implements [Change].
func (s Share) Target() string { return s.Path }

// StatedScope implements [Scoped].
func (Share) StatedScope() filing.Scope { return filing.Shared }

// Describe implements [Change].
func (s Share) Describe() string {
	if s.Ends {
		return "stopped sharing " + s.Path
	}
	return "shared " + s.Path + " with every member"
}

// Check implements [Change].
func (s Share) Check() error {
	if filing.IsStandard(s.Path) || filing.IsPrivatePlace(filing.FoldedNames(s.Path)[0]) || commonOf(s.Path) != nil {
		return errors.New("awp itself decides who reads that")
	}
	return nil
}

// Apply implements [Change].
func (Share) Apply(*File, Step) {}

// A sharing is a valid [Share], with its event.
type sharing struct {
	Rule
	event *journal.Event
}

// sharingsAmong returns those of some critical events, in the fold order.
func (s *State) sharingsAmong(critical []*journal.Event) (all []sharing) {
	for _, e := range critical {
		if e.Kind != (Share{}).Kind() {
			continue
		}
		for _, c := range s.read(e).Changes {
			share, _ := c.Change.(Share)
			all = append(all, sharing{share.Rule, e})
		}
	}
	slices.SortStableFunc(all, func(a, b sharing) int { return journal.Compare(a.event, b.event) })
	return all
}

// sharingOf returns the one that counts for a path among an event's ancestors or, for nil, now. It is zero if none shares it.
func (v view) sharingOf(path string, at *journal.Event) (last sharing) {
	for _, s := range v.sharings {
		if s.overrules(last.Rule, path) && (at == nil || at.Includes(s.event)) {
			last = s
		}
	}
	if last.Ends {
		return sharing{}
	}
	return last
}

// checkShared refuses a change that gives content to a shared plain file where no admin has allowed one.
func (v view) checkShared(id FileID, c Change, at *journal.Event) error {
	path := id.Path
	switch c := c.(type) {
	case Move:
		path = c.To
	case Save, Chunk:
	default:
		return nil
	}
	if id.Scope() == filing.Shared && !filing.IsStandard(path) && v.sharingOf(path, at).event == nil {
		return fmt.Errorf("%w: no admin has shared %s", ErrForbidden, path)
	}
	return nil
}

// Permit is the function of that name, for a change that is made now.
func (s *State) Permit(member *authority.Member, c Change) (FileID, error) {
	id, err := Permit(member, c)
	if err != nil {
		return id, err
	}
	return id, s.view.checkShared(id, c, nil)
}

// LeavesShare reports whether one path is within something that has ever been shared, and another is not.
func (s *State) LeavesShare(from, to string) bool {
	return slices.ContainsFunc(s.view.sharings, func(r sharing) bool { return filing.IsWithin(from, r.Path) && !filing.IsWithin(to, r.Path) })
}

func (s *State) loadFollows() error {
	follows := map[journal.Key][]Rule{}
	for _, agent := range s.view.local {
		f, _, err := stored.Get[folded](s.table, keyFile+FileID{agent, followsPath}.key())
		if follows[agent] = codec.DecodeAll[Rule](f.File.Ledger); err != nil {
			return err
		}
	}
	s.view.follows = follows
	s.view.followed = s.view.allFollowed()
	return nil
}

// Following says why new plain files at some path are journaled.
type Following struct {
	// Root is the path on this replica that is followed, or "" if none is.
	Root string
	// Share is the event that has shared it, or nil if it is private.
	Share *journal.Event
}

// FollowingOf returns that of a path on this replica. Where it is both, an agent's private folder stays private.
func (s *State) FollowingOf(path string) Following { return s.view.followingOf(path) }

func (v view) followingOf(path string) Following {
	id := v.inFolder(path)
	var own Rule
	for _, r := range v.follows[id.Owner] {
		if r.overrules(own, id.Path) {
			own = r
		}
	}
	shared := v.sharingOf(path, nil)
	switch isOwn := own.Path != "" && !own.Ends; {
	case shared.event != nil && (!isOwn || !filing.IsWithin(own.Path, shared.Path)):
		return Following{shared.Path, shared.event}
	case !isOwn || filing.IsReserved(id.Path):
		return Following{}
	}
	return Following{Root: v.ruleRoot(id.Owner, own)}
}

func (v view) ruleRoot(agent journal.Key, r Rule) string {
	return strings.TrimSuffix(v.pathOf(FileID{agent, r.Path}, false), "/.")
}

// Followed returns all the paths that are, in order.
func (s *State) Followed() []Following { return s.view.followed }

func (v view) allFollowed() (all []Following) {
	var roots []string
	for _, shared := range v.sharings {
		roots = append(roots, shared.Path)
	}
	for agent, rules := range v.follows {
		for _, r := range rules {
			roots = append(roots, v.ruleRoot(agent, r))
		}
	}
	for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
		if f := v.followingOf(root); f.Root == root {
			all = append(all, f)
		}
	}
	return all
}

// IsShared reports whether an admin has shared a path, even if it is private to this replica's agent.
func (s *State) IsShared(path string) bool { return s.view.sharingOf(path, nil).event != nil }
