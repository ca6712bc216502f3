package campaign

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// dice are the only source of choices. Each event gets its own, so a seed's
// schedule stays the same when the manager changes.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between favours no order of magnitude.
func (d dice) between(low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), d.Float64()))
}

func (d dice) bytes() io.Reader {
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], d.Uint64())
	return rand.NewChaCha8(seed)
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// A site is what a seed fixes for a whole run.
type site struct {
	shape       string
	managers    int
	options     string // as in opensm.conf
	protection  int    // of per-port M_Keys; 0 is none
	partitioned bool
	pods        bool
	// calm runs have one event at a time and a perfect wire, and are checked for
	// forwarding loops after every SMP.
	calm bool
	// loss lasts through the quiet points, until the further sweep.
	loss   float64
	events []event
	// replayed runs keep a fingerprint of each packet.
	replayed bool
	// remembers gives each manager a history.
	remembers bool
}

func drawShape(d dice) string {
	shape := pick(d, "fattree2:4", "fattree2:6,4", "fattree3:4,2", "fattree3:4,3", "torus:3,3,1,1", "mesh:3,2,1,2", "random:8,3,1", "random:6,4,2")
	return fmt.Sprintf("%s,shuffle,seed=%d", shape, d.IntN(1000))
}

func drawSite(d dice) site {
	s := site{shape: drawShape(d), managers: 1 + d.IntN(3), partitioned: !d.oneIn(4), calm: d.oneIn(4)}
	s.protection = pick(d, 0, 0, 0, 1, 2)
	s.options = fmt.Sprintf("lmc %d\n", pick(d, 0, 0, 0, 1, 3))
	if d.oneIn(4) {
		s.options += "routing_engine " + pick(d, "updn", "ftree", "minhop", "nue") + "\n"
	}
	s.events = mix(cableEvents, nodeEvents, managerEvents, operatorEvents, hostEvents)
	if !s.calm {
		s.events = mix(s.events, wireEvents, lieEvents)
	}
	return s
}

func drawThreeManagers(d dice) site {
	return site{shape: drawShape(d), managers: 3, loss: 0.05, events: mix(managerEvents, managerEvents, hostEvents)}
}

func drawChronic(d dice) site {
	s := site{shape: drawShape(d), managers: 1 + d.IntN(2), partitioned: !d.oneIn(4)}
	s.events = mix(chronicEvents, chronicEvents, chronicEvents, cableEvents, nodeEvents, operatorEvents, hostEvents, []event{restartManager, stopManager, startManager})
	return s
}

// An engine is a routing engine, with a fabric of about 200 switches that it takes.
type engine struct{ name, shape string }

var engines = []engine{
	{"auto", "fattree3:14,11"}, {"auto", "random:200,5,1"}, {"ftree", "fattree3:14,11"}, {"updn", "fattree3:14,11"}, {"dnup", "fattree3:14,11"},
	{"minhop", "fattree3:14,11"}, {"dor", "mesh:10,10,2,1"}, {"lash", "torus:6,6,6,1"}, {"torus-2QoS", "torus:6,6,6,1"},
	{"sssp", "fattree3:14,11"}, {"dfsssp", "random:200,5,1"}, {"nue", "torus:6,6,6,1"},
}

func drawLarge(d dice, e engine) site {
	s := site{shape: fmt.Sprintf("%s,seed=%d", e.shape, d.IntN(1000)), managers: 1 + d.IntN(2), partitioned: d.oneIn(2), options: "routing_engine " + e.name + "\n"}
	if slices.Contains([]string{"lash", "torus-2QoS", "dfsssp"}, e.name) {
		s.options += "qos TRUE\n"
	}
	s.events = mix(cableEvents, nodeEvents, hostEvents, []event{restartManager, drain, grant})
	return s
}

func drawLongRun(dice) site {
	return site{
		shape: "fattree2:4", managers: 2, partitioned: true, protection: 1,
		options: "sminfo_polling_timeout 8000\n", // polls would otherwise be most of the work
		events:  mix(cableEvents, nodeEvents, managerEvents, operatorEvents, hostEvents, wireEvents, lieEvents),
	}
}
