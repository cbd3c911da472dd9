package wrap

import (
	"encoding/json"
	"os"
	"runtime"

	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/wap"
)

// Environment describes this machine. It has no variable's value.
func Environment() json.RawMessage {
	return wap.JSON(struct {
		OS   string `json:"os"`
		Arch string `json:"arch"`
	}{runtime.GOOS, runtime.GOARCH})
}

// State describes the working directory and, if git knows it, its checkout.
func State() json.RawMessage {
	dir, _ := os.Getwd()
	return wap.JSON(struct {
		Directory string        `json:"directory"`
		Git       *gitrepo.Tree `json:"git,omitzero"`
	}{dir, gitrepo.TreeAt(dir)})
}
