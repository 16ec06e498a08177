// Package script runs Lua scripts with named, typed parameters. Concurrent calls
// share a pipeline, and a script runs at most once unless it is marked Retry.
package script

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rediskitgen/rediskit/internal/keytext"
	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// Config describes a script.
type Config struct {
	// Source is the Lua. It finds its keys in KEYS, and its arguments in locals and in ARGV.
	Source string
	// Params describes the arguments, in order.
	Params []Param
	// Retry says that running twice does no harm, so that a lost reply may be retried.
	Retry bool
	// Fractions keeps the fractions of numbers in the reply, which Redis would cut off.
	Fractions bool
	// Scope, if set, keeps the keys apart from those of every other scope. It is the Name of a generated config.
	Scope string
}

// Script is a Lua script. It is safe for concurrent use.
type Script struct {
	link   *direct.Link
	params []Param
	direct *hub.Script
	after  effect.Script
}

// New returns a script, which Redis loads at its first use. name stands for it in errors and reports.
func New(kit *rediskit.Kit, name string, cfg Config) (*Script, error) {
	link, err := direct.New((*hub.Hub)(kit), "script", name, cfg.Scope, hub.Setting("retry", cfg.Retry))
	if err != nil {
		return nil, err
	}
	definitions, body, err := assemble(cfg)
	if err != nil {
		return nil, link.Wrap(err)
	}
	s := &Script{link: link, params: cfg.Params, direct: hub.NewScript(definitions, body), after: effect.NewScript(definitions, body)}
	if cfg.Retry {
		s.direct = s.direct.Repeatable()
	}
	return s, nil
}

// Keys lists the keys of a call.
func Keys(keys ...wire.Name) []wire.Name { return keys }

// Run runs the script. Several keys must share one hash tag. After an error that
// matches rediskit.ErrUnavailable, or is ctx's, it has run once or not at all.
func (s *Script) Run(ctx context.Context, keys []wire.Name, args ...wire.Arg) wire.Reply {
	words, err := s.words(keys, args)
	if err != nil {
		return s.link.Reply(nil, err)
	}
	return s.link.Reply(s.link.Do(ctx, direct.Call(s.direct, len(keys), words)))
}

// RunAfter runs the script as an after-effect: once, when any transaction of
// ctx has succeeded, and with retries. A failure is reported by the Kit.
func (s *Script) RunAfter(ctx context.Context, keys []wire.Name, args ...wire.Arg) {
	words, err := s.words(keys, args)
	if err != nil {
		s.link.Drop(ctx, err)
		return
	}
	s.link.Effects.Run(ctx, s.link.Effects.Once(s.link.Name, s.after, words[:len(keys)], words[len(keys):]))
}

func (s *Script) words(keys []wire.Name, args []wire.Arg) ([]string, error) {
	if len(args) != len(s.params) {
		return nil, fmt.Errorf("got %d arguments for %d parameters", len(args), len(s.params))
	}
	words := make([]string, 0, len(keys)+len(args))
	for _, name := range keys {
		resolved, err := s.link.Key(name)
		if err != nil {
			return nil, err
		}
		words = append(words, resolved)
	}
	if err := s.checkTags(words); err != nil {
		return nil, err
	}
	for i, arg := range args {
		var err error
		if words, err = s.params[i].appendArg(words, arg, i == len(args)-1); err != nil {
			return nil, fmt.Errorf("%s: %w", s.params[i].label(i), err)
		}
	}
	return words, nil
}

// checkTags stands in for CROSSSLOT on a Ring, which would quietly keep every key on the first one's shard.
func (s *Script) checkTags(keys []string) error {
	if !s.link.Hub.Sharded() {
		return nil
	}
	for i := 1; i < len(keys); i++ {
		if tag := keytext.HashTag(keys[0]); keys[i] != keys[0] && (tag == "" || keytext.HashTag(keys[i]) != tag) {
			return errors.New("the keys " + strconv.Quote(keys[0]) + " and " + strconv.Quote(keys[i]) + " need one hash tag that is not empty")
		}
	}
	return nil
}

// assemble makes the source a function of its parameters, and returns that and its call.
func assemble(cfg Config) (definitions, body string, err error) {
	source := strings.TrimPrefix(cfg.Source, "\ufeff")
	if strings.TrimSpace(source) == "" {
		return "", "", errors.New("the source is empty")
	}
	if strings.HasPrefix(source, "#!") {
		return "", "", errors.New("the source starts with a #! line; remove it")
	}
	names, values, helpers, err := bindings(cfg.Params)
	if err != nil {
		return "", "", err
	}
	call := "script(" + strings.Join(values, ", ") + ")"
	if cfg.Fractions {
		helpers, call = helpers+fractionsSource, "keep_fractions(("+call+"))"
	}
	// The source starts on the first line, so that Redis reports its own line numbers.
	return "local script = function(" + strings.Join(names, ", ") + ") " + source + "\nend", helpers + "return " + call, nil
}
