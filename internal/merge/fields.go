package merge

import (
	"github.com/awp/awp/internal/frontmatter"
)

type section = frontmatter.Section

// field merges one field, or the whole frontmatter. An absent one is the zero section.
func (o *output) field(base, earlier, later section) {
	sameIndent := earlier.Indent == later.Indent
	switch {
	case earlier.Text == base.Text, earlier.Text == later.Text:
		o.write(later.Text)
	case later.Text == base.Text:
		o.write(earlier.Text)
	case sameIndent && len(earlier.Fields) > 0 && len(later.Fields) > 0:
		o.head(base, earlier, later)
		o.fields(base.Fields, earlier.Fields, later.Fields)
	case sameIndent && len(earlier.Items) > 0 && len(later.Items) > 0:
		o.head(base, earlier, later)
		o.units(base.Items, earlier.Items, later.Items)
	case o.rules.same(earlier.Text, base.Text):
		o.write(later.Text)
	case o.rules.same(later.Text, base.Text):
		o.write(earlier.Text)
	case base.Scalar && earlier.Scalar && later.Scalar:
		o.rules.threeWay(o, lines(base.Text), lines(earlier.Text), lines(later.Text))
	default:
		o.clash(later.Text, earlier.Text)
	}
}

func (o *output) head(base, earlier, later section) {
	if base.Head == "" && earlier.Key != "" {
		o.clash(later.Head, earlier.Head) // a union would repeat the key
		return
	}
	o.units(lines(base.Head), lines(earlier.Head), lines(later.Head))
}

// fields keeps the later side's order, and puts a key that it lacks after the one that it follows on the other.
func (o *output) fields(base, earlier, later []section) {
	inBase, inEarlier, inLater := byKey(base), byKey(earlier), byKey(later)
	var leading []string
	following := map[string][]string{}
	var anchor *string
	for _, f := range earlier {
		switch _, shared := inLater[f.Key]; {
		case shared:
			anchor = &f.Key
		case anchor == nil:
			leading = append(leading, f.Key)
		default:
			following[*anchor] = append(following[*anchor], f.Key)
		}
	}
	keys := leading
	for _, f := range later {
		keys = append(append(keys, f.Key), following[f.Key]...)
	}
	for _, key := range keys {
		o.field(inBase[key], inEarlier[key], inLater[key])
	}
}

func byKey(fields []section) map[string]section {
	index := make(map[string]section, len(fields))
	for _, f := range fields {
		index[f.Key] = f
	}
	return index
}
