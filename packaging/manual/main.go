// Manual writes heddle's man pages and shell completions into a folder.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/heddle-fabric/heddle/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	dir, root := os.Args[1], cli.Commands()
	root.DisableAutoGenTag = true
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "man"), 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "heddle", Manual: "heddle manual"}, filepath.Join(dir, "man")),
		root.GenBashCompletionFileV2(filepath.Join(dir, "completion.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "completion.zsh")),
		root.GenFishCompletionFile(filepath.Join(dir, "completion.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}
