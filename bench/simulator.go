package main

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/mad"
)

const smpSpan = 250 * time.Millisecond

func measureSimulator(t *trial) {
	start := startServe
	if t.side == peer {
		start = startIBSim
	}
	lab := start(t)
	t.peerName = "ibsim"
	t.record("start", seconds, time.Since(lab.Started).Seconds())

	requests, stream := portQueries(t.subject), keepOpen(t, lab.dial(0))
	for _, window := range []int{1, inFlight} {
		name := fmt.Sprintf("SMPs, %d in flight", window)
		answered, took := pump(t, stream, requests, window, smpSpan)
		t.record(name, perSecond, answered/took)
		if t.side == heddle {
			t.recordFor(limit, name, perSecond, socketRate(t, lab.Name, window))
		}
	}

	m := lab.startManager(launch{side: heddle})
	m.WaitFor("SUBNET UP")
	t.record("heddle's bring-up", seconds, time.Since(m.Started).Seconds())
	t.record("peak memory", bytesUsed, newMeter(t, lab.Process).peakMemory())
}

// portQueries ask for the PortInfo of hosts all over the fabric, by directed routes from the first.
func portQueries(s *subject) (requests []mad.Packet) {
	f, paths := s.fabric.Clone(), new(smp.Paths)
	f.Origin = s.hosts[0]
	paths.Reconsider()
	paths.Refresh(f)
	for _, host := range s.hosts {
		if path, ok := paths.To(f, host); ok {
			var request iba.SMP
			request.Address(iba.MethodGet, iba.AttrPortInfo, uint32(host.Num), string(path))
			requests = append(requests, mad.Packet{Address: mad.Address{LID: iba.PermissiveLID}, Data: request.Append(nil)})
		}
	}
	return requests
}
