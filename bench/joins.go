package main

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
)

func measureGroups(t *trial) {
	const membersEach = 4
	lab := hostRig(t)
	m := lab.bringUp(launch{side: t.side})
	var joins []membership
	for group, random := uint32(1), t.random(); group <= t.work.groups; group++ {
		for range membersEach {
			joins = append(joins, membership{random.IntN(len(t.hosts)), group})
		}
	}
	measureJoins(t, lab, m, joins)
	t.record("peak memory", bytesUsed, m.peakMemory())
}

type membership struct {
	host  int
	group uint32
}

// measureJoins times joins, each sent by its own host, up to the last write to a switch.
func measureJoins(t *trial, lab hostedRig, m *manager, joins []membership) {
	clients, requests := make([]*saClient, len(t.hosts)), make([]mad.Packet, len(joins))
	for i, j := range joins {
		if clients[j.host] == nil {
			clients[j.host] = newSAClient(lab, j.host)
		}
		requests[i] = clients[j.host].join(j.group)
	}
	var lastWrite time.Time // there can be millions, and a list of them would stall the simulator as it grew
	stopWatching := lab.watchWrites(iba.AttrMFT, func(w write) { lastWrite = w.at })
	sent, idle, began := lab.network.Stats().SMPs, m.cpu(), time.Now()
	members := exchangeJoins(t, clients, joins, requests)
	ended := time.Now()
	m.awaitRest(2 * briefLull)
	stopWatching()
	if lastWrite.After(ended) {
		ended = lastWrite
	}
	cpu := m.cpu() - idle
	judgeGroups(t, lab.network, members)
	t.record("joins: time", seconds, ended.Sub(began).Seconds())
	t.record("joins: CPU", seconds, cpu)
	t.record("joins: SMPs", count, float64(lab.network.Stats().SMPs-sent))
}

// exchangeJoins returns the hosts that were given each MLID.
func exchangeJoins(t testkit.T, clients []*saClient, joins []membership, requests []mad.Packet) map[iba.LID][]int {
	members, open := map[iba.LID][]int{}, make([]int, len(clients))
	collect := func(host int) {
		for open[host] > 0 {
			replies, err := receive(clients[host].stream)
			check(t, err)
			for _, reply := range replies {
				var record iba.MCMemberRecord
				check(t, record.Decode(reply.Data[iba.SAHeaderSize:]))
				members[record.MLID], open[host] = append(members[record.MLID], host), open[host]-1
			}
		}
	}
	for i, j := range joins {
		if i >= inFlight {
			collect(joins[i-inFlight].host)
		}
		check(t, clients[j.host].stream.Send(requests[i:i+1]))
		open[j.host]++
	}
	for host := range clients {
		collect(host)
	}
	return members
}
