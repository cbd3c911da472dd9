// Command release builds the archives of a release, with their checksums, in dist/. From the top of the repository:
//
//	go run ./internal/release [OS/ARCH…]
//
// The version is the commit's tag, which Go stamps into the programs.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const dist = "dist"

var (
	platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
	// Each shell looks for its completions under a name of its own.
	completions = map[string]string{"bash": "%s.bash", "zsh": "_%s", "fish": "%s.fish", "powershell": "%s.ps1"}
)

func main() {
	if len(os.Args) > 1 {
		platforms = os.Args[1:]
	}
	if err := release(); err != nil {
		log.Fatal(err)
	}
}

func release() error {
	work, err := os.MkdirTemp("", "awp-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	host, common := filepath.Join(work, "host"), filepath.Join(work, "common")
	if err := cmp.Or(build(host), os.RemoveAll(dist), os.Mkdir(dist, 0o777)); err != nil {
		return err
	}
	banner, err := exec.Command(filepath.Join(host, "awp"), "version").Output()
	if err = cmp.Or(err, gather(common, host)); err != nil {
		return err
	}
	version := strings.Trim(strings.Fields(string(banner))[1], "(),")

	var checksums []byte
	for _, platform := range platforms {
		system, processor, _ := strings.Cut(platform, "/")
		name := strings.Join([]string{"awp", version, system, processor}, "_")
		folder := filepath.Join(work, platform, name)
		if err := cmp.Or(os.CopyFS(folder, os.DirFS(common)), build(folder, "GOOS="+system, "GOARCH="+processor)); err != nil {
			return err
		}
		extension, archive, err := pack(os.DirFS(filepath.Dir(folder)), system)
		if err = cmp.Or(err, os.WriteFile(filepath.Join(dist, name+extension), archive, 0o666)); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name+extension)
		fmt.Println(filepath.Join(dist, name+extension))
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), checksums, 0o666)
}

func build(dir string, env ...string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/...")
	cmd.Env, cmd.Stderr = append(append(os.Environ(), "CGO_ENABLED=0"), env...), os.Stderr
	return cmd.Run()
}

// gather makes what every archive has. The completions come from the programs that run on this machine.
func gather(dir, programs string) error {
	errs := []error{copyManual(dir, "README.md", "CHANGELOG.md", "LICENSE", "docs"), os.Mkdir(filepath.Join(dir, "completions"), 0o777)}
	for shell, name := range completions {
		for _, program := range []string{"awp", "awp-replay"} {
			script, err := exec.Command(filepath.Join(programs, program), "completion", shell).Output()
			errs = append(errs, err, os.WriteFile(filepath.Join(dir, "completions", fmt.Sprintf(name, program)), script, 0o666))
		}
	}
	return errors.Join(errs...)
}

var localLink = regexp.MustCompile(`\]\(([^):#]+)[#)]`)

// copyManual copies some files and folders, and whatever their Markdown links to.
func copyManual(dir string, paths ...string) (err error) {
	source, copied := os.DirFS("."), map[string]bool{}
	for ; len(paths) > 0 && err == nil; paths = paths[1:] {
		err = fs.WalkDir(source, paths[0], func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || copied[path] {
				return err
			}
			text, err := fs.ReadFile(source, path)
			if copied[path] = true; filepath.Ext(path) == ".md" {
				for _, link := range localLink.FindAllSubmatch(text, -1) {
					paths = append(paths, filepath.ToSlash(filepath.Join(filepath.Dir(path), string(link[1]))))
				}
			}
			target := filepath.Join(dir, path)
			return cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o777), os.WriteFile(target, text, 0o666))
		})
	}
	return err
}

func pack(files fs.FS, system string) (extension string, _ []byte, err error) {
	var archive bytes.Buffer
	if system == "windows" {
		w := zip.NewWriter(&archive)
		err = errors.Join(w.AddFS(files), w.Close())
		return ".zip", archive.Bytes(), err
	}
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	err = errors.Join(w.AddFS(files), w.Close(), compressed.Close())
	return ".tar.gz", archive.Bytes(), err
}
