package validate

import "github.com/conform/conform/internal/text/jsonvalue"

// plainlyFits recognises the usual spellings of a format without allocating. The library judges all others.
func plainlyFits(format string, text []byte) bool {
	switch format {
	case "uuid":
		return hasForm(text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")
	case "date":
		return isPlainDate(text)
	case "date-time":
		return len(text) >= 20 && isPlainDate(text[:10]) && isPlainTime(text[10:])
	}
	return false
}

// hasForm takes each 0 of the form for a digit, and each x for a hexadecimal one.
func hasForm(text []byte, form string) bool {
	if len(text) != len(form) {
		return false
	}
	for i, c := range text {
		switch form[i] {
		case '0':
			if c-'0' > 9 {
				return false
			}
		case 'x':
			if !jsonvalue.IsHex(c) {
				return false
			}
		default:
			if c != form[i] {
				return false
			}
		}
	}
	return true
}

func twoDigits(text []byte) int { return int(text[0]-'0')*10 + int(text[1]-'0') }

// isPlainDate leaves out the 29th of February.
func isPlainDate(text []byte) bool {
	if !hasForm(text, "0000-00-00") {
		return false
	}
	month, day := twoDigits(text[5:]), twoDigits(text[8:])
	return month >= 1 && month <= 12 && day >= 1 && day <= [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
}

// isPlainTime takes the rest of a date-time, from its T. It leaves out leap seconds.
func isPlainTime(text []byte) bool {
	if !hasForm(text[:9], "T00:00:00") || twoDigits(text[1:]) > 23 || twoDigits(text[4:]) > 59 || twoDigits(text[7:]) > 59 {
		return false
	}
	zone := text[9:]
	if len(zone) > 1 && zone[0] == '.' && zone[1]-'0' <= 9 {
		zone = zone[1:]
		for len(zone) > 0 && zone[0]-'0' <= 9 {
			zone = zone[1:]
		}
	}
	return string(zone) == "Z" || (hasForm(zone, "+00:00") || hasForm(zone, "-00:00")) && twoDigits(zone[1:]) <= 23 && twoDigits(zone[4:]) <= 59
}
