package files

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/chunked"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// BrowseRequest is the request of [Workspace.Browse].
type BrowseRequest struct {
	// Path is a file's or a folder's, in any letter case. For a file that has moved, it is followed.
	Path string
	// Near, if set, makes Path the name in a link such as [[plan]], from the file at Near. The closest Markdown file of that name is meant.
	Near string
	// Offset and Limit choose among a folder's entries.
	Offset, Limit int
}

// Browsed is a file or a folder, as the journal has it.
type Browsed struct {
	Path string
	// IsShared is set for a file that any writer may change, and IsPrivate for one that only the acting agent reads.
	IsFolder, IsShared, IsPrivate bool
	Size                          int
	// Text is a file's, unless that is in chunks. Event is the last that changed it.
	Text     []byte
	InChunks bool
	Event    journal.Hash
	// Entries are some of the Total in a folder, its folders first.
	Entries []Browsed
	Total   int
}

func mayRead(tx *replica.Txn, id projection.FileID) bool {
	return id.Scope() != filing.Private || id.Owner == tx.Me.Agent.ID
}

// readableAt takes a path on this replica, or one in the acting agent's own folder.
func readableAt(tx *replica.Txn, name string) (projection.Entry, error) {
	for _, local := range []string{tx.PathOf(name), name} {
		file, err := tx.State.FileAt(local)
		if err == nil && !file.Exists {
			file, err = tx.State.FileLike(file.ID)
		}
		if err == nil {
			file, err = tx.State.Follow(file)
		}
		if err != nil || file.Exists && mayRead(tx, file.ID) {
			return file, err
		}
	}
	return projection.Entry{}, nil
}

func browsed(id projection.FileID, local string, size int) Browsed {
	return Browsed{Path: local, IsShared: id.Scope() == filing.Shared, IsPrivate: id.Scope() == filing.Private, Size: size}
}

// BrowseOp returns a file or a folder that the acting agent may read. It does not look for hand edits.
var BrowseOp = replica.Query("browse", func(tx *replica.Txn, req BrowseRequest) (b Browsed, err error) {
	name := strings.TrimPrefix(path.Clean("/"+req.Path), "/")
	if req.Near != "" {
		if name, err = closestNamed(tx, name, req.Near); err != nil {
			return b, err
		}
	}
	for _, name := range []string{name, name + ".md"} {
		if file, err := readableAt(tx, name); err != nil || file.Exists {
			b = browsed(file.ID, file.Path, chunk.SizeOf(file.Version.Content))
			if b.Event, b.InChunks = file.Version.Event, chunk.IsList(file.Version.Content); !b.InChunks {
				b.Text = file.Version.Content
			}
			return b, err
		} else if b, err = listFolder(tx, name, req); err != nil || b.Total > 0 || name == "" {
			return b, err
		}
	}
	return Browsed{}, op.Failf(op.CodeNotFound, "the journal has no file or folder %.200q that this agent may read", req.Path)
})

// eachReadable visits the files whose paths match.
func eachReadable(tx *replica.Txn, matches func(path string) bool, visit func(path string, placed projection.Placement)) error {
	all, err := tx.State.Paths()
	for i := 0; err == nil && i < len(all); i++ {
		if !matches(all[i]) {
			continue
		}
		var placed projection.Placement
		if placed, err = tx.State.PlacedAt(all[i]); err == nil && mayRead(tx, placed.File) {
			visit(all[i], placed)
		}
	}
	return err
}

func listFolder(tx *replica.Txn, name string, req BrowseRequest) (Browsed, error) {
	prefix, isListed := strings.TrimPrefix(name+"/", "/"), map[string]bool{}
	var folders, files []Browsed
	err := eachReadable(tx, func(local string) bool {
		inner, isBelow := strings.CutPrefix(local, prefix)
		first, _, _ := strings.Cut(inner, "/")
		return isBelow && !isListed[first+"/"]
	}, func(local string, placed projection.Placement) {
		if first, _, isDeeper := strings.Cut(local[len(prefix):], "/"); isDeeper {
			isListed[first+"/"], folders = true, append(folders, Browsed{Path: prefix + first, IsFolder: true})
		} else {
			files = append(files, browsed(placed.File, local, placed.Size))
		}
	})
	all := slices.Concat(folders, files)
	from := min(max(req.Offset, 0), len(all))
	return Browsed{Path: name, IsFolder: true, Entries: all[from:min(from+cmp.Or(max(req.Limit, 0), len(all)), len(all))], Total: len(all)}, err
}

// closestNamed returns the path of the file that a name stands for, or else the name.
func closestNamed(tx *replica.Txn, name, near string) (string, error) {
	spelt := func(text string) string {
		return "/" + strings.NewReplacer(" ", "-", "_", "-").Replace(strings.TrimSuffix(filing.FoldCase(text), ".md"))
	}
	wanted, best, bestWorth := spelt(name), name, 0
	err := eachReadable(tx, func(local string) bool { return strings.HasSuffix(spelt(local), wanted) }, func(local string, _ projection.Placement) {
		const deepest = 1000
		worth := deepest - strings.Count(local, "/")
		for folder := path.Dir(local); folder != "."; folder = path.Dir(folder) {
			if filing.IsWithin(near, folder) {
				worth += deepest
			}
		}
		if worth > bestWorth {
			best, bestWorth = local, worth
		}
	})
	return best, err
}

type pieceRequest struct {
	Path  string
	Event journal.Hash
	N     int
}

type piece struct {
	Data  []byte
	Event journal.Hash
	Count int
}

var pieceStep = replica.Query("browse.piece", func(tx *replica.Txn, req pieceRequest) (piece, error) {
	file, err := readableAt(tx, req.Path)
	switch {
	case err != nil:
		return piece{}, err
	case !file.Exists, req.N > 0 && file.Version.Event != req.Event:
		return piece{}, op.Failf(op.CodeNotFound, "%.200q is not in the journal, or has just changed", req.Path)
	case !chunk.IsList(file.Version.Content):
		return piece{Data: file.Version.Content}, nil
	}
	list, err := chunk.Parse(file.Version.Content)
	if err != nil || req.N >= len(list.Names) {
		return piece{}, err
	}
	var data bytes.Buffer
	err = chunked.Copy(&data, tx.State, file.ID.Owner, chunk.List{Size: chunk.MaxSize, Names: list.Names[req.N : req.N+1]}.Bytes())
	return piece{data.Bytes(), file.Version.Event, len(list.Names)}, err
})

// CopyRequest is the request of [Workspace.CopyFile].
type CopyRequest struct {
	Path string
	To   io.Writer
}

// CopyFileOp writes out a file that [Workspace.Browse] finds, a chunk at a time.
var CopyFileOp = op.Declare("browse.copy", op.Reads, func(ctx context.Context, w *op.Handle, req CopyRequest) (op.None, error) {
	for next := (pieceRequest{Path: req.Path}); ; {
		p, err := pieceStep.Call(ctx, w, next)
		if err == nil {
			_, err = req.To.Write(p.Data)
		}
		if next.N, next.Event = next.N+1, p.Event; err != nil || next.N >= p.Count {
			return op.None{}, err
		}
	}
})
