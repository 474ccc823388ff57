package diff

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// end is one end of a range of numbers.
type end struct {
	inclusive, exclusive string // the keywords
	inward               int    // the sign of a move that tightens it
}

// limit is where a range stops. It has no number where it does not.
type limit struct {
	at   *big.Rat
	open bool
}

// tightening is positive if to allows less than from, and negative if it allows more.
func (e end) tightening(from, to limit) int {
	rank := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	if from.at == nil || to.at == nil {
		return rank(to.at != nil) - rank(from.at != nil)
	}
	return cmp.Or(to.at.Cmp(from.at)*e.inward, rank(to.open)-rank(from.open))
}

// limit is what the two keywords leave together. Among integers, "above 0" is "at least 1".
func (e end) limit(f *flat) limit {
	l := limit{at: f.exact(e.inclusive, e.inward)}
	if open := (limit{f.exact(e.exclusive, e.inward), true}); e.tightening(l, open) > 0 {
		l = open
	}
	if types := f.types(); l.at == nil || !slices.Contains(types, "integer") || l.at.IsInt() && !l.open {
		return l
	}
	whole := new(big.Int).Div(l.at.Num(), l.at.Denom()) // rounds down
	if e.inward > 0 || l.at.IsInt() {
		whole.Add(whole, big.NewInt(int64(e.inward)))
	}
	return limit{at: new(big.Rat).SetInt(whole)}
}

// numbers copies the keywords that hold numbers. oasdiff judges each alone, and as a float64.
func (s *schemas) numbers(out [2]*openapi3.Schema, flats [2]*flat) {
	lower, upper := s.bounds(end{"minimum", "exclusiveMinimum", 1}, flats), s.bounds(end{"maximum", "exclusiveMaximum", -1}, flats)
	step := s.floats([2]*big.Rat{flats[0].exact("multipleOf", 1), flats[1].exact("multipleOf", 1)})
	var values [2][]any
	for i, f := range flats {
		values[i], _ = f.values()
	}
	for i, o := range out {
		if !flats[i].never() {
			o.Min, o.ExclusiveMin.Value, o.Max, o.ExclusiveMax.Value = lower[0][i], lower[1][i], upper[0][i], upper[1][i]
			o.MultipleOf, o.Enum = step[i], plain(values[i], values[1-i])
		}
	}
}

// bounds gives the inclusive keyword's pair, then the exclusive one's.
// It leaves a keyword out if its move would mislead about where the range now ends.
func (s *schemas) bounds(e end, flats [2]*flat) (out [2][2]*float64) {
	harms := func(tightening int) bool { return tightening != 0 && (tightening > 0) == s.request }
	whole := e.tightening(e.limit(flats[0]), e.limit(flats[1]))
	for n, keyword := range []string{e.inclusive, e.exclusive} {
		written := [2]*big.Rat{flats[0].exact(keyword, e.inward), flats[1].exact(keyword, e.inward)}
		own := e.tightening(limit{at: written[0]}, limit{at: written[1]})
		if own == 0 || whole != 0 && (harms(whole) || !harms(own)) {
			out[n] = s.floats(written)
		}
	}
	return out
}

// floats keeps two numbers in their order. Where a float64 cannot tell them apart, as past 2^53, each gets a stand-in.
func (s *schemas) floats(exact [2]*big.Rat) (out [2]*float64) {
	for i, n := range exact {
		if n != nil {
			out[i] = new(nearest(n))
		}
	}
	if exact[0] == nil || exact[1] == nil || !confused(exact[0], exact[1]) {
		return out
	}
	// No contract holds numbers this small, and neither of two is a multiple of the other.
	middle := 1000 + 2*len(s.standIns)
	for i, n := range exact {
		out[i] = new(float64(middle+n.Cmp(exact[1-i])) * math.SmallestNonzeroFloat64)
		s.standIns[*out[i]] = decimal(n)
	}
	return out
}

// plain makes 1 and 1.0 one value, as they are in JSON.
// A number stays exact where a float64 would confuse it with another, here or among others.
func plain(values, others []any) []any {
	alike := map[float64][]*big.Rat{}
	for _, value := range slices.Concat(values, others) {
		if n, ok := jsonvalue.Rat(value); ok {
			alike[nearest(n)] = append(alike[nearest(n)], n)
		}
	}
	values = slices.Clone(values)
	for i, value := range values {
		if n, ok := jsonvalue.Rat(value); ok {
			values[i] = nearest(n)
			if slices.ContainsFunc(alike[nearest(n)], func(other *big.Rat) bool { return confused(n, other) }) {
				values[i] = decimal(n)
			}
		}
	}
	return values
}

func nearest(n *big.Rat) float64 {
	f, _ := n.Float64()
	return f
}

func confused(a, b *big.Rat) bool { return nearest(a) == nearest(b) && a.Cmp(b) != 0 }

func decimal(n *big.Rat) json.Number {
	digits, _ := n.FloatPrec()
	return json.Number(n.FloatString(digits))
}
