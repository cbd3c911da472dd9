// Command awp-replay audits a workspace's journal.
package main

import (
	"os"

	"github.com/awp/awp/cmd/internal/cli"
)

func main() { os.Exit(cli.Replay(os.Args[1:])) }
