package folder

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// A Census is what following a folder would take.
type Census struct {
	Files []string
	// Left are the files and folders that it would pass over.
	Left []projection.Finding
}

// CensusOf returns that of a folder or a file, with so many files at most.
func (d *Folder) CensusOf(root string, most int) (c Census, err error) {
	if err := d.catchUp(); err != nil {
		return c, err
	}
	d.count(&c, root, root, most)
	return c, nil
}

func (d *Folder) count(c *Census, root, folder string, most int) {
	_ = fs.WalkDir(os.DirFS(d.dir), folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			c.Left = append(c.Left, projection.Finding{Path: name, Condition: projection.Skipped, Detail: "it cannot be read: " + explain(err)})
			return nil
		} else if len(c.Files) >= most {
			return fs.SkipAll
		}
		why := d.whyPassedOver(root, name, entry.IsDir(), entry.Type()&fs.ModeSymlink != 0)
		isOurs := name != root && (filing.IsToolFolder(entry.Name()) || name == filing.AgentsFolder || name == filing.ViewsFolder)
		switch {
		case isOurs:
		case why != "":
			c.Left = append(c.Left, projection.Finding{Path: name, Condition: projection.Unrelated, Detail: why})
		case !entry.IsDir():
			c.Files = append(c.Files, name)
		}
		if entry.IsDir() && (isOurs || why != "") {
			return fs.SkipDir
		}
		return nil
	})
}

// Unjournaled is what a folder has that the journal lacks, and that nothing ignores.
type Unjournaled struct {
	// Files counts them, up to [MostCounted].
	Files int `json:"files"`
	// Named are the first of those that lie in a journaled folder, each with the reason.
	Named []projection.Finding `json:"named,omitempty"`
}

// MostCounted bounds the work for a workspace at the top of a large repository.
const MostCounted = 5000

// Unjournaled returns that of a scan of the whole folder. It reads the folders that the scan has passed over.
func (report Report) Unjournaled() (u Unjournaled) {
	const mostNamed = 100
	d := report.folder
	for _, f := range report.Findings {
		if f.Condition != projection.Unrelated || slices.Contains([]string{detailIgnored, detailGitIgnored, detailScratch}, f.Detail) {
			continue
		}
		name, isFolder := strings.CutSuffix(f.Path, "/")
		if f.Detail == detailLink || !isFolder && d.whyPassedOver(".", name, false, false) == "" {
			u.Files++
		}
		isInside := strings.Contains(name, "/") && d.state.HoldsStandardFiles(path.Dir(name)) || d.state.FollowingOf(name).Root != ""
		if isInside && len(u.Named) < mostNamed {
			u.Named = append(u.Named, f)
		}
	}
	var c Census
	for _, folder := range report.unwalked {
		d.count(&c, ".", folder, MostCounted)
	}
	for _, file := range c.Files {
		if stamp, _ := d.table.Get(keyStamp + file); stamp == nil { // this is only a count
			u.Files++
		}
	}
	u.Files = min(u.Files, MostCounted)
	return u
}
