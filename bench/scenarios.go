package main

import (
	"slices"
	"time"
)

// The usual fabrics. The trees are named for their hosts.
const (
	ft8       = "fattree:8"
	ft648     = "fattree:648"
	ft3888    = "fattree3:36,12"
	ft11664   = "fattree3:36"
	ft43904   = "fattree3:56"
	cutTree   = "fattree3:36,12,cut=0.02,shuffle"
	random    = "random:128,6,4"
	random1k  = "random:256,8,4"
	random4k  = "random:1000,8,4"
	dragonfly = "dragonfly+:9,16"
	torus     = "torus:6,6,6,4"
)

// A workload has the sizes that do not follow from the fabric.
type workload struct {
	groups   uint32
	pastPods int
	idle     time.Duration
}

var usualWork = workload{groups: 10000, pastPods: 1 << 20, idle: 3 * time.Second}

// A scenario measures one job, once for heddle and once for its peer.
type scenario struct {
	name, about string
	measure     func(*trial)
	// Every run has the fabrics of quick, and a full one those of full too.
	quick, full roster
}

// A roster lists fabrics: those on which the peer also runs, and those on which it would take too long.
type roster struct{ both, alone []string }

func both(specs ...string) roster { return roster{both: specs} }

func (r roster) andAlone(specs ...string) roster { return roster{r.both, specs} }

func scenarios() []scenario {
	return []scenario{
		{"up", "cold bring-up on ibsim, and the routes that result", measureBringUp,
			both(ft8, ft648, ft3888, random), both(ft11664, cutTree, dragonfly, torus).andAlone(ft43904)},
		{"lmc", "bring-up with LMC 3", measureLMC, both(ft648), both(ft3888)},
		{"partitions", "bring-up with 1,000 partitions, each host in 16", measurePartitions, both(ft648), both(ft3888)},
		{"repair", "a lost link, and then a lost switch", measureRepair,
			both(ft648, ft3888), both(ft8, ft11664, random1k).andAlone(ft43904)},
		{"sa", "paths, joins and whole tables over ibsim's protocol", measureSA(overIBSim),
			both(ft648), both(ft8, ft3888, ft11664).andAlone(ft43904)},
		{"sa-umad", "the same through umad, under heddle sim exec", measureSA(overUmad), both(ft648), both(ft3888)},
		{"groups", "10,000 multicast groups of four hosts", measureGroups, both(ft648), both(ft3888)},
		{"grants", "durable grants to virtual ports through the API", measureGrants, both().andAlone(ft648), both().andAlone(ft3888, ft11664, ft43904)},
		{"jobs", "heddle job start, beside the same manager's bring-up", measureJobs, both().andAlone(ft648), both().andAlone(ft3888, ft11664, ft43904)},
		{"idle", "a quiet fabric, swept every second", measureIdle, both(ft648), both(ft3888).andAlone(ft11664)},
		{"kill", "failover after kill -9 of the master", measureKill, both().andAlone(ft648), both(ft3888)},
		{"stop", "failover after a clean stop", measureStop, both().andAlone(ft648), both().andAlone(ft3888)},
		{"operator", "commands, counter poll, scrape and API, beside the diagnostics", measureOperator,
			both(ft8, ft648), both(ft3888, ft11664).andAlone(ft43904)},
		{"watch", "heddle watch --once, beside the diagnostics", measureWatch, both().andAlone(ft648), both(ft3888, ft11664).andAlone(ft43904)},
		{"route", "heddle route, beside OpenSM's time in the scenario up", measureRoute,
			both().andAlone(ft8, ft648, ft3888, random), both().andAlone(ft11664, ft43904, cutTree, dragonfly, torus, random4k)},
		{"simulate", "heddle sm --simulate --once", measureSimulate,
			both().andAlone(ft8, ft648, ft3888), both().andAlone(ft11664, ft43904)},
		{"sim", "heddle sim serve beside ibsim", measureSimulator, both(ft648, ft3888), both(ft8)},
	}
}

// A side is heddle, or whatever else does the same job.
type side int

const (
	heddle side = iota
	peer
	// limit is no contender: it is what the rig alone costs, which nobody can beat.
	limit
)

// A bout is a scenario on one fabric, and who runs it.
type bout struct {
	scenario
	spec  string
	sides []side
}

// schedule puts the quick bouts first and the largest fabric last, so that a run that is cut short has some of everything.
func schedule(opts options) (bouts []bout) {
	for _, s := range opts.scenarios {
		switch {
		case opts.fabrics == nil:
			bouts = append(bouts, s.bouts(s.quick, opts)...)
		default:
			bouts = append(bouts, s.bouts(roster{both: opts.fabrics}, opts)...)
		}
	}
	if !opts.full || opts.fabrics != nil {
		return bouts
	}
	var largest []bout
	for _, s := range opts.scenarios {
		for _, b := range s.bouts(s.full, opts) {
			if b.spec == ft43904 {
				largest = append(largest, b)
			} else {
				bouts = append(bouts, b)
			}
		}
	}
	return append(bouts, largest...)
}

func (s scenario) bouts(r roster, opts options) (bouts []bout) {
	for i, spec := range slices.Concat(r.both, r.alone) {
		b := bout{s, spec, []side{heddle}}
		if i < len(r.both) && !opts.alone {
			b.sides = append(b.sides, peer)
		}
		bouts = append(bouts, b)
	}
	return bouts
}
