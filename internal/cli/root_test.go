package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestWrongUsageIsFoundBeforeAnythingRuns(t *testing.T) {
	for line, want := range map[string]string{
		"route":                 "usage: heddle route FABRIC",
		"path H-0":              "usage: heddle path FROM TO",
		"status now":            "usage: heddle status",
		"sim stop":              `unknown command "stop"`,
		"sm -p 99":              "--priority: 99 is not between 0 and 15",
		"sm -k 0x5ec2e75ec2e7z": "--smkey: the value is not a number",
	} {
		root, started := rootCommand(), false
		markStart(root, &started)
		root.SetArgs(strings.Fields(line))
		root.SetOut(io.Discard)
		if err := root.Execute(); started || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "5ec2") {
			t.Errorf("heddle %s: started %v, with error %v; want %q", line, started, err, want)
		}
	}
}

func TestEveryCommandSaysWhatItDoesAndChecksItsArguments(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Short == "" || cmd.Runnable() && cmd.Args == nil && !strings.Contains(cmd.Use, "...") {
			t.Errorf("%s lacks a description or a check of its arguments", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(rootCommand())
}

// Its output is installed as a script, so the help must not pass for one.
func TestCompletionForAnUnknownShellIsWrongUsage(t *testing.T) {
	for shell, want := range map[string]exitStatus{"bash": 0, "tcsh": exitUsage} {
		root := rootCommand()
		root.SetOut(io.Discard)
		if got := execute(root, []string{"completion", shell}); got != int(want) {
			t.Errorf("heddle completion %s: status %d, want %d", shell, got, want)
		}
	}
}
