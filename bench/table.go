package main

import (
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// printTable times the wanted rows, and prints each as a line of a Markdown table.
func printTable(w io.Writer, s *server, wanted *regexp.Regexp) (results []result, err error) {
	fmt.Fprintf(w, "%s, Redis %s, %d cores; medians of %d rounds of %v. Pairs are rediskit / peer.\n\n",
		runtime.Version(), s.admins[0].InfoMap(ctx, "server").Item("Server", "redis_version"), runtime.NumCPU(), *rounds, *roundTime)
	fmt.Fprintln(w, "| Work | Goroutines | Best peer | Ratio | Target | Calls/s | p50 | p99 | Allocations | Redis CPU |")
	fmt.Fprintln(w, "|---|--:|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, row := range rows {
		for _, goroutines := range row.goroutines() {
			if !wanted.MatchString(fmt.Sprintf("%s @%d", row.work, goroutines)) {
				continue
			}
			r, err := measure(s, row, goroutines)
			if err != nil {
				return nil, err
			}
			results = append(results, r)
			fmt.Fprintf(w, "| %s | %d | %s | %s | %s | %s |\n", r.work, goroutines, r.peer.side, times(r.ratio), r.target(), r.details())
		}
	}
	return results, nil
}

// summarize gives each row one line, with its ratios and the details of its last result.
func summarize(results []result) []byte {
	table := []byte("| Work | Best peer | 1 | 8 | 64 | Calls/s | p50 | p99 | Allocations | Redis CPU |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	ratios := make([]string, len(usual))
	for i, r := range results {
		cell := times(r.ratio)
		if r.missed() {
			cell = fmt.Sprintf("*%s* (%.2g)", cell, r.targets[r.goroutines])
		}
		if ratios[slices.Index(usual, r.goroutines)] = cell; i+1 == len(results) || results[i+1].work != r.work {
			table = fmt.Appendf(table, "| %s | %s | %s | %s |\n", r.work, r.peer.side, strings.Join(ratios, " | "), r.details())
			clear(ratios)
		}
	}
	return table
}

func (r result) target() string {
	want := r.targets[r.goroutines]
	switch {
	case want == 0:
		return ""
	case r.missed():
		return fmt.Sprintf("%.2g× missed", want)
	}
	return fmt.Sprintf("%.2g×", want)
}

func (r result) details() string {
	return fmt.Sprintf("%s / %s | %s / %s | %s / %s | %.1f / %.1f | %s / %s",
		rate(r.ours.perSecond), rate(r.peer.perSecond), brief(r.ours.p50), brief(r.peer.p50), brief(r.ours.p99), brief(r.peer.p99),
		r.ours.allocs, r.peer.allocs, brief(r.ours.redisCPU), brief(r.peer.redisCPU))
}

func times(ratio float64) string {
	if ratio < 10 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.0f×", ratio)
}

func rate(perSecond float64) string {
	switch {
	case perSecond >= 999_500:
		return fmt.Sprintf("%.3gM", perSecond/1e6)
	case perSecond >= 999.5:
		return fmt.Sprintf("%.3gk", perSecond/1e3)
	}
	return fmt.Sprintf("%.3g", perSecond)
}

// brief rounds to two digits.
func brief(d time.Duration) string {
	unit := time.Nanosecond
	for d >= 100*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}
