package mysqlcdc

import (
	"regexp"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

var (
	// harmless statements change no row of a table that exists. A comment may come first.
	harmless = regexp.MustCompile(`(?is)^\s*(/\*[^!M]([^*]|\*[^/])*\*/\s*)*(ANALYZE|OPTIMIZE|FLUSH|GRANT|REVOKE|SAVEPOINT|` +
		`(CREATE(\s+UNIQUE)?|DROP)\s+INDEX|CREATE\s+(TABLE|DEFINER|ALGORITHM))\b`)
	references   = regexp.MustCompile(`(?i)\bREFERENCES\s+[^\s(]+`)
	dropDatabase = regexp.MustCompile(`(?i)\b(DROP|REPLACE)\s+(DATABASE|SCHEMA)\b`)
)

func (s *stream) applyStatement(e *replication.QueryEvent) error {
	statement := string(e.Query)
	if action, ok := strings.CutPrefix(statement, "XA "); ok {
		return s.applyXA(action, e)
	}
	switch {
	case statement == "BEGIN":
		s.tx.open = true
		return nil
	case strings.HasPrefix(statement, "ROLLBACK") && s.tx.touched:
		return readmodel.Rebuildf("a transaction that also wrote a table without transactions took back rows of %s", s.qualified())
	case s.mayChangeRows(statement, string(e.Schema)):
		verb, _, _ := strings.Cut(strings.TrimSpace(statement), " ") // the rest may hold the user's data
		return readmodel.Rebuildf("a statement (%.20s) changed table %s without logging its rows", verb, s.qualified())
	case s.tx.open && statement != "COMMIT" && statement != "ROLLBACK":
		return nil
	}
	return s.commit(e.GSet)
}

// mayChangeRows errs on the side of yes, since a needless rebuild does no harm.
func (c *capture) mayChangeRows(statement, currentSchema string) bool {
	if harmless.MatchString(statement) {
		return false
	}
	statement = references.ReplaceAllString(statement, "")
	inSchema := strings.EqualFold(currentSchema, c.table.Schema) || mentions(statement, c.table.Schema)
	return inSchema && mentions(statement, c.table.Name) || dropDatabase.MatchString(statement) && mentions(statement, c.table.Schema)
}

// mentions reports whether name stands in text as a whole word, in any letter case.
func mentions(text, name string) bool {
	text, name = strings.ToLower(text), strings.ToLower(name)
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= 0x80 || strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789_$", text[i]) >= 0)
	}
	for from := 0; from < len(text); from++ {
		at := strings.Index(text[from:], name)
		if at < 0 {
			break
		}
		if from += at; !inWord(from-1) && !inWord(from+len(name)) {
			return true
		}
	}
	return false
}

func (s *stream) applyXA(action string, e *replication.QueryEvent) error {
	verb, id, _ := strings.Cut(action, " ")
	switch verb {
	case "START":
		s.tx.open, s.tx.xa = true, true
		return nil
	case "END":
		s.tx.xid, s.foreignXA[id] = id, !s.tx.touched
		return nil
	}
	foreign := s.foreignXA[id]
	delete(s.foreignXA, id)
	if verb == "COMMIT" && !foreign {
		return s.committedXA()
	}
	return s.commit(e.GSet)
}

// committedXA asks for a rebuild. The rows came when the transaction was
// prepared, and keeping them until now would take unbounded memory.
func (s *stream) committedXA() error {
	return readmodel.Rebuildf("an XA transaction may have changed table %s", s.qualified())
}
