package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const commandPath = runtimePath + "command"

func init() { register(emitCommand) }

func emitCommand(w *wrapper, d *annotations.Directive, spec *annotations.Command) {
	var cfg fields
	cfg.add("Command", jen.Lit(spec.Verb))
	cfg.add("Scope", w.cfg().Dot("Name"))
	command := w.runtimeField(d, "Command", jen.Qual(commandPath, "Command"), jen.Qual(commandPath, "New"), cfg.of(jen.Qual(commandPath, "Config")))

	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, suffix string) *jen.Statement {
		args := []jen.Code{c.ctx(), w.wireName(in, spec.Key)}
		for _, word := range spec.Words {
			args = append(args, w.commandWord(in, word))
		}
		return w.self(command).Dot("Do" + suffix).Call(args...)
	}, decoding(spec.Results)})
}

func (w *wrapper) commandWord(in env, word []annotations.CommandPart) jen.Code {
	var parts []jen.Code
	for _, part := range word {
		if part.Arg == nil {
			parts = append(parts, wireFunc("String").Call(jen.Lit(part.Literal)))
		} else {
			parts = append(parts, w.wireArg(in, part.Arg))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return wireFunc("Join").Call(parts...)
}
