package main

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/verify"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	querySpan = 600 * time.Millisecond
	tableSpan = 150 * time.Millisecond
)

func measureSA(over transport) func(*trial) {
	return func(t *trial) {
		lab := t.hostLab()
		m := t.bringUp(lab.Lab, launch{side: t.side, transport: over})
		c := t.newSAClient(lab, len(t.hosts)-1)
		queries, random := make([]mad.Packet, 1<<14), t.random()
		for i := range queries {
			queries[i] = c.pathQuery(c.host, random.IntN(len(t.hosts)))
		}
		idle := m.cpu()
		answered, took := t.pump(c.stream, queries, inFlight, querySpan)
		t.record("paths", perSecond, answered/took)
		t.record("CPU for a path", seconds, (m.cpu()-idle)/answered)
		t.measureTable("table of nodes", c, c.allNodesQuery(), over)
		t.measureTable("table of one host's paths", c, c.allPathsQuery(), over)

		const groups = 500
		var joins []membership
		for host := range t.hosts {
			joins = append(joins, membership{host, broadcastGroup}, membership{host, 1 + random.Uint32N(groups)})
		}
		t.measureJoins(lab, m, joins)
		if t.side == heddle && over == overIBSim {
			m.Stop()
			t.recordFor(limit, "paths", perSecond, t.echoRate(lab, c, queries))
		}
	}
}

// measureTable times a GetTable. Over ibsim's protocol the manager builds the
// whole table, and then only its first MAD travels.
func (t *trial) measureTable(name string, c *saClient, query mad.Packet, over transport) {
	reply, err := roundTrip(c.stream, query)
	t.check(err)
	var h iba.SAHeader
	t.check(h.Decode(reply))
	if size := len(reply) - iba.SAHeaderSize; over == overUmad && size < max(1, 8*int(h.AttributeOffset))*len(t.hosts) {
		t.Fatalf("the %s has only %d bytes", name, size)
	}
	answered, took := t.pump(c.stream, []mad.Packet{query}, 1, tableSpan)
	t.record(name, seconds, took/answered)
}

// echoRate puts a program in the manager's place that returns each query as its answer.
func (t *trial) echoRate(lab hostedLab, c *saClient, queries []mad.Packet) float64 {
	port := t.dial(lab.Lab, 0)
	t.check(port.SetIsSM(true))
	stream := t.keepOpen(port)
	go func() {
		for batch, err := stream.Recv(); err == nil; batch, err = stream.Recv() {
			batch = slices.DeleteFunc(batch, func(p mad.Packet) bool { return p.QP == 0 })
			for _, p := range batch {
				p.Data[methodOffset] = byte(iba.MethodGetResp)
			}
			stream.Send(batch) // Recv reports any failure
		}
	}()
	answered, took := t.pump(c.stream, queries, inFlight, querySpan)
	return answered / took
}

const methodOffset = 3

func measureGroups(t *trial) {
	const groups, membersEach = 10000, 4
	lab := t.hostLab()
	m := t.bringUp(lab.Lab, launch{side: t.side})
	var joins []membership
	for group, random := uint32(1), t.random(); group <= groups; group++ {
		for range membersEach {
			joins = append(joins, membership{random.IntN(len(t.hosts)), group})
		}
	}
	t.measureJoins(lab, m, joins)
	t.record("peak memory", bytesUsed, m.peakMemory())
}

type membership struct {
	host  int
	group uint32
}

// measureJoins times joins, each sent by its own host, up to the last write to a switch.
func (t *trial) measureJoins(lab hostedLab, m *manager, joins []membership) {
	clients, requests := make([]*saClient, len(t.hosts)), make([]mad.Packet, len(joins))
	for i, j := range joins {
		if clients[j.host] == nil {
			clients[j.host] = t.newSAClient(lab, j.host)
		}
		requests[i] = clients[j.host].join(j.group)
	}
	writes, sent, idle, began := t.watchWrites(lab, iba.AttrMFT), lab.network.Stats().SMPs, m.cpu(), time.Now()
	members := t.exchangeJoins(clients, joins, requests)
	ended := time.Now()
	m.awaitRest(2 * briefLull)
	if written := writes(); len(written) > 0 && written[len(written)-1].at.After(ended) {
		ended = written[len(written)-1].at
	}
	cpu := m.cpu() - idle
	t.judgeGroups(lab, members)
	t.record("joins: time", seconds, ended.Sub(began).Seconds())
	t.record("joins: CPU", seconds, cpu)
	t.record("joins: SMPs", count, float64(lab.network.Stats().SMPs-sent))
}

// exchangeJoins returns the hosts that were given each MLID.
func (t *trial) exchangeJoins(clients []*saClient, joins []membership, requests []mad.Packet) map[iba.LID][]int {
	members, open := map[iba.LID][]int{}, make([]int, len(clients))
	collect := func(host int) {
		for open[host] > 0 {
			replies, err := receive(clients[host].stream)
			t.check(err)
			for _, reply := range replies {
				var record iba.MCMemberRecord
				t.check(record.Decode(reply.Data[iba.SAHeaderSize:]))
				members[record.MLID], open[host] = append(members[record.MLID], host), open[host]-1
			}
		}
	}
	for i, j := range joins {
		if i >= inFlight {
			collect(joins[i-inFlight].host)
		}
		t.check(clients[j.host].stream.Send(requests[i : i+1]))
		open[j.host]++
	}
	for host := range clients {
		collect(host)
	}
	return members
}

// judgeGroups ends the trial unless, in some of the groups, a packet would reach each member once.
func (t *trial) judgeGroups(lab hostedLab, members map[iba.LID][]int) {
	judged := 0
	for mlid, hosts := range members {
		if slices.Min(hosts) == slices.Max(hosts) {
			continue // a lone member needs no tree
		}
		exits := fabric.Exits{}
		for sw := range t.fabric.Switches() {
			for _, port := range lab.network.MulticastExits(sw, mlid) {
				set := exits[sw]
				set.Add(port)
				exits[sw] = set
			}
		}
		t.check(verify.MulticastTree(t.fabric, exits))
		reached := map[fabric.PortRef]bool{}
		for port := range verify.Receivers(t.fabric, exits) {
			reached[port] = true
		}
		if i := slices.IndexFunc(hosts, func(host int) bool { return !reached[t.hosts[host]] }); i >= 0 {
			t.Fatalf("MLID %#x does not reach %s", uint16(mlid), t.hostName(hosts[i]))
		}
		judged++
		if judged == 100 {
			return
		}
	}
}
