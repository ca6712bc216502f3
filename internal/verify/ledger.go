package verify

import (
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// A ledger proves tables sound without following any route to its end. It
// counts each entry for a LID in use either as a dead end or as a turn from one
// channel into the next. A forwarding loop is also a cycle of turns, so with no
// dead end and no such cycle every route arrives. Counts can be taken back,
// which lets the cost of a check follow the change.
type ledger struct {
	// turns[channel*width+port] is how many LIDs go on by that port after that
	// channel. The last column takes ports that no switch has.
	turns    []uint16
	width    int
	deadEnds atomic.Int64
	// level rises along every turn, which shows that there is no cycle. It is nil where that is not known.
	level []int32
}

func newLedger(v *view) *ledger {
	l := &ledger{width: v.radix + 1}
	l.turns = make([]uint16, len(v.leadsTo)*l.width)
	var used []iba.LID
	for lid, t := range v.targets {
		if t.sw != 0 {
			used = append(used, iba.LID(lid))
		}
	}
	parallel.Jobs(len(v.switches), func() func(int) {
		rest := make([]iba.LID, len(used))
		return func(s int) { l.countEntries(v, int32(s), l.countTurns(v, int32(s), used, rest), +1, nil) }
	})
	return l
}

// countTurns adds those of a switch's entries that lead to an entry of another
// switch, and returns the other LIDs in rest. They are nearly all of a first
// check's work, so this loop has nothing else to decide.
func (l *ledger) countTurns(v *view, s int32, lids, rest []iba.LID) []iba.LID {
	sw := &v.switches[s]
	var beyond [256][]uint8 // by port: the next switch's table
	for port, next := range v.leadsTo[sw.base:][:sw.ports] {
		if next != 0 {
			beyond[port] = v.switches[next].table
		}
	}
	table, turns, width, others := sw.table, l.turns[int(sw.base)*l.width:], l.width, 0
	for _, lid := range lids {
		if int(lid) < len(table) {
			if port := table[lid]; int(lid) < len(beyond[port]) {
				turns[int(port)*width+min(int(beyond[port][lid]), width-1)]++
				continue
			}
		}
		rest[others] = lid
		others++
	}
	return rest[:others]
}

// countEntries adds or takes back one switch's entries for some LIDs, and marks
// the ports after which a turn is new, if asked. It touches only that switch's counts.
func (l *ledger) countEntries(v *view, s int32, lids []iba.LID, sign int, gained *fabric.PortSet) {
	if !v.present(s) {
		return
	}
	sw := &v.switches[s]
	leadsTo := v.leadsTo[sw.base : sw.base+sw.ports]
	turns, width := l.turns[int(sw.base)*l.width:], l.width
	switches, deadEnds := v.switches, 0
	for _, lid := range lids {
		if port := sw.exit(lid); int(port) < len(leadsTo) && leadsTo[port] != 0 {
			onward := int(switches[leadsTo[port]].exit(lid))
			count := &turns[int(port)*width+min(onward, width-1)]
			if gained != nil && *count == 0 {
				gained.Add(port)
			}
			*count += uint16(sign)
		} else if !v.delivers(s, lid) {
			deadEnds += sign
		}
	}
	if deadEnds != 0 {
		l.deadEnds.Add(int64(deadEnds))
	}
}

// following appends the channels that packets take right after the given one.
func (l *ledger) following(v *view, channel int32, list []int32) []int32 {
	next := &v.switches[v.leadsTo[channel]]
	for port, count := range l.turns[int(channel)*l.width:][:next.ports] {
		if count != 0 {
			list = append(list, next.base+int32(port))
		}
	}
	return list
}

// acyclic reports whether the turns close no cycle, given the channels that may have gained one.
func (l *ledger) acyclic(v *view, touched []int32) bool {
	if l.level == nil || !l.raiseLevels(v, touched) {
		l.level, _ = levels(len(v.leadsTo), func(channel int32, list []int32) []int32 { return l.following(v, channel, list) })
	}
	return l.level != nil
}

// raiseLevels makes the levels rise along new turns too. On a cycle that would
// never end, so it gives up once starting afresh would have been as cheap.
func (l *ledger) raiseLevels(v *view, queue []int32) bool {
	budget := len(queue) + len(l.level)
	var list []int32
	for i := 0; i < len(queue); i++ {
		if len(queue) > budget {
			return false
		}
		list = l.following(v, queue[i], list[:0])
		for _, onward := range list {
			if l.level[onward] <= l.level[queue[i]] {
				l.level[onward], queue = l.level[queue[i]]+1, append(queue, onward)
			}
		}
	}
	return true
}
