package repro

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/secret"
)

// While a word is put together, shell code stands between two of these. No argument of a command can hold one.
const code = "\x00"

func expansion(format string, args ...any) string { return code + fmt.Sprintf(format, args...) + code }

// quote makes one shell word of text, in which nothing is expanded.
func quote(text string) string { return shellWord(strings.ReplaceAll(text, code, "")) }

// shellWord quotes text, but for its shell code.
func shellWord(text string) string {
	var out strings.Builder
	for i, part := range strings.Split(text, code) {
		if i%2 == 1 {
			out.WriteString(`"` + part + `"`)
		} else if part != "" {
			out.WriteString("'" + literal(part) + "'")
		}
	}
	return cmp.Or(out.String(), "''")
}

// literal is text for single quotes. What a terminal would act on, or JSON could not store, is left to printf.
func literal(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\'':
			out.WriteString(`'\''`)
		case r == utf8.RuneError, escape.Acts(r) && r != '\n' && r != '\t':
			fmt.Fprintf(&out, `'"$(printf '%s')"'`, octal(text[:size]))
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// octal is a format by which printf writes the text.
func octal(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&out, `\%03o`, b)
	}
	return out.String()
}

// curl gives the arguments that make a step's request.
func (w *writer) curl(s *step) string {
	r := s.Request
	method := "-X " + escape.ShellWord(r.Method) // a contract may name its own
	if r.Method == http.MethodHead {
		method = "--head"
	}
	parts := []string{method + " " + w.address(s)}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if !slices.Contains([]string{"Content-Length", "Accept-Encoding", "User-Agent"}, name) {
			parts = append(parts, w.header(s, name, strings.Join(r.Header[name], ", ")))
		}
	}
	if bytes.Contains(s.Sent, []byte(code)) {
		parts = append(parts, fmt.Sprintf(`--data-binary "@$(file %d '%s')"`, s.number, octal(w.Secrets.Mask(string(s.Sent)))))
	} else if len(s.Sent) > 0 {
		parts = append(parts, "--data-raw "+w.body(s))
	}
	return strings.Join(parts, " \\\n  ")
}

// input is the shell code for a value that came from a reply, or else the text as it stands. A short one counts only
// under the name of an id.
func (s *step) input(function, name, value, text string) string {
	if v := s.resumesFrom; v != nil && v.value == value && resumeInput.MatchString(name) {
		return expansion(`$(%s "$%s")`, function, v.name)
	}
	if !isOpaque(value) && !resource.IsID(name) {
		return text
	}
	for _, v := range slices.Backward(s.uses) {
		if v.path != "" && v.value == value && v != s.resumesFrom {
			return expansion(`$(%s "$%s")`, function, v.name)
		}
	}
	return text
}

func (w *writer) address(s *step) string {
	whole := *s.Request.URL
	whole.RawQuery = ""
	path, onTarget := strings.CutPrefix(whole.String(), w.Target)
	segments := strings.Split(path, "/")
	for i := range segments {
		if v := s.inPath[len(segments)-1-i]; v != nil {
			segments[i] = expansion(`$(uri "$%s")`, v.name)
		}
	}
	address := strings.Join(segments, "/")
	if query := s.Request.URL.RawQuery; query != "" {
		pairs := strings.Split(query, "&")
		for i, pair := range pairs {
			if name, text, hasValue := strings.Cut(pair, "="); hasValue {
				value, _ := url.QueryUnescape(text) // as above
				pairs[i] = name + "=" + s.input("uri", name, value, text)
			}
		}
		address += "?" + strings.Join(pairs, "&")
	}
	if onTarget {
		address = expansion("$target") + address
	}
	return w.word(s, address, `$(uri "$%s")`, "query")
}

func (w *writer) header(s *step, name, value string) string {
	if value == "" {
		return "-H " + quote(name+";") // "Name:" would tell curl to leave it out
	}
	masked := w.Secrets.MaskHeader(name, w.Secrets.Mask(value))
	hidden := strings.Contains(masked, secret.Unnamed) || name == "Cookie" && masked == value
	if text := s.input("line", name, value, value); text != value || !hidden {
		return "-H " + w.word(s, name+": "+text, "$%s", name)
	}
	scheme, credential, hasScheme := strings.Cut(value, " ")
	pair, _ := base64.StdEncoding.DecodeString(credential) // one that is not Basic has no pair
	user, password, isPair := strings.Cut(string(pair), ":")
	switch {
	case strings.Contains(value, "wrong-c"):
		return "-H " + w.word(s, name+": "+strings.Replace(masked, secret.Unnamed, "wrong-credentials", 1), "$%s", name)
	case scheme == "Basic" && isPair && password == "": // the user is then the key
		return "--user " + w.credential(s, user, "user") + ":"
	case scheme == "Basic" && isPair:
		return "--user " + w.word(s, user+":", "$%s", "user") + w.credential(s, password, "password")
	case hasScheme && strings.HasSuffix(name, "Authorization"):
		return "-H " + quote(name+": "+scheme+" ") + w.credential(s, credential, "token")
	}
	return "-H " + quote(name+": ") + w.credential(s, value, name)
}

// perCaller is the end of a token that config makes anew for each caller.
var perCaller = regexp.MustCompile(`[:._-]c[0-9a-f]{20}$`)

// credential is a shell word that reads a secret from the environment.
func (w *writer) credential(s *step, value, kind string) string {
	own := perCaller.FindString(value)
	value = strings.TrimSuffix(value, own)
	if masked := w.Secrets.Mask(value); maskedSecret.FindString(masked) == masked && masked != secret.Unnamed {
		return w.word(s, value, "$%s", kind) + strings.TrimSuffix(w.madeUp(s, own), "''")
	}
	return shellWord(expansion("$%s", w.variableFor(s, value, kind))) + strings.TrimSuffix(w.madeUp(s, own), "''")
}

// variableFor names a secret that came from no variable, after the identity that sends it.
func (w *writer) variableFor(s *step, value, kind string) string {
	if known := w.secrets[kind+value]; known != "" && value != "" {
		return known
	}
	identity := "hook"
	if s.Exchange != nil {
		identity = s.Exchange.Identity
	}
	if value != "" && slices.ContainsFunc(slices.Collect(maps.Values(w.Owner)), func(own []string) bool { return strings.HasSuffix(perCaller.ReplaceAllString(own[0], ""), value) }) {
		identity = config.Owner
	}
	name := Variable(identity, kind)
	if w.secrets == nil {
		w.secrets = map[string]string{}
	}
	w.secrets[kind+value] = name
	w.need(name, fmt.Sprintf("the %s of %s", kind, identity))
	return name
}

// Variable is the name under which a script reads an identity's secret that the config took from no variable.
func Variable(identity, kind string) string {
	if identity == config.Owner {
		identity = ""
	}
	return strings.ToUpper(strings.Join(regexp.MustCompile(`[[:alnum:]]+`).FindAllString("conform "+identity+" "+kind, -1), "_"))
}

func (w *writer) body(s *step) string {
	text := string(s.Sent)
	for _, l := range leavesOf(decoded(s.Sent), nil) {
		function, member := "json", ""
		if _, isText := l.value.(string); !isText {
			function = "number"
		}
		if !isOpaque(l.text()) {
			member = jqText(l.key()) + ":"
		}
		if carried := s.input(function, l.key(), l.text(), ""); carried != "" {
			text = strings.ReplaceAll(text, member+jqText(l.value), member+carried)
		}
	}
	return w.word(s, text, "$%s", "secret")
}

func (w *writer) command(s *step) string {
	words := make([]string, len(s.Command))
	for i, text := range s.Command {
		for _, v := range s.uses {
			if v.path != "" && isOpaque(v.value) {
				// Inside a longer argument, which a program may parse, only letters and digits are let through.
				text = strings.ReplaceAll(text, v.value, expansion(map[bool]string{true: "$%s", false: `$(uri "$%s")`}[text == v.value], v.name))
			}
		}
		words[i] = w.word(s, text, "$%s", "secret")
	}
	return strings.Join(words, " ")
}

var maskedSecret = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)

// word makes a shell word of text, with each secret read from the environment by the given code.
func (w *writer) word(s *step, text, read, kind string) string {
	return w.madeUp(s, maskedSecret.ReplaceAllStringFunc(w.Secrets.Mask(text), func(mask string) string {
		name := mask[2 : len(mask)-1]
		switch {
		case strings.Contains(text, mask): // a server's text must not get to name a variable
			return mask
		case mask == secret.Unnamed:
			name = w.variableFor(s, "", kind)
		default:
			w.need(name, "what it was when conform ran")
		}
		return expansion(read, name)
	}))
}

// madeUp makes a shell word of masked text, with new values for those that conform made up.
func (w *writer) madeUp(s *step, text string) string {
	for _, v := range s.uses {
		if v.shape != "" {
			text = strings.ReplaceAll(text, v.value, expansion("$%s", v.name))
		}
	}
	return shellWord(text)
}
