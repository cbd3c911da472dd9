package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// A story is a random history of three agents. Each word that one writes is unique, and starts with that agent's letter.
type story struct {
	*rand.Rand
	machines []*machine
	name     string
	words    int
}

var firstStory = flag.Int("first-story", 0, "the seed of the first random history to revert")

var storyWord = regexp.MustCompile(`\b[abc]word\d+x\d+\b`)

func (s *story) act() {
	who := s.IntN(len(s.machines))
	m, ctx := s.machines[who], s.machines[who].t.Context()
	w := must(workspace.At(m.dir))
	s.words++
	word := fmt.Sprintf("%cword%sx%d", 'a'+who, s.name[1:], s.words)
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(m.files())), func(file string) bool {
		return !strings.Contains(file, s.name) || strings.HasPrefix(file, "reputation/") || path.Dir(file) == "projects"
	})
	file, task := files[s.IntN(len(files))], workspace.TaskName{ProjectSlug: s.name, TaskSlug: fmt.Sprint("t", s.IntN(2))}
	content := m.read(file)
	head := content[:frontmatter.BodyOffset([]byte(content))]
	lines := slices.Collect(strings.Lines(content[len(head):]))
	at := s.IntN(len(lines) + 1)
	// An operation may be refused, as when its file has gone.
	switch kind := s.IntN(16); {
	case kind < 4 || kind < 7 && at == len(lines):
		m.save(file, head+strings.Join(slices.Insert(lines, at, word+"\n"), ""))
	case kind < 6:
		lines[at] = strings.TrimRight(lines[at], "\n") + " " + word + "\n"
		m.save(file, head+strings.Join(lines, ""))
	case kind == 6 && len(lines) > 1:
		m.save(file, head+strings.Join(slices.Delete(lines, at, at+1), ""))
	case kind == 7:
		m.save("docs/"+s.name+"-"+word[:1]+strconv.Itoa(s.words)+".md", word+"\n")
	case kind == 8:
		_, _ = w.Move(ctx, workspace.MoveRequest{From: file, To: fmt.Sprintf("%s/%s-moved%d.md", path.Dir(file), s.name, s.IntN(3))})
	case kind == 9 && len(files) > 3:
		_, _ = w.Remove(ctx, workspace.FilesRequest{Paths: []string{file}})
	case kind == 10:
		_, _ = w.NoteTask(ctx, workspace.NoteRequest{TaskName: task, Text: word})
	case kind == 11:
		_, _ = w.ClaimTask(ctx, workspace.ClaimRequest{TaskName: task})
	case kind == 12:
		_, _ = w.UpdateTask(ctx, workspace.TaskUpdate{ProjectSlug: s.name, TaskSlug: task.TaskSlug, Status: new([]string{"completed", "pending"}[s.IntN(2)])})
	case kind == 13:
		_, _ = w.Signal(ctx, workspace.SignalRequest{Slug: s.name, AgentDID: "did:key:zRated", AgentName: "Rated", Dimension: "reliability", Score: s.Float64(), Message: word})
	case kind == 14:
		_, _ = w.LogMemory(ctx, workspace.LogRequest{Content: word, Shared: true})
	default:
		m.try("awp", "artifact", "commit", s.name, "-m", word)
	}
	if must(w.Status(ctx)); s.IntN(2) == 0 {
		must(w.Sync(ctx, workspace.SyncRequest{}))
	}
}

// teamFiles returns those that all members have alike, and the text of their conflicts.
func (m *machine) teamFiles() (files map[string]string, conflicts string) {
	files = m.shared()
	maps.Copy(files, m.within("docs/"))
	maps.Copy(files, m.within("team-memory/"))
	for _, c := range ask[workspace.ConflictsResult](m, "conflicts").Conflicts {
		conflicts += fmt.Sprintln(c.Path, c.Passages)
	}
	return files, conflicts
}

func TestARevertKeepsEveryOtherAgentsLines(t *testing.T) {
	t.Parallel()
	hub, members := hubWithoutWatchers(t, "B", "C")
	hub.save("docs/readme.md", "Ours.\n")
	hub.awp("add", "--shared", "docs")
	all := append([]*machine{hub}, members...)
	for _, m := range members {
		m.awp("down")
	}
	for seed := *firstStory; seed < *firstStory+4; seed++ {
		s := &story{Rand: rand.New(rand.NewPCG(uint64(seed), 21)), machines: all, name: fmt.Sprint("s", seed)}
		hub.save("docs/"+s.name+".md", "# Notes\n\nFirst.\nSecond.\nThird.\n")
		hub.awp("artifact", "create", s.name)
		hub.awp("project", "create", s.name)
		hub.awp("task", "create", s.name, "t0")
		hub.awp("task", "create", s.name, "t1")
		settle(all...)
		since := time.Now().Format(time.RFC3339Nano)
		for range 40 {
			s.act()
		}
		settle(all...)
		s.checkRevert(t, []string{"B", "C"}[seed%2], since)
	}
	agree(all...)
	checkKnowledge(t, members[0])
}

func (s *story) checkRevert(t *testing.T, agent, since string) {
	hub, revert := s.machines[0], []string{"revert", "--agent", agent, "--since", since, "--yes"}
	isReverted := func(word string) bool { return strings.HasPrefix(word, strings.ToLower(agent)+"word"+s.name[1:]+"x") }
	defer func() {
		if t.Failed() {
			t.Fatal(hub.run("awp-replay", "log", "--since", since))
		}
	}()
	before, conflictsBefore := hub.teamFiles()
	r := ask[workspace.RevertResult](hub, revert...)
	settle(s.machines...)
	after, conflicts := hub.teamFiles()
	for _, word := range storyWord.FindAllString(fmt.Sprint(before, conflictsBefore), -1) {
		if !isReverted(word) && !slices.Contains(storyWord.FindAllString(fmt.Sprint(after, conflicts), -1), word) {
			t.Errorf("%s: %s is lost", s.name, word)
		}
	}
	for file, content := range after {
		for line := range strings.Lines(content) {
			// A line that another has added to is that one's. Where another has rewritten a whole passage, a conflict lists that.
			words := storyWord.FindAllString(line, -1)
			if len(words) > 0 && len(slices.DeleteFunc(words, isReverted)) == 0 && !strings.Contains(conflicts, file) {
				t.Errorf("%s: %s still has %q", s.name, file, line)
			}
		}
	}
	for _, m := range s.machines[1:] {
		files, theirs := m.teamFiles()
		equal(t, s.name+": another replica's files", files, after)
		equal(t, s.name+": its conflicts", theirs, conflicts)
	}
	equal(t, s.name+": a second run", ask[workspace.RevertResult](hub, revert...).Files, []workspace.RevertedFile{})
	if !r.Applied {
		t.Fatalf("%s: nothing was taken back", s.name)
	}
	hub.awp("revert", "--agent", "Founder", "--since", r.Time.Format(time.RFC3339Nano), "--yes")
	settle(s.machines...)
	for _, m := range s.machines {
		files, _ := m.teamFiles()
		equal(t, s.name+": the files once the revert is reverted", files, before)
	}
}

// checkKnowledge compares knew with a fold of nothing but the ancestors, which it finds by their parents.
func checkKnowledge(t *testing.T, m *machine) {
	a := m.alter()
	var events []*journal.Event
	byHash := map[journal.Hash]*journal.Event{}
	for e, err := range a.Store.Scan(0) {
		events, byHash[e.Hash] = append(events, must(e, err)), e
	}
	a.close()
	replay := must(must(workspace.At(m.dir)).Audit(t.Context()))
	defer replay.Close()
	concurrent := 0
	for i := len(events) - 1; i > 0; i -= 11 {
		isAncestor := map[journal.Hash]bool{}
		for rest := slices.Clone(events[i].Parents); len(rest) > 0; rest = rest[1:] {
			if !isAncestor[rest[0]] {
				isAncestor[rest[0]], rest = true, append(rest, byHash[rest[0]].Parents...)
			}
		}
		store := must(journal.Open(t.TempDir(), journal.Options{Journal: events[0].Hash, Scratch: true}))
		for _, e := range events {
			if isAncestor[e.Hash] {
				must(store.Ingest(e.Bytes()))
			}
		}
		state, want, got := must(projection.OpenState(store, projection.Config{})), map[string]journal.Hash{}, map[string]journal.Hash{}
		isTeams := regexp.MustCompile(`^(docs|artifacts|projects|reputation|team-memory)/`).MatchString
		check(state.Advance())
		check(state.Files(isTeams, func(file projection.Entry) error {
			want[file.Path] = file.Version.Event
			return nil
		}))
		check(store.Close())
		k := must(replay.Knew(events[i].Hash.String(), "", 0))
		for _, file := range k.Arrived.Files {
			if isTeams(file.Path) {
				got[file.Path] = file.Event
			}
		}
		equal(t, "the files that had arrived", got, want)
		equal(t, "the events that had", k.Arrived.Events, len(isAncestor))
		for _, e := range k.Elsewhere.Events {
			if concurrent++; isAncestor[e.Event] || byHash[e.Event].Includes(events[i]) {
				t.Errorf("%s is not concurrent with %s", e.Event.Short(), events[i].Hash.Short())
			}
		}
	}
	if concurrent == 0 {
		t.Error("no event had anything elsewhere")
	}
}
