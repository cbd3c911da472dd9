package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
)

// optionalText is a flag that can be told apart from an empty one.
func optionalText(cmd *cobra.Command, value **string, name, short, usage string) {
	cmd.Flags().FuncP(name, short, usage, func(text string) error {
		*value = &text
		return nil
	})
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number like 0.8", text)
	}
	return number, nil
}

func numberFlag(cmd *cobra.Command, name, usage string, set func(float64)) {
	cmd.Flags().Func(name, usage, func(text string) error {
		number, err := parseNumber(text)
		set(number)
		return err
	})
}

// listFlag takes items separated by commas, and adds to them when it is repeated.
func listFlag(cmd *cobra.Command, list *[]string, name, short, usage string) {
	cmd.Flags().FuncP(name, short, usage, func(text string) error {
		*list = append(*list, strings.Split(text, ",")...)
		return nil
	})
}

// tagFlags adds --tags, for a list, and --tag, for one that may hold a comma.
func tagFlags(cmd *cobra.Command, tags *[]string, short string) {
	listFlag(cmd, tags, "tags", short, "`TAGS`, separated by commas")
	cmd.Flags().Func("tag", "a `TAG`; repeat it for more", func(tag string) error {
		*tags = append(*tags, tag)
		return nil
	})
}

// ifGiven returns a list that a flag has set, even to nothing, or else nil.
func ifGiven(list []string) *[]string {
	if list == nil {
		return nil
	}
	return &list
}

// parseScores reads NAME:NUMBER or NAME=NUMBER, where a name may hold colons, and commas separate several.
func parseScores(texts ...string) (scores reputation.Scores, err error) {
	for text := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		at := strings.LastIndexAny(text, ":=")
		number, err := parseNumber(text[at+1:])
		if at < 0 || err != nil {
			return nil, invalid(fmt.Errorf("%q is not a name and a number, as in reliability:0.7", text))
		}
		scores = append(scores, reputation.Score{Name: strings.TrimSpace(text[:at]), Value: number})
	}
	return scores, nil
}

// choiceFlag completes a flag that has fixed values.
func choiceFlag(cmd *cobra.Command, name string, choice protocol.Choice) {
	cmd.Flags().Lookup(name).Usage += ": " + strings.Join(choice.Values, ", ")
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choice.Values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

func statusFilter(cmd *cobra.Command, status *string, choice protocol.Choice) {
	cmd.Flags().StringVar(status, "status", "", "only those with this `STATUS`")
	choiceFlag(cmd, "status", choice)
}

func require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // fails only for an unknown flag
	}
}

// textFrom reads a file, or stdin for "-". It stops soon after a limit, past which the operation refuses the text.
func textFrom(name string, limit int64) (string, error) {
	source := io.ReadCloser(os.Stdin)
	if name != "-" {
		var err error
		if source, err = os.Open(name); err != nil {
			return "", invalid(err)
		}
	}
	const slack = 8
	data, err := io.ReadAll(io.LimitReader(source, limit+slack))
	if err = errors.Join(err, source.Close()); int64(len(data)) == limit+slack {
		return string(data), err // which must not be trimmed until it fits
	}
	return strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n"), err
}
