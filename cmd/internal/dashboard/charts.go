package dashboard

import (
	"fmt"
	"math"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/wap"
)

func round(x float64) float64 { return protocol.Round(x, 10) }

type point struct{ X, Y float64 }

// A mark is a point with its words.
type mark struct {
	point
	Label, Anchor string
	Radius        float64
}

func polyline(points []point) string {
	var text strings.Builder
	for _, p := range points {
		fmt.Fprintf(&text, "%v,%v ", p.X, p.Y)
	}
	return text.String()
}

// A series is some values, in the order of their X.
type series struct {
	Name   string
	values []point
}

// thinned keeps a series' ends, and few enough of the rest to draw.
func (s series) thinned() series {
	const most = 120
	if len(s.values) <= most {
		return s
	}
	kept := make([]point, most)
	for i := range kept {
		kept[i] = s.values[i*(len(s.values)-1)/(most-1)]
	}
	return series{s.Name, kept}
}

type line struct {
	Name, Points string
	Dots         []mark
}

// A chart is lines on two axes, in the coordinates of its SVG.
type chart struct {
	Title, Diagonal string
	Width, Height   float64
	Lines           []line
	XTicks, YTicks  []mark

	from, to point
}

const chartLeft, chartRight, chartTop, chartBottom = 46, 16, 10, 24

func (c *chart) place(p point) point {
	return point{
		round(chartLeft + (c.Width-chartLeft-chartRight)*(p.X-c.from.X)/(c.to.X-c.from.X)),
		round(c.Height - chartBottom - (c.Height-chartTop-chartBottom)*(p.Y-c.from.Y)/(c.to.Y-c.from.Y)),
	}
}

// Right is where its grid ends.
func (c *chart) Right() float64 { return c.Width - chartRight }

func (c *chart) tickY(label func(float64) string) {
	for i := range 5 {
		y := c.to.Y * float64(i) / 4
		c.YTicks = append(c.YTicks, mark{point: c.place(point{c.from.X, y}), Label: label(y)})
	}
}

// An axis says how values are written, and for Y whether they are shares, which go up to 1.
type axis struct {
	label   func(float64) string
	isShare bool
}

var (
	shares = axis{func(y float64) string { return fmt.Sprintf("%.0f%%", 100*y) }, true}
	scores = axis{protocol.TwoDecimals, true}
	counts = axis{label: func(y float64) string {
		if y >= 10_000 {
			return fmt.Sprintf("%.0fk", y/1000)
		}
		return fmt.Sprintf("%.4g", y)
	}}
)

// lineChart is for series whose X are whole numbers.
func lineChart(title string, x, y axis, all ...series) *chart {
	c := &chart{Title: title, Width: 480, Height: 200, from: point{math.Inf(1), 0}, to: point{math.Inf(-1), 1}}
	for _, s := range all {
		for _, p := range s.values {
			c.from.X, c.to = min(c.from.X, p.X), point{max(c.to.X, p.X), max(c.to.Y, p.Y)}
		}
	}
	if math.IsInf(c.from.X, 0) {
		return nil
	} else if !y.isShare {
		unit := math.Pow(10, max(math.Floor(math.Log10(c.to.Y/4)), 0))
		c.to.Y = 4 * unit * math.Ceil(c.to.Y/4/unit)
	}
	last := c.to.X
	c.to.X = max(last, c.from.X+1)
	c.tickY(y.label)
	for at, step := c.from.X, max(math.Ceil((last-c.from.X)/4), 1); at <= last; at += step {
		c.XTicks = append(c.XTicks, mark{point: c.place(point{at, 0}), Label: x.label(at)})
	}
	for _, s := range all {
		l, points := line{Name: s.Name}, []point{}
		for _, p := range s.thinned().values {
			if points = append(points, c.place(p)); len(s.values) <= 30 {
				l.Dots = append(l.Dots, mark{point: c.place(p), Label: x.label(p.X) + ": " + y.label(p.Y), Radius: 2.5})
			}
		}
		l.Points = polyline(points)
		c.Lines = append(c.Lines, l)
	}
	return c
}

// reliabilityDiagram sets what was said against what happened. A dot's area follows its count.
func reliabilityDiagram(calibration wap.Calibration) *chart {
	c := &chart{Title: "How often it happened, by the chance that was stated", Width: 340, Height: 290, to: point{1, 1}}
	c.Diagonal = polyline([]point{c.place(c.from), c.place(c.to)})
	c.tickY(shares.label)
	for i := range 5 {
		c.XTicks = append(c.XTicks, mark{point: c.place(point{float64(i) / 4, 0}), Label: shares.label(float64(i) / 4)})
	}
	l, points := line{}, []point{}
	for _, bin := range calibration.Reliability {
		at := c.place(point{bin.Probability, bin.Frequency})
		points, l.Dots = append(points, at), append(l.Dots, mark{
			point: at, Radius: round(2.5 + 9*math.Sqrt(float64(bin.Count)/float64(calibration.Count))),
			Label: fmt.Sprintf("said %s, happened %s, of %d", shares.label(bin.Probability), shares.label(bin.Frequency), bin.Count),
		})
	}
	l.Points = polyline(points)
	c.Lines = []line{l}
	return c
}

// A radar is some scores around a centre at 0,0.
type radar struct {
	Rings        []string
	Shape        string
	Spokes, Dots []mark
}

func radarOf(all reputation.Scores) (r radar) {
	const radius = 88
	at := func(i int, share float64) point {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(all)))
		return point{round(radius * share * sin), round(-radius * share * cos)}
	}
	ring := func(share func(i int) float64) string {
		points := make([]point, len(all))
		for i := range all {
			points[i] = at(i, share(i))
		}
		return polyline(points)
	}
	for _, share := range []float64{0.25, 0.5, 0.75, 1} {
		r.Rings = append(r.Rings, ring(func(int) float64 { return share }))
	}
	r.Shape = ring(func(i int) float64 { return all[i].Value })
	for i, s := range all {
		spoke := mark{point: at(i, 1), Label: clipped(20, s.Name), Anchor: "middle"}
		if spoke.X > 1 {
			spoke.Anchor = "start"
		} else if spoke.X < -1 {
			spoke.Anchor = "end"
		}
		r.Spokes, r.Dots = append(r.Spokes, spoke), append(r.Dots, mark{point: at(i, s.Value), Label: s.Name + ": " + scores.label(s.Value)})
	}
	return r
}

// Beyond is where a spoke's label goes.
func (m mark) Beyond() point { return point{round(m.X * 1.1), round(m.Y*1.13 + 4)} }
