// Heddle is an InfiniBand fabric manager.
package main

import (
	"os"

	"github.com/heddle-fabric/heddle/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
