package annotations

import (
	"go/types"
	"slices"

	"github.com/rediskitgen/rediskit/internal/commands"
)

const commandPath = "github.com/rediskitgen/rediskit/runtime/command"

// resultHints say which results suit each kind of reply.
var resultHints = map[commands.Reply]string{
	commands.Status:   "error, or (bool, error)",
	commands.Count:    "(int64, error), or (bool, error) for whether it is above zero",
	commands.Number:   "(float64, error) or (float64, bool, error)",
	commands.Lifetime: "(time.Duration, bool, error)",
	commands.Value:    "(T, error) or (T, bool, error)",
	commands.List:     "([]T, error)",
	commands.Hash:     "a struct, a pointer to one or a map, and an error",
	commands.Scored:   "([]command.Scored[T], error) or (map[T]float64, error)",
}

// reply returns the kind of reply that the command gives with these words.
func (c *commandLine) reply() commands.Reply {
	has := func(option string) bool {
		for i := c.info.Min(); i < len(c.words); i++ {
			if c.literal(i) == option {
				return true
			}
		}
		return false
	}
	switch {
	case c.verb == "SET" && has("GET"):
		return commands.Value
	case c.info.Tail == commands.Options && c.info.Reply == commands.List && has("WITHSCORES"):
		return commands.Scored
	case len(c.words) > 0 && slices.Contains([]string{"LPOP", "RPOP", "SPOP", "SRANDMEMBER"}, c.verb):
		return commands.List
	}
	return c.info.Reply
}

func (c *commandLine) results() (results WireResults) {
	values, reply := c.Method.Values, c.reply()
	if c.info.Tail == commands.Values && reply == commands.List && len(values) > 1 && len(values) == len(c.words) {
		for _, v := range values {
			results.Forms = append(results.Forms, c.storedForm(v.Type))
		}
		return results
	}
	if results.Optional = endsInFlag(values); results.Optional {
		values = values[:1]
	}
	fit := len(values) == 0 && c.info.Writes
	if len(values) == 1 {
		results.Forms = []*WireForm{c.resultForm(reply, values[0].Type)}
		fit = results.Forms[0] != nil
	}
	c.wantResults(fit, c.verb, resultHints[reply])
	return results
}

// resultForm returns how a reply of that kind is read as a t, or nil if it cannot be.
func (c *commandLine) resultForm(reply commands.Reply, t types.Type) *WireForm {
	m, isMap := t.Underlying().(*types.Map)
	switch elem := listElem(t); {
	case reply == commands.Value:
		return c.storedForm(t)
	case reply == commands.List && elem != nil:
		return &WireForm{Kind: WireList, Type: t, Elem: c.storedForm(elem)}
	case reply == commands.Hash && isMap:
		return &WireForm{Kind: WireMap, Type: t, Key: c.mapKeyForm(c.Pos, m), Elem: c.storedForm(m.Elem())}
	case reply == commands.Hash && isRecord(t):
		return c.hashForm(c.Pos, t)
	case reply == commands.Hash && pointerElem(t) != nil && isRecord(pointerElem(t)):
		return &WireForm{Kind: WirePointer, Type: t, Elem: c.hashForm(c.Pos, pointerElem(t))}
	case reply == commands.Scored && isMap && IsBasic(m.Elem(), types.IsNumeric):
		return &WireForm{Kind: WireScores, Type: t, Key: c.mapKeyForm(c.Pos, m), Elem: scalarForm(m.Elem())}
	case reply == commands.Scored && elem != nil && IsNamed(elem, commandPath, "Scored"):
		return &WireForm{Kind: WireScored, Type: t, Elem: c.storedForm(firstTypeArg(elem))}
	case reply == commands.Status && isBool(t):
		return scalarForm(t)
	case reply == commands.Count || reply == commands.Number || reply == commands.Lifetime:
		return c.numberForm(reply, t)
	}
	return nil
}

func (c *commandLine) numberForm(reply commands.Reply, t types.Type) *WireForm {
	switch {
	case reply == commands.Lifetime && isGoDuration(t) && c.verb == "TTL":
		return &WireForm{Kind: WireSeconds, Type: t}
	case reply == commands.Lifetime && isGoDuration(t):
		return &WireForm{Kind: WireMillis, Type: t}
	case reply == commands.Number && isGoTime(t):
		return &WireForm{Kind: WireUnixMilli, Type: t}
	case isBool(t) && (reply == commands.Count || c.verb == "ZADD"):
		return &WireForm{Kind: WirePositive, Type: t}
	case IsBasic(t, types.IsNumeric) || reply == commands.Number && (IsBasic(t, types.IsString) || marshalsText(t)):
		return scalarForm(t)
	}
	return nil
}

func firstTypeArg(t types.Type) types.Type { return types.Unalias(t).(*types.Named).TypeArgs().At(0) }
