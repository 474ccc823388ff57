package jsonvalue_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func TestDecode(t *testing.T) {
	for text, want := range map[string]any{
		`1`: 1, `-0`: 0, `1.0`: 1, `1e3`: 1000, `0.1`: 0.1, `9007199254740993`: 9007199254740993, `1e300`: 1e300,
		`9223372036854775808`:                 json.Number("9223372036854775808"),
		`0.10000000000000000001`:              json.Number("0.10000000000000000001"),
		`1e400`:                               json.Number("1e400"),
		`1e-400`:                              json.Number("1e-400"),
		`"a\u00e9\ud83d"`:                     "aé\ufffd",
		`  {"a":1,"\u0061":[null,true,{}]}  `: map[string]any{"a": []any{nil, true, map[string]any{}}},
	} {
		got, err := jsonvalue.Decode([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, text := range []string{``, ` `, `{} x`, `{}{}`, `{"a":}`, `[1,]`, `{1:2}`, `[}`, `01`, `NaN`, `{"a"`, "\"\xff\"", "\ufeff{}"} {
		_, err := jsonvalue.Decode([]byte(text))
		require.Error(t, err, text)
		assert.NotErrorIs(t, err, jsonvalue.ErrLimit, text)
	}
	for _, text := range []string{`1e999999999`, strings.Repeat("[", 2000)} {
		_, err := jsonvalue.Decode([]byte(text))
		assert.ErrorIs(t, err, jsonvalue.ErrLimit)
	}
}

func FuzzDecodeAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.5e3,"x\n",null,{"":false}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := jsonvalue.Decode(data)
		if errors.Is(err, jsonvalue.ErrLimit) {
			return
		}
		require.Equal(t, json.Valid(data) && utf8.Valid(data), err == nil)
		if err == nil {
			require.Len(t, data, jsonvalue.SkipSpace(data, jsonvalue.Skip(data, jsonvalue.SkipSpace(data, 0), 0)))
			object, _ := v.(map[string]any)
			for name, member := range object {
				require.True(t, jsonvalue.Node{Value: jsonvalue.Lazy(data)}.Get(name).Is(member))
			}
		}
		encoded, err := jsonvalue.Encode(v)
		require.NoError(t, err)
		again, err := jsonvalue.Decode(encoded)
		require.NoError(t, err)
		require.True(t, jsonvalue.Equal(v, again))
	})
}

func fromYAML(t *testing.T, text string) (any, error) {
	var n yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &n))
	return jsonvalue.FromYAML(&n)
}

func TestFromYAML(t *testing.T) {
	for text, want := range map[string]string{
		`[off, yes, 2024-03-09, 12:30, 1_000, .inf, "1", !!str 2, 0b1]`: `["off","yes","2024-03-09","12:30","1_000",".inf","1","2","0b1"]`,
		`[010, 0o10, 0x10, +1, .5, 1., 1e2, ~, True]`:                   `[10,8,16,1,0.5,1,100,null,true]`,
		`{200: a, true: b}`: `{"200":"a","true":"b"}`,
		`[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]`: `[{"x":1,"y":1},{"y":2,"z":2},{"x":3,"y":1,"z":2}]`,
	} {
		got, err := fromYAML(t, text)
		require.NoError(t, err)
		encoded, err := jsonvalue.Encode(got)
		require.NoError(t, err)
		assert.Equal(t, want, string(encoded))
	}
}

func TestFromYAMLBoundsAliases(t *testing.T) {
	text := "- &a0 [x]\n"
	for i := range 40 {
		text += fmt.Sprintf("- &a%d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	_, err := fromYAML(t, text)
	require.ErrorIs(t, err, jsonvalue.ErrLimit)
	_, err = fromYAML(t, `&a [*a]`)
	assert.ErrorContains(t, err, "inside its own anchor")
}

func TestALazyValueReadsAsADecodedOne(t *testing.T) {
	text := []byte(` { "a" : 1, "rows": [ {"id":"x\n","n":{"m":2.5}}, [], null ], "\u0062": {}, "a": [true], "": 0 } `)
	whole, err := jsonvalue.Decode(text)
	require.NoError(t, err)
	for _, n := range []jsonvalue.Node{{Value: whole}, {Value: jsonvalue.Lazy(text)}} {
		rows := n.Get("rows")
		assert.Equal(t, []string{"x\n", "", ""}, rows.Texts("id"))
		assert.Equal(t, 2.5, rows.Find("id", "x\n").Get("n", "m").Float())
		assert.True(t, n.Get("a").Is([]any{true}), "the last of two members counts")
		assert.True(t, n.Has("b") && n.Has("") && !n.Has("id") && !rows.Has("id"))
		assert.Empty(t, n.Items())
		assert.Equal(t, "array", jsonvalue.Type(rows.Value))
		assert.JSONEq(t, `[{"id":"x\n","n":{"m":2.5}},[],null]`, jsonvalue.Brief(rows.Value))
		assert.Equal(t, whole, jsonvalue.Plain(n))
		assert.Subset(t, n.Names(), jsonvalue.Node{Value: whole}.Names())
		assert.True(t, jsonvalue.Equal(n.Value, jsonvalue.Lazy(text)))
		assert.False(t, jsonvalue.Equal(n.Value, jsonvalue.Lazy([]byte(`{}`))))
	}
}
