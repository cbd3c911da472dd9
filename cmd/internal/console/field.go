package console

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/reputation"
)

// A field is one of a request's, as a flag or an argument.
//
// Its flag is named after it, as --dry-run is after DryRun. Its help is its help tag, or else its jsonschema tag.
// Its flag tag is "-" to leave it out, or has some of these words:
//
//	--name, -n  another name, and a short one
//	WORD        what the help calls its value
//	required    the flag must be given
//	positive    a duration must be above zero
//	repeated    a list takes one item each time, and not several between commas
//	words       the last argument is all the remaining words
//	path        it is a path inside the workspace, given from the current folder
//	stdin       for "-", it is what stdin has
//	contents    it is what the named file has, or stdin for "-"
//
// An int64 is a size, such as 500MiB. A list named Tags also gets the flag --tag.
type field struct {
	value                          reflect.Value
	name, short, placeholder, help string
	options                        []string
	// given are the texts that are left for load, since a fault in them is no mistake of usage.
	given []string
}

// fieldsOf returns those of a struct and of the structs that it embeds. Any other value is one field.
func fieldsOf(value reflect.Value) (fields []*field) {
	if value.Kind() != reflect.Struct {
		return []*field{{value: value}}
	}
	for _, declared := range reflect.VisibleFields(value.Type()) {
		options := strings.Fields(declared.Tag.Get("flag"))
		if declared.Anonymous || !declared.IsExported() || slices.Contains(options, "-") {
			continue
		}
		words := wordsOf(declared.Name)
		f := &field{value: value.FieldByIndex(declared.Index), name: strings.Join(words, "-"), options: options}
		f.help = cmp.Or(declared.Tag.Get("help"), declared.Tag.Get("jsonschema"), "its "+strings.Join(words, " "))
		for _, option := range options {
			switch {
			case strings.HasPrefix(option, "--"):
				f.name = option[2:]
			case strings.HasPrefix(option, "-"):
				f.short = option[1:]
			case option == strings.ToUpper(option):
				f.placeholder = option
			}
		}
		fields = append(fields, f)
	}
	return fields
}

// wordsOf splits a Go name before each capital that follows a small letter. Every command waits for hundreds of these.
func wordsOf(name string) (words []string) {
	start := 0
	for i := 1; i <= len(name); i++ {
		if i == len(name) || unicode.IsLower(rune(name[i-1])) && unicode.IsUpper(rune(name[i])) {
			words, start = append(words, strings.ToLower(name[start:i])), i
		}
	}
	return words
}

func (f *field) is(option string) bool { return slices.Contains(f.options, option) }

// target returns a pointer to what it holds. An optional field thereby counts as given.
func (f *field) target() any {
	if f.value.Kind() != reflect.Pointer {
		return f.value.Addr().Interface()
	} else if f.value.IsNil() {
		f.value.Set(reflect.New(f.value.Type().Elem()))
	}
	return f.value.Interface()
}

// Set implements [pflag.Value].
func (f *field) Set(text string) (err error) {
	switch target := f.target().(type) {
	case *bool:
		*target, err = strconv.ParseBool(text)
	case *int:
		*target, err = strconv.Atoi(text)
	case *uint64:
		*target, err = strconv.ParseUint(text, 10, 64)
	case *float64:
		*target, err = ParseNumber(text)
	case *int64:
		size, err := humanize.ParseBytes(text)
		if *target = int64(size); err != nil || *target <= 0 {
			return errors.New("give a size above zero, like 500MiB")
		}
	case *time.Duration:
		if *target, err = time.ParseDuration(text); err != nil {
			return errors.New("give a time in seconds, minutes or hours, like 90s, 30m or 48h")
		} else if f.is("positive") && *target <= 0 {
			return errors.New("give a time above zero, like 90s, 30m or 48h")
		}
	case *[]string:
		items := []string{text}
		if !f.is("repeated") {
			items = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
		}
		*target = append(append([]string{}, *target...), items...)
	default:
		f.given = append(f.given, text)
	}
	return err
}

// load finishes what Set has left. Of several texts the last counts, though scores add up.
func (f *field) load() (err error) {
	if len(f.given) == 0 {
		return nil
	}
	text := f.given[len(f.given)-1]
	switch target := f.target().(type) {
	case *reputation.Scores:
		*target, err = parseScores(strings.Join(f.given, ","))
		return err
	case encoding.TextUnmarshaler:
		if text == "" && f.value.IsZero() {
			return nil
		} else if err := target.UnmarshalText([]byte(text)); err != nil {
			return Invalid(err)
		}
		return nil
	}
	if f.is("contents") && text == "" {
		f.value.SetZero()
		return nil
	} else if f.is("contents") || f.is("stdin") && text == "-" {
		text, err = TextFrom(text, filing.MaxFileSize)
	}
	reflect.ValueOf(f.target()).Elem().SetString(text)
	return err
}

// String implements [pflag.Value]. The help has the default already.
func (f *field) String() string { return "" }

// Type implements [pflag.Value]. It is what the help calls the value.
func (f *field) Type() string {
	held := f.value.Type()
	if held.Kind() == reflect.Pointer {
		held = held.Elem()
	}
	byType := map[string]string{
		"bool": "bool", "int": "N", "uint64": "N", "float64": "NUMBER", "time.Duration": "DURATION",
		"reputation.Scores": "NAME:NUMBER,...",
	}
	if held.String() == "[]string" && !f.is("repeated") {
		return cmp.Or(f.placeholder, "A,B,...")
	}
	return cmp.Or(f.placeholder, byType[held.String()], strings.ToUpper(f.name[strings.LastIndex(f.name, "-")+1:]))
}

func (f *field) addTo(cmd *cobra.Command) {
	switch preset := reflect.Indirect(f.value); {
	case f.value.IsZero():
	case preset.CanInt() || preset.CanUint() && preset.Type().Size() > 1:
		f.help += fmt.Sprintf(" (default %v)", preset)
	default:
		f.help += fmt.Sprintf(" (default %q)", preset)
	}
	flag := cmd.Flags().VarPF(f, f.name, f.short, f.help)
	if f.Type() == "bool" {
		flag.NoOptDefVal = "true"
	}
	if f.is("required") {
		Require(cmd, f.name)
	}
	if f.name == "tags" {
		one := field{value: f.value, name: "tag", help: "one tag, which may hold a comma; repeat it for more"}
		one.options = []string{"repeated"}
		one.addTo(cmd)
	}
}

// AddFlags gives a command a flag for each field of some structs, whose values are the defaults.
func AddFlags(cmd *cobra.Command, structs ...any) *cobra.Command {
	for _, options := range structs {
		for _, f := range fieldsOf(reflect.ValueOf(options).Elem()) {
			f.addTo(cmd)
		}
	}
	return cmd
}

func loadFlags(flags *pflag.FlagSet) (fault error) {
	flags.Visit(func(flag *pflag.Flag) {
		if f, isField := flag.Value.(*field); isField {
			fault = cmp.Or(fault, f.load())
		}
	})
	return fault
}
