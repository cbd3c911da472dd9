// Command awp keeps an agent's workspace: Markdown files on a signed, replicated journal.
package main

import (
	"os"

	"github.com/awp/awp/cmd/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
