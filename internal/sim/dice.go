package sim

import (
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// dice make the network's random choices.
type dice struct {
	seed   uint64
	source rand.PCG // seeded anew for each packet
	random *rand.Rand
}

func newDice(seed uint64) *dice {
	d := &dice{seed: seed}
	d.random = rand.New(&d.source)
	return d
}

// roll makes the choices that follow depend on a packet and on the stage of its
// journey, and not on what other packets have met.
func (d *dice) roll(f *flight, stage uint64, now time.Time) {
	const odd = 0x9e3779b97f4a7c15
	fate := stage<<40 | uint64(f.from.device.index)<<8 | uint64(f.from.num)
	for at := 0; at < iba.HeaderSize; at += 8 {
		fate = bits.RotateLeft64(fate*odd, 29) ^ be.Uint64(f.data[at:])
	}
	d.source.Seed((d.seed+uint64(now.UnixNano())*odd)*odd, fate*odd)
}

func (d *dice) chance(p float64) bool { return p > 0 && d.random.Float64() < p }
