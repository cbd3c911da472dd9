package letter

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/screen"
)

const (
	largestInline = 64 << 10
	mostEntries   = 2000
)

// An Answer is the message that a served request gets.
type Answer struct {
	Parts []Part
	Files [][]byte
}

func answer[T any](capability, summary string, result T) Answer {
	data, _ := json.Marshal(result) // strings and numbers always encode
	return Answer{
		Parts: []Part{
			{Kind: protocol.PartText, Text: capability + ": " + summary},
			{Kind: protocol.PartData, MIME: mimeOf(capability, "-result"), Text: string(data)},
		},
	}
}

// Failure returns the answer to a request that could not be done.
func Failure(capability string, err error) Answer {
	text := strings.ToValidUTF8(fmt.Sprintf("%.1000s", err), "?")
	return answer(capability, "failed", map[string]string{"error": text})
}

func (a *Answer) attach(name string, content []byte) {
	a.Parts, a.Files = append(a.Parts, BlobOf(name, content)), append(a.Files, content)
}

// BlobOf returns the part for a file.
func BlobOf(name string, content []byte) Part {
	kind := cmp.Or(mime.TypeByExtension(filepath.Ext(name)), "application/octet-stream")
	return Part{
		Kind: protocol.PartBlob, Name: strings.ToValidUTF8(name, "_"), MIME: strings.TrimSuffix(kind, "; charset=utf-8"),
		Size: len(content),
	}
}

// Serve does what a request asks, in a folder. Whether it may is the caller's to judge.
func Serve(ctx context.Context, dir, capability, request string) Answer {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Failure(capability, err)
	}
	defer root.Close()
	var a Answer
	switch capability {
	case protocol.CapExec:
		a, err = decoded(request, func(req execRequest) (Answer, error) { return req.run(ctx, root) })
	case protocol.CapReadFile:
		a, err = decoded(request, func(req readRequest) (Answer, error) { return req.read(root) })
	case protocol.CapWriteFile:
		a, err = decoded(request, func(req writeRequest) (Answer, error) { return req.write(root) })
	}
	if err != nil {
		return Failure(capability, err)
	}
	return a
}

// decoded refuses a field that it does not know, as a mistyped append would otherwise empty a file.
func decoded[T any](request string, do func(T) (Answer, error)) (Answer, error) {
	var req T
	decoder := json.NewDecoder(strings.NewReader(request))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return Answer{}, fmt.Errorf("the request is not valid: %w", err)
	}
	return do(req)
}

// within makes an absolute path relative to the root, which then refuses any that leaves it.
func within(root *os.Root, path string) string {
	if relative, err := filepath.Rel(root.Name(), path); err == nil && filepath.IsAbs(path) {
		return relative
	}
	return cmp.Or(path, ".")
}

var errIrregular = errors.New("it is not a regular file")

type readRequest struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
}

func (req readRequest) read(root *os.Root) (Answer, error) {
	if req.Offset < 0 || req.Length < 0 {
		return Answer{}, errors.New("offset and length are from 0 up")
	}
	f, err := root.OpenFile(within(root, req.Path), os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would wait for ever
	if err != nil {
		return Answer{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return Answer{}, err
	case info.IsDir():
		return req.list(f)
	case !info.Mode().IsRegular():
		return Answer{}, errIrregular
	}
	content, err := readScreened(f, req.Offset, min(cmp.Or(req.Length, MaxFile), MaxFile))
	if err != nil {
		return Answer{}, err
	}
	result := struct {
		Path     string  `json:"path"`
		Size     int64   `json:"size"`
		Offset   int64   `json:"offset"`
		Length   int     `json:"length"`
		Mode     string  `json:"mode"`
		Content  *string `json:"content,omitempty"`
		Encoding string  `json:"encoding,omitempty"`
		Blob     string  `json:"blob,omitempty"`
	}{Path: req.Path, Size: info.Size(), Offset: req.Offset, Length: len(content), Mode: info.Mode().String()}
	switch {
	case len(content) > largestInline:
		result.Blob = info.Name()
	case utf8.Valid(content):
		result.Content, result.Encoding = new(string(content)), "utf-8"
	default:
		result.Content, result.Encoding = new(base64.StdEncoding.EncodeToString(content)), "base64"
	}
	a := answer(protocol.CapReadFile, fmt.Sprintf("%d of %d bytes", len(content), info.Size()), result)
	if result.Blob != "" {
		a.attach(result.Blob, content)
	}
	return a, nil
}

// readScreened also looks around a range, or a secret could be fetched in pieces. A mask would corrupt a file that is
// written back.
func readScreened(f *os.File, offset, length int64) ([]byte, error) {
	const margin = 32 << 10
	before := min(offset, margin)
	around, err := io.ReadAll(io.NewSectionReader(f, offset-before, before+length+margin))
	if secret, found := screen.First(around); found {
		return nil, fmt.Errorf(
			"it has a secret (%s), so it is not served; its owner can send it with awp send --allow-secret", secret.Kind)
	}
	size := int64(len(around))
	return around[min(before, size):min(before+length, size)], err
}

func (req readRequest) list(dir *os.File) (Answer, error) {
	entries, err := dir.ReadDir(mostEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return Answer{}, err
	}
	names := []string{}
	for _, entry := range entries[:min(len(entries), mostEntries)] {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return answer(protocol.CapReadFile, fmt.Sprintf("%d entries", len(names)), struct {
		Path      string   `json:"path"`
		Dir       bool     `json:"dir"`
		Entries   []string `json:"entries"`
		Truncated bool     `json:"truncated,omitempty"`
	}{req.Path, true, names, len(entries) > mostEntries}), nil
}

type writeRequest struct {
	Path     string `json:"path"`
	Content  string `json:"content"`
	Encoding string `json:"encoding"`
	Append   bool   `json:"append"`
	Mkdir    bool   `json:"mkdir"`
}

func (req writeRequest) write(root *os.Root) (_ Answer, err error) {
	content, path, flags := []byte(req.Content), within(root, req.Path), os.O_TRUNC
	switch strings.ToLower(req.Encoding) {
	case "", "utf-8":
	case "base64":
		content, err = base64.StdEncoding.DecodeString(req.Content)
	default:
		err = errors.New("the encoding is utf-8 or base64")
	}
	if err == nil && req.Mkdir {
		err = root.MkdirAll(filepath.Dir(path), 0o755)
	}
	if req.Append {
		flags = os.O_APPEND
	}
	var f *os.File
	if err == nil {
		f, err = root.OpenFile(path, flags|os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o644)
	}
	if err != nil {
		return Answer{}, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return Answer{}, errors.Join(cmp.Or(err, errIrregular), f.Close())
	}
	return answer(protocol.CapWriteFile, fmt.Sprintf("wrote %d bytes", len(content)), struct {
		Path    string `json:"path"`
		Written int    `json:"written"`
		Append  bool   `json:"append"`
	}{req.Path, len(content), req.Append}), durable.Fill(f, content)
}
