package harness

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/awp/awp/plugin"
)

// mark is how a file is known as ours, also on a machine that it was copied to. It must never change.
const mark = "Written by awp bootstrap, which replaces or removes it."

// copies is a piece made of files that are wholly ours.
type copies struct {
	gives []Part
	// folder holds the files. If it is exclusive, it bears our name, and the files in it with no mark are ours too.
	folder    string
	exclusive bool
	// files returns a file with the mark first, so that a folder is ours from its first write to its last removal.
	files func(bin string) []ownFile
}

type ownFile struct {
	name, text string
	mode       fs.FileMode
}

// skill is the embedded skill in a folder, for a harness that gets no plugin.
func skill(source string) copies {
	return copies{gives: []Part{Skill}, folder: "skills/" + path.Base(source), exclusive: true, files: func(bin string) []ownFile {
		text := strings.ReplaceAll(skillText(source), "${CLAUDE_SKILL_DIR}/../../bin/awp", shellescape.Quote(bin))
		return []ownFile{{"SKILL.md", text, 0o644}}
	}}
}

func skillText(source string) string {
	return embedded(source+"/SKILL.md") + "\n<!-- " + mark + " -->\n"
}

var claudePlugin = copies{gives: []Part{Skill, MCP, Hooks}, folder: "skills/awp", exclusive: true, files: func(bin string) []ownFile {
	files := []ownFile{
		{"skills/awp/SKILL.md", skillText("awp/skills/awp"), 0o644},
		{"bin/awp", "#!/bin/sh\n# " + mark + "\nexec " + shellescape.Quote(bin) + " \"$@\"\n", 0o755},
	}
	for _, name := range []string{".claude-plugin/plugin.json", ".mcp.json", "hooks/hooks.json"} {
		files = append(files, ownFile{name, embedded("awp/" + name), 0o644})
	}
	return files
}}

// script is a harness's hooks as one module of JavaScript, in a folder of such modules.
func script(name, folder string) copies {
	return copies{gives: []Part{Hooks}, folder: folder, files: func(bin string) []ownFile {
		hook := strings.Replace(embedded("scripts/hook.js"), `binary = "awp"`, "binary = "+encode(bin, "", ""), 1)
		return []ownFile{{"awp.js", "// " + mark + "\n" + hook + "\n" + embedded("scripts/"+name+".js"), 0o644}}
	}}
}

func embedded(name string) string {
	data, err := plugin.Files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func (c copies) parts() []Part { return c.gives }

func (c copies) root(p *plan) string { return filepath.Join(p.dir, c.folder) }

func (c copies) installed(p *plan) []Part {
	for _, own := range c.files(p.bin) {
		if now, _ := readFile(filepath.Join(c.root(p), own.name)); !now.exists || own.isDisplacedBy(now) {
			return nil
		}
	}
	return c.gives
}

func (o ownFile) isDisplacedBy(now file) bool {
	return now.exists && strings.Contains(o.text, mark) && !strings.Contains(now.text, mark)
}

func (c copies) install(p *plan) error {
	if c.isForeign(p) {
		return notOurs(c.root(p))
	}
	for _, own := range c.files(p.bin) {
		now, err := readFile(filepath.Join(c.root(p), own.name))
		switch {
		case err != nil:
			return err
		case own.isDisplacedBy(now):
			return notOurs(now.path)
		case now.path == p.bin:
			return fmt.Errorf("%s is only a launcher for awp; give --bin the path of the awp binary itself", p.bin)
		}
		want := now.with(own.text, own.mode)
		want.mode |= own.mode & 0o100 // a launcher that was copied may have lost it
		p.change(now, want, nil)
	}
	return nil
}

func notOurs(path string) error {
	return fmt.Errorf("%s was not written by this awp, and is left alone; move it away, and run this again", path)
}

func (c copies) uninstall(p *plan) error {
	if c.isForeign(p) {
		return nil
	}
	for _, own := range slices.Backward(c.files(p.bin)) {
		now, err := readFile(filepath.Join(c.root(p), own.name))
		if err != nil {
			return err
		}
		if !now.exists || own.isDisplacedBy(now) {
			continue
		}
		p.change(now, file{path: now.path}, nil)
		for name := own.name; c.exclusive && name != "."; name = path.Dir(name) {
			p.vacated = append(p.vacated, filepath.Join(c.root(p), path.Dir(name)))
		}
	}
	return nil
}

// isForeign reports whether an exclusive folder has files, and none of them has the mark.
func (c copies) isForeign(p *plan) (foreign bool) {
	if !c.exclusive {
		return false
	}
	_ = fs.WalkDir(os.DirFS(c.root(p)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == ".DS_Store" {
			return nil // reading our own files reports a failure that matters
		}
		if foreign = true; entry.Name() == "SKILL.md" || name == "bin/awp" {
			if now, _ := readFile(filepath.Join(c.root(p), name)); strings.Contains(now.text, mark) {
				foreign = false
				return fs.SkipAll
			}
		}
		return nil
	})
	return foreign
}
