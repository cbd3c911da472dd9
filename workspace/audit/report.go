package audit

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// Report is what an audit found.
type Report struct {
	Journal journal.Hash `json:"journal"`
	// Intact is set if there are no faults.
	Intact bool    `json:"intact"`
	Faults []Fault `json:"faults"`
	// Events counts those that were verified, and Unverified those that are faulty or follow one that is.
	Events     uint64         `json:"events"`
	Unverified int            `json:"unverified"`
	Heads      []journal.Hash `json:"heads"`
	Files      int            `json:"files"`
	// Members are all that were ever admitted, seniors first.
	Members []MemberSummary `json:"members"`
	// Sealed counts the parts that the audit could verify but not read.
	Sealed int `json:"sealed"`
	// Void are the events that are well signed but break a rule. They have no effect, and are no fault.
	Void       []projection.Void `json:"void"`
	Forks      []Fork            `json:"forks"`
	Redactions []Redaction       `json:"redactions"`
	// Incomplete are the events whose parts never came, as when their machine died while it sent them.
	// They have no effect until those do, and are no fault.
	Incomplete []Incomplete `json:"incomplete"`
	// Differing are the files of a workspace's folder that are not as the events give them.
	Differing []Difference `json:"differing"`
	// UnknownKinds are verified, but only a newer release can fold them.
	UnknownKinds []string `json:"unknownKinds"`
}

// MemberSummary is what one key has signed.
type MemberSummary struct {
	Key     journal.Key    `json:"key"`
	Name    string         `json:"name"`
	Role    authority.Role `json:"role"`
	Removed bool           `json:"removed"`
	Events  int            `json:"events"`
	Void    int            `json:"void"`
	Sealed  int            `json:"sealed"`
	// Last is the time of its latest event, by its own clock.
	Last time.Time `json:"last,omitzero"`
}

// Incomplete is an event of which only the header is there.
type Incomplete struct {
	Event  journal.Hash `json:"event"`
	Author journal.Key  `json:"author"`
	Agent  string       `json:"agent"`
}

// A Fork is an event at a place in its author's feed where there is another. Both are folded.
type Fork struct {
	Event    journal.Hash `json:"event"`
	Author   journal.Key  `json:"author"`
	Sequence uint64       `json:"sequence"`
}

// Redaction is a valid one.
type Redaction struct {
	Event  journal.Hash `json:"event"`
	Author journal.Key  `json:"author"`
	Agent  string       `json:"agent"`
	Time   time.Time    `json:"time"`
	// Masked are the events that it touches, and Bytes how much of them it erases.
	Masked []journal.Hash `json:"masked"`
	Bytes  uint64         `json:"bytes"`
}

// A Difference is a file that is "changed", "missing" or "unjournaled".
type Difference struct {
	Path string `json:"path"`
	How  string `json:"how"`
}

// Report sums up the replay.
func (r *Replay) Report() (Report, error) {
	paths, pathsErr := r.state.Paths()
	void, voidErr := r.state.Voids()
	kinds, kindsErr := r.state.UnknownKinds()
	report := Report{
		Journal: r.store.ID(), Intact: len(r.faults) == 0, Faults: r.Faults(),
		Events: r.store.Count(), Unverified: len(r.unplaced), Heads: r.store.Heads(), Files: len(paths),
		Members: []MemberSummary{}, Void: append([]projection.Void{}, void...), Forks: []Fork{}, Redactions: []Redaction{},
		Differing: []Difference{}, UnknownKinds: append([]string{}, kinds...),
	}
	return report, errors.Join(pathsErr, voidErr, kindsErr, r.tally(&report), r.listRedactions(&report), r.listIncomplete(&report), r.compareFolder(&report, paths))
}

func (r *Replay) listIncomplete(report *Report) error {
	report.Incomplete = []Incomplete{}
	for _, event := range r.incomplete {
		entry, err := r.entryOf(event)
		if err != nil {
			return err
		}
		report.Incomplete = append(report.Incomplete, Incomplete{event, entry.Author, entry.Agent})
	}
	return nil
}

// eachOnce visits every event, parents first, and with its parts even if those came later.
func (r *Replay) eachOnce(visit func(*journal.Event) error) error {
	early := map[journal.Hash]bool{}
	for e, err := range r.store.Scan(0) {
		switch {
		case err != nil:
		case early[e.Hash]:
			continue
		case !e.Complete():
			early[e.Hash] = true
			e, err = r.store.Get(e.Hash)
		}
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Replay) tally(report *Report) error {
	roster, err := r.state.Roster()
	if err != nil {
		return err
	}
	byKey := map[journal.Key]*MemberSummary{}
	for _, m := range roster.Members() {
		byKey[m.Key] = &MemberSummary{Key: m.Key, Name: m.Agent.Name, Role: m.Role, Removed: roster.Removed(m.Key)}
	}
	summaryOf := func(key journal.Key) *MemberSummary { return cmp.Or(byKey[key], new(MemberSummary)) }
	feeds := feeds{}
	err = r.eachOnce(func(e *journal.Event) error {
		if feeds.forksAt(e) {
			report.Forks = append(report.Forks, Fork{e.Hash, e.Author, e.Seq})
		}
		summary, sealed := summaryOf(e.Author), r.state.Keyring().Unreadable(e)
		summary.Events, summary.Sealed, report.Sealed = summary.Events+1, summary.Sealed+sealed, report.Sealed+sealed
		if timeOf(e).After(summary.Last) {
			summary.Last = timeOf(e)
		}
		return nil
	})
	for _, void := range report.Void {
		summaryOf(void.Author).Void++
	}
	for _, m := range roster.Members() {
		report.Members = append(report.Members, *byKey[m.Key])
	}
	return err
}

func timeOf(e *journal.Event) time.Time { return time.UnixMilli(int64(e.Time)).UTC() }

type feed struct {
	author journal.Key
	id     journal.FeedID
}

// feeds holds the last event of each branch.
type feeds map[feed]map[journal.Hash]bool

func (f feeds) forksAt(e *journal.Event) (forks bool) {
	name := feed{e.Author, e.Feed}
	tips, known := f[name]
	if forks = known && (e.Seq == 1 || !tips[e.Parents[0]]); !known {
		f[name] = map[journal.Hash]bool{}
	} else if !forks {
		delete(tips, e.Parents[0])
	}
	f[name][e.Hash] = true
	return forks
}

func (r *Replay) listRedactions(report *Report) error {
	all, err := authority.Redactions(r.store, func(journal.Hash) bool { return false })
	for _, ruled := range all {
		if ruled.Void != nil {
			continue
		}
		listed := Redaction{Event: ruled.Event.Hash, Author: ruled.Event.Author, Agent: ruled.Author.Agent.Name, Time: timeOf(ruled.Event)}
		for _, mark := range ruled.Marks {
			listed.Masked = append(listed.Masked, mark.Event)
			for _, span := range mark.Ranges {
				listed.Bytes += span.End - min(span.Start, span.End)
			}
		}
		listed.Masked = slices.Compact(listed.Masked)
		report.Redactions = append(report.Redactions, listed)
	}
	return err
}

func (r *Replay) compareFolder(report *Report, paths []string) error {
	if r.source.Dir == "" {
		return nil
	}
	err := r.state.Files(everyPath, func(file projection.Entry) error {
		if content, err := r.readFile(file.Path, file.Version.Content); errors.Is(err, fs.ErrNotExist) {
			report.Differing = append(report.Differing, Difference{file.Path, "missing"})
		} else if err != nil || !bytes.Equal(content, file.Version.Content) {
			report.Differing = append(report.Differing, Difference{file.Path, "changed"})
		}
		return nil
	})
	onDisk, listErr := folder.StandardFiles(r.source.Dir)
	for _, path := range onDisk {
		if _, journaled := slices.BinarySearch(paths, path); !journaled {
			if content, _ := r.readFile(path, nil); filing.Qualifies(path, content) {
				report.Differing = append(report.Differing, Difference{path, "unjournaled"})
			}
		}
	}
	return cmp.Or(err, listErr)
}

// readFile returns a file in the folder as the state would have it, where that expects some content.
func (r *Replay) readFile(path string, expected []byte) ([]byte, error) {
	resolved, _ := filepath.EvalSymlinks(filepath.Join(r.source.Dir, path))
	if !chunk.IsList(expected) {
		return filesys.ReadRegular(resolved, 2*filing.MaxFileSize)
	}
	f, err := os.OpenFile(resolved, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	list, err := chunk.Cut(f, func(chunk.Name, []byte) error { return nil })
	return list.Bytes(), errors.Join(err, f.Close())
}
