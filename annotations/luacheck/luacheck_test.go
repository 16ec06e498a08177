package luacheck

import (
	"strings"
	"testing"
)

func TestScopes(t *testing.T) {
	for source, want := range map[string]string{
		"local a = a":                                       "a",
		"for i = 1, i do end return i":                      "i i",
		"for k, v in pairs(p) do return k, v, w end":        "w",
		"if p then local a else return a end":               "a",
		"repeat local a until a return a":                   "a",
		"local function f(a) return f(a), b end":            "b",
		"local t = {} function t:m(a) return self, a end":   "",
		"return { a = b, [c] = p.d, #e, not f, -g, h:i() }": "b c e f g h",
		"while a do p = b .. c end":                         "a b c",
	} {
		var got []string
		report := Check(source, []string{"p"})
		for _, place := range report.UnknownGlobals {
			got = append(got, place.Text)
		}
		if strings.Join(got, " ") != want || len(report.Problems) > 0 {
			t.Errorf("%s: unknown %q, problems %v", source, got, report.Problems)
		}
	}
}

func TestUses(t *testing.T) {
	for source, want := range map[string]Use{
		"redis.call('SET', 'k', p)":           {},
		"redis.call('SADD', 'k', unpack(p))":  {Indexed: true},
		"return 'k' .. p":                     {Printed: true},
		"return p + 1":                        {Computed: true},
		"return cjson.encode({ id = p })":     {Computed: true, Printed: true},
		"local redis = {} redis.call('a', p)": {Computed: true},
		"return #p":                           {Indexed: true},
	} {
		if got := Check(source, []string{"p"}).Uses["p"]; got == nil || *got != want {
			t.Errorf("%s: %+v", source, got)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, seed := range []string{"return KEYS[1] .. p", "x = '", "function a.b:c() end", "goto a", "--[[", "return 0x", "for a in b do break end"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, problem := range Check(source, []string{"p"}).Problems {
			if !strings.Contains(problem.Message, "; ") {
				t.Errorf("%q gives no remedy", problem.Message)
			}
		}
	})
}
