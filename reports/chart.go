package reports

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// ink is the name of a colour in the style sheet.
type ink string

// inks gives each a stand-in colour to draw with. The SVG gets the variable, and so follows dark mode and print.
func inks() map[ink]color.RGBA {
	colors := map[ink]color.RGBA{}
	for i, name := range []ink{"soft", "line", "pass", "fail", "error", "known", "accent"} {
		colors[name] = color.RGBA{B: uint8(i + 1), A: 255}
	}
	return colors
}

type chart struct {
	Title, Unit string
	Traces      []trace
	x           string
	least       float64     // the y axis reaches this far, so that a count is not marked in fractions
	ticks       plot.Ticker // on the x axis, if not the usual ones
}

type trace struct {
	Name   string
	Ink    ink
	Dashed bool
	Loose  bool          // points with no line
	pieces []plotter.XYs // the line is broken between them
}

// Up to this many points, each is marked.
const maxMarked = 20

// SVG draws the chart. Its title and legend are the page's to write.
func (c chart) SVG() (template.HTML, error) {
	colors := inks()
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text = c.x
	p.X.Tick.Marker, p.Y.Tick.Marker = roundTicks{}, roundTicks{}
	if c.ticks != nil {
		p.X.Tick.Marker = c.ticks
	}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 13.5}
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = face, face
		axis.Label.TextStyle.Color, axis.Tick.Label.Color = colors["soft"], colors["soft"]
		axis.Width, axis.Tick.Width, axis.Label.Padding = 0, 0, 4
	}
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: colors["line"], Width: 1}})
	for _, t := range c.Traces {
		if err := t.addTo(p, colors[t.Ink]); err != nil {
			return "", fmt.Errorf("draw %q: %w", c.Title, err)
		}
	}
	p.X.Min, p.Y.Min = 0, 0
	top := max(p.Y.Max*1.02, c.least, 0.01)
	p.X.Max, p.Y.Max = max(p.X.Max, 1), math.Ceil(top/roundStep(top))*roundStep(top)

	canvas := vgsvg.New(480, 230)
	p.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -6))
	var out strings.Builder
	if _, err := canvas.WriteTo(&out); err != nil {
		return "", err
	}
	_, body, _ := strings.Cut(out.String(), "<g ") // past the prologue, which has no place inside a page
	for name, standIn := range colors {
		body = strings.ReplaceAll(body, fmt.Sprintf("#0000%02X", standIn.B), "var(--"+string(name)+")")
	}
	// Only numbers and this package's own labels are drawn.
	return template.HTML(`<svg viewBox="0 0 480 230" role="img" aria-label="` + template.HTMLEscapeString(c.Title) + `"><g ` + body), nil
}

func (t trace) addTo(p *plot.Plot, shade color.Color) error {
	for _, piece := range t.pieces {
		line, points, err := plotter.NewLinePoints(piece)
		if err != nil {
			return err
		}
		line.Color, line.Width = shade, 1.8
		points.GlyphStyle = draw.GlyphStyle{Color: shade, Radius: 2.2, Shape: draw.CircleGlyph{}}
		switch {
		case len(piece) == 0:
		case t.Loose:
			points.Radius = 4
			p.Add(points)
		case t.Dashed && len(piece) > 1:
			line.Dashes, line.Width = []vg.Length{5, 4}, 1.4
			p.Add(line)
		case len(piece) <= maxMarked:
			p.Add(line, points)
		default:
			p.Add(line)
		}
	}
	return nil
}

// roundStep is 1, 2 or 5 times a power of ten, and reaches end in six steps at most.
func roundStep(end float64) float64 {
	step := 0.001
	for i := 0; end/step > 6.000001; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	return step
}

// roundTicks marks an axis that starts at 0.
type roundTicks struct{}

func (roundTicks) Ticks(_, end float64) []plot.Tick {
	step := roundStep(end)
	var ticks []plot.Tick
	for i := 0.0; i*step <= end*1.000001; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: figure(i * step)})
	}
	return ticks
}
