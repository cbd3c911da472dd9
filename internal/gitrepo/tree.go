package gitrepo

import "strings"

// A Tree is the state of a work tree.
type Tree struct {
	Commit string `json:"commit,omitzero"`
	Branch string `json:"branch,omitzero"`
	// Changed counts the paths that differ from the commit, or are untracked.
	Changed int `json:"changed"`
}

// TreeAt returns that of a folder, or nil if git does not know it.
func TreeAt(dir string) *Tree {
	out := Run(dir, "status", "--porcelain=v2", "--branch")
	if out == "" {
		return nil
	}
	var c Tree
	for line := range strings.Lines(out) {
		switch words := strings.Fields(line); {
		case words[0] != "#":
			c.Changed++
		case words[1] == "branch.oid" && words[2] != "(initial)":
			c.Commit = words[2]
		case words[1] == "branch.head" && words[2] != "(detached)":
			c.Branch = words[2]
		}
	}
	return &c
}
