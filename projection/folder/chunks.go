package folder

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
)

// chunksPerAppend share an fsync, and bound the memory in use.
const chunksPerAppend = 2

var errChanging = errors.New("it changed while it was being read")

// eachChunk reads a sighting's file again.
func (s *sighting) eachChunk(visit func(chunk.Name, []byte) error) error {
	var failure error
	list, err := s.cut(func(name chunk.Name, data []byte) error {
		failure = visit(name, data)
		return failure
	})
	if failure == nil && (err != nil || !bytes.Equal(list.Bytes(), s.content)) {
		return errChanging
	}
	return failure
}

func (s *sighting) cut(visit func(chunk.Name, []byte) error) (chunk.List, error) {
	f, err := os.OpenFile(s.source, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return chunk.List{}, err
	}
	defer f.Close()
	if len(s.erased) == 0 {
		return chunk.Cut(f, visit)
	}
	return chunk.Cut(&erased.Reader{From: f, Texts: s.erased}, visit)
}

// maskChunks has a sighting stand for its file with filler for some texts, unless it does already.
func (d *Folder) maskChunks(s *sighting, texts []erased.Set) {
	if s.erased != nil {
		return
	}
	s.erased = texts
	var list chunk.List
	err := d.slowly(s, func() (err error) {
		list, err = s.cut(func(chunk.Name, []byte) error { return nil })
		return err
	})
	if err == nil { // or else it has changed or cannot be read, which storing it finds too
		s.content = list.Bytes()
	}
}

// secretInChunks reports one in the text that other members do not have yet.
func (d *Folder) secretInChunks(s *sighting) error {
	const longestSecret = 4 << 10
	lines, cut := 0, []byte(nil) // the end of a line that the chunk before did not finish
	look := func(name chunk.Name, data []byte) error {
		if isKnown, _ := d.state.HasChunk(s.file.Owner, name); !isKnown && bytes.IndexByte(data, 0) < 0 {
			if secret, found := screen.First(slices.Concat(cut, data)); found {
				secret.Line += lines
				return errors.New(secret.String())
			}
		}
		lines += bytes.Count(data, []byte("\n"))
		cut = bytes.Clone(data[max(len(data)-longestSecret, bytes.LastIndexByte(data, '\n')+1):])
		return nil
	}
	err := d.slowly(s, func() error { return s.eachChunk(look) })
	if errors.Is(err, errChanging) { // which storing it finds too
		return nil
	}
	return err
}

// drafterOf returns the agent that would keep a draft of a sighting, and so its chunks.
func (d *Folder) drafterOf(s *sighting) (agent journal.Key) {
	if member := d.state.Judged().Member(d.AuthorOf(s.file).Key()); member != nil {
		agent = member.Agent.ID
	}
	return agent
}

func (d *Folder) draftOf(s *sighting) projection.Draft {
	return projection.Draft{Path: s.Path, Content: d.state.WithoutMasks(d.drafterOf(s), s.content)}
}

// storeChunks journals those that a sighting's change needs. It gives the change up if the file is no longer as it was.
func (d *Folder) storeChunks(s *sighting) error {
	var id projection.FileID
	author := d.AuthorOf(s.file)
	switch s.change.(type) {
	case projection.Save:
		id = s.file
	case projection.Draft:
		id = projection.FileID{Owner: d.drafterOf(s), Path: s.file.Path}
	}
	if id.Path == "" || !chunk.IsList(s.content) {
		return nil
	}
	// A chunk that the first reading did not have has not been screened, and one that has been masked stays so.
	masked, err := d.state.WithMasks(id.Owner, nil, s.content)
	if err != nil {
		return err
	}
	wanted, _ := chunk.Parse(masked)
	isWanted := map[chunk.Name]bool{}
	for _, name := range wanted.Names {
		isWanted[name] = true
	}
	var drafts []journal.Draft
	err = s.eachChunk(func(name chunk.Name, data []byte) error {
		err := d.slowly(s, func() error {
			if isStored, err := d.state.HasChunk(id.Owner, name); isStored || !isWanted[name] || err != nil {
				return err
			}
			isWanted[name] = false
			if drafts = append(drafts, author.Event(projection.Chunk{Path: id.Path, Scope: id.Scope(), Name: name, Data: data})); len(drafts) < chunksPerAppend {
				return nil
			}
			_, err := d.store.Append(drafts...)
			drafts = nil
			return err
		})
		if err != nil || !s.isAlone {
			return err
		}
		return d.state.Advance() // or else each of the other callers would have more chunks to fold than the one before
	})
	if errors.Is(err, errChanging) {
		s.change = nil
		s.refuse(err)
		return nil
	} else if err == nil && len(drafts) > 0 {
		_, err = d.store.Append(drafts...)
	}
	return err
}

// readContent returns what stands for a file of some size in the state: its bytes or, for a plain one that is large or
// is no text, the list of its chunks. It knows a file that is one of some versions, however that was stored.
func readContent(path string, file io.ReadSeeker, size int64, versions ...projection.Placement) ([]byte, error) {
	limit, mayCut := projection.MaxPlainText, !filing.IsStandard(path)
	if !mayCut {
		limit = filing.MaxFileSize
	}
	for _, v := range versions { // which concurrent operations may have grown past the limit
		if !v.IsChunked && (!mayCut || int64(v.Size) == size) {
			limit = max(limit, v.Size)
		}
	}
	if size <= int64(limit) {
		content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
		isKnown := func(v projection.Placement) bool {
			return !v.IsChunked && v.Size == len(content) && v.Digest == projection.DigestOf(content)
		}
		if err != nil || len(content) <= limit && (!mayCut || isText(path, content) || slices.ContainsFunc(versions, isKnown)) {
			return content, err
		}
	}
	if !mayCut {
		return nil, filing.ErrFileTooLarge
	} else if size > chunk.MaxFile {
		return nil, chunk.ErrTooLarge
	}
	_, err := file.Seek(0, io.SeekStart)
	list, cutErr := chunk.Cut(file, func(chunk.Name, []byte) error { return nil })
	return list.Bytes(), errors.Join(err, cutErr)
}

func isText(path string, content []byte) bool {
	return len(content) <= projection.MaxPlainText && !chunk.IsList(content) &&
		(filing.IsMarkdown(path) || utf8.Valid(content) && bytes.IndexByte(content, 0) < 0)
}
