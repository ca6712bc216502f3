// Package cli is heddle's command line. It parses arguments, wires the other
// packages together and prints; it decides nothing about a fabric.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
)

// exitStatus ends the program with that status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	// exitFault says that the command failed, or reported a fault.
	exitFault exitStatus = 1
	exitUsage exitStatus = 2
	// exitUnreachable says that no manager answered, so nothing is known of the fabric.
	exitUnreachable exitStatus = 3
)

// usageError is a mistake on the command line that a command finds by itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command line in argv and returns the exit status.
func Main(argv []string) int {
	args := argv[1:]
	if filepath.Base(argv[0]) == "opensm" {
		args = append([]string{"sm"}, args...)
	}
	return execute(rootCommand(args...), args)
}

func execute(root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.InitDefaultCompletionCmd(args...) // cobra would add it too late for markStart
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	failed := classify(err, started)
	failed.print(cmd.CommandPath(), asksForJSON(args), os.Stdout, os.Stderr)
	return int(failed.Status)
}

// rootCommand has every command that args may lead to.
func rootCommand(args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:           "heddle",
		Short:         "An InfiniBand fabric manager",
		Example:       "  heddle sm --simulate fattree:648    # try it, without hardware or root\n  heddle doctor                       # in another terminal",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Declaring OpenSM's options takes longer than the manager does to answer most questions.
	questions := operatorCommands()
	if len(args) == 0 || !slices.ContainsFunc(questions, func(cmd *cobra.Command) bool { return cmd.Name() == args[0] }) {
		addGroup(root, "Manage a subnet", smCommand(), checkCommand(), keygenCommand())
		addGroup(root, "Observe a subnet", watchCommand(), diffCommand())
	}
	addGroup(root, "Ask or tell a running manager", questions...)
	addGroup(root, "Work without a fabric", routeCommand(), simCommand())
	root.AddCommand(lnetCommand(), versionCommand())
	return root
}

// addGroup adds commands under a heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// markStart tells cobra's own complaints, which are all about usage, from a
// command's. It also makes an unknown word after a group of commands an error.
func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		explainArgs(cmd)
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		markStart(sub, started)
	}
}

// explainArgs replaces cobra's "accepts 1 arg(s), received 0" with what is wanted.
func explainArgs(cmd *cobra.Command) {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) != nil {
				return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
			}
			return nil
		}
	}
}

// untilInterrupted returns a context that ends on SIGINT or SIGTERM.
func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}

// printJSON is the output of every --json flag.
func printJSON(w io.Writer, v any) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(v)
}
