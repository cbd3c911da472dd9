package frontmatter

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 returns a file's text without a byte order mark, whichever encoding that names.
func UTF8(content []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // what is malformed is replaced
	return text
}

// IsUTF16 reports whether a file starts with the byte order mark of that.
func IsUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff})
}

// AsUTF16 returns a text in the byte order of a file that [IsUTF16].
func AsUTF16(text, like []byte) []byte {
	order := unicode.BigEndian
	if like[0] == 0xff {
		order = unicode.LittleEndian
	}
	content, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text) // as above
	return content
}
