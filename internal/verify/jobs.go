package verify

import (
	"math/rand/v2"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// shiftRounds is how many random shifts are tried.
const shiftRounds = 64

// A Job holds, for each rail, its ports in rank order. Each rail talks by itself.
type Job [][]fabric.PortRef

// Shares say how much of its own link a port gets when all jobs run one pattern
// at once. They come from a flow model: a job goes at the pace of its most
// crowded link, or not at all if a flow does not arrive, and the mean is over ports.
type Shares struct {
	Ring     float64 `json:"ring"`     // each rank sends to the next
	Shift    float64 `json:"shift"`    // to the k-th next; the harmonic mean over random k
	AllToAll float64 `json:"alltoall"` // to all others evenly
}

// JobShares judges the routes to the ports' first LIDs, on every core.
func JobShares(f *fabric.Fabric, routes *fabric.Routes, jobs []Job) Shares {
	v := newView(f, routes)
	rates := v.rates()
	var results [2 + shiftRounds]float64
	parallel.Jobs(len(results), func() func(int) {
		m := newFlowModel(v, rates)
		return func(round int) {
			switch round {
			case 0:
				results[round] = m.run(jobs, m.allToAll)
			case 1:
				results[round] = m.run(jobs, func(_ int, rail []fabric.PortRef) { m.shift(rail, 1) })
			default:
				results[round] = m.run(jobs, func(job int, rail []fabric.PortRef) {
					draw := rand.New(rand.NewPCG(uint64(round), uint64(job))) // the same for each of its rails
					m.shift(rail, 1+draw.IntN(len(rail)-1))
				})
			}
		}
	})
	slowdown := 0.0
	for _, share := range results[2:] {
		slowdown += 1 / share
	}
	return Shares{Ring: results[1], Shift: shiftRounds / slowdown, AllToAll: results[0]}
}

// FlowShare is the share that a sender gets when only these flows run, each from the first port to the second.
func FlowShare(f *fabric.Fabric, routes *fabric.Routes, flows [][2]fabric.PortRef) float64 {
	v := newView(f, routes)
	m := newFlowModel(v, v.rates())
	sent := map[fabric.PortRef]int{}
	for _, flow := range flows {
		sent[flow[0]]++
	}
	for _, flow := range flows {
		m.send(m.switchOf(flow[0]), flow[1], m.gbps(flow[0])/float64(sent[flow[0]]))
	}
	return m.pace(m.crossed, m.lost)
}

type flowModel struct {
	*view
	rates   []float32 // by channel
	offered []float64 // by channel, in Gb/s
	// Of the job that is sending:
	crossed []int32
	marked  []bool
	lost    bool
}

func newFlowModel(v *view, rates []float32) *flowModel {
	return &flowModel{view: v, rates: rates, offered: make([]float64, len(rates)), marked: make([]bool, len(rates))}
}

// run has every rail send a pattern, and returns the mean share.
func (m *flowModel) run(jobs []Job, pattern func(job int, rail []fabric.PortRef)) float64 {
	clear(m.offered)
	crossed, lost := make([][]int32, len(jobs)), make([]bool, len(jobs))
	for i, job := range jobs {
		m.crossed, m.lost = nil, false
		for _, rail := range job {
			if len(rail) > 1 {
				pattern(i, rail)
			}
		}
		crossed[i], lost[i] = m.crossed, m.lost
		for _, channel := range m.crossed {
			m.marked[channel] = false
		}
	}
	sum, ports := 0.0, 0
	for i, job := range jobs {
		n := len(slices.Concat(job...))
		sum, ports = sum+float64(n)*m.pace(crossed[i], lost[i]), ports+n
	}
	return sum / float64(max(ports, 1))
}

func (m *flowModel) pace(crossed []int32, lost bool) float64 {
	if lost {
		return 0
	}
	worst := 1.0
	for _, channel := range crossed {
		worst = max(worst, m.offered[channel]/max(float64(m.rates[channel]), unknownGbps))
	}
	return 1 / worst
}

// unknownGbps stands for the rate of a link that does not say.
const unknownGbps = 1

func (m *flowModel) gbps(port fabric.PortRef) float64 {
	return max(float64(m.fabric.Port(port).Mbps())/1000, unknownGbps)
}

func (m *flowModel) switchOf(port fabric.PortRef) int32 {
	return m.number[m.fabric.Port(port).Peer.Node]
}

func (m *flowModel) shift(rail []fabric.PortRef, by int) {
	for rank, from := range rail {
		m.send(m.switchOf(from), rail[(rank+by)%len(rail)], m.gbps(from))
	}
}

func (m *flowModel) allToAll(_ int, rail []fabric.PortRef) {
	each := 1 / float64(len(rail)-1)
	sends := make([]float64, len(m.switches))
	for _, from := range rail {
		sends[m.switchOf(from)] += each * m.gbps(from)
	}
	var senders []int32
	for s, gbps := range sends {
		if gbps > 0 {
			senders = append(senders, int32(s))
		}
	}
	// Flows to one port that meet go on as one.
	waiting := make([]float64, len(m.switches))
	var queue []int32
	for _, to := range rail {
		lid, last := m.fabric.Port(to).LID, m.switchOf(to)
		queue = append(queue[:0], senders...)
		for _, s := range senders {
			waiting[s] = sends[s]
		}
		waiting[last] -= each * m.gbps(to)
		for i := 0; i < len(queue); i++ {
			s := queue[i]
			next := m.forward(s, lid, waiting[s])
			if next != 0 && i > len(senders)*len(m.switches) { // they go round for ever
				next, m.lost = 0, true
			}
			if next != 0 && waiting[next] == 0 {
				queue = append(queue, next)
			}
			waiting[next], waiting[s] = waiting[next]+waiting[s], 0
		}
	}
}

// send follows one flow from a switch, as far as its port.
func (m *flowModel) send(s int32, to fabric.PortRef, gbps float64) {
	lid := m.fabric.Port(to).LID
	for range m.switches {
		s = m.forward(s, lid, gbps)
		if s == 0 {
			return
		}
	}
	m.lost = true
}

// forward takes some traffic over one link, and returns the switch that it comes to, or 0.
func (m *flowModel) forward(s int32, lid iba.LID, gbps float64) int32 {
	channel, next := m.step(s, lid)
	if next == 0 && (s == 0 || lid == 0 || !m.delivers(s, lid)) {
		m.lost = true
		return 0
	}
	m.offered[channel] += gbps
	if !m.marked[channel] {
		m.marked[channel], m.crossed = true, append(m.crossed, channel)
	}
	return next
}
