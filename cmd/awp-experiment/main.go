// Command awp-experiment runs societies of agents. awp hands it the commands experiment, manifesto and society,
// so that awp itself carries no model's SDK.
package main

import (
	"os"

	"github.com/awp/awp/cmd/internal/experimentcli"
	"github.com/awp/awp/experiment/provider"
)

func main() {
	os.Exit(experimentcli.Run(os.Args[1:], experimentcli.Providers{"openai": provider.OpenAI, "anthropic": provider.Anthropic}))
}
