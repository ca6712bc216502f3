package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate("../..")
	if err != nil || len(files) == 0 {
		t.Fatal(len(files), err)
	}
	for path, want := range files {
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run go generate ./iba", path)
		}
	}
}

func TestFaultyLayoutsAreRefused(t *testing.T) {
	for second, want := range map[string]string{
		`B uint8 'iba:"9,7"'`:    "X.B: starts at bit 9, but the field before it ends at 8",
		`B uint8 'iba:"4,4"'`:    "X.B: starts at bit 4",
		`B uint8 'iba:"8,3"'`:    "X ends inside a byte",
		`B bool 'iba:"8,8"'`:     "X.B: 8 bits do not fit",
		`B [3]byte 'iba:"8,48"'`: "X.B: must be 3 whole bytes",
		`B uint8`:                "X.B: no tag",
	} {
		dir := t.TempDir()
		source := strings.ReplaceAll("package iba\ntype X struct {\nA uint8 'iba:\"0,8\"'\n"+second+"\n}", "'", "`")
		if err := os.WriteFile(filepath.Join(dir, "x.go"), []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := generate(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", second, err, want)
		}
	}
}
