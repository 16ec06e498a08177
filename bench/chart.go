package main

import (
	"fmt"
	"html"
	"math"
	"slices"
)

// charted names the rows of the chart, from top to bottom.
var charted = []string{
	"Cache: local hit, small", "Cache: Redis hit, small", "Cache: Redis hit, large", "Cache: miss and fill, against go-redis/cache",
	"Cache: 95% reads, 5% evicting writes", "Limiter: hot key, sliding", "Limiter: 10,000 keys, sliding", "Breaker: closed",
	"Stack: limiter, cache and breaker", "Session: get, small", "Store: script", "Read model: Get", "Write-behind: set=",
}

var barColors = map[int]string{1: "#a6c8e8", 8: "#4f93d0", 64: "#17487a"}

// draw charts the ratios as bars from 1×, on a scale of doublings.
func draw(results []result) []byte {
	const width, top, rowHeight, barHeight, level, doubling = 800, 52, 46, 12, 400, 90
	x := func(ratio float64) float64 { return level + doubling*math.Log2(ratio) }
	bottom := top + rowHeight*len(charted)

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#222">`+"\n", width, bottom+26)
	add := func(format string, args ...any) { svg = fmt.Appendf(svg, format+"\n", args...) }
	add(`<rect width="100%%" height="100%%" fill="#fff"/><text x="12" y="26" font-weight="bold">Calls per second, against the best peer</text>`)
	for i, goroutines := range usual {
		add(`<rect x="%d" y="16" width="12" height="12" fill="%s"/><text x="%d" y="26">%d</text>`, level+90+50*i, barColors[goroutines], level+107+50*i, goroutines)
	}
	add(`<text x="%d" y="26">Goroutines:</text>`, level)
	for ratio := 0.5; ratio <= 16; ratio *= 2 {
		add(`<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%g×</text>`, x(ratio), top-8, bottom-4, bottom+14, ratio)
	}
	for _, r := range results {
		at := slices.Index(charted, r.work)
		if at < 0 {
			continue
		}
		y, end := top+at*rowHeight+slices.Index(usual, r.goroutines)*barHeight, x(r.ratio)
		add(`<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/><text x="%.1f" y="%d" font-size="11">%s</text>`,
			min(end, level), y, math.Abs(end-level), barHeight-1, barColors[r.goroutines], max(end, level)+5, y+barHeight-2, times(r.ratio))
	}
	for i, work := range charted {
		add(`<text x="12" y="%d">%s</text>`, top+i*rowHeight+22, html.EscapeString(work))
	}
	add(`<path d="M%d %dV%d" stroke="#222"/></svg>`, level, top-8, bottom-4)
	return svg
}
