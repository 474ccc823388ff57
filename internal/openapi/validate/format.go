package validate

import "encoding/binary"

// plainlyFits recognises the usual spellings of a format without allocating. The library judges all others.
func plainlyFits(format string, text []byte) bool {
	switch format {
	case "uuid":
		return len(text) == 36 && isPlainUUID((*[36]byte)(text))
	case "date":
		return isPlainDate(text)
	case "date-time":
		return len(text) >= 20 && isPlainDate(text[:10]) && isPlainTime(text[10:])
	}
	return false
}

// Each of these has a value in all eight bytes of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// between sets the high bit of each ASCII byte of a word that is in a range.
func between(word, least, most uint64) uint64 {
	return (word + ones*(0x80-least)) &^ (word + ones*(0x7f-most))
}

func allHex(word uint64) bool {
	return (between(word, '0', '9')|between(word|ones*0x20, 'a', 'f'))&^word&highs == highs
}

func isPlainUUID(text *[36]byte) bool {
	pair := func(a, b int) uint64 {
		return uint64(binary.LittleEndian.Uint32(text[a:]))<<32 | uint64(binary.LittleEndian.Uint32(text[b:]))
	}
	return text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' &&
		allHex(pair(0, 4)) && allHex(pair(9, 14)) && allHex(pair(19, 24)) && allHex(pair(28, 32))
}

// twoDigits gives 100 for anything else.
func twoDigits(text []byte) int {
	tens, units := text[0]-'0', text[1]-'0'
	if tens > 9 || units > 9 {
		return 100
	}
	return int(tens)*10 + int(units)
}

// isPlainDate leaves out the 29th of February.
func isPlainDate(text []byte) bool {
	if len(text) != 10 || text[4] != '-' || text[7] != '-' || twoDigits(text) > 99 || twoDigits(text[2:]) > 99 {
		return false
	}
	month, day := twoDigits(text[5:]), twoDigits(text[8:])
	return month >= 1 && month <= 12 && day >= 1 && day <= int([...]byte{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1])
}

func isHourAndMinute(text []byte) bool {
	return twoDigits(text) <= 23 && text[2] == ':' && twoDigits(text[3:]) <= 59
}

// isPlainTime takes the rest of a date-time, from its T. It leaves out leap seconds.
func isPlainTime(text []byte) bool {
	if text[0] != 'T' || !isHourAndMinute(text[1:]) || text[6] != ':' || twoDigits(text[7:]) > 59 {
		return false
	}
	zone := text[9:]
	if len(zone) > 1 && zone[0] == '.' && zone[1]-'0' <= 9 {
		zone = zone[1:]
		for len(zone) > 0 && zone[0]-'0' <= 9 {
			zone = zone[1:]
		}
	}
	return string(zone) == "Z" || len(zone) == 6 && (zone[0] == '+' || zone[0] == '-') && isHourAndMinute(zone[1:])
}
