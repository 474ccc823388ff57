package oracle

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// screened returns the document as text with nothing in it that the library would fetch.
func screened(document map[string]any) ([]byte, error) {
	if document["openapi"] == nil {
		return nil, errors.New("it does not read Swagger 2.0")
	}
	if err := screen("", document); err != nil {
		return nil, err
	}
	// The library tells schemas apart by line, so each needs its own.
	return json.MarshalIndent(document, "", " ")
}

func screen(parent string, v any) error {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if err := screen("", item); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, member := range v {
			text, isText := member.(string)
			switch {
			case !isText:
				if err := screen(key, member); err != nil {
					return err
				}
			case key == "$schema", key == "jsonSchemaDialect", key == "$self":
				delete(v, key)
			case key == "$id", key == "$dynamicRef", key == "$recursiveRef",
				key == "$ref" && !strings.HasPrefix(text, "#"),
				parent == "mapping" && !strings.HasPrefix(text, "#") && strings.ContainsAny(text, ":/"):
				return fmt.Errorf("the contract has %s %q, which it might try to fetch", key, text)
			}
		}
	}
	return nil
}

// withoutServers drops the base paths, since requests are shown to the library without theirs.
func withoutServers(document map[string]any) map[string]any {
	delete(document, "servers")
	paths, _ := document["paths"].(map[string]any)
	for _, path := range paths {
		item, _ := path.(map[string]any)
		delete(item, "servers")
		for _, member := range item {
			operation, _ := member.(map[string]any)
			delete(operation, "servers")
		}
	}
	return document
}
