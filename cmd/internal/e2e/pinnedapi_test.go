package e2e

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/awp/awp/"

var promised = []string{"workspace", "wap", "wap/wapmcp", "conformance", "experiment", "experiment/provider"}

// plumbing is what an audit hands on from the journal and the fold. No documented program looks inside it.
var plumbing = []string{"projection.Entry", "authority.Roster", "journal.Keyring", "bundle.Header"}

func TestPinnedGoAPI(t *testing.T) {
	t.Parallel()
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}
	for _, name := range promised {
		args = append(args, module+name)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(must(exec.Command("go", args...).Output()))) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[name] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })

	api := goAPI{names: map[*types.TypeName]string{}, described: map[*types.TypeName]bool{}}
	var objects []types.Object
	for _, name := range promised {
		scope := must(compiled.Import(module + name)).Scope()
		for _, id := range slices.DeleteFunc(scope.Names(), func(id string) bool { return !token.IsExported(id) }) {
			objects = append(objects, scope.Lookup(id))
			api.name(scope.Lookup(id))
		}
	}
	for _, object := range objects {
		api.declare(object)
	}
	isPinned(t, "go", api.lines)
}

// goAPI describes what a program can write against. A type goes by the name that a program knows it by,
// so moving it into an internal package behind an alias changes nothing.
type goAPI struct {
	names     map[*types.TypeName]string
	described map[*types.TypeName]bool
	lines     []string
}

func qualified(object types.Object) string {
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func (a *goAPI) name(object types.Object) {
	if _, isType := object.(*types.TypeName); isType {
		if named, isNamed := types.Unalias(object.Type()).(*types.Named); isNamed && strings.Contains(qualified(named.Obj()), "internal/") {
			a.names[named.Obj()] = qualified(object)
		}
	}
}

func (a *goAPI) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *goAPI) declare(object types.Object) {
	switch kind := a.spell(object.Type(), true); object := object.(type) {
	case *types.Const:
		a.add("%s const %s = %s", qualified(object), kind, object.Val().ExactString())
	case *types.Var:
		a.add("%s var %s", qualified(object), kind)
	case *types.TypeName:
		if !strings.HasPrefix(kind+"[", qualified(object)+"[") {
			a.add("%s = %s", qualified(object), kind)
		}
	default:
		a.add("%s %s", qualified(object), kind)
	}
}

// spell returns a type without its parameters' names. If it descends, it also describes the module's types in it.
func (a *goAPI) spell(t types.Type, descends bool) string {
	list := func(all []types.Type) string {
		var spelt []string
		for _, one := range all {
			spelt = append(spelt, a.spell(one, descends))
		}
		return strings.Join(spelt, ", ")
	}
	tuple := func(vars *types.Tuple) string {
		var all []types.Type
		for v := range vars.Variables() {
			all = append(all, v.Type())
		}
		return "(" + list(all) + ")"
	}
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return "*" + a.spell(t.Elem(), descends)
	case *types.Slice:
		return "[]" + a.spell(t.Elem(), descends)
	case *types.Map:
		return "map[" + a.spell(t.Key(), descends) + "]" + a.spell(t.Elem(), descends)
	case *types.Signature:
		return "func" + tuple(t.Params()) + map[bool]string{true: "..."}[t.Variadic()] + strings.TrimSuffix(" "+tuple(t.Results()), " ()")
	case *types.Named:
		name := a.named(t.Origin(), descends)
		if t.TypeArgs().Len() > 0 {
			name += "[" + list(slices.Collect(t.TypeArgs().Types())) + "]"
		}
		return name
	default:
		return types.TypeString(t, func(p *types.Package) string {
			outer, _, _ := strings.Cut(p.Path(), "/internal/") // which has the aliases
			return path.Base(outer)
		})
	}
}

func (a *goAPI) named(t *types.Named, descends bool) string {
	object := t.Obj()
	if object.Pkg() == nil {
		return object.Name()
	} else if short := path.Base(qualified(object)); slices.Contains(plumbing, short) {
		return short
	}
	name, isAliased := a.names[object]
	if !isAliased {
		if name = qualified(object); strings.Contains(name, "internal/") { // which no program can spell
			name = path.Ext(name)[1:]
		}
	}
	if descends && strings.HasPrefix(object.Pkg().Path(), module) && !a.described[object] {
		a.described[object] = true
		a.describe(name, t)
	}
	return name
}

// describe stops at the methods of the journal and the fold, whose further types no documented program needs.
func (a *goAPI) describe(name string, t *types.Named) {
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		a.add("%s struct", name)
		for i := range fields.NumFields() {
			if f := fields.Field(i); f.Exported() {
				tag := reflect.StructTag(fields.Tag(i)).Get("json")
				a.add("%s", strings.TrimSpace(fmt.Sprint(name, ".", f.Name(), map[bool]string{true: " embedded"}[f.Embedded()], " ", a.spell(f.Type(), true), " ", tag)))
			}
		}
	} else if !types.IsInterface(t) {
		a.add("%s %s", name, a.spell(t.Underlying(), true))
	}
	methods := types.NewMethodSet(types.NewPointer(t))
	if types.IsInterface(t) {
		methods = types.NewMethodSet(t)
	}
	for method := range methods.Methods() {
		if method.Obj().Exported() {
			a.add("%s.%s %s", name, method.Obj().Name(), a.spell(method.Type(), !strings.HasPrefix(name, "journal") && !strings.HasPrefix(name, "projection")))
		}
	}
}
