package main

import (
	"io"
	"regexp"
	"strings"

	"github.com/conform/conform/internal/text/secret"
)

var (
	quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// wholeHeader has no slash or digit after its colon, as a URL, a path or an address has.
	wholeHeader = regexp.MustCompile(`^[\w-]+:(?:\s+|[^\s/\\\d])\S`)
	headerFlag  = regexp.MustCompile(`^(?:-H|--header=?)`)
)

// unquoted takes Go's own log. net/http quotes there what a peer sent, which may echo a credential.
type unquoted struct{ to io.Writer }

func (u unquoted) Write(line []byte) (int, error) {
	_, err := u.to.Write(quotedText.ReplaceAllLiteral(line, []byte(`"…"`)))
	return len(line), err
}

// withoutStrayHeaders hides, in an error, the words that a mistyped -H left to be taken for arguments.
func withoutStrayHeaders(message string, args []string) string {
	var stray secret.Keeper
	unfinished := false // the last -H had no space in it, so the shell may have split it
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		word := args[i]
		switch flag := headerFlag.FindString(word); {
		case flag == word && flag != "" && i+1 < len(args):
			i++
			unfinished = !strings.Contains(args[i], " ")
		case strings.HasPrefix(word, "-"):
			unfinished = flag != "" && !strings.Contains(word, " ")
		case unfinished, wholeHeader.MatchString(word) && secret.IsCredential(word):
			stray.Add(word, "")
		}
	}
	if masked := stray.Mask(message); masked != message {
		return masked + "\nIf that is part of a header, write it whole, in quotes: -H 'Name: value'"
	}
	return message
}
