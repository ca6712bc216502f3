package verify

import (
	"math/rand/v2"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

const bisectionRounds = 100

// bisection pairs the hosts up at random, again and again, and returns the mean
// share that a flow gets of its busiest link, and its mean rate. The seed is fixed, so that figures compare.
func (v *view) bisection(hosts []iba.LID) (share, gbps float64) {
	if len(hosts) < 2 {
		return 0, 0
	}
	var results [bisectionRounds]struct{ share, gbps float64 }
	rates := v.rates()
	var dealing sync.Mutex // rounds take their pairs from one random sequence, in order
	rng, dealt := rand.New(rand.NewPCG(1, 1)), 0
	parallel.Jobs(bisectionRounds, func() func(int) {
		r := &round{view: v, rates: rates, gbps: make([]float32, len(hosts)/2), load: make([]uint16, len(v.leadsTo)), worst: make([]uint16, len(hosts)/2)}
		order := make([]iba.LID, len(hosts))
		return func(int) {
			copy(order, hosts)
			dealing.Lock()
			rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			result := &results[dealt]
			dealt++
			dealing.Unlock()
			result.share, result.gbps = r.play(order)
		}
	})
	for _, result := range results {
		share, gbps = share+result.share, gbps+result.gbps
	}
	return share / bisectionRounds, gbps / bisectionRounds
}

// rates returns the nominal Gb/s of each channel.
func (v *view) rates() []float32 {
	rates := make([]float32, len(v.leadsTo))
	for channel := range rates {
		rates[channel] = float32(v.fabric.Port(v.portOf(int32(channel))).Mbps()) / 1000
	}
	return rates
}

// hostChannel returns the channel that delivers a LID.
func (v *view) hostChannel(lid iba.LID) int32 {
	t := v.targets[lid]
	return v.switches[t.sw].base + int32(t.port)
}

// A round routes one set of pairs.
type round struct {
	*view
	load    []uint16  // by channel
	worst   []uint16  // by pair: the load of its busiest link, or 0 if it does not arrive
	rates   []float32 // by channel
	gbps    []float32 // by pair
	packets []packet
	uses    []use
}

type packet struct {
	pair, sw int32
	lid      iba.LID
	port     uint8
}

type use struct{ pair, channel int32 }

// play returns the mean share and rate where each even host sends to the next.
func (r *round) play(hosts []iba.LID) (share, gbps float64) {
	clear(r.load)
	clear(r.worst)
	packets, uses := r.packets[:0], r.uses[:0]
	for pair := range r.worst {
		packets = append(packets, packet{pair: int32(pair), sw: r.targets[hosts[2*pair]].sw, lid: hosts[2*pair+1]})
		r.gbps[pair] = min(r.rates[r.hostChannel(hosts[2*pair])], r.rates[r.hostChannel(hosts[2*pair+1])])
	}
	r.packets = packets
	for hop := 0; len(packets) > 0 && hop < len(r.switches); hop++ {
		// These reads miss the cache. In a loop of their own they overlap.
		for i := range packets {
			packets[i].port = r.switches[packets[i].sw].exit(packets[i].lid)
		}
		moving := packets[:0]
		for _, p := range packets {
			if sw := &r.switches[p.sw]; int32(p.port) < sw.ports && r.leadsTo[sw.base+int32(p.port)] != 0 {
				channel := sw.base + int32(p.port)
				p.sw = r.leadsTo[channel]
				uses, moving = append(uses, use{p.pair, channel}), append(moving, p)
			} else if r.delivers(p.sw, p.lid) {
				r.worst[p.pair] = 1
			}
		}
		packets = moving
	}
	r.uses = uses

	for _, u := range uses {
		r.load[u.channel] += r.worst[u.pair]
	}
	for _, u := range uses {
		if r.worst[u.pair] != 0 {
			r.worst[u.pair] = max(r.worst[u.pair], r.load[u.channel])
			r.gbps[u.pair] = min(r.gbps[u.pair], r.rates[u.channel]/float32(r.load[u.channel]))
		}
	}
	for pair, worst := range r.worst {
		if worst != 0 {
			share, gbps = share+1/float64(worst), gbps+float64(r.gbps[pair])
		}
	}
	return share / float64(len(r.worst)), gbps / float64(len(r.worst))
}
