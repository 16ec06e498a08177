package main

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeSpan     = regexp.MustCompile("`[^`]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	for _, p := range listedPages(t) {
		prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(p.text, ""), "")
		for _, link := range relativeLink.FindAllStringSubmatch(prose, -1) {
			target, anchor := p.path, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(p.path), link[1])
			}
			if _, err := os.Stat(filepath.Join(repoRoot, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, target)
			} else if anchor != "" && !slices.Contains(anchors(readRepoFile(t, target)), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", p.path, anchor, target)
			}
		}
	}
}

// anchors spells a page's headings as GitHub does.
func anchors(text string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}
