// Package commands describes the plain single-key Redis commands. The generator
// checks directives against it, and the runtime checks calls made by hand.
package commands

import (
	"maps"
	"slices"
	"strings"
)

// Reply is the kind of a command's reply.
type Reply int

// The kinds of reply.
const (
	Status   Reply = iota // OK, or nil
	Count                 // a whole number
	Number                // a whole number or a fraction
	Lifetime              // what TTL and PTTL answer
	Value                 // one stored value, or nil
	List                  // stored values
	Hash                  // fields and values
	Scored                // members and scores
)

// Tail says what the end of a command repeats.
type Tail int

// The tails of a command.
const (
	Fixed   Tail = iota // nothing
	Options             // words of its own, such as NX or EX 10
	Values              // values or members
	Pairs               // fields and values
)

// Command is one command. Its counts leave out its name and its key.
type Command struct {
	// Usage lists the words after the key that it needs at least.
	Usage  string
	Tail   Tail
	Reply  Reply
	Writes bool
}

// Min returns how many words it needs after the key.
func (c Command) Min() int { return len(strings.Fields(c.Usage)) }

// TailStart returns the index, after the key, at which a list may stand.
func (c Command) TailStart() int {
	if c.Tail == Pairs {
		return c.Min() - 2
	}
	return c.Min() - 1
}

const reads, writes = false, true

var table = map[string]Command{
	"get":         {"", Fixed, Value, reads},
	"getdel":      {"", Fixed, Value, writes},
	"getex":       {"", Options, Value, writes},
	"getset":      {"value", Fixed, Value, writes},
	"getrange":    {"start end", Fixed, Value, reads},
	"set":         {"value", Options, Status, writes},
	"setnx":       {"value", Fixed, Count, writes},
	"setex":       {"seconds value", Fixed, Status, writes},
	"psetex":      {"milliseconds value", Fixed, Status, writes},
	"setrange":    {"offset value", Fixed, Count, writes},
	"append":      {"value", Fixed, Count, writes},
	"strlen":      {"", Fixed, Count, reads},
	"incr":        {"", Fixed, Count, writes},
	"incrby":      {"increment", Fixed, Count, writes},
	"incrbyfloat": {"increment", Fixed, Number, writes},
	"decr":        {"", Fixed, Count, writes},
	"decrby":      {"decrement", Fixed, Count, writes},
	"getbit":      {"offset", Fixed, Count, reads},
	"setbit":      {"offset bit", Fixed, Count, writes},
	"bitcount":    {"", Options, Count, reads},
	"bitpos":      {"bit", Options, Count, reads},

	"del":       {"", Fixed, Count, writes},
	"unlink":    {"", Fixed, Count, writes},
	"exists":    {"", Fixed, Count, reads},
	"type":      {"", Fixed, Value, reads},
	"expire":    {"seconds", Options, Count, writes},
	"pexpire":   {"milliseconds", Options, Count, writes},
	"expireat":  {"unix-seconds", Options, Count, writes},
	"pexpireat": {"unix-milliseconds", Options, Count, writes},
	"persist":   {"", Fixed, Count, writes},
	"ttl":       {"", Fixed, Lifetime, reads},
	"pttl":      {"", Fixed, Lifetime, reads},

	"hget":         {"field", Fixed, Value, reads},
	"hmget":        {"field", Values, List, reads},
	"hgetall":      {"", Fixed, Hash, reads},
	"hkeys":        {"", Fixed, List, reads},
	"hvals":        {"", Fixed, List, reads},
	"hlen":         {"", Fixed, Count, reads},
	"hstrlen":      {"field", Fixed, Count, reads},
	"hexists":      {"field", Fixed, Count, reads},
	"hset":         {"field value", Pairs, Count, writes},
	"hmset":        {"field value", Pairs, Status, writes},
	"hsetnx":       {"field value", Fixed, Count, writes},
	"hdel":         {"field", Values, Count, writes},
	"hincrby":      {"field increment", Fixed, Count, writes},
	"hincrbyfloat": {"field increment", Fixed, Number, writes},

	"lpush":   {"element", Values, Count, writes},
	"lpushx":  {"element", Values, Count, writes},
	"rpush":   {"element", Values, Count, writes},
	"rpushx":  {"element", Values, Count, writes},
	"lpop":    {"", Options, Value, writes},
	"rpop":    {"", Options, Value, writes},
	"llen":    {"", Fixed, Count, reads},
	"lindex":  {"index", Fixed, Value, reads},
	"lrange":  {"start stop", Fixed, List, reads},
	"lset":    {"index element", Fixed, Status, writes},
	"linsert": {"BEFORE|AFTER pivot element", Fixed, Count, writes},
	"lrem":    {"count element", Fixed, Count, writes},
	"ltrim":   {"start stop", Fixed, Status, writes},

	"sadd":        {"member", Values, Count, writes},
	"srem":        {"member", Values, Count, writes},
	"spop":        {"", Options, Value, writes},
	"srandmember": {"", Options, Value, reads},
	"scard":       {"", Fixed, Count, reads},
	"sismember":   {"member", Fixed, Count, reads},
	"smismember":  {"member", Values, List, reads},
	"smembers":    {"", Fixed, List, reads},

	"zadd":             {"score member", Options, Number, writes},
	"zincrby":          {"increment member", Fixed, Number, writes},
	"zrem":             {"member", Values, Count, writes},
	"zremrangebyrank":  {"start stop", Fixed, Count, writes},
	"zremrangebyscore": {"min max", Fixed, Count, writes},
	"zremrangebylex":   {"min max", Fixed, Count, writes},
	"zpopmin":          {"", Options, Scored, writes},
	"zpopmax":          {"", Options, Scored, writes},
	"zcard":            {"", Fixed, Count, reads},
	"zcount":           {"min max", Fixed, Count, reads},
	"zlexcount":        {"min max", Fixed, Count, reads},
	"zscore":           {"member", Fixed, Number, reads},
	"zmscore":          {"member", Values, List, reads},
	"zrank":            {"member", Fixed, Count, reads},
	"zrevrank":         {"member", Fixed, Count, reads},
	"zrange":           {"start stop", Options, List, reads},
	"zrevrange":        {"start stop", Options, List, reads},
	"zrangebyscore":    {"min max", Options, List, reads},
	"zrevrangebyscore": {"max min", Options, List, reads},
	"zrangebylex":      {"min max", Options, List, reads},
	"zrevrangebylex":   {"max min", Options, List, reads},

	"pfadd":   {"element", Values, Count, writes},
	"pfcount": {"", Fixed, Count, reads},

	"xadd":  {"id field value", Pairs, Value, writes},
	"xdel":  {"id", Values, Count, writes},
	"xlen":  {"", Fixed, Count, reads},
	"xtrim": {"MAXLEN|MINID threshold", Options, Count, writes},
}

// Lookup returns the command with this name, in any letter case.
func Lookup(name string) (Command, bool) {
	c, ok := table[strings.ToLower(name)]
	return c, ok
}

// Names returns the names of all commands, in upper case and sorted.
func Names() []string {
	names := slices.Sorted(maps.Keys(table))
	for i, name := range names {
		names[i] = strings.ToUpper(name)
	}
	return names
}
