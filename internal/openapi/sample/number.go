package sample

import (
	"encoding/json"
	"math/big"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// numbers is the range that a shape allows. An end may be nil; step is nil where any fraction will do.
type numbers struct {
	low, high         *big.Rat
	lowOpen, highOpen bool
	step              *big.Rat
}

func (s shape) numbers(integer bool) numbers {
	var n numbers
	for _, part := range s {
		for _, keyword := range []string{"minimum", "exclusiveMinimum"} {
			if r, ok := jsonvalue.Rat(part.Keywords[keyword]); ok && (n.low == nil || r.Cmp(n.low) >= 0) {
				n.low, n.lowOpen = r, keyword != "minimum"
			}
		}
		for _, keyword := range []string{"maximum", "exclusiveMaximum"} {
			if r, ok := jsonvalue.Rat(part.Keywords[keyword]); ok && (n.high == nil || r.Cmp(n.high) <= 0) {
				n.high, n.highOpen = r, keyword != "maximum"
			}
		}
		if r, ok := jsonvalue.Rat(part.Keywords["multipleOf"]); ok && r.Sign() > 0 {
			n.step = r
		}
	}
	if integer && n.step == nil {
		n.step = big.NewRat(1, 1)
	} else if integer {
		n.step = new(big.Rat).SetInt(n.step.Num())
	}
	return n
}

// unit is the least move that matters.
func (n numbers) unit() *big.Rat {
	if n.step != nil {
		return n.step
	}
	unit := big.NewRat(1, 100)
	if n.low != nil && n.high != nil {
		if half := new(big.Rat).Quo(new(big.Rat).Sub(n.high, n.low), big.NewRat(2, 1)); half.Sign() > 0 && half.Cmp(unit) < 0 {
			return half
		}
	}
	return unit
}

// inside returns the first allowed number from an end, going up (1) or down (-1).
func (n numbers) inside(end *big.Rat, open bool, direction int64) *big.Rat {
	r := end
	if n.step != nil {
		steps := new(big.Rat).Quo(end, n.step)
		whole := new(big.Int).Div(steps.Num(), steps.Denom())
		if direction > 0 && !steps.IsInt() {
			whole.Add(whole, big.NewInt(1))
		}
		r = new(big.Rat).Mul(new(big.Rat).SetInt(whole), n.step)
	}
	if open && r.Cmp(end) == 0 {
		return n.move(r, direction)
	}
	return r
}

func (n numbers) move(r *big.Rat, direction int64) *big.Rat {
	return new(big.Rat).Add(r, new(big.Rat).Mul(n.unit(), big.NewRat(direction, 1)))
}

// nearest returns the allowed number that is nearest to a wish.
func (n numbers) nearest(wish int) any {
	r := n.inside(big.NewRat(int64(wish), 1), false, 1)
	if n.high != nil && r.Cmp(n.high) >= 0 {
		r = n.inside(n.high, n.highOpen, -1)
	}
	if n.low != nil && r.Cmp(n.low) <= 0 {
		r = n.inside(n.low, n.lowOpen, 1)
	}
	return numberValue(r)
}

func numberValue(r *big.Rat) any {
	digits, _ := r.FloatPrec()
	return jsonvalue.FromRat(r, json.Number(r.FloatString(digits)))
}
