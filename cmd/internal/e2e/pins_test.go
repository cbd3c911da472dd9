package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// isPinned compares what programs rely on with a file of testdata/pins/. That has no help text, so only a change of behaviour changes it.
func isPinned(t *testing.T, name string, lines []string) {
	file, text := filepath.Join("testdata", "pins", name+".txt"), strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")+"\n"
	if *update {
		check(os.WriteFile(file, []byte(text), 0o666))
	}
	equal(t, file+" (a line may be added with -update; one that goes needs an upgrade step in CHANGELOG.md)", text, string(must(os.ReadFile(file))))
}

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(-\w, )?(--[\w-]+)( \S+)?  +.*?( \(default [^:].*\))?$`)
	anyID       = regexp.MustCompile(`[0-9A-Z]{26}`)
	anyArgument = regexp.MustCompile(`[A-Z][A-Z|]*`)
)

// syntax returns a line for a command, for each of its flags, and for those below it.
func (m *machine) syntax(words ...string) (lines []string) {
	help, command := m.run(words[0], append(slices.Clip(words[1:]), "--help")...), strings.Join(words, " ")
	usage, _, _ := strings.Cut(strings.TrimSpace(helpSection(help, "Usage")), "\n")
	lines = append(lines, anyArgument.ReplaceAllString(strings.NewReplacer(" [flags]", "", " [command]", "").Replace(usage), "_"))
	if aliases := helpSection(help, "Aliases"); aliases != "" {
		lines = append(lines, command+" ="+aliases[1:])
	}
	for _, flag := range flagLine.FindAllStringSubmatch(helpSection(help, "Flags"), -1) {
		if flag[3] != "" {
			flag[3] = " _"
		}
		if flag[2] != "--help" {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(command, " ", flag[2], flag[3], flag[4], " ", strings.TrimSuffix(flag[1], ", "))))
		}
	}
	for _, name := range subcommands(help) {
		lines = append(lines, m.syntax(append(slices.Clip(words), name)...)...)
	}
	return lines
}

func TestPinnedCommands(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	isPinned(t, "commands", append(m.syntax("awp"), m.syntax("awp-replay")...))
}

// leaves visits each value in some JSON that holds no other, with its path. The items of a list share one.
func leaves(path string, value gjson.Result, visit func(path string, leaf gjson.Result)) {
	isEmpty := true
	if value.IsObject() || value.IsArray() {
		for key, inner := range value.ForEach {
			if isEmpty = false; value.IsArray() {
				leaves(path+"[]", inner, visit)
			} else {
				leaves(path+"."+anyID.ReplaceAllString(key.Str, "ID"), inner, visit)
			}
		}
	}
	if isEmpty {
		visit(path, value)
	}
}

func TestPinnedTools(t *testing.T) {
	t.Parallel()
	var lines []string
	for _, tool := range initialised(t).model().tools().Array() {
		leaves(tool.Get("name").Str+" ", tool, func(path string, leaf gjson.Result) {
			if !strings.HasSuffix(path, ".description") || strings.HasSuffix(path, "properties.description") {
				lines = append(lines, path+" "+leaf.Raw)
			}
		})
	}
	isPinned(t, "tools", lines)
}

// The tags of the results' types are pinned with the Go API. This pins which command prints which, and what the commands add.
func TestPinnedJSON(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	values := map[string]string{}
	var lines []string
	for line := range strings.Lines(string(must(os.ReadFile("testdata/pins/session.txt")))) {
		command, capture, _ := strings.Cut(strings.TrimSpace(line), " -> ")
		if command == "" || command[0] == '#' {
			continue
		}
		words := strings.Fields(os.Expand(command, func(name string) string { return values[name] }))
		o := m.try(words[0], append([]string{"--json"}, words[1:]...)...)
		result := gjson.Parse(o.stdout)
		if name, path, captures := strings.Cut(capture, "="); captures {
			values[name] = result.Get(path).String()
		}
		lines = append(lines, fmt.Sprint(command, ": exit ", o.exit))
		leaves(command+": ", result, func(path string, leaf gjson.Result) {
			kinds := map[gjson.Type]string{gjson.Null: "null", gjson.True: "boolean", gjson.False: "boolean", gjson.Number: "number", gjson.String: "string", gjson.JSON: leaf.Raw}
			lines = append(lines, path+" "+kinds[leaf.Type])
		})
	}
	equal(t, "the values that are empty", slices.Contains(slices.Collect(maps.Values(values)), ""), false)
	isPinned(t, "json", lines)
}
