package annotations

import (
	"go/types"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/internal/commands"
)

func init() {
	register(&Definition{
		Name:    "command",
		Summary: "Runs one plain command on one key.",
		Doc: "Its words are templates, and only the key is escaped. A missing value is false in a (T, bool, error) result. " +
			"Outside a store, a command that writes is an after-effect.",
		Examples: []string{
			"//redis:command HGET acct:{id} balance",
			"//redis:command SET draft:{id} {draft} EX {ttl}",
			"//redis:command HSET acct:{a.ID} {a}",
		},
		On:         OnMethod,
		Usage:      "COMMAND KEY [WORD...]",
		Options:    []Option{rawOption, ifOption},
		Repeatable: true,
		Check:      checkCommand,
	})
}

// Command is a checked //redis:command.
type Command struct {
	Operation
	Verb  string // in upper case
	Key   *WireName
	Words [][]CommandPart
}

// A CommandPart is a piece of a word: an argument or, if that is nil, literal text.
type CommandPart struct {
	Literal string
	Arg     *WireArg
}

// commandLine is a command whose name is known.
type commandLine struct {
	*operationLine
	verb  string
	info  commands.Command
	words []Value // after the key
}

func checkCommand(d *Directive) Spec {
	s := &Command{}
	l := d.operation(&s.Operation)
	if len(d.Words) < 2 {
		d.Errorf("command needs a Redis command and its key; write them as in GET user:{id}")
		return s
	}
	s.Verb = strings.ToUpper(d.Words[0].Text)
	info, known := commands.Lookup(s.Verb)
	if !known {
		l.unknownCommand(d.Words[0])
		return s
	}
	c := &commandLine{l, s.Verb, info, d.Words[2:]}
	if !info.Writes {
		l.reads(s.Verb)
	}
	s.Key = l.checkName("key", d.CheckTemplate(d.Words[1], l.when))
	count := 0
	for i := range c.words {
		word := c.word(i)
		s.Words, count = append(s.Words, word), count+1
		if len(word) == 1 && word[0].Arg != nil && givesPairs(word[0].Arg.Form) {
			count++
		}
	}
	if c.checkCount(count); !s.After && !d.Failed() {
		s.Results = c.results()
	}
	s.text = "runs " + s.Verb + " on " + d.Words[1].Text
	return s
}

// severalKeys are well-known commands that a near miss must not be suggested for.
var severalKeys = []string{"MGET", "MSET", "MSETNX", "BLPOP", "BRPOP", "LMPOP", "ZMPOP", "BZPOPMIN", "BZPOPMAX", "KEYS", "EVAL"}

func (l *operationLine) unknownCommand(word Value) {
	verb := strings.ToUpper(word.Text)
	if near := nearest(verb, commands.Names()); near != "" && !slices.Contains(severalKeys, verb) {
		l.Unknown(word, "command", []string{near})
		return
	}
	l.ErrorAt(word.Pos, "%s is not a plain command on one key; use //redis:script", verb)
}

func givesPairs(form *WireForm) bool {
	return form.Kind == WireMap || form.Kind == WireHash || form.Kind == WirePointer && givesPairs(form.Elem)
}

func (c *commandLine) checkCount(count int) {
	odd := c.info.Tail == commands.Pairs && (count-c.tailStart())%2 != 0
	if !c.Failed() && (count < c.info.Min() || count > c.info.Min() && c.info.Tail == commands.Fixed || odd) {
		c.Errorf("%s has the wrong number of words; write %s", c.verb, strings.TrimSpace(c.verb+" key "+c.info.Usage))
	}
}

// literal returns the word with index i in upper case, or "" past either end.
func (c *commandLine) literal(i int) string {
	if i < 0 || i >= len(c.words) {
		return ""
	}
	return strings.ToUpper(c.words[i].Text)
}

// leading returns how many words of options stand before those of the command's usage.
func (c *commandLine) leading() (n int) {
	for {
		switch word := c.literal(n); {
		case c.verb == "ZADD" && slices.Contains([]string{"NX", "XX", "GT", "LT", "CH", "INCR"}, word):
			n++
		case c.verb == "XADD" && word == "NOMKSTREAM":
			n++
		case c.verb == "XADD" && slices.Contains([]string{"MAXLEN", "MINID", "LIMIT"}, word):
			if n += 2; c.literal(n-1) == "~" {
				n++
			}
		default:
			return n
		}
	}
}

func (c *commandLine) tailStart() int { return c.leading() + c.info.TailStart() }

// slot says what the word with index i is, as the command's usage would.
func (c *commandLine) slot(i int) string {
	usage, at := strings.Fields(c.info.Usage), i-c.leading()
	switch {
	case at >= 0 && c.verb == "ZADD":
		return usage[at%2]
	case at >= 0 && at < len(usage):
		if strings.Contains(c.verb, "RANGE") && usage[at] != "value" {
			return "score"
		}
		return usage[at]
	case c.verb == "SET" || c.verb == "GETEX":
		return map[string]string{"EX": "seconds", "PX": "milliseconds", "EXAT": "unix-seconds", "PXAT": "unix-milliseconds"}[c.literal(i-1)]
	}
	return ""
}

func (c *commandLine) word(i int) []CommandPart {
	v := c.words[i]
	if inner, spread := strings.CutSuffix(v.Text, "...}"); spread {
		v.Text = inner + "}"
	}
	t := c.CheckTemplate(v, c.when)
	if t == nil {
		return nil
	}
	var parts []CommandPart
	for _, part := range t.Parts {
		switch e := c.input("word", part.Expr); {
		case part.Expr == nil && len(t.Parts) == 1:
			parts = append(parts, CommandPart{Literal: c.constant(i, part.Literal)})
		case e == nil:
			parts = append(parts, CommandPart{Literal: part.Literal})
		case len(t.Parts) == 1:
			parts = append(parts, CommandPart{Arg: &WireArg{e, c.wordForm(i, e)}})
		case isGoTime(e.Type) && isScoreSlot(c.slot(i)):
			parts = append(parts, CommandPart{Arg: &WireArg{e, luaScalarForm(e.Type)}})
		default:
			parts = append(parts, CommandPart{Arg: &WireArg{e, c.memberForm(e.Pos, e.Text, e.Type)}})
		}
	}
	return parts
}

// constant returns the literal word with index i, and a lifetime such as 1h in the unit that its slot takes.
func (c *commandLine) constant(i int, text string) string {
	slot := c.slot(i)
	unit := map[string]time.Duration{"seconds": time.Second, "milliseconds": time.Millisecond}[slot]
	if _, err := strconv.ParseInt(text, 10, 64); unit == 0 || err == nil {
		return text
	}
	d, ok := ParseDuration(text)
	// A bare 1.5 would be seconds to the grammar, and milliseconds to the reader of PX.
	if _, err := strconv.ParseFloat(text, 64); !ok || err == nil {
		c.ErrorAt(c.words[i].Pos, "%s takes a lifetime here, not %s; write whole %s, a duration such as 5m, or a parameter in braces", c.verb, text, slot)
	}
	return strconv.FormatInt(int64((d+unit-1)/unit), 10)
}

func isScoreSlot(slot string) bool { return slot == "score" || slot == "min" || slot == "max" }

// wordForm returns the form of an expression that is the whole word with index i.
func (c *commandLine) wordForm(i int, e *Expr) *WireForm {
	if form := c.timeForm(c.slot(i), e); form != nil {
		return form
	}
	t, at := e.Type, i-c.tailStart()
	m, isMap := t.Underlying().(*types.Map)
	inValues, atField := c.info.Tail == commands.Values && at >= 0, c.info.Tail == commands.Pairs && at >= 0 && at%2 == 0
	switch {
	case inValues && listElem(t) != nil:
		return &WireForm{Kind: WireList, Type: t, Elem: c.elementForm(e, listElem(t))}
	case atField && isMap:
		return &WireForm{Kind: WireMap, Type: t, Key: c.mapKeyForm(e.Pos, m), Elem: c.elementForm(e, m.Elem())}
	case atField && isRecord(t):
		return c.hashForm(e.Pos, t)
	case atField && pointerElem(t) != nil && isRecord(pointerElem(t)):
		return &WireForm{Kind: WirePointer, Type: t, Elem: c.hashForm(e.Pos, pointerElem(t))}
	}
	return c.valueForm(e.Pos, e.Text, t)
}

func (c *commandLine) elementForm(e *Expr, t types.Type) *WireForm {
	form := c.valueForm(e.Pos, e.Text+"[]", t)
	if form.Kind == WirePointer {
		c.ErrorAt(e.Pos, "%s holds pointers to plain values, and Redis has no nil; hold the values themselves", e.Text)
	}
	return form
}

// timeForm returns the form of a time or a duration in the unit that its slot takes, or nil.
func (c *commandLine) timeForm(slot string, e *Expr) *WireForm {
	spans := map[string]WireKind{"seconds": WireSeconds, "milliseconds": WireMillis}
	instants := map[string]WireKind{"unix-seconds": WireUnix, "unix-milliseconds": WireUnixMilli}
	switch timed := spans[slot] != "" || instants[slot] != ""; {
	case isGoDuration(e.Type) && spans[slot] != "":
		return &WireForm{Kind: spans[slot], Type: e.Type}
	case isGoTime(e.Type) && instants[slot] != "":
		return &WireForm{Kind: instants[slot], Type: e.Type}
	case isGoTime(e.Type) && isScoreSlot(slot):
		return &WireForm{Kind: WireUnixMilli, Type: e.Type}
	case timed && (isGoDuration(e.Type) || !IsBasic(e.Type, types.IsInteger|types.IsString)):
		c.ErrorAt(e.Pos, "%s has type %s, but %s takes %s here; write a time.Duration for a lifetime, and a time.Time for an end",
			e.Text, c.Package.TypeString(e.Type), c.verb, slot)
	case (slot == "increment" || slot == "decrement") && !IsBasic(e.Type, types.IsNumeric|types.IsString) && !marshalsText(e.Type):
		c.ErrorAt(e.Pos, "%s has type %s, but %s takes a number here; write one", e.Text, c.Package.TypeString(e.Type), c.verb)
	}
	return nil
}
