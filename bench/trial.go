package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A trial is one side's turn at one scenario. It is a testkit.T, so whatever it
// starts ends with it, and a failure ends only the trial.
type trial struct {
	*subject
	scenario string
	side     side
	hasPeer  bool   // on this fabric
	peerName string // of the figures that the peer records next
	work     workload
	results  *results

	ctx      context.Context
	cleanups []func()
	failed   atomic.Bool
}

// run gives the measurement a goroutine, which a failure ends.
func (t *trial) run(measure func(*trial)) {
	ctx, cancel := context.WithCancel(context.Background())
	t.ctx = ctx
	done := make(chan struct{})
	go func() {
		defer close(done)
		measure(t)
	}()
	<-done
	cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	debug.FreeOSMemory() // the next trial must not pay for this one's garbage
}

// record notes one of the side's figures.
func (t *trial) record(name string, u unit, value float64) { t.recordFor(t.side, name, u, value) }

func (t *trial) recordFor(s side, name string, u unit, value float64) {
	f := t.results.figure(t.scenario, t.spec, name)
	f.hosts, f.unit, f.samples[s] = len(t.hosts), u, append(f.samples[s], value)
	if s == peer {
		f.peerName = t.peerName
	}
}

func (t *trial) String() string {
	return fmt.Sprintf("%s on %s, seed %d, %s", t.scenario, t.spec, t.seed, [...]string{heddle: "heddle", peer: "peer"}[t.side])
}

func (t *trial) Helper()                  {}
func (t *trial) Context() context.Context { return t.ctx }
func (t *trial) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }
func (t *trial) Failed() bool             { return t.failed.Load() }
func (t *trial) Fatal(args ...any)        { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *trial) TempDir() string {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (t *trial) Fatalf(format string, args ...any) {
	t.failed.Store(true)
	t.results.fail(t.String(), fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (t *trial) Skipf(format string, args ...any) {
	t.Logf("left out: "+format, args...)
	runtime.Goexit()
}

func (t *trial) Logf(format string, args ...any) {
	log.Printf("%v: %s", t, fmt.Sprintf(format, args...))
}

func check(t testkit.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}
