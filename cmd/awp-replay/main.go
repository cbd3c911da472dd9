// Command awp-replay audits a workspace's journal.
package main

import (
	"os"

	"github.com/awp/awp/cmd/internal/replaycli"
)

func main() { os.Exit(replaycli.Run(os.Args[1:])) }
