package expression

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func standardFunctions() map[string]Function {
	return map[string]Function{
		"uuid": func(...any) (any, error) {
			id, err := uuid.NewV7()
			return id.String(), err
		},
		"unique": func(...any) (any, error) { return strings.ToLower(rand.Text()[:20]), nil },
		"sha256": Unary(func(text string) any {
			sum := sha256.Sum256([]byte(text))
			return hex.EncodeToString(sum[:])
		}),
		"isoTime":    Unary(func(text string) any { return IsISOTime(text) }),
		"increasing": Unary(func(list []any) any { return ordered(list, func(order int) bool { return order < 0 }) }),
		"ascending":  Unary(func(list []any) any { return ordered(list, func(order int) bool { return order <= 0 }) }),
		"descending": Unary(func(list []any) any { return ordered(list, func(order int) bool { return order >= 0 }) }),
		"sameSet": Binary(func(a, b []any) any {
			return slices.Equal(sortedTexts(a), sortedTexts(b))
		}),
		"merge":    Binary(func(under, over map[string]any) any { return Merge(under, over) }),
		"valuesAt": Binary(func(value any, key string) any { return valuesAt([]any{}, value, key) }),
		"without": Binary(func(object map[string]any, key string) any {
			rest := maps.Clone(object)
			delete(rest, key)
			return rest
		}),
	}
}

// Unary makes a Function of typed Go code.
func Unary[A any](f func(A) any) Function {
	return func(args ...any) (any, error) {
		a, err := argument[A](args, 0, 1)
		if err != nil {
			return nil, err
		}
		return f(a), nil
	}
}

// Binary is Unary for two arguments.
func Binary[A, B any](f func(A, B) any) Function {
	return func(args ...any) (any, error) {
		a, err := argument[A](args, 0, 2)
		if err != nil {
			return nil, err
		}
		b, err := argument[B](args, 1, 2)
		if err != nil {
			return nil, err
		}
		return f(a, b), nil
	}
}

func argument[A any](args []any, index, count int) (A, error) {
	var value A
	if len(args) != count {
		return value, fmt.Errorf("the function takes %d arguments, not %d", count, len(args))
	}
	value, ok := args[index].(A)
	if args[index] == nil {
		return value, fmt.Errorf("argument %d: %w", index+1, ErrMissing)
	}
	if !ok {
		return value, fmt.Errorf("argument %d cannot be %s", index+1, jsonvalue.Brief(args[index]))
	}
	return value, nil
}

// IsISOTime accepts ISO 8601's extended form, in which the offset is optional.
func IsISOTime(text string) bool {
	return slices.ContainsFunc([]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"}, func(layout string) bool {
		_, err := time.Parse(layout, text)
		return err == nil
	})
}

func ordered(list []any, inOrder func(order int) bool) bool {
	for i := range list {
		previous, ok := jsonvalue.Rat(list[max(i-1, 0)])
		current, alsoOK := jsonvalue.Rat(list[i])
		if !ok || !alsoOK || i > 0 && !inOrder(previous.Cmp(current)) {
			return false
		}
	}
	return true
}

func sortedTexts(list []any) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = Text(item)
	}
	slices.Sort(texts)
	return texts
}

// valuesAt gathers what stands under a key at any depth, an object's own value before those inside it.
func valuesAt(found []any, value any, key string) []any {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = valuesAt(found, item, key)
		}
	case map[string]any:
		if own, ok := v[key]; ok {
			found = append(found, own)
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			found = valuesAt(found, v[name], key)
		}
	}
	return found
}
