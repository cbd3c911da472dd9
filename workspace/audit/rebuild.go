package audit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/chunked"
)

// Rebuild writes the files into dir, which must be new or empty, and returns their paths.
// One that cannot be written, as when a file has the name of its folder, does not stop the others.
func (v View) Rebuild(dir string) (paths []string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil { // private files come out in the clear
		return nil, err
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return nil, err
	} else if len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty; name a new folder, so that nothing is overwritten", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	paths = []string{}
	var failures []error
	err = v.Files(func(file projection.Entry) error {
		if err := cmp.Or(root.MkdirAll(path.Dir(file.Path), 0o777), v.write(root, file)); err != nil {
			failures = append(failures, fmt.Errorf("%s is not written: %w", file.Path, err))
		} else {
			paths = append(paths, file.Path)
		}
		return nil
	})
	return paths, errors.Join(append(failures, err)...)
}

func (v View) write(root *os.Root, file projection.Entry) error {
	perm := os.FileMode(0o666)
	if file.IsExecutable {
		perm = 0o777
	}
	f, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	return errors.Join(chunked.Copy(f, v.state, file.ID.Owner, file.Version.Content), f.Close())
}
