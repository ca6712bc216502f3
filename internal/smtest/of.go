package smtest

import (
	"sync"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// Of starts the simulator on a fabric that the test has built or edited.
func Of(t testing.TB, f *fabric.Fabric, opts sim.Options) *Subnet {
	s := &Subnet{Network: sim.New(f, opts), Plan: f, t: t}
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(t.Context()) }) // it always returns nil
	t.Cleanup(running.Wait)
	return s
}
