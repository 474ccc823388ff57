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
