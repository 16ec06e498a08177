package wire

import (
	"errors"
	"strconv"
	"strings"

	"github.com/rediskitgen/rediskit/internal/keytext"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// Name is a key or a topic.
type Name struct {
	format string
	args   []Arg
	raw    bool
}

// Key names a key or topic in the Kit's namespace. Each %s in format stands for
// the next argument, and %% for a percent sign. Arguments are escaped, so they
// cannot reach another key, choose a Cluster slot or act as a pattern.
func Key(format string, args ...Arg) Name { return Name{format: format, args: args} }

// Raw is [Key] for data that exists already: it gets no namespace, and its
// arguments are not escaped.
func Raw(format string, args ...Arg) Name { return Name{format: format, args: args, raw: true} }

// IsRaw reports whether [Raw] made the name.
func (n Name) IsRaw() bool { return n.raw }

// IsPattern reports whether the format has one of the wildcards *, ? and [.
func (n Name) IsPattern() bool { return strings.ContainsAny(n.format, "*?[") }

// In returns the name in Redis. prefix is the namespace and its colon.
func (n Name) In(prefix string) (string, error) { return n.resolve(prefix, false) }

// PatternIn is [Name.In] for a pattern, in which the arguments match only themselves.
func (n Name) PatternIn(prefix string) (string, error) { return n.resolve(prefix, true) }

var (
	errReserved = errors.New("a key starts with ~, which is kept for rediskit's own")

	globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`)
)

func (n Name) resolve(prefix string, pattern bool) (string, error) {
	b := make([]byte, 0, 128)
	if !n.raw {
		if strings.HasPrefix(n.format, "~") {
			return "", errReserved
		}
		b = append(b, prefix...)
	}
	for format, args := n.format, n.args; ; {
		literal, rest, more := strings.Cut(format, "%")
		b = append(b, literal...)
		switch {
		case !more && len(args) == 0:
			return string(b), nil
		case strings.HasPrefix(rest, "%"):
			b = append(b, '%')
		case strings.HasPrefix(rest, "s") && len(args) > 0:
			word, err := args[0].Word()
			if err != nil {
				return "", err
			}
			b, args = n.appendWord(b, word, rest[1:], pattern), args[1:]
		default:
			return "", errors.New("the key " + strconv.Quote(n.format) + " needs one %s for each argument, and %% for a percent sign")
		}
		format = rest[1:]
	}
}

func (n Name) appendWord(b []byte, word, following string, pattern bool) []byte {
	switch {
	case n.raw && pattern:
		return append(b, globEscaper.Replace(word)...)
	case n.raw:
		return append(b, word...)
	case following != "" && keytext.CanEnd(following[0]):
		return key.Without(key.Escape(b, word), len(b), following[0])
	}
	return key.Escape(b, word)
}
