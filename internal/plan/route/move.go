package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/parallel"
)

// A move is a new value for one cell of the tables.
type move struct {
	sw     int32
	lid    uint16
	port   uint8
	loaded bool // hosts may send through it
}

// hasty is the number of entries above which a repair tries only some of the
// links for each. With so many to place, a few choices even them out as well.
const hasty = 4 << 10

// mend calls fix for each LID, on every core, and writes the moves that the menders collect.
func (d *draft) mend(old *Plan, lids []int, seeds [][]int32, fix func(m *mender, lid int)) (moves []move) {
	broken := 0
	var layers [exitGroup][]int // a LID has to see the exits of its port's earlier ones
	for _, lid := range lids {
		layer := &layers[d.targets[lid].offset%exitGroup]
		*layer, broken = append(*layer, lid), broken+len(seeds[lid])
	}
	for _, layer := range layers {
		if layer == nil {
			continue
		}
		found := make([][]move, shardsFor(broken))
		d.inShards(len(found), func(shard *draft, i int) {
			m := &mender{draft: shard, old: old, state: make([]mendState, d.Size()), inHaste: broken > hasty}
			for _, lid := range layer {
				if shardOf(lid, len(found)) == i {
					fix(m, lid)
				}
			}
			found[i] = m.moves
		})
		written := len(moves)
		moves = append(moves, slices.Concat(found...)...)
		d.write(moves[written:])
	}
	return moves
}

// write makes the moves. Copying the tables takes the time, so all cores do that.
func (d *draft) write(moves []move) {
	var shared []int32
	for _, m := range moves {
		if !d.owned[m.sw] {
			shared, d.owned[m.sw] = append(shared, m.sw), true
		}
	}
	parallel.Jobs(len(shared), func() func(int) {
		return func(i int) { d.tables[shared[i]] = slices.Clone(d.tables[shared[i]]) }
	})
	for _, m := range moves {
		d.tables[m.sw][m.lid] = m.port
	}
}

// settle balances entries that have to be written anyway. Mending chooses for
// all the switches of one LID at once; this shares them out.
func (d *draft) settle(moves []move) {
	const fewLinks = 4
	moves = slices.DeleteFunc(moves, func(m move) bool { return !m.loaded })
	shards := shardsFor(len(moves))
	d.inShards(shards, func(shard *draft, i int) {
		if len(moves) > hasty {
			shard.sample = fewLinks
		}
		for _, m := range moves {
			if lid := int(m.lid); shardOf(lid, shards) == i {
				shard.improve(m.sw, lid, shard.weight*shard.inflow(m.sw, lid), none)
			}
		}
		shard.sample = 0
	})
}

// scatter picks one of n things for an entry: evenly over many entries, and with no pattern that a fabric shares.
func scatter(s int32, lid, try, n int) int {
	x := (uint64(s)<<24 | uint64(lid)<<8 | uint64(try)) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return int(x >> 32 * uint64(n) >> 32)
}
