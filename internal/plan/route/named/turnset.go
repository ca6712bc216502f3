package named

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

type turnState uint8

const (
	untried turnState = iota
	admitted
	refused
)

// A turnSet holds the turns from one link into the next that one lane allows.
// It grows on request, and refuses a turn that would close a credit loop.
type turnSet struct {
	*steering
	escape tree
	state  []turnState // the turn from in to out is at base[in]+place[out]
	base   []int32
	place  []int32 // by link: among those of its switch
	level  []int32 // by link: rises along every admitted turn

	seenIn []int32 // by link: the last search that came by
	search int32
}

// A turn leads from one link into the next.
type turn struct{ in, out int32 }

// newTurnSet admits the turns along a tree, in all directions, unless it is nil.
// Every pair then has a route, and multicast on the tree is safe beside any others.
func newTurnSet(g *steering, escape tree) *turnSet {
	n := len(g.Channels)
	t := &turnSet{steering: g, escape: escape, base: make([]int32, n), place: make([]int32, n), level: make([]int32, n), seenIn: make([]int32, n)}
	all, turns := slices.Concat(g.links...), 0
	for _, link := range all {
		t.base[link], t.place[link] = int32(turns), int32(slices.Index(g.links[g.From(link)], link))
		turns += len(g.links[g.to(link)])
	}
	t.state = make([]turnState, turns)
	inTree := func(link int32) bool {
		return escape != nil && (escape[g.From(link)] == link || escape[g.to(link)] == g.back(link))
	}
	for _, in := range slices.DeleteFunc(all, func(link int32) bool { return !inTree(link) }) {
		for _, out := range g.links[g.to(in)] {
			if out != g.back(in) && inTree(out) {
				t.admit(in, out)
			}
		}
	}
	return t
}

func (t *turnSet) stateOf(in, out int32) *turnState { return &t.state[t.base[in]+t.place[out]] }

// turnsAfter returns the links that can follow one, and the states of the turns into them.
func (t *turnSet) turnsAfter(in int32) (outs []int32, states []turnState) {
	outs = t.links[t.to(in)]
	return outs, t.state[t.base[in]:][:len(outs)]
}

// admit reports whether packets may take link out right after link in.
func (t *turnSet) admit(in, out int32) bool {
	state := t.stateOf(in, out)
	if *state == untried {
		t.search++
		if t.leadsTo(out, in) {
			*state = refused
		} else {
			*state = admitted
			t.raise(out, t.level[in]+1)
		}
	}
	return *state == admitted
}

// admitAll admits all of the turns or none.
func (t *turnSet) admitAll(turns []turn) bool {
	var fresh []*turnState
	for _, turn := range turns {
		if state := t.stateOf(turn.in, turn.out); *state == untried {
			fresh = append(fresh, state)
		}
		if !t.admit(turn.in, turn.out) {
			for _, state := range fresh {
				if *state == admitted || len(fresh) > 1 { // a refusal may be due to the others
					*state = untried
				}
			}
			return false
		}
	}
	return true
}

// admitRoutes admits the turns that hosts take toward d, if that is a host, up to the first that is refused.
func (t *turnSet) admitRoutes(tables *fabric.Routes, d destination) bool {
	if d.port == 0 {
		return true
	}
	followed := make([]bool, t.Size())
	for from, hosts := range t.hosts {
		in := t.linkFor(tables, int32(from), d.lid)
		for hosts > 0 && in != none && !followed[t.From(in)] {
			followed[t.From(in)] = true
			out := t.linkFor(tables, t.to(in), d.lid)
			if out != none && !t.admit(in, out) {
				return false
			}
			in = out
		}
	}
	return true
}

// leadsTo reports whether admitted turns lead from one link to another.
func (t *turnSet) leadsTo(from, goal int32) bool {
	if t.level[from] >= t.level[goal] || t.seenIn[from] == t.search {
		return from == goal
	}
	t.seenIn[from] = t.search
	outs, states := t.turnsAfter(from)
	for n, state := range states {
		if state == admitted && t.leadsTo(outs[n], goal) {
			return true
		}
	}
	return false
}

func (t *turnSet) raise(link, level int32) {
	if t.level[link] >= level {
		return
	}
	t.level[link] = level
	outs, states := t.turnsAfter(link)
	for n, state := range states {
		if state == admitted {
			t.raise(outs[n], level+1)
		}
	}
}
