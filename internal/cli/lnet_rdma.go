package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// lnetProgram is `heddle lnet` with rdma-core. A program that can load a library is
// linked dynamically, which heddle itself is not.
const lnetProgram = "heddle-lnet"

type (
	openRDMA    = func() (rdma.Stack, error)
	openRDMAKey struct{}
)

// LNetMain is Main for lnetProgram, whose arguments are those that follow "heddle lnet".
func LNetMain(argv []string, open func() (rdma.Stack, error)) int {
	root := &cobra.Command{Use: "heddle", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(lnetCommand())
	root.SetContext(context.WithValue(context.Background(), openRDMAKey{}, sync.OnceValues(open)))
	return execute(root, append([]string{"lnet"}, argv[1:]...))
}

// rdma returns what opens the adapters. If one of the NIDs needs them and this is not
// lnetProgram, the process becomes that one, and rdma returns only if it could not.
func (f *lnetFlags) rdma(cmd *cobra.Command, nids []lnet.NID) openRDMA {
	if open, ok := cmd.Context().Value(openRDMAKey{}).(openRDMA); ok {
		return open
	}
	if !slices.ContainsFunc(nids, func(nid lnet.NID) bool { return nid.Net.Type == lnet.O2IB }) {
		return nil
	}
	err := fmt.Errorf("%w; it is in heddle's packages, or run: go install github.com/heddle-fabric/heddle/cmd/...@latest", f.becomeLNetProgram())
	return func() (rdma.Stack, error) { return nil, err }
}

func (f *lnetFlags) becomeLNetProgram() error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find %s: %w", lnetProgram, err)
	}
	path := filepath.Join(filepath.Dir(self), lnetProgram)
	args := slices.DeleteFunc(slices.Clone(os.Args[slices.Index(os.Args, "lnet")+1:]), func(arg string) bool { return arg == "--" })
	if f.export != "" {
		args = slices.Concat(args, []string{"--import="}, lnetWords(f.imported))
	}
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, append([]string{path}, args...), os.Environ()))
}
