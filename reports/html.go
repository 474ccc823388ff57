package reports

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

var (
	//go:embed html/*.html
	templates embed.FS
	//go:embed html/report.css
	styleSheet string
	//go:embed html/report.js
	script string
)

type page struct {
	opening
	Verdict    results.Verdict
	Parts      []digest
	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

func writeHTML(w io.Writer, f *results.File) error {
	t, err := template.New("page.html").Funcs(template.FuncMap{
		"outcomeWord": outcomeWord, "heldWord": heldWord, "count": count, "join": strings.Join,
		"figure": figure, "grouped": grouped, "duration": duration, "percentage": percentage, "capacityAnswer": capacityAnswer, "capacityFacts": capacityFacts,
		"seconds":  func(s float64) string { return duration(1000 * s) },
		"evidence": evidence, "curl": curl, "byRule": byRule, "matrix": matrixOf, "pairNames": pairNames, "armNames": armNames,
		"loadCharts": loadCharts, "loadCaveats": loadCaveats, "loadFacts": loadFacts, "capacityCharts": capacityCharts, "curveTable": curveTable,
		"callOf": callOf, "howOften": howOften, "reproLine": reproLine, "timeline": timeline, "differences": differences, "figureRow": figureRow, "comparisonCharts": comparisonCharts,
		"alone": func(c results.Check) cause { return cause{Check: c} },
	}).ParseFS(templates, "html/*.html")
	if err != nil {
		return err
	}
	// The page's policy lets this one script run, so that markup could do nothing even if it got in.
	code := escape.Block(script)
	hash := sha256.Sum256([]byte(code))
	var text strings.Builder
	all := parts(f)
	err = t.Execute(&text, page{
		opening: openingOf(f, all), Verdict: f.Verdict, Parts: all,
		Style: template.CSS(styleSheet), Script: template.JS(code), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
	if err == nil {
		// The template escapes markup, but not the characters that reorder or hide text.
		_, err = io.WriteString(w, escape.Block(text.String()))
	}
	return err
}

// maxIndented keeps deep nesting from turning a short reply into a long page.
const maxIndented = 16 << 10

type exchange struct {
	results.Exchange
	Path string
}

func evidence(c results.Check) []exchange {
	exchanges := mapped(c.Evidence, func(e results.Exchange) exchange {
		_, rest, _ := strings.Cut(e.URL, "://")
		_, path, _ := strings.Cut(rest, "/")
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(e.ReplyBody), "", "  ") == nil && indented.Len() < maxIndented {
			e.ReplyBody = indented.String()
		}
		return exchange{Exchange: e, Path: "/" + path}
	})
	if slices.ContainsFunc(exchanges, func(e exchange) bool { return e.Culprit }) {
		return exchanges
	}
	for i := len(exchanges) - 1; i >= 0; i-- { // older results mark none
		if e := &exchanges[i]; c.Request == e.Method+" "+e.Path {
			e.Culprit = true
			break
		}
	}
	return exchanges
}

func byRule(checks []results.Check) []group[results.Check] {
	return groupBy(checks, func(c results.Check) string {
		rule, _, _ := strings.Cut(c.ID, "/")
		return rule
	})
}
