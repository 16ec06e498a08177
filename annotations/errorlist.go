package annotations

import (
	"go/token"
	"go/types"
)

// An ErrorMatch is one item of an error list. Exactly one of Sentinel, Type
// and Func is set.
type ErrorMatch struct {
	Text     string
	Sentinel *Expr      // matched with errors.Is
	Type     types.Type // matched with errors.As; a pointer if only the pointer is an error
	Func     *Expr      // a func(error) bool
}

var errorPredicate = types.NewSignatureType(nil, nil, nil,
	types.NewTuple(types.NewParam(token.NoPos, nil, "", errorType)),
	types.NewTuple(types.NewParam(token.NoPos, nil, "", types.Typ[types.Bool])), false)

// Errors reads a list of sentinels, error types and func(error) bool.
func (d *Directive) Errors(option string) []ErrorMatch {
	var matches []ErrorMatch
	for _, item := range d.List(option) {
		e := d.checkValueOrType(item, NoCall)
		if e == nil {
			continue
		}
		match := ErrorMatch{Text: item.Text}
		switch isError := types.AssignableTo(e.Type, errorType); {
		case e.isType && isError:
			match.Type = e.Type
		case e.isType && types.AssignableTo(types.NewPointer(e.Type), errorType):
			match.Type = types.NewPointer(e.Type)
		case !e.isType && isError && e.Type != types.Typ[types.UntypedNil]:
			match.Sentinel = e
		case !e.isType && types.Identical(e.Type.Underlying(), errorPredicate):
			match.Func = e
		default:
			d.ErrorAt(item.Pos, "%s cannot match an error; write an error variable, an error type or a func(error) bool", item.Text)
			continue
		}
		matches = append(matches, match)
	}
	return matches
}
