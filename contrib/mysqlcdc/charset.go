package mysqlcdc

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// charsets has those besides UTF-8 and latin1. The log holds text in its column's own.
var charsets = map[string]encoding.Encoding{
	"latin2": charmap.ISO8859_2, "latin5": charmap.ISO8859_9, "latin7": charmap.ISO8859_13,
	"cp1250": charmap.Windows1250, "cp1251": charmap.Windows1251, "cp1256": charmap.Windows1256, "cp1257": charmap.Windows1257,
	"koi8r": charmap.KOI8R, "gbk": simplifiedchinese.GBK, "gb18030": simplifiedchinese.GB18030,
}

// decoderOf returns the conversion to UTF-8, or nil if none is needed.
func decoderOf(charset string) (func(string) (string, error), error) {
	switch charset {
	case "", "binary", "ascii", "utf8", "utf8mb3", "utf8mb4":
		return nil, nil
	case "latin1":
		return fromLatin1, nil
	}
	if known, ok := charsets[charset]; ok {
		return known.NewDecoder().String, nil
	}
	return nil, fmt.Errorf("the unsupported character set %s", charset)
}

// fromLatin1 reads MySQL's latin1: Windows-1252, whose five gaps stand for themselves.
func fromLatin1(text string) (string, error) {
	var out strings.Builder
	out.Grow(len(text))
	for i := range len(text) {
		r := charmap.Windows1252.DecodeByte(text[i])
		if r == utf8.RuneError {
			r = rune(text[i])
		}
		out.WriteRune(r)
	}
	return out.String(), nil
}
