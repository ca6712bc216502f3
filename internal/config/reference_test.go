package config

import (
	goflag "flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

var update = goflag.Bool("update", false, "rewrite the tables in docs/options.md")

const generatedMark = "<!-- The rest comes from the declarations: go test ./internal/config -update -->\n"

func code(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "` `") + "`"
}

func reference() string {
	var b strings.Builder
	section := ""
	for _, opt := range Declared() {
		if opt.Section != section {
			section = opt.Section
			fmt.Fprintf(&b, "\n## %s\n\n| Key | Flag | Default | Meaning |\n|---|---|---|---|\n", section)
		}
		var flags []string
		for _, name := range opt.Flags {
			flags = append(flags, dashed(name))
		}
		value, help := strings.TrimSpace(opt.text(defaults())+" "+opt.tag.Get("unit")), opt.Help
		if value == unsetText || len(opt.Keys) == 0 {
			value = ""
		}
		for _, mark := range [][2]string{{"restart", " †"}, {"own", " ‡"}} {
			if opt.Is(mark[0]) {
				help += mark[1]
			}
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", code(opt.Keys...), code(flags...), value, help)
	}
	for reason, title := range []string{Moot: "Accepted, with no meaning here", Lacking: "Accepted, but not supported", Refused: "Refused when on"} {
		fmt.Fprintf(&b, "\n## %s\n\n| About | Keys and flags |\n|---|---|\n", title)
		for _, family := range ForeignOptions {
			var words []string
			for _, k := range family.keys() {
				words = append(words, k.pattern)
				for _, name := range k.flags {
					words = append(words, dashed(name))
				}
			}
			if family.Reason == Reason(reason) {
				fmt.Fprintf(&b, "| %s | %s |\n", family.About, code(words...))
			}
		}
	}
	return b.String()
}

func TestTheManualListsEveryOption(t *testing.T) {
	path := filepath.Join(testkit.Root(t), "docs", "options.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, tables, _ := strings.Cut(string(page), generatedMark)
	if *update {
		if err := os.WriteFile(path, []byte(introduction+generatedMark+reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(tables, reference()); diff != "" {
		t.Errorf("docs/options.md is out of date; run this test with -update:\n%s", diff)
	}
}

// An option that nothing reads would be accepted in silence. It belongs in ForeignOptions instead.
func TestEveryOptionIsRead(t *testing.T) {
	selected := map[string]bool{}
	err := filepath.WalkDir(filepath.Join(testkit.Root(t), "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				selected[selector.Sel.Name] = true
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, opt := range Declared() {
		if field := reflect.TypeFor[Options]().FieldByIndex(opt.index); !selected[field.Name] {
			t.Errorf("nothing reads %s (%s)", opt.Name(), field.Name)
		}
	}
}
