package main

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
)

const smpSpan = 250 * time.Millisecond

func measureSimulator(t *trial) {
	var lab *testkit.Lab
	if t.side == heddle {
		lab = t.startServe()
	} else {
		lab = testkit.StartIBSim(t, t.topologyFile())
	}
	t.peerName = "ibsim"
	t.record("start", seconds, time.Since(lab.Started).Seconds())

	requests, stream := t.portQueries(), t.keepOpen(t.dial(lab, 0))
	for _, window := range []int{1, inFlight} {
		name := fmt.Sprintf("SMPs, %d in flight", window)
		answered, took := t.pump(stream, requests, window, smpSpan)
		t.record(name, perSecond, answered/took)
		if t.side == heddle {
			t.recordFor(limit, name, perSecond, t.socketRate(lab.Name, window))
		}
	}

	m := t.startManager(lab, launch{side: heddle})
	m.WaitFor("SUBNET UP")
	t.record("heddle's bring-up", seconds, time.Since(m.Started).Seconds())
	t.record("peak memory", bytesUsed, t.meter(lab.Process).peakMemory())
}

// portQueries ask for the PortInfo of hosts all over the fabric, by directed routes from the first.
func (t *trial) portQueries() (requests []mad.Packet) {
	f, paths := t.fabric.Clone(), new(smp.Paths)
	f.Origin = t.hosts[0]
	paths.Reconsider()
	paths.Refresh(f)
	for _, host := range t.hosts {
		if path, ok := paths.To(f, host); ok {
			var request iba.SMP
			request.Address(iba.MethodGet, iba.AttrPortInfo, uint32(host.Num), string(path))
			requests = append(requests, mad.Packet{Address: mad.Address{LID: iba.PermissiveLID}, Data: request.Append(nil)})
		}
	}
	return requests
}
