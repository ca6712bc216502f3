package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// shardsFor returns into how many shards to cut the work on some entries. That
// depends on the work alone, so the number of cores changes no route.
func shardsFor(entries int) int {
	const entriesPerShard, most = 3 << 10, 32
	return min(1+entries/entriesPerShard, most)
}

// shardOf keeps a block in one shard, and with it the LIDs of a port that avoid each other's exits.
func shardOf(lid, shards int) int { return lid / iba.LFTBlockSize % shards }

// inShards does n shares of some work on every core. Each share sees the load
// as it was plus n times its own changes, as if the others did the same. Else
// they would all pile onto the same quiet links. A share may set only the
// entries of its own LIDs, in tables that d owns.
func (d *draft) inShards(n int, do func(shard *draft, i int)) {
	if n == 1 {
		do(d, 0)
		return
	}
	var changes [][]int64
	parallel.Jobs(n, func() func(int) {
		shard := &draft{Plan: new(*d.Plan), owned: d.owned, scale: d.scale, weight: int64(n), firstLIDsStay: d.firstLIDsStay, keepShort: d.keepShort}
		change := make([]int64, len(d.load))
		shard.load, changes = slices.Clone(d.load), append(changes, change)
		return func(i int) {
			do(shard, i)
			load, change := shard.load[:len(d.load)], change[:len(d.load)]
			for c, was := range d.load { // with no branch, which would be a guess each time
				change[c], load[c] = change[c]+load[c]-was, was
			}
		}
	})
	for _, change := range changes {
		for c, more := range change {
			d.load[c] += more / int64(n)
		}
	}
}
