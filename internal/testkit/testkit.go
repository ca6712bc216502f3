// Package testkit runs real programs for tests and benchmarks: the heddle
// binary, ibsim, OpenSM and the diagnostics. Everything it starts works in
// scratch folders, under a socket name of its own, and ends with the test.
package testkit

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// T is the part of testing.TB that the kit needs, so that a program can use it too.
type T interface {
	Helper()
	Context() context.Context
	TempDir() string
	Cleanup(func())
	Failed() bool
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Logf(format string, args ...any)
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Root returns the top folder of the checkout.
func Root(t T) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatalf("finding the checkout: %v", err)
	}
	return root
}

// The binary outlives the test, in one place per user and checkout: no test can
// know that it is the last, and "go build" skips a binary that is up to date.
var buildHeddle = sync.OnceValues(func() (string, error) {
	if binary := os.Getenv("HEDDLE_BINARY"); binary != "" { // for a user who cannot build it
		return binary, nil
	}
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(cache, "heddle-test", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))), "heddle")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/heddle")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return binary, nil
})

// Heddle returns the path of the heddle binary, built once from this checkout. It
// shares the tests' compiled packages, and so is static only with CGO_ENABLED=0.
func Heddle(t T) string {
	t.Helper()
	binary, err := buildHeddle()
	if err != nil {
		t.Fatalf("building heddle: %v", err)
	}
	return binary
}

// Need returns the path of a program, or skips the test. It also looks in
// /usr/sbin, where Debian keeps the InfiniBand tools, off an ordinary user's PATH.
func Need(t T, program string) string {
	t.Helper()
	for _, name := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not installed", program)
	return ""
}

// Shared returns the path of a file in the "shared" folder beside the checkout,
// such as "samples/fabrics/tiny.topo", or skips the test.
func Shared(t T, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no outside test file: %v", err)
	}
	return path
}

// WriteFile puts text in a scratch file and returns its path.
func WriteFile(t T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// SideBySide is for the TestMain of parallel tests that mostly wait for other programs.
// Go would run only one for each core. A -parallel on the command line still counts.
func SideBySide() {
	if err := flag.Set("test.parallel", strconv.Itoa(max(8, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
}
