package dashboard

import (
	"bytes"
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"slices"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// converter has no parser for HTML, which is therefore shown as the text that it is.
var converter = sync.OnceValue(func() goldmark.Markdown {
	without := func(unwanted any, parsers []util.PrioritizedValue) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(without(parser.NewHTMLBlockParser(), parser.DefaultBlockParsers())...),
			parser.WithInlineParsers(without(parser.NewRawHTMLParser(), parser.DefaultInlineParsers())...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.TaskList),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(outward{}, 0))),
	)
})

// Markdown has inputs whose cost is the square of their length, so a long text is shown as it is, and only its start.
const mostToRender, mostToShow = 64 << 10, 1 << 20

// markdown renders a member's text. It can do nothing but show itself, and link to the web.
func markdown(text string) template.HTML {
	var html bytes.Buffer
	if len(text) > mostToRender || converter().Convert([]byte(text), &html) != nil {
		html.Reset()
		fmt.Fprintf(&html, "<pre>%s</pre>", template.HTMLEscapeString(clipped(mostToShow, text)))
	}
	return template.HTML(html.String()) //nolint:gosec // the tests try to get past it
}

// outward renders what leads off the page. An image becomes a link, so that nothing is fetched unasked.
type outward struct{}

func (outward) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderLink)
	}
}

func renderLink(out util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label []byte
	switch n := node.(type) {
	case *ast.Link:
		address = util.URLEscape(n.Destination, true)
	case *ast.Image:
		address, label = util.URLEscape(n.Destination, true), []byte("image: ")
	case *ast.AutoLink:
		address, label = n.URL(source), n.Label(source)
	}
	start, end := `<span class="inert" title="%s">%s`, "</span>"
	if to, err := url.Parse(string(address)); err == nil && (to.Scheme == "https" || to.Scheme == "http") && to.Host != "" {
		start, end = `<a href="%[1]s" title="%[1]s" rel="noopener noreferrer nofollow" target="_blank">%[2]s`, "</a>"
	}
	if entering {
		end = fmt.Sprintf(start, template.HTMLEscapeString(string(address)), template.HTMLEscapeString(string(label)))
	}
	_, err := out.WriteString(end)
	return ast.WalkContinue, err
}
