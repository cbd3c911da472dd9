// Command awp-experiment runs societies of agents. awp hands it the commands experiment, manifesto and society,
// so that awp itself carries no model's SDK.
package main

import (
	"os"

	"github.com/awp/awp/cmd/internal/cli"
	"github.com/awp/awp/experiment/provider"
)

func main() {
	os.Exit(cli.Experiment(os.Args[1:], cli.Providers{"openai": provider.OpenAI, "anthropic": provider.Anthropic}))
}
