package jsonvalue

import (
	"encoding/binary"
	"math/bits"
)

// These functions walk JSON in place. Each takes the offset of what it reads, and gives the offset just after it, or
// Refused where Decode would refuse the text. None checks that the bytes are UTF-8.

// Refused is the offset that stands for text which is not JSON.
const Refused = -1

// SkipSpace passes over white space.
func SkipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' && (data[at] == ' ' || data[at] == '\n' || data[at] == '\t' || data[at] == '\r') {
		at++
	}
	return at
}

// ScanString passes over the string whose opening quote is at the offset. plain says that it has no escape.
func ScanString(data []byte, at int) (end int, plain bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	plain = true
	for at++; at < len(data); {
		if at+8 <= len(data) {
			// The lowest byte that is marked is the first quote, backslash or control character of these eight.
			word := binary.LittleEndian.Uint64(data[at:])
			quotes, slashes := word^(ones*'"'), word^(ones*'\\')
			marks := ((quotes - ones) | (slashes - ones) | (word - ones*' ')) &^ word & highs
			if marks == 0 {
				at += 8
				continue
			}
			at += bits.TrailingZeros64(marks) / 8
		}
		switch c := data[at]; {
		case c == '"':
			return at + 1, plain
		case c == '\\':
			if at, plain = scanEscape(data, at+1), false; at == Refused {
				return Refused, false
			}
		case c < ' ':
			return Refused, false
		default:
			at++
		}
	}
	return Refused, false
}

func scanEscape(data []byte, at int) int {
	if at >= len(data) {
		return Refused
	}
	switch data[at] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return at + 1
	case 'u':
		if at+4 < len(data) && isHex(data[at+1]) && isHex(data[at+2]) && isHex(data[at+3]) && isHex(data[at+4]) {
			return at + 5
		}
	}
	return Refused
}

func isHex(c byte) bool { return c-'0' < 10 || (c|0x20)-'a' < 6 }

// ScanNumber passes over a number. whole says that it is written with no fraction and no exponent.
func ScanNumber(data []byte, at int) (end int, whole bool) {
	end = at
	if data[end] == '-' {
		end++
	}
	if end < len(data) && data[end] == '0' {
		end++
	} else if end = scanDigits(data, end); end == Refused {
		return Refused, false
	}
	whole = true
	if end < len(data) && data[end] == '.' {
		if end, whole = scanDigits(data, end+1), false; end == Refused {
			return Refused, false
		}
	}
	exponent := end < len(data) && data[end]|0x20 == 'e'
	if exponent {
		if end++; end < len(data) && (data[end] == '+' || data[end] == '-') {
			end++
		}
		end = scanDigits(data, end)
	}
	if end == Refused || (exponent || end-at > maxDigits) && checkSize(data[at:end]) != nil {
		return Refused, false
	}
	return end, whole && !exponent
}

func scanDigits(data []byte, at int) int {
	end := at
	for end < len(data) && data[end]-'0' < 10 {
		end++
	}
	if end == at {
		return Refused
	}
	return end
}

func scanWord(data []byte, at int, word string) int {
	if end := at + len(word); end <= len(data) && string(data[at:end]) == word {
		return end
	}
	return Refused
}

// Enter passes over the bracket that opens an array or an object, which depth others enclose. With more, next is the
// start of its first item or member. Otherwise it is the end of the whole, or Refused.
func Enter(data []byte, at, depth int) (next int, more bool) {
	closer := data[at] + 2 // of [ and of {
	switch at = SkipSpace(data, at+1); {
	case at == len(data) || depth >= MaxDepth:
		return Refused, false
	case data[at] == closer:
		return at + 1, false
	}
	return at, true
}

// Next goes on from the end of an item or a member, which may be Refused, and answers as Enter does.
func Next(data []byte, at int, closer byte) (next int, more bool) {
	if at == Refused {
		return Refused, false
	}
	switch at = SkipSpace(data, at); {
	case at == len(data):
	case data[at] == ',':
		if at = SkipSpace(data, at+1); at < len(data) {
			return at, true
		}
	case data[at] == closer:
		return at + 1, false
	}
	return Refused, false
}

// ScanName reads a member's name and its colon, and gives the start of its value.
func ScanName(data []byte, at int) (name []byte, value int) {
	if data[at] != '"' {
		return nil, Refused
	}
	end, plain := ScanString(data, at)
	if end == Refused {
		return nil, Refused
	}
	colon := SkipSpace(data, end)
	if value = SkipSpace(data, colon+1); value >= len(data) || data[colon] != ':' {
		return nil, Refused
	}
	if !plain {
		return unescape(data[at:end]), value
	}
	return data[at+1 : end-1], value
}

// Skip passes over any value, which depth arrays and objects enclose.
func Skip(data []byte, at, depth int) (end int) {
	var more bool
	switch data[at] {
	case '"':
		end, _ = ScanString(data, at)
	case '{':
		for end, more = Enter(data, at, depth); more; {
			if _, at = ScanName(data, end); at == Refused {
				return Refused
			}
			end, more = Next(data, Skip(data, at, depth+1), '}')
		}
	case '[':
		for end, more = Enter(data, at, depth); more; {
			end, more = Next(data, Skip(data, end, depth+1), ']')
		}
	case 't':
		return scanWord(data, at, "true")
	case 'f':
		return scanWord(data, at, "false")
	case 'n':
		return scanWord(data, at, "null")
	default:
		end, _ = ScanNumber(data, at)
	}
	return end
}

// Member gives the start of the value that the object at the offset has under a name, or Refused if there is none.
func Member(data []byte, at int, name string) int {
	found := Refused
	for next, more := Enter(data, at, 0); more; {
		own, value := ScanName(data, next)
		if value == Refused {
			return Refused
		}
		if string(own) == name {
			found = value
		}
		next, more = Next(data, Skip(data, value, 0), '}')
	}
	return found
}
