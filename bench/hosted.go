package main

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sim/serve"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
)

// A hostedRig is heddle's simulator inside this process, serving a manager in
// another. Unlike ibsim, it tells when each write arrives, lets every host send,
// carries whole tables and has room for 16,383 groups.
type hostedRig struct {
	rig
	network *sim.Network
}

func hostRig(t *trial) hostedRig {
	// Tuned OpenSM overruns VL15 buffers of a real size, which ibsim does not have either.
	lab := hostedRig{rig{testkit.NewLab(t), t}, sim.New(t.fabric, sim.Options{Seed: t.seed, VL15Buffers: -1, EmptyMulticast: true})}
	sockets, err := serve.Listen(lab.Name, lab.network)
	check(t, err)
	programs, err := standin.Listen(lab.Name)
	check(t, err)
	// The simulator outlasts its clients, whose farewell would otherwise wait for an answer.
	ctx, stop := context.WithCancel(context.Background())
	var servers errgroup.Group
	servers.Go(func() error { return lab.network.Run(ctx) })
	servers.Go(func() error { return sockets.Serve(ctx) })
	servers.Go(func() error { return programs.Serve(ctx, lab.network) })
	t.Cleanup(func() {
		stop()
		if err := servers.Wait(); err != nil {
			t.Logf("the simulator: %v", err)
		}
	})
	return lab
}

// attach opens a host's port until the trial ends.
func (r hostedRig) attach(host fabric.PortRef) mad.Transport {
	port, err := r.network.AttachAt(host, sim.AttachOptions{OneStream: true})
	check(r.t, err)
	return keepOpen(r.t, port)
}

// A write is a block of a forwarding table, and when it arrived.
type write struct {
	at time.Time
	sim.Set
}

// watchWrites has the Sets of an attribute noted until stop is called. The simulator waits for note.
func (r hostedRig) watchWrites(attribute iba.AttributeID, note func(write)) (stop func()) {
	var mu sync.Mutex
	r.network.OnSet(func(set sim.Set) {
		if set.Attribute == attribute && set.Status == 0 {
			mu.Lock()
			defer mu.Unlock()
			note(write{time.Now(), set})
		}
	})
	return func() {
		r.network.OnSet(nil)
		mu.Lock()
		defer mu.Unlock()
		note = func(write) {} // for a call that is already under way
	}
}
