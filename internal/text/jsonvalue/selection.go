package jsonvalue

// Selection names the parts of a value that are wanted. The zero value wants only its type, or a scalar's value.
type Selection struct {
	Whole   bool
	Members map[string]*Selection
	// Items is what is wanted of each item of an array. An object that is asked for its items is wanted whole.
	Items *Selection
}

// Member gives the selection for a member, and adds it if need be.
func (s *Selection) Member(name string) *Selection {
	if s.Members == nil {
		s.Members = map[string]*Selection{}
	}
	if s.Members[name] == nil {
		s.Members[name] = &Selection{}
	}
	return s.Members[name]
}

// Item gives the selection for each item, and adds it if need be.
func (s *Selection) Item() *Selection {
	if s.Items == nil {
		s.Items = &Selection{}
	}
	return s.Items
}

// Decode gives the selected parts of a text that the package's Decode would take.
func (s *Selection) Decode(data []byte) any {
	v, _ := s.decode(data, SkipSpace(data, 0))
	return v
}

func (s *Selection) decode(data []byte, at int) (v any, end int) {
	var more bool
	switch first := data[at]; {
	case s.Whole, first == '{' && s.Items != nil:
		return DecodeAt(data, at, 0)
	case first == '{':
		members := make(map[string]any, len(s.Members))
		for end, more = Enter(data, at, 0); more; end, more = Next(data, end, '}') {
			name, start := ScanName(data, end)
			if wanted := s.Members[string(name)]; wanted != nil {
				members[string(name)], end = wanted.decode(data, start)
			} else {
				end = skipValid(data, start)
			}
		}
		return members, end
	case first == '[':
		items := []any{}
		for end, more = Enter(data, at, 0); more; end, more = Next(data, end, ']') {
			var item any
			if s.Items.wantsMore() {
				item, end = s.Items.decode(data, end)
			} else if first := data[end]; first == '{' || first == '[' {
				item, end = unread{}, skipValid(data, end)
			} else {
				item, end = scalar(data, end)
			}
			items = append(items, item)
		}
		return items, end
	}
	return scalar(data, at)
}

// unread stands for an item of which nothing is wanted.
type unread struct{}

func (s *Selection) wantsMore() bool {
	return s != nil && (s.Whole || s.Members != nil || s.Items != nil)
}

// skipValid is Skip for text that is known to be JSON, in which only brackets and strings need be seen.
func skipValid(data []byte, at int) int {
	if first := data[at]; first != '{' && first != '[' {
		return Skip(data, at, 0)
	}
	for depth := 0; ; {
		switch data[at] {
		case '"':
			at, _ = ScanString(data, at)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
		at++
	}
}
