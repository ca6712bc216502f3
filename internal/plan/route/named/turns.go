package named

type turnState uint8

const (
	untried turnState = iota
	admitted
	refused
)

// A turnSet holds the turns from one link into the next that one lane allows.
// It grows on request, and refuses a turn that would close a credit loop.
type turnSet struct {
	*graph
	escape tree
	state  []turnState // state[base[link]+n] is the turn into the n-th link of the next switch
	base   []int32
	level  []int32 // by link: rises along every admitted turn

	seenIn []int32 // by link: the last search that came by
	search int32
}

// A turn leads from one link into the next.
type turn struct{ in, out int32 }

// newTurnSet admits the turns along a tree, in all directions, unless it is nil.
// Every pair then has a route, and multicast on the tree is safe beside any others.
func newTurnSet(g *graph, escape tree) *turnSet {
	n := len(g.links)
	t := &turnSet{graph: g, escape: escape, base: make([]int32, n+1), level: make([]int32, n), seenIn: make([]int32, n)}
	for i, l := range g.links {
		t.base[i+1] = t.base[i] + int32(len(g.linksOf(l.to)))
	}
	t.state = make([]turnState, t.base[n])
	inTree := func(i int32) bool {
		return escape != nil && (escape[g.links[i].from] == i || escape[g.links[i].to] == g.links[i].back)
	}
	for in, l := range g.links {
		for out := g.switches[l.to].first; out < g.switches[l.to].end && inTree(int32(in)); out++ {
			if out != l.back && inTree(out) {
				t.admit(int32(in), out)
			}
		}
	}
	return t
}

// turnsAfter returns the states of the turns after a link, and the link that the first leads into.
func (t *turnSet) turnsAfter(in int32) (states []turnState, first int32) {
	return t.state[t.base[in]:t.base[in+1]], t.switches[t.links[in].to].first
}

// admit reports whether packets may take link out right after link in.
func (t *turnSet) admit(in, out int32) bool {
	states, first := t.turnsAfter(in)
	state := &states[out-first]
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
		states, first := t.turnsAfter(turn.in)
		if state := &states[turn.out-first]; *state == untried {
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

// leadsTo reports whether admitted turns lead from one link to another.
func (t *turnSet) leadsTo(from, goal int32) bool {
	if t.level[from] >= t.level[goal] || t.seenIn[from] == t.search {
		return from == goal
	}
	t.seenIn[from] = t.search
	states, first := t.turnsAfter(from)
	for n, state := range states {
		if state == admitted && t.leadsTo(first+int32(n), goal) {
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
	states, first := t.turnsAfter(link)
	for n, state := range states {
		if state == admitted {
			t.raise(first+int32(n), level+1)
		}
	}
}
