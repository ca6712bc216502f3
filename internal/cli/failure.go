package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/heddle-fabric/heddle/internal/api"
)

// A failure is why a command has no report, as --json prints it.
type failure struct {
	Error  string     `json:"error"`
	Kind   string     `json:"kind"`
	Status exitStatus `json:"exit_status"`
}

// classify takes every error from before a command has started for a mistake in its usage.
func classify(err error, started bool) failure {
	switch {
	case !started || errors.As(err, new(usageError)):
		return failure{err.Error(), "usage", exitUsage}
	case errors.As(err, new(api.Unreachable)):
		return failure{err.Error(), "unreachable", exitUnreachable}
	}
	return failure{err.Error(), "failed", exitFault}
}

func (f failure) print(command string, asJSON bool, out, errOut io.Writer) {
	fmt.Fprintf(errOut, "%s: %s\n", command, f.Error)
	if f.Status == exitUsage {
		fmt.Fprintf(errOut, "Run '%s --help' for usage.\n", command)
	}
	if asJSON {
		_ = printJSON(out, f) // standard error has it too
	}
}

// asksForJSON looks at the words themselves, since the flags may be what is wrong.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}
