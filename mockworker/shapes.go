package mockworker

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// object is a JSON object.
type object = map[string]any

// A shape checks a decoded JSON value. Decoding into structs would not do: it takes null
// for any type and ignores the case of names.
type shape func(value any) error

const unbounded = math.MaxInt

func is[T any](what string) shape {
	return func(value any) error {
		if _, ok := value.(T); !ok {
			return errors.New("must be " + what)
		}
		return nil
	}
}

func aString() shape  { return is[string]("a string") }
func aBoolean() shape { return is[bool]("a boolean") }
func aNumber() shape  { return is[float64]("a number") }
func strs() shape     { return listOf(aString(), 0, unbounded) }

func anInteger() shape { return integerFrom(math.Inf(-1)) }

func integerFrom(least float64) shape {
	return func(value any) error {
		n, ok := value.(float64)
		if !ok || n != math.Trunc(n) {
			return errors.New("must be an integer")
		}
		if n < least {
			return fmt.Errorf("must be at least %v", least)
		}
		return nil
	}
}

func textOf(least, most int) shape { return measured(utf8.RuneCountInString, least, most) }

func measured(length func(string) int, least, most int) shape {
	return func(value any) error {
		s, ok := value.(string)
		if !ok {
			return errors.New("must be a string")
		}
		return within(length(s), least, most)
	}
}

func within(n, least, most int) error {
	switch {
	case n < least:
		return fmt.Errorf("must have a length of at least %d", least)
	case n > most:
		return fmt.Errorf("must have a length of at most %d", most)
	}
	return nil
}

func enum(values ...string) shape {
	return func(value any) error {
		if s, ok := value.(string); !ok || !slices.Contains(values, s) {
			return errors.New("must be one of " + strings.Join(values, ", "))
		}
		return nil
	}
}

func listOf(item shape, least, most int) shape {
	return func(value any) error {
		list, ok := value.([]any)
		if !ok {
			return errors.New("must be an array")
		}
		for i, v := range list {
			if err := item(v); err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
		}
		return within(len(list), least, most)
	}
}

func mapOf(item shape) shape {
	return func(value any) error {
		o, ok := value.(object)
		if !ok {
			return errors.New("must be an object")
		}
		for name, v := range o {
			if err := item(v); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	}
}

func nullable(inner shape) shape {
	return func(value any) error {
		if value == nil {
			return nil
		}
		return inner(value)
	}
}

// oneOf accepts a value that fits exactly one arm.
func oneOf(arms ...shape) shape {
	return func(value any) error {
		fits := 0
		for _, arm := range arms {
			if arm(value) == nil {
				fits++
			}
		}
		if fits != 1 {
			return errors.New("must have exactly one of the allowed forms")
		}
		return nil
	}
}

type field struct {
	name     string
	shape    shape
	required bool
}

func need(name string, s shape) field { return field{name, s, true} }
func may(name string, s shape) field  { return field{name, s, false} }

// record accepts an object with these fields, and any others.
func record(fields ...field) shape {
	return func(value any) error {
		o, ok := value.(object)
		if !ok {
			return errors.New("must be an object")
		}
		for _, f := range fields {
			v, present := o[f.name]
			if !present {
				if f.required {
					return errors.New(f.name + " is required")
				}
				continue
			}
			if err := f.shape(v); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
		return nil
	}
}
