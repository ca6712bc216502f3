package main

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	querySpan = 600 * time.Millisecond
	tableSpan = 150 * time.Millisecond
)

func measureSA(over transport) func(*trial) {
	return func(t *trial) {
		lab := hostRig(t)
		m := lab.bringUp(launch{side: t.side, transport: over})
		c := newSAClient(lab, len(t.hosts)-1)
		queries, random := make([]mad.Packet, 1<<14), t.random()
		for i := range queries {
			queries[i] = c.pathQuery(c.host, random.IntN(len(t.hosts)))
		}
		idle := m.cpu()
		answered, took := pump(t, c.stream, queries, inFlight, querySpan)
		t.record("paths", perSecond, answered/took)
		t.record("CPU for a path", seconds, (m.cpu()-idle)/answered)
		measureTable(t, "table of nodes", c, c.allNodesQuery(), over)
		measureTable(t, "table of one host's paths", c, c.allPathsQuery(), over)

		const groups = 500
		var joins []membership
		for host := range t.hosts {
			joins = append(joins, membership{host, broadcastGroup}, membership{host, 1 + random.Uint32N(groups)})
		}
		measureJoins(t, lab, m, joins)
		if t.side == heddle && over == overIBSim {
			m.Stop()
			t.recordFor(limit, "paths", perSecond, echoRate(lab.rig, c, queries))
		}
	}
}

// measureTable times a GetTable. Over ibsim's protocol the manager builds the
// whole table, and then only its first MAD travels.
func measureTable(t *trial, name string, c *saClient, query mad.Packet, over transport) {
	reply, err := roundTrip(c.stream, query)
	check(t, err)
	var h iba.SAHeader
	check(t, h.Decode(reply))
	if size := len(reply) - iba.SAHeaderSize; over == overUmad && size < max(1, 8*int(h.AttributeOffset))*len(t.hosts) {
		t.Fatalf("the %s has only %d bytes", name, size)
	}
	answered, took := pump(t, c.stream, []mad.Packet{query}, 1, tableSpan)
	t.record(name, seconds, took/answered)
}

// echoRate puts a program in the manager's place that returns each query as its answer.
func echoRate(lab rig, c *saClient, queries []mad.Packet) float64 {
	port := lab.dial(0)
	check(lab.t, port.SetIsSM(true))
	stream := keepOpen(lab.t, port)
	go func() {
		for batch, err := stream.Recv(); err == nil; batch, err = stream.Recv() {
			batch = slices.DeleteFunc(batch, func(p mad.Packet) bool { return p.QP == 0 })
			for _, p := range batch {
				p.Data[methodOffset] = byte(iba.MethodGetResp)
			}
			stream.Send(batch) // Recv reports any failure
		}
	}()
	answered, took := pump(lab.t, c.stream, queries, inFlight, querySpan)
	return answered / took
}

const methodOffset = 3
