package integration

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
)

// markup is what a careless server might put in a reply.
const markup = "\"'></pre></script><img src=missing.png onerror=\"document.title='ran'\"><script>document.title='ran'</script>" +
	"`` [link](missing.html) | \n# heading"

// sampleWithMarkup writes the reports of the format-1 sample, with markup added to each kind of text in it.
func sampleWithMarkup(t *testing.T) *workspace {
	t.Helper()
	quoted, err := json.Marshal(markup)
	require.NoError(t, err)
	text := source(t, "reports/testdata/format-1.json")
	for _, key := range []string{
		"target", "contract_title", "repeat", "reason", "rule", "known_reason", "again", "file",
		"url", "request_body", "reply_body", "Content-Type", "route", "hint", "name", "gave_way",
	} {
		require.Contains(t, text, `"`+key+`": "`)
		text = strings.ReplaceAll(text, `"`+key+`": "`, `"`+key+`": `+strings.TrimSuffix(string(quoted), `"`))
	}
	w := newWorkspace(t)
	w.write("in.json", text)
	w.run(1, "conform", "report", "in.json", "--out", ".")
	return w
}

// tab is a page in headless Chromium, with all that it asked for and complained of.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	requests   []string
	complaints []string
}

func open(t *testing.T, path string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(tool(t, "google-chrome", "chromium", "chromium-browser")),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), // the browser's own services have no business here
		chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	p := &tab{t: t, ctx: ctx}
	require.NoError(t, chromedp.Listen(ctx, p.note))
	p.do(chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()))
	return p
}

func (p *tab) note(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(event.Request.URL, "data:") {
			p.requests = append(p.requests, event.Request.URL)
		}
	case *log.EventEntryAdded:
		p.complaints = append(p.complaints, event.Entry.Text)
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, event.ExceptionDetails.Text)
	case *runtime.EventConsoleAPICalled:
		p.complaints = append(p.complaints, "console."+string(event.Type))
	}
}

func (p *tab) seen() (requests, complaints []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests, p.complaints
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func (p *tab) emulate(media emulation.SetEmulatedMediaParams) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, media)
	require.NoError(p.t, err)
}

func evaluate[T any](p *tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	require.NoError(p.t, err)
	return value
}

// shown is the kind of each item that can be seen.
func (p *tab) shown() []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll("[data-kind]")].filter(e => e.checkVisibility()).map(e => e.dataset.kind)`)
}

func TestHTMLReportInABrowser(t *testing.T) {
	p := open(t, sampleWithMarkup(t).path("report.html"))

	assert.Equal(t, "Does not conform", evaluate[string](p, `document.querySelector("h1").innerText`))
	assert.Equal(t, 6, evaluate[int](p, `[...document.querySelectorAll("svg")].filter(e => e.getBBox().width > 400).length`))

	assert.Equal(t, "Does not conform · conform report", evaluate[string](p, `document.title`))
	assert.Equal(t, 1, evaluate[int](p, `document.querySelectorAll("img, script").length`), "only the report's own script")
	assert.Contains(t, evaluate[string](p, `document.querySelector(".finding").textContent`), markup)

	everything := p.shown()
	p.do(chromedp.Click(chromedp.CSS(`button[value="fail error"]`)))
	assert.Equal(t, []string{"fail", "error"}, p.shown())
	p.do(chromedp.Click(chromedp.CSS(`button[value=""]`)))
	assert.Equal(t, everything, p.shown())
	p.do(chromedp.SendKeys(chromedp.CSS("#search"), "SHAPE/get"))
	assert.Equal(t, []string{"pass"}, p.shown())
	p.do(chromedp.SendKeys(chromedp.CSS("#search"), " zzz"))
	assert.Empty(t, p.shown())
	assert.Contains(t, evaluate[string](p, `document.body.innerText`), "Nothing matches")

	p.do(chromedp.Reload(), chromedp.EmulateViewport(360, 740))
	assert.LessOrEqual(t, evaluate[int](p, `document.documentElement.scrollWidth`), 360, "a phone needs no sideways scrolling")

	const background = `getComputedStyle(document.body).backgroundColor`
	scheme := func(name string) []*emulation.MediaFeature {
		return []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}
	}
	p.emulate(emulation.SetEmulatedMediaParams{Features: scheme("light")})
	light := evaluate[string](p, background)
	p.emulate(emulation.SetEmulatedMediaParams{Features: scheme("dark")})
	assert.NotEqual(t, light, evaluate[string](p, background))
	p.emulate(emulation.SetEmulatedMediaParams{Media: "print", Features: scheme("dark")})
	assert.Equal(t, "rgb(255, 255, 255)", evaluate[string](p, background))

	requests, complaints := p.seen()
	assert.Empty(t, complaints)
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.Regexp(t, `^file:.*/report\.html$`, request)
	}

	// The silence above means something only if a complaint would have been heard.
	evaluate[bool](p, `document.body.insertAdjacentHTML("beforeend", "<img src=missing.png>"), true`)
	assert.Eventually(t, func() bool {
		_, complaints := p.seen()
		return strings.Contains(strings.Join(complaints, "\n"), "Content Security Policy")
	}, 30*time.Second, 10*time.Millisecond)
}

func TestSummaryRendersMarkupAsText(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	var rendered strings.Builder
	require.NoError(t, renderer.Convert([]byte(sampleWithMarkup(t).read("summary.md")), &rendered))
	assert.NotRegexp(t, `<(img|script|a|h1)\b`, rendered.String())
	assert.Contains(t, rendered.String(), "&lt;img src=missing.png")
	assert.Equal(t, 2, strings.Count(rendered.String(), "<table>"), "load and capacity")
}
