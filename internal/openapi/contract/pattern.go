package contract

import (
	"time"

	"github.com/dlclark/regexp2/v2"
)

// MatchTimeout bounds one match, since ECMA-262 patterns backtrack.
const MatchTimeout = 2 * time.Second

// CompilePattern compiles an ECMA-262 pattern: in Unicode mode, or in the laxer old mode where that refuses it.
func CompilePattern(pattern string) (*regexp2.Regexp, error) {
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		if re, err = regexp2.Compile(pattern, regexp2.ECMAScript); err != nil {
			return nil, err
		}
	}
	re.MatchTimeout = MatchTimeout
	return re, nil
}
