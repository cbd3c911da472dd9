package console

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

// OptionalText is a flag that can be told apart from an empty one.
func OptionalText(cmd *cobra.Command, value **string, name, short, usage string) {
	cmd.Flags().FuncP(name, short, usage, func(text string) error {
		*value = &text
		return nil
	})
}

// ParseNumber has a plainer error than [strconv.ParseFloat].
func ParseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number like 0.8", text)
	}
	return number, nil
}

// ListFlag takes items separated by commas, and adds to them when it is repeated.
func ListFlag(cmd *cobra.Command, list *[]string, name, short, usage string) {
	cmd.Flags().FuncP(name, short, usage, func(text string) error {
		*list = append(*list, strings.Split(text, ",")...)
		return nil
	})
}

// parseScores reads NAME:NUMBER or NAME=NUMBER, where a name may hold colons, and commas separate several.
func parseScores(list string) (scores reputation.Scores, err error) {
	for text := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		at := strings.LastIndexAny(text, ":=")
		number, err := ParseNumber(text[at+1:])
		if at < 0 || err != nil {
			return nil, Invalid(fmt.Errorf("%q is not a name and a number, as in reliability:0.7", text))
		}
		scores = append(scores, reputation.Score{Name: strings.TrimSpace(text[:at]), Value: number})
	}
	return scores, nil
}

// choiceFlag completes a flag that has fixed values.
func choiceFlag(cmd *cobra.Command, name string, choice protocol.Choice) {
	flag := cmd.Flags().Lookup(name)
	if !strings.Contains(flag.Usage, choice.Values[0]) {
		help, preset, _ := strings.Cut(flag.Usage, " (")
		flag.Usage = strings.TrimSuffix(help+": "+strings.Join(choice.Values, ", ")+" ("+preset, " (")
	}
	// It fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choice.Values, cobra.ShellCompDirectiveNoFileComp))
}

// Require marks flags that must be given.
func Require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // fails only for an unknown flag
	}
}

// TextFrom reads a file, or stdin for "-". It stops soon after a limit, past which the operation refuses the text.
func TextFrom(name string, limit int64) (string, error) {
	source := io.ReadCloser(os.Stdin)
	if name != "-" {
		var err error
		if source, err = os.Open(name); err != nil {
			return "", Invalid(err)
		}
	}
	const slack = 8
	data, err := io.ReadAll(io.LimitReader(source, limit+slack))
	if err = errors.Join(err, source.Close()); int64(len(data)) == limit+slack {
		return string(data), err // which must not be trimmed until it fits
	}
	return strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n"), err
}

// PathIn returns a path as the workspace names it. A relative one starts from the current folder or,
// if that is outside the workspace and so is the result, from the workspace.
func PathIn(w *workspace.Workspace, arg string) string {
	if arg == "" { // as from a variable that is not set, which must not mean the whole folder
		return ""
	}
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	path := filepath.Clean(arg)
	if !filepath.IsAbs(arg) {
		path = filepath.Join(here, arg)
	}
	// The way to the workspace may lead through a link, but one inside it must stay as it is named.
	for folder, rest := path, "."; folder != filepath.Dir(folder); folder, rest = filepath.Dir(folder), filepath.Join(
		filepath.Base(folder), rest) {
		if resolved, _ := filepath.EvalSymlinks(folder); resolved == w.Root() {
			return filepath.ToSlash(rest)
		}
	}
	if relative, err := filepath.Rel(w.Root(), here); err == nil && filepath.IsLocal(relative) {
		return path
	}
	return filepath.ToSlash(filepath.Clean(arg))
}
