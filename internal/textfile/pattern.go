package textfile

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression at its first use. Doing that at start would cost each command a fifth of its time.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
