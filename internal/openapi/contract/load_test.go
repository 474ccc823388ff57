package contract_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

func parse(t testing.TB, text string) *contract.Contract {
	t.Helper()
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(text), contract.Options{})
	require.NoError(t, err)
	return c
}

const shop = `openapi: 3.0.3
info: {title: Café, version: 1.10}
security: [{key: []}]
paths:
  /pots/{id}:
    parameters:
      - {name: id, in: path, schema: {type: string}}
      - {name: X-Mode, in: header}
    get:
      x-status: draft
      parameters: [{name: x-mode, in: header, required: true}, {name: Accept, in: header}]
      responses:
        default: {description: d}
        4xx: {description: d}
        404:
          description: d
          links: {next: {operationRef: '#/paths/~1pots~1%7Bid%7D/delete', parameters: {id: $response.body#/id}}}
    delete: {operationId: dropPot, security: [], servers: [{url: /old/}], responses: {204: {description: d}}}
components: {securitySchemes: {key: {type: http, scheme: Bearer}}}
`

func TestModel(t *testing.T) {
	c := parse(t, shop)
	assert.Empty(t, c.Defects)
	assert.Equal(t, "1.10", c.Version)
	assert.Equal(t, "bearer", c.Schemes["key"].Scheme)

	get, ok := c.Operation("GET /pots/{id}")
	require.True(t, ok)
	assert.Equal(t, contract.Position{File: "api.yaml", Line: 9}, get.Position)
	assert.Equal(t, contract.Draft, get.Lifecycle)
	assert.Len(t, get.Parameters, 2)
	assert.True(t, get.Parameter("header", "X-MODE").Required)
	assert.Equal(t, [][]string{{"key"}}, get.Security)
	for status, want := range map[int]string{404: "404", 409: "4XX", 200: "default"} {
		assert.Equal(t, want, get.Response(status).Status)
	}
	assert.Equal(t, []contract.Link{{Operation: "dropPot", Parameters: map[string]any{"id": "$response.body#/id"}}}, get.Response(404).Links)

	drop, _ := c.Operation("DELETE /pots/{id}")
	assert.Empty(t, drop.Security)
	assert.Equal(t, "/old", drop.BasePath)
	assert.Nil(t, drop.Response(200))
	assert.False(t, drop.Safe())
}

func TestTheDigestLeavesOutThePortOfAStartedTarget(t *testing.T) {
	digest := func(host, ephemeral string) string {
		text := `{openapi: 3.1.0, info: {title: a, version: "1"}, paths: {/a: {get: {}}}, servers: [{url: "http://` + host + `"}]}`
		c, err := contract.Parse(t.Context(), "a.yaml", []byte(text), contract.Options{Ephemeral: ephemeral})
		require.NoError(t, err)
		return c.Digest
	}
	assert.Equal(t, digest("127.0.0.1:1", "127.0.0.1:1"), digest("127.0.0.1:2", "127.0.0.1:2"))
	assert.NotEqual(t, digest("127.0.0.1:1", ""), digest("127.0.0.1:2", ""))
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shop)
	require.NoError(t, err)
	clean := parse(t, shop)
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(shop, "\n", "\r\n"), wide} {
		c := parse(t, text)
		assert.Equal(t, clean.Digest, c.Digest)
		assert.Equal(t, clean.Operations[1].Position, c.Operations[1].Position)
	}
	assert.Len(t, parse(t, "%YAML 1.2\n---\n"+shop).Operations, 2)
}

func TestJSONThatYAMLRefuses(t *testing.T) {
	c := parse(t, "{\n\t\"openapi\": \"3.1.0\", \"info\": {\"title\": \"\\ud83d\\ude00\\/\"},\n\t\"paths\": {\"/a\":\n{\"get\": {}}}}")
	assert.Equal(t, "😀/", c.Title)
	assert.Equal(t, 4, c.Operations[0].Position.Line)
}

func TestBasePath(t *testing.T) {
	for server, want := range map[string]string{
		`{url: /}`: "", `{url: "https://a.invalid"}`: "", `{url: "https://a.invalid:1/v1/"}`: "/v1", `{url: "//a.invalid/v1"}`: "/v1",
		`{url: v1.2}`: "/v1.2", `{url: ./v1}`: "/v1", `{url: "localhost:80/v1"}`: "/v1",
		`{url: "{s}://{h}/{v}", variables: {s: {default: http}, h: {default: a}, v: {default: x/y}}}`: "/x/y",
	} {
		assert.Equal(t, want, parse(t, "openapi: 3.0.0\nservers: ["+server+"]").BasePath, server)
	}
}

func TestSwagger(t *testing.T) {
	c := parse(t, `swagger: 2.0
basePath: /v2/
produces: [application/json]
securityDefinitions: {b: {type: basic}}
paths:
  /a:
    post:
      parameters: [{name: b, in: body, required: true, schema: {type: object}}, {name: q, in: query, type: array, items: {type: string}}]
      responses: {200: {description: d, schema: {type: string, x-nullable: true}, headers: {N: {type: integer}}}}
    put:
      parameters: [{name: f, in: formData, type: file, required: true}]
      responses: {204: {description: d}}
`)
	assert.Empty(t, c.Defects)
	assert.Equal(t, "/v2", c.BasePath)
	assert.Equal(t, contract.SecurityScheme{Type: "http", Scheme: "basic"}, c.Schemes["b"])
	post, put := c.Operations[0], c.Operations[1]
	assert.Equal(t, "application/json", post.Body.Preferred().Type)
	assert.False(t, post.Parameter("query", "q").Explode)
	assert.Equal(t, []string{"string", "null"}, post.Response(200).Content[0].Schema.Types)
	assert.True(t, post.Response(200).Headers[0].Schema.Is("integer"))
	assert.Equal(t, "multipart/form-data", put.Body.Preferred().Type)
	assert.Empty(t, put.Response(204).Content)
}

func TestReferencesAcrossFiles(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "my #1 spéc 100%")
	for name, text := range map[string]string{
		"api.yaml":           "openapi: 3.2.0\npaths: {/a: {$ref: 'sub%20dir/a.yaml'}}\ncomponents: {schemas: {a/b: {type: integer}}}",
		"sub dir/a.yaml":     "query: {responses: {200: {$ref: 'parts.json#/ok'}}}\nadditionalOperations: {COPY: {}}",
		"sub dir/parts.json": "{\"ok\": {\"content\": {\"application/json\": {\"$ref\": \"#/media\"}}},\n\"media\": {\"schema\": {\"$ref\": \"../api.yaml#/components/schemas/a~1b\"}}}",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	c, err := contract.Load(t.Context(), filepath.Join(folder, "api.yaml"), contract.Options{})
	require.NoError(t, err)
	s := c.Operations[0].Response(200).Content[0].Schema
	assert.Equal(t, contract.Position{File: filepath.Join(folder, "sub dir", "parts.json"), Line: 2}, s.Position)
	assert.Same(t, c.SchemaAt("#/components/schemas/a~1b"), s.Ref)
	assert.Equal(t, "COPY /a", c.Operations[1].Name)
}

func TestOrigins(t *testing.T) {
	load := func(ref string, allow bool) (fetched []string, err error) {
		fetch := func(_ context.Context, u *url.URL) ([]byte, error) {
			fetched = append(fetched, u.String())
			if len(fetched) == 1 {
				return []byte("openapi: 3.1.0\ncomponents: {schemas: {A: {$ref: '" + ref + "'}}}"), nil
			}
			return []byte("type: string"), nil
		}
		_, err = contract.Load(t.Context(), "http://a.invalid/v1/api?key=secret", contract.Options{Fetch: fetch, AllowRemoteRefs: allow})
		return fetched[1:], err
	}
	fetched, err := load("b.yaml", false)
	require.NoError(t, err)
	assert.Equal(t, []string{"http://a.invalid/v1/b.yaml"}, fetched)

	for _, ref := range []string{"http://b.invalid/b", "//a.invalid:81/b", "https://a.invalid/b"} {
		fetched, err = load(ref, false)
		require.ErrorContains(t, err, "--allow-remote-refs")
		assert.NotContains(t, err.Error(), "secret")
		assert.Empty(t, fetched)
		_, err = load(ref, true)
		require.NoError(t, err)
	}
	_, err = load("file://"+filepath.ToSlash(t.TempDir())+"/b.yaml", true)
	assert.ErrorContains(t, err, "local file")
}

func TestUnusableContracts(t *testing.T) {
	for text, want := range map[string]string{
		"": "is empty", "<html>": "HTML", "a: b": "not an OpenAPI document", "- a": "not an OpenAPI document", "a: \xe9": "UTF-8",
		"openapi: 4.0.0":             `api.yaml:1: openapi "4.0.0" is not supported`,
		"a: b\n c: d":                "not valid YAML: line 2",
		"{\"a\":\n[}":                "not valid JSON: line 2",
		"openapi: 3.1.0\npaths: [a]": "paths must be a mapping",
		"openapi: 3.1.0\npaths: {/a: {$ref: '#/b'}}":         `api.yaml:2: $ref "#/b" points at nothing`,
		"openapi: 3.1.0\npaths: {/a: {$ref: '#/paths/~1a'}}": "leads back to itself",
		"openapi: 3.1.0\npaths:\n  /a:\n    $ref: #/b":       "quote a value that starts with #",
		`{"a":` + strings.Repeat("[", 5000):                  "nests more than",
	} {
		_, err := contract.Parse(t.Context(), "api.yaml", []byte(text), contract.Options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := contract.Load(t.Context(), filepath.Join(t.TempDir(), "none.yaml"), contract.Options{})
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = contract.Parse(t.Context(), "api.yaml", make([]byte, contract.MaxSize+1), contract.Options{})
	assert.ErrorContains(t, err, "64 MiB")
}

func TestDefectsHaveLines(t *testing.T) {
	for schema, want := range map[string]string{
		`{description: one, two}`:                   `stray key "two"`,
		`{maxLenght: 1}`:                            `unknown key "maxLenght"`,
		`{enum: [off]}`:                             "unquoted off",
		`{type: string, type: number}`:              "appears twice",
		`{type: string, nullable: true}`:            "nullable means nothing",
		`{type: text}`:                              "not a type",
		`{$ref: missing.yaml}`:                      "cannot read missing.yaml",
		`{allOf: [$ref: '#/components/schemas/A']}`: "refers to itself",
		`{oneOf: [{}], discriminator: {propertyName: t, mapping: {a: A}}}`: "its own schema",
	} {
		defects := parse(t, "openapi: 3.1.0\ncomponents:\n  schemas:\n    A: "+schema).Defects
		require.Len(t, defects, 1, schema)
		assert.Contains(t, defects[0].Message, want)
		assert.Equal(t, 4, defects[0].Position.Line)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shop)
	f.Add("swagger: '2.0'\npaths: {/a: {get: {parameters: [{in: body}, ~], responses: {200: ~}}}}\ndefinitions: {A: {$ref: '#/definitions/A'}}")
	f.Fuzz(func(t *testing.T, text string) {
		// Named as a URL with no fetcher, the document can reach no file.
		_, _ = contract.Parse(t.Context(), "http://a.invalid/api", []byte(text), contract.Options{})
	})
}

// chained returns a contract of about 170 KB for each unit of scale, in which every schema reaches every other.
func chained(scale int) string {
	var paths, schemas strings.Builder
	count := 290 * scale
	for i := range count {
		fmt.Fprintf(&paths, "  /things%d/{id}:\n    get:\n      parameters: [{name: id, in: path, schema: {type: string}}]\n"+
			"      responses:\n        '200':\n          description: A thing.\n          content:\n            application/json:\n"+
			"              schema: {$ref: '#/components/schemas/Thing%[1]d'}\n", i)
		fmt.Fprintf(&schemas, "    Thing%d:\n      type: object\n      required: [id]\n      properties:\n        id: {type: string, maxLength: %[1]d}\n"+
			"        kind: {type: string, enum: [a, b, c]}\n        sizes: {type: array, items: {type: integer, minimum: 0}}\n"+
			"        next: {$ref: '#/components/schemas/Thing%d'}\n", i, (i+1)%count)
	}
	return "openapi: 3.1.0\npaths:\n" + paths.String() + "components:\n  schemas:\n" + schemas.String()
}

func BenchmarkLoadAndCompile(b *testing.B) {
	for _, scale := range []int{1, 10, 20} {
		text := chained(scale)
		b.Run(fmt.Sprintf("%dKB", len(text)/1000), func(b *testing.B) {
			for b.Loop() {
				require.Empty(b, validate.New(parse(b, text), validate.Options{}).Defects())
			}
		})
	}
}
