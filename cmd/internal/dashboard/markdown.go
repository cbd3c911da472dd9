package dashboard

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/awp/awp/internal/lazy"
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
			parser.WithInlineParsers(util.Prioritized(namedLinks{}, 0)),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.TaskList),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(outward{}, 0))),
	)
})

// Markdown has inputs whose cost is the square of their length, so a long text is shown as it is, and only its start.
const mostToRender, mostToShow = 64 << 10, 1 << 20

// Markdown renders a member's text from the file at a path. It can do nothing but show itself, and link to the web or to another file.
func (v *visit) Markdown(from, content string) template.HTML {
	if len(content) > mostToRender {
		return "<pre>" + markedHTML(content) + "</pre>"
	}
	html := v.render(from, withoutMarks(content))
	if before, _, isMarked := strings.Cut(content, markStart); isMarked {
		if marked := v.render(from, content); marked != html && withoutMarks(marked) == html {
			html = marker.Replace(marked)
		} else { // the passage is in the markup, as in a link's address
			line, _, _ := strings.Cut(content[strings.LastIndexByte(before, '\n')+1:], "\n")
			html = "<pre>" + string(markedHTML(line)) + "</pre>" + html
		}
	}
	return template.HTML(html) //nolint:gosec // the tests try to get past it
}

func (v *visit) render(from, content string) string {
	var html strings.Builder
	source := []byte(content)
	document := converter().Parser().Parse(text.NewReader(source))
	document.OwnerDocument().AddMeta(linksStart, v.Base()+"open?from="+url.QueryEscape(from))
	_ = converter().Renderer().Render(&html, source, document) // only writing can fail, and that is to memory
	return html.String()
}

// A document has the start of its links' addresses under linksStart, and a link has isNamed if it was [[name]].
const linksStart, isNamed = "links", "named"

// namedLinks reads [[name]], [[name#heading]] and [[name|label]].
type namedLinks struct{}

var namedLink = lazy.Regexp(`^\[\[([^\[\]|#\n]{1,300}?)(?:#[^\[\]|\n]{0,300})?(?:\\?\|([^\[\]\n]{1,300}))?\]\]`)

func (namedLinks) Trigger() []byte { return []byte("[") }

func (namedLinks) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	at := namedLink().FindSubmatchIndex(line)
	if at == nil {
		return nil
	}
	link, label := ast.NewLink(), at[2:4]
	if link.Destination = line[at[2]:at[3]]; at[4] >= 0 {
		label = at[4:6]
	}
	link.SetAttributeString(isNamed, true)
	link.AppendChild(link, ast.NewTextSegment(text.NewSegment(segment.Start+label[0], segment.Start+label[1])))
	block.Advance(at[1])
	return link
}

// outward renders what leads off the page. An image becomes a link, so that nothing is fetched unasked.
type outward struct{}

func (outward) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderLink)
	}
}

func renderLink(out util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var destination, label []byte
	switch n := node.(type) {
	case *ast.Link:
		destination = n.Destination
	case *ast.Image:
		destination, label = n.Destination, []byte("image: ")
	case *ast.AutoLink:
		destination, label = n.URL(source), n.Label(source)
	}
	title := withoutMarks(string(destination))
	address, local := string(util.URLEscape([]byte(title), true)), node.OwnerDocument().Meta()[linksStart]
	start, end := `<a href="%s" title="%s">%s`, "</a>"
	to, err := url.Parse(address)
	switch _, isName := node.AttributeString(isNamed); {
	case isName:
		address = fmt.Sprint(local, "&name=", url.QueryEscape(title))
	case err == nil && (to.Scheme == "https" || to.Scheme == "http") && to.Host != "":
		start = `<a href="%s" title="%s" rel="noopener noreferrer nofollow" target="_blank">%s`
	case err == nil && to.Scheme == "" && to.Host == "" && to.Path != "":
		address = fmt.Sprint(local, "&to=", url.QueryEscape(to.Path))
	default:
		start, end = `<span class="inert" title="%[2]s">%[3]s`, "</span>"
	}
	if entering {
		end = fmt.Sprintf(start, template.HTMLEscapeString(address), template.HTMLEscapeString(title), template.HTMLEscapeString(string(label)))
	}
	_, err = out.WriteString(end)
	return ast.WalkContinue, err
}
