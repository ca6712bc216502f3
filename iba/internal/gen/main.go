// Gen writes x_gen.go beside each file x.go of package iba that declares a
// layout. It fails on a gap or an overlap between fields.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// A writer collects the code of one file.
type writer struct {
	bytes.Buffer
	layouts map[string]*layout
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

// generate returns the generated files of the package in dir, by path.
func generate(dir string) (map[string][]byte, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	byName, byFile := map[string]*layout{}, map[string][]*layout{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_gen.go") || strings.HasSuffix(path, "_test.go") {
			continue
		}
		layouts, err := readLayouts(path)
		if err != nil {
			return nil, err
		}
		for _, l := range layouts {
			byName[l.name], byFile[path] = l, layouts
		}
	}
	files := map[string][]byte{}
	for path, layouts := range byFile {
		w := &writer{layouts: byName}
		w.line("// Code generated from %s by go generate. DO NOT EDIT.\n\npackage iba\n\nimport \"fmt\"", filepath.Base(path))
		for _, l := range layouts {
			if err := w.codec(l); err != nil {
				return nil, fmt.Errorf("%s: %s.%w", path, l.name, err)
			}
			if l.record {
				w.matcher(l)
			}
		}
		files[strings.TrimSuffix(path, ".go")+"_gen.go"], err = format.Source(w.Bytes())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return files, nil
}
