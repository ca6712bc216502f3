package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sim/serve"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
)

// ibsimHosts is the most that ibsim loads in reasonable time, which grows with the square of the size.
const ibsimHosts = 20000

// startLab runs ibsim, or heddle sim serve on a fabric that is too large for it.
func (t *trial) startLab() *testkit.Lab {
	if len(t.hosts) > ibsimHosts {
		return t.startServe()
	}
	return testkit.StartIBSim(t, t.topologyFile())
}

// startServe lifts the limit on VL15 buffers, as ibsim has none.
func (t *trial) startServe() *testkit.Lab {
	return testkit.StartServe(t, t.topologyFile(), "--vl15-buffers", "0")
}

// A hostedLab is heddle's simulator inside this process, serving a manager in
// another. Unlike ibsim, it tells when each write arrives, lets every host send,
// carries whole tables and has room for 16,383 groups.
type hostedLab struct {
	*testkit.Lab
	network *sim.Network
}

func (t *trial) hostLab() hostedLab {
	// Tuned OpenSM overruns VL15 buffers of a real size, which ibsim does not have either.
	lab := hostedLab{testkit.NewLab(t), sim.New(t.fabric, sim.Options{Seed: t.seed, VL15Buffers: -1, EmptyMulticast: true})}
	sockets, err := serve.Listen(lab.Name, lab.network)
	t.check(err)
	programs, err := standin.Listen(lab.Name)
	t.check(err)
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
func (t *trial) attach(lab hostedLab, host fabric.PortRef) mad.Transport {
	port, err := lab.network.AttachAt(host, sim.AttachOptions{OneStream: true})
	t.check(err)
	return t.keepOpen(port)
}
