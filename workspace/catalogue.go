package workspace

import (
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
)

const projectsFolder = "projects"

// A catalogue has a card of type T for the shared files of one type, which spares their listings the YAML.
type catalogue[T any] struct {
	projection.Catalogue
	// folder is the one at the top that has its files.
	folder string
}

// catalogueOf returns one whose cards are what read returns, unless that is nil.
func catalogueOf[T any](name, folder, fileType string, read func(projection.Entry) *T) catalogue[T] {
	return catalogue[T]{projection.Catalogue{
		Name:   name,
		Covers: func(path string) bool { return projection.TypeOf(path) == fileType },
		Card: func(entry projection.Entry) (data []byte) {
			if card := read(entry); card != nil {
				data, _ = wireEncoder.Marshal(card) // fails only for a type that CBOR cannot hold
			}
			return data
		},
	}, folder}
}

// cards is [desk.each] for the files that have a card.
func (d *desk) cards(c projection.Catalogue, visit func(path string, card []byte) error, within ...string) error {
	if err := d.scan(within...); err != nil {
		return err
	}
	return d.state.Cards(c, func(path string, card []byte) error {
		d.mentionListed(path)
		return visit(path, card)
	})
}

func (c catalogue[T]) all(d *desk) (cards []T, err error) {
	err = d.cards(c.Catalogue, func(_ string, data []byte) error {
		cards = append(cards, *new(T))
		return wireDecoder.Unmarshal(data, &cards[len(cards)-1])
	}, c.folder)
	return cards, err
}

// taskOutline is what is needed of every task, though most are long done.
type taskOutline struct {
	_                     struct{} `cbor:",toarray"`
	Project, Slug, Status string
	Blocks                []string
}

// leasedTask is a task with its file's path and its last lease.
type leasedTask struct {
	_     struct{} `cbor:",toarray"`
	Task  project.Task
	Path  string
	Lease lease.Lease
}

func leasedTaskOf(entry projection.Entry) leasedTask {
	return leasedTask{Task: taskOf(entry), Path: entry.ID.Path, Lease: project.TenureOf(entry.Ledger).Lease}
}

// ratings is a profile without its signals. Its decay is of no particular time.
type ratings struct {
	Path    string
	Profile reputation.Profile
	Fault   string
}

var (
	projectCards = catalogueOf("projects", projectsFolder, protocol.ProjectType, func(e projection.Entry) *project.Project { return new(projects.of(e)) })
	taskOutlines = catalogueOf("tasks", projectsFolder, protocol.TaskType, func(e projection.Entry) *taskOutline {
		t := taskOf(e)
		return &taskOutline{Project: t.ProjectSlug, Slug: t.Slug, Status: t.Status, Blocks: t.Blocks}
	})
	openTasks = catalogueOf("open tasks", projectsFolder, protocol.TaskType, func(e projection.Entry) *leasedTask {
		if t := leasedTaskOf(e); t.Task.IsOpen() {
			return &t
		}
		return nil
	})
	contractCards = catalogueOf("contracts", "contracts", protocol.ContractType, func(e projection.Entry) *contract.Summary { return new(contracts.of(e).Summary) })
	ratingCards   = catalogueOf("ratings", "reputation", protocol.ProfileType, ratingsOf)

	catalogues = []projection.Catalogue{
		projectCards.Catalogue, taskOutlines.Catalogue, openTasks.Catalogue, goneTaskCards.Catalogue, contractCards.Catalogue, ratingCards.Catalogue,
		memoryTexts, artifactTexts, taskTexts,
	}
)
