package design

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

const module = "github.com/heddle-fabric/heddle/"

// layers go from the top down. A package belongs to the longest entry that it
// lies in, and may import from that entry and from the layers below.
var layers = [][]string{
	{"cmd", "bench", "packaging", "test"},
	{"internal/cli", "internal/smtest", "internal/sa/satest", "internal/doctor/doctortest"},
	{"internal/api"},
	{"internal/sm", "internal/doctor", "internal/watch"},
	{"internal/inspect"},
	{"internal/sa", "internal/perf", "internal/program", "internal/discover", "internal/health"},
	{"internal/history"},
	{"internal/subnet", "internal/smp"},
	{"internal/changes", "internal/flap"},
	{"internal/config"},
	{"internal/plan"},
	{"internal/verify", "internal/dump", "internal/sim"},
	{"internal/fabric", "internal/logging", "internal/event", "internal/web", "internal/trace"},
	{"mad"},
	{"internal/ibsimwire", "internal/lnettool", "internal/agenda", "internal/pace"},
	{"iba", "lnet", "internal/textfile", "internal/outfile", "internal/boltfile", "internal/hostlist", "internal/parallel", "internal/promtext", "internal/wake", "internal/testkit"},
}

// bans are stricter than the layers: the packages in a folder, and what they must not import.
var bans = []struct {
	folder, reason string
	imports        []string
}{
	{"lnet", "it is no part of the subnet manager", []string{"iba", "mad", "internal"}},
	{"internal/plan", "plans are made without I/O", []string{"mad", "internal/sim", "os", "net/http"}},
	{"internal/verify", "it judges without I/O", []string{"mad", "os"}},
	{"internal/sm", "the manager sees the wire only as a mad.Port", []string{"internal/sim", "mad/umad", "mad/ibsim"}},
	{"internal/sa", "the manager sees the wire only as a mad.Port", []string{"mad/umad", "mad/ibsim"}},
	{"internal", "it is for tests", []string{"internal/testkit", "internal/smtest", "internal/sa/satest", "internal/doctor/doctortest"}},
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// place returns a package's entry and its depth, which is -1 if it has none.
func place(pkg string) (entry string, depth int) {
	depth = -1
	for i, layer := range layers {
		for _, folder := range layer {
			if within(pkg, folder) && len(folder) > len(entry) {
				entry, depth = folder, i
			}
		}
	}
	return entry, depth
}

// eachGoFile visits the files of every platform.
func eachGoFile(t *testing.T, visit func(name, text string)) {
	tree := os.DirFS(testkit.Root(t))
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && entry.Name()[0] == '.':
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		visit(name, string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	eachGoFile(t, func(name, text string) {
		if strings.HasSuffix(name, "_test.go") {
			return
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		entry, depth := place(path.Dir(name))
		if depth < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, spec := range file.Imports {
			full, _ := strconv.Unquote(spec.Path.Value)
			imported, ours := strings.CutPrefix(full, module)
			if other, otherDepth := place(imported); ours && other != entry && otherDepth <= depth {
				t.Errorf("%s imports %s, which is not below it", name, imported)
			}
			for _, ban := range bans {
				if within(name, ban.folder) && slices.ContainsFunc(ban.imports, func(banned string) bool { return within(imported, banned) }) {
					t.Errorf("%s imports %s, but %s", name, imported, ban.reason)
				}
			}
			checked++
		}
	})
	if checked == 0 {
		t.Error("no imports were found")
	}
}

func TestFilesAreShort(t *testing.T) {
	const longest = 500
	eachGoFile(t, func(name, text string) {
		if lines := strings.Count(text, "\n"); lines > longest && !strings.HasSuffix(name, "_gen.go") {
			t.Errorf("%s has %d lines: split it by its jobs", name, lines)
		}
	})
}

func TestAnIfOnlyDeclares(t *testing.T) {
	eachGoFile(t, func(name, text string) {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, name, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			statement, ok := node.(*ast.IfStmt)
			if !ok || statement.Init == nil || strings.HasSuffix(name, "_gen.go") {
				continue
			}
			if assignment, ok := statement.Init.(*ast.AssignStmt); !ok || assignment.Tok != token.DEFINE {
				t.Errorf("%s: put what comes before the condition on a line of its own", files.Position(statement.Pos()))
			}
		}
	})
}
