package hotspot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// A heatMap counts writes by period of time, then by range of keys from the lowest.
type heatMap [][]int

// A small sample gets fewer columns, so that chance does not speckle the map.
const (
	minColumns, maxColumns = 8, 48
	heatRows               = 24
	heatPicks              = 2048 // writes that stand for one column
	writesPerCell          = 4
)

func newHeatMap(s stream) heatMap {
	columns := min(max(s.len()/(heatRows*writesPerCell), minColumns), maxColumns, s.len())
	ranges := s.divide(pick(0, s.len(), 8*heatPicks), heatRows)
	starts := func(column int) int { return int(int64(column) * int64(s.len()) / int64(columns)) }
	heat := make(heatMap, columns)
	for c := range heat {
		heat[c], _ = ranges.count(pick(starts(c), starts(c+1), heatPicks))
	}
	return heat
}

// A Panel is one heat map in a picture.
type Panel struct {
	Title  string // cut short after 40 characters
	Report Report // as Check returned it
}

// The layout of a picture, in pixels.
const (
	plotWidth, plotHeight = 336, 216
	plotLeft, plotTop     = 64, 64
	panelWidth            = plotLeft + plotWidth + 24
	pictureHeight         = plotTop + plotHeight + 84
	swatchWidth           = 36
)

// The picture brings its own dark card, so it reads the same on light and dark pages.
const (
	cardColor  = "#161b22"
	edgeColor  = "#57606a"
	titleColor = "#f0f6fc"
	labelColor = "#b1bac4"
)

// shades colours a cell by the percentage of its period's writes that it holds.
// They brighten steadily, so their order survives colour blindness and grey print.
var shades = []struct {
	above int
	color string
}{{0, "#24407a"}, {3, "#2f6296"}, {8, "#b0508c"}, {20, "#f0803c"}, {50, "#ffd84d"}}

var verdictColors = map[Verdict]string{TooFewKeys: labelColor, Spread: "#56d364", Hot: "#ff9b5e"}

// WriteSVG draws the panels side by side, as heat maps of time against key range. Each row holds
// as many keys, so spread writes give an even field and a hotspot gives a bright line.
// The picture needs no script, style sheet or font of its own, and shows no key.
func WriteSVG(w io.Writer, panels ...Panel) error {
	if w == nil || len(panels) == 0 {
		return errors.New("hotspot: nothing to draw; pass a writer and at least one panel")
	}
	var c canvas
	width := panelWidth * len(panels)
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12" fill="%s">`, width, pictureHeight, labelColor)
	c.printf(`<title>Where writes land: time against key range</title>`)
	c.printf(`<rect x="0.5" y="0.5" width="%d" height="%d" rx="8" fill="%s" stroke="%s"/>`, width-1, pictureHeight-1, cardColor, edgeColor)
	for i, p := range panels {
		c.printf(`<g transform="translate(%d %d)">`, i*panelWidth+plotLeft, plotTop)
		c.heading(p)
		c.cells(p.Report.heat)
		c.grid(p.Report.heat)
		c.axes(p.Report.Keys)
		c.printf(`</g>`)
	}
	c.legend(width / 2)
	c.printf(`</svg>`)
	if _, err := c.WriteTo(w); err != nil {
		return fmt.Errorf("hotspot: writing the picture: %w", err)
	}
	return nil
}

type canvas struct{ bytes.Buffer }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) label(x, y int, anchor, text string) {
	c.printf(`<text x="%d" y="%d" text-anchor="%s">%s</text>`, x, y, anchor, text)
}

func (c *canvas) heading(p Panel) {
	var title strings.Builder
	_ = xml.EscapeText(&title, fmt.Appendf(nil, "%.40s", p.Title)) // a Builder cannot fail
	c.printf(`<text y="-34" font-size="15" font-weight="600" fill="%s">%s</text>`, titleColor, title.String())
	detail := "the busiest range takes " + percent(p.Report.Share) + " of the writes"
	if p.Report.Verdict == TooFewKeys {
		detail = "no verdict"
	}
	c.printf(`<text y="-14"><tspan font-weight="600" fill="%s">%s:</tspan> %s</text>`, verdictColors[p.Report.Verdict], p.Report.Verdict, detail)
}

func (c *canvas) cells(heat heatMap) {
	paths := make([]strings.Builder, len(shades))
	for column, counts := range heat {
		left, right := column*plotWidth/len(heat), (column+1)*plotWidth/len(heat)
		total := 0
		for _, count := range counts {
			total += count
		}
		for row := 0; row < len(counts); {
			shade, bottom := shadeOf(counts[row], total), plotHeight-row*plotHeight/len(counts)
			for row < len(counts) && shadeOf(counts[row], total) == shade { // one box for a run of like cells
				row++
			}
			if shade >= 0 {
				fmt.Fprintf(&paths[shade], "M%d %dH%dV%dH%dz", left, bottom, right, plotHeight-row*plotHeight/len(counts), left)
			}
		}
	}
	for i := range paths {
		if paths[i].Len() > 0 {
			c.printf(`<path fill="%s" shape-rendering="crispEdges" d="%s"/>`, shades[i].color, paths[i].String())
		}
	}
}

func (c *canvas) grid(heat heatMap) {
	if len(heat) == 0 {
		return
	}
	var lines strings.Builder
	for column := 1; column < len(heat); column++ {
		fmt.Fprintf(&lines, "M%d.5 0V%d", column*plotWidth/len(heat), plotHeight)
	}
	for row, rows := 1, len(heat[0]); row < rows; row++ {
		fmt.Fprintf(&lines, "M0 %d.5H%d", plotHeight-row*plotHeight/rows, plotWidth)
	}
	c.printf(`<path stroke="%s" stroke-opacity="0.5" d="%s"/>`, cardColor, lines.String())
}

// shadeOf returns an index into shades, or -1 for an empty cell.
func shadeOf(count, total int) int {
	i := len(shades) - 1
	for i >= 0 && 100*count <= shades[i].above*total {
		i--
	}
	return i
}

func (c *canvas) axes(keys int) {
	c.printf(`<rect x="-0.5" y="-0.5" width="%d" height="%d" fill="none" stroke="%s"/>`, plotWidth+1, plotHeight+1, edgeColor)
	c.label(-8, 10, "end", "highest")
	c.label(-8, plotHeight, "end", "lowest")
	c.printf(`<text transform="translate(-14 %d) rotate(-90)" text-anchor="middle" fill="%s">key range</text>`, plotHeight/2, titleColor)
	c.label(0, plotHeight+18, "start", "0")
	c.label(plotWidth, plotHeight+18, "end", fmt.Sprint(keys))
	c.printf(`<text x="%d" y="%d" text-anchor="middle" fill="%s">time (writes so far)</text>`, plotWidth/2, plotHeight+18, titleColor)
}

func (c *canvas) legend(center int) {
	const y = plotTop + plotHeight + 42
	left := center - 10
	c.label(left-10, y+10, "end", "share of a period’s writes")
	for i, shade := range shades {
		x := left + i*swatchWidth
		c.printf(`<rect x="%d" y="%d" width="%d" height="12" fill="%s"/>`, x, y, swatchWidth, shade.color)
		c.label(x, y+27, "middle", fmt.Sprint(shade.above))
	}
	c.label(left+len(shades)*swatchWidth, y+27, "middle", "100%")
}
