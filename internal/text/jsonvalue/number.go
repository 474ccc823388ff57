package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
)

// maxDigits bounds a number's length and its exponent, since exact arithmetic on 1e999999999 never ends.
const maxDigits = 5000

// checkSize refuses a literal that is past maxDigits.
func checkSize(raw []byte) error {
	if len(raw) > maxDigits {
		return fmt.Errorf("%w: a number has more than %d digits", ErrLimit, maxDigits)
	}
	if exponent := bytes.IndexAny(raw, "eE"); exponent >= 0 {
		if n, err := strconv.Atoi(string(raw[exponent+1:])); err != nil || n > maxDigits || n < -maxDigits {
			return fmt.Errorf("%w: a number's exponent is beyond %d", ErrLimit, maxDigits)
		}
	}
	return nil
}

// number converts a literal that ScanNumber has passed.
func number(raw []byte, whole bool) any {
	if whole {
		if n, err := strconv.Atoi(string(raw)); err == nil {
			return n
		}
		return json.Number(raw)
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return json.Number(raw)
	}
	// Any 15 digits survive a float64.
	if len(raw) <= 16 && !bytes.ContainsAny(raw, "eE") {
		if n := int(f); float64(n) == f {
			return n
		}
		return f
	}
	exact, _ := new(big.Rat).SetString(string(raw))
	return FromRat(exact, json.Number(raw))
}

// FromRat returns r as an int or a float64 where one holds it, and otherwise the fallback.
func FromRat(r *big.Rat, fallback any) any {
	if r.IsInt() && r.Num().IsInt64() {
		if n := r.Num().Int64(); int64(int(n)) == n {
			return int(n)
		}
	}
	f, _ := r.Float64()
	if printed, ok := Rat(f); ok && printed.Cmp(r) == 0 {
		return f
	}
	return fallback
}

// Rat returns a number's exact value; a float64 counts as the decimal that it prints as.
func Rat(v any) (*big.Rat, bool) {
	switch v := v.(type) {
	case int:
		return big.NewRat(int64(v), 1), true
	case int64:
		return big.NewRat(v, 1), true
	case float64:
		return new(big.Rat).SetString(strconv.FormatFloat(v, 'g', -1, 64))
	case json.Number:
		return new(big.Rat).SetString(string(v))
	}
	return nil, false
}
