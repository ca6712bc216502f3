package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/cli"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A page is one Markdown file.
type page struct {
	name   string              // from the root of the tree
	prose  string              // what is outside the fenced blocks
	blocks map[string][]string // by language
}

var (
	fenced  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```\n")
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link    = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]*))?\)`)
	code    = regexp.MustCompile("`([^`\n]+)`")
)

func readPages(t *testing.T) map[string]page {
	tree, pages := os.DirFS(testkit.Root(t)), map[string]page{}
	top, _ := fs.Glob(tree, "*.md")
	docs, _ := fs.Glob(tree, "docs/*.md")
	tasks, _ := fs.Glob(tree, "docs/tasks/*.md")
	for _, name := range slices.Concat(top, docs, tasks) {
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			t.Fatal(err)
		}
		p := page{name: name, prose: fenced.ReplaceAllString(string(text), ""), blocks: map[string][]string{}}
		for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
			p.blocks[block[1]] = append(p.blocks[block[1]], block[2])
		}
		pages[name] = p
	}
	if len(top) == 0 || len(docs) == 0 {
		t.Fatal("the manual is missing")
	}
	return pages
}

// commands are the lines of the page's shell blocks, without comments.
func (p page) commands() (lines []string) {
	for line := range strings.Lines(strings.Join(p.blocks["sh"], "")) {
		line, _, _ = strings.Cut(" "+line, " #")
		if strings.TrimSpace(line) != "" {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func (p page) hasAnchor(anchor string) bool {
	punctuation := regexp.MustCompile(`[^\w -]`)
	return slices.ContainsFunc(heading.FindAllStringSubmatch(p.prose, -1), func(title []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
	})
}

func exists(t *testing.T, name string) bool {
	_, err := fs.Stat(os.DirFS(testkit.Root(t)), name)
	return err == nil
}

func TestLinksLeadSomewhereAndTheReadmeToEveryPage(t *testing.T) {
	pages := readPages(t)
	for _, p := range pages {
		for _, found := range link.FindAllStringSubmatch(p.prose, -1) {
			target := p.name
			if found[1] != "" {
				target = path.Join(path.Dir(p.name), found[1])
			}
			if !strings.Contains(found[1], "://") && (!exists(t, target) || found[2] != "" && !pages[target].hasAnchor(found[2])) {
				t.Errorf("%s: the link %s leads nowhere", p.name, found[0][1:])
			}
		}
		if p.name != "README.md" && !strings.Contains(pages["README.md"].prose, "]("+p.name) {
			t.Errorf("the README has no link to %s", p.name)
		}
	}
}

func TestSourceFilesThatAreNamedExist(t *testing.T) {
	source := regexp.MustCompile(`^(bench|cmd|docs|iba|internal|lnet|mad|packaging|test|\.ci)/[a-z_0-9/-]+(\.(go|md|sh|yml|json))?$`)
	for _, p := range readPages(t) {
		for _, found := range code.FindAllStringSubmatch(p.prose, -1) {
			if source.MatchString(found[1]) && !exists(t, path.Clean(found[1])) {
				t.Errorf("%s: there is no %s", p.name, found[1])
			}
		}
	}
}

// This covers the commands that need hardware too, and those in running text.
func TestCommandsAndFlagsThatAreNamedExist(t *testing.T) {
	invocation := regexp.MustCompile(`(?:^|sudo |-- )heddle ((?:[^|>&;-]|-[^-]|--\w)*)`)
	for _, p := range readPages(t) {
		lines := p.commands()
		for _, found := range code.FindAllStringSubmatch(p.prose, -1) {
			lines = append(lines, found[1])
		}
		for _, line := range lines {
			for _, found := range invocation.FindAllStringSubmatch(line, -1) {
				root := cli.Commands()
				root.InitDefaultCompletionCmd()
				cmd, words, err := root.Find(strings.Fields(found[1]))
				if err != nil {
					t.Errorf("%s: %s: %v", p.name, line, err)
					continue
				}
				cmd.InitDefaultHelpFlag()
				cmd.InitDefaultVersionFlag()
				for _, word := range words {
					flag, _, _ := strings.Cut(word, "=")
					if long, ok := strings.CutPrefix(flag, "--"); ok && cmd.Flags().Lookup(long) == nil ||
						!ok && len(flag) > 1 && flag[0] == '-' && cmd.Flags().ShorthandLookup(flag[1:2]) == nil {
						t.Errorf("%s: %s has no flag %s", p.name, cmd.CommandPath(), flag)
					}
				}
			}
		}
	}
}
