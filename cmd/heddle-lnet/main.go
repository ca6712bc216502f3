// Heddle-lnet is `heddle lnet` with rdma-core, which heddle runs for an o2ib NID.
// It is a program of its own so that heddle stays static.
package main

import (
	"os"

	"github.com/heddle-fabric/heddle/internal/cli"
	"github.com/heddle-fabric/heddle/lnet/rdma/verbs"
)

func main() { os.Exit(cli.LNetMain(os.Args, verbs.Open)) }
