package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// printTable times the wanted rows, and prints each as a line of a Markdown table.
func printTable(w io.Writer, s *server, wanted *regexp.Regexp) error {
	fmt.Fprintf(w, "%s, Redis %s, %d cores; medians of %d rounds of %v. Pairs are rediskit / peer.\n\n",
		runtime.Version(), s.admins[0].InfoMap(ctx, "server").Item("Server", "redis_version"), runtime.NumCPU(), *rounds, *roundTime)
	fmt.Fprintln(w, "| Work | Goroutines | Best peer | Calls/s | Ratio | Target | p50 | p99 | Allocations | Redis CPU |")
	fmt.Fprintln(w, "|---|--:|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range rows {
		for _, goroutines := range slices.Sorted(maps.Keys(r.targets)) {
			if !wanted.MatchString(fmt.Sprintf("%s @%d", r.work, goroutines)) {
				continue
			}
			timings, err := measure(s, r, goroutines)
			if err != nil {
				return err
			}
			printRow(w, r, goroutines, timings)
		}
	}
	return nil
}

func printRow(w io.Writer, r row, goroutines int, timings []timing) {
	ours, peers := timings[0], timings[min(1, len(timings)-1):]
	peer := slices.MaxFunc(peers, func(a, b timing) int { return cmp.Compare(a.perSecond, b.perSecond) })
	ratio, target := ours.perSecond/peer.perSecond, ""
	if want := r.targets[goroutines]; want > 0 {
		if target = fmt.Sprintf("%.2g×", want); ratio < want {
			target += " missed"
		}
	}
	fmt.Fprintf(w, "| %s | %d | %s | %s / %s | **%.2f×** | %s | %s / %s | %s / %s | %.1f / %.1f | %s / %s |\n",
		r.work, goroutines, peer.side, rate(ours.perSecond), rate(peer.perSecond), ratio, target,
		brief(ours.p50), brief(peer.p50), brief(ours.p99), brief(peer.p99), ours.allocs, peer.allocs,
		brief(ours.redisCPU), brief(peer.redisCPU))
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
