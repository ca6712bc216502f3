package program

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const blockSize = iba.LFTBlockSize

// Unicast keeps the linear forwarding tables in line with the routes. The zero
// value knows nothing of what the switches hold.
type Unicast struct {
	// held is what each switch is confirmed to hold, or nil. A row is shared with
	// the routes once it equals theirs, so it is never edited in place.
	held [][]uint8
	// unknown are blocks within held whose content has to be read again.
	unknown map[tableBlock]bool
	// topFirst are the switches that would not take entries above their top. OpenSM
	// raises the top before it writes, so no switch is known to need the ability.
	topFirst map[fabric.NodeIndex]bool
	// Written counts the blocks that switches have taken.
	Written int
}

type tableBlock struct {
	sw    fabric.NodeIndex
	index int
}

func blockOp(b tableBlock) smp.Op {
	return smp.Op{Port: fabric.PortRef{Node: b.sw}, Attribute: iba.AttrLFT, Modifier: uint32(b.index)}
}

func (u *Unicast) grow(f *fabric.Fabric) {
	u.held = append(u.held, make([][]uint8, len(f.Nodes)-len(u.held))...)
	if u.unknown == nil {
		u.unknown, u.topFirst = map[tableBlock]bool{}, map[fabric.NodeIndex]bool{}
	}
}

// Forget makes a switch's whole table unknown.
func (u *Unicast) Forget(sw fabric.NodeIndex) {
	if int(sw) < len(u.held) {
		u.held[sw] = nil
	}
}

// Read reads the unknown tables and blocks that traffic may be using, and says
// how many whole tables those were. The others are cheaper to overwrite.
func (u *Unicast) Read(s *smp.Session) (tables int, err error) {
	f := s.Fabric
	u.grow(f)
	var rows []fabric.NodeIndex
	for b := range u.unknown {
		if b.index*blockSize >= len(u.held[b.sw]) || f.Nodes[b.sw].Absent {
			delete(u.unknown, b)
		} else if !slices.Contains(rows, b.sw) {
			rows, u.held[b.sw] = append(rows, b.sw), slices.Clone(u.held[b.sw])
		}
	}
	read := func(b tableBlock) {
		s.Do(iba.MethodGet, blockOp(b), nil, func(data []byte, err error) {
			if err != nil {
				u.unknown[b] = true
				return
			}
			copy(u.held[b.sw][b.index*blockSize:], data)
			delete(u.unknown, b)
		})
	}
	for _, b := range slices.Collect(maps.Keys(u.unknown)) {
		read(b)
	}
	rows = rows[:0]
	for sw, n := range f.Switches() {
		if top := min(n.Switch.LinearFDBTop, iba.LID(n.Switch.LinearFDBCap-1), iba.MaxUnicastLID); u.held[sw] == nil && top > 0 && n.CarriesTraffic() {
			rows, u.held[sw] = append(rows, sw), bytes.Repeat([]byte{fabric.NoRoute}, (int(top)/blockSize+1)*blockSize)
		}
	}
	interleave(rows, func(sw fabric.NodeIndex) (int, int) { return 0, len(u.held[sw]) }, read)
	return len(rows), s.Wait()
}

// interleave visits the blocks of several switches, taking the switches in turn.
// span gives a switch's first entry and the one after its last.
func interleave(switches []fabric.NodeIndex, span func(fabric.NodeIndex) (from, to int), visit func(tableBlock)) {
	for at, more := 0, true; more; at += blockSize {
		more = false
		for _, sw := range switches {
			if from, to := span(sw); from+at < to {
				more = true
				visit(tableBlock{sw, (from + at) / blockSize})
			}
		}
	}
}

// Live returns the routes that the switches are known to follow.
func (u *Unicast) Live(f *fabric.Fabric) *fabric.Routes {
	u.grow(f)
	live := &fabric.Routes{LFT: make([][]uint8, len(f.Nodes)), Top: f.TopLID()}
	for sw, n := range f.Switches() {
		row := bytes.Repeat([]byte{fabric.NoRoute}, (int(live.Top)/blockSize+1)*blockSize)
		copy(row[:min(live.Top, n.Switch.LinearFDBTop)+1], u.held[sw])
		live.LFT[sw] = row
	}
	return live
}

var errOtherBlock = errors.New("the switch holds another block than was written")

// rejected reports whether a switch answered a block, but did not take it.
func rejected(err error) bool {
	return errors.Is(err, errOtherBlock) || errors.As(err, new(iba.Status))
}

// write sends one block. It calls taken if the switch confirms it.
func (u *Unicast) write(s *smp.Session, b tableBlock, ports []uint8, taken func()) {
	s.Do(iba.MethodSet, blockOp(b), ports, func(data []byte, err error) {
		if err == nil && !bytes.Equal(data, ports) {
			err = s.Fail(iba.MethodSet, blockOp(b), errOtherBlock)
		}
		if err != nil {
			if top := s.Fabric.Nodes[b.sw].Switch.LinearFDBTop; rejected(err) && (b.index+1)*blockSize > int(top)+1 {
				u.topFirst[b.sw] = true
			}
			u.unknown[b] = true
			return
		}
		if u.Written++; taken != nil {
			taken()
		}
	})
}

// Fill writes the blocks that no traffic uses yet, in any order: whole tables
// that are unknown, and blocks above a switch's top. Old content survives in a
// switch, so unused LIDs are written too.
func (u *Unicast) Fill(s *smp.Session, wanted *fabric.Routes, lifetime uint8) error {
	u.grow(s.Fabric)
	if err := u.setTops(s, u.wantTopFirst(s.Fabric), wanted.Top, lifetime); err != nil {
		return err
	}
	var short, cold []fabric.NodeIndex
	for sw := range s.Fabric.Switches() {
		if len(u.held[sw]) < len(wanted.LFT[sw]) {
			short = append(short, sw)
		}
	}
	interleave(short, func(sw fabric.NodeIndex) (int, int) { return len(u.held[sw]), len(wanted.LFT[sw]) }, func(b tableBlock) {
		u.write(s, b, wanted.LFT[b.sw][b.index*blockSize:][:blockSize], nil)
	})
	for _, sw := range short {
		if held := u.held[sw]; held == nil {
			u.held[sw], cold = wanted.LFT[sw], append(cold, sw)
		} else {
			u.held[sw] = slices.Concat(held, wanted.LFT[sw][len(held):])
		}
	}
	if err := s.Wait(); err != nil {
		return err
	}
	cold = slices.DeleteFunc(cold, func(sw fabric.NodeIndex) bool { return u.topFirst[sw] })
	return u.setTops(s, append(cold, u.wantTopFirst(s.Fabric)...), wanted.Top, lifetime)
}

func (u *Unicast) wantTopFirst(f *fabric.Fabric) []fabric.NodeIndex {
	maps.DeleteFunc(u.topFirst, func(sw fabric.NodeIndex, _ bool) bool { return f.Nodes[sw].Absent || !f.Nodes[sw].IsSwitch() })
	return slices.Sorted(maps.Keys(u.topFirst))
}

// Move changes the entries that are in use, in an order that makes no forwarding
// loop. That order breaks when a write fails, so it then stops, unless told to persist.
func (u *Unicast) Move(s *smp.Session, wanted *fabric.Routes, lifetime uint8, persist bool) error {
	f, failures := s.Fabric, len(s.Failures)
	var taken []*route.Block
	var err error
	for _, wave := range route.Order(f, &fabric.Routes{LFT: u.held, Top: iba.MaxUnicastLID}, wanted) {
		for i := range wave {
			b := &wave[i]
			u.write(s, tableBlock{b.Switch, b.Index}, b.Ports[:], func() { taken = append(taken, b) })
		}
		if err = s.Wait(); err != nil || len(s.Failures) > failures && !persist {
			break
		}
	}
	if err != nil || len(s.Failures) > failures {
		u.keep(taken)
		if err != nil || !persist {
			return err
		}
	} else {
		copy(u.held, wanted.LFT)
	}
	var switches []fabric.NodeIndex
	for sw := range f.Switches() {
		switches = append(switches, sw)
	}
	return u.setTops(s, switches, wanted.Top, lifetime)
}

// keep records the part of a move that took place.
func (u *Unicast) keep(taken []*route.Block) {
	copied := map[fabric.NodeIndex]bool{}
	for _, b := range taken {
		if !copied[b.Switch] {
			copied[b.Switch], u.held[b.Switch] = true, slices.Clone(u.held[b.Switch])
		}
		copy(u.held[b.Switch][b.Index*blockSize:], b.Ports[:])
	}
}

// setTops puts tables into effect, except those with an unknown block.
func (u *Unicast) setTops(s *smp.Session, switches []fabric.NodeIndex, top iba.LID, lifetime uint8) error {
	unsure := map[fabric.NodeIndex]bool{}
	for b := range u.unknown {
		unsure[b.sw] = !u.topFirst[b.sw]
	}
	for _, sw := range switches {
		info := s.Fabric.Nodes[sw].Switch
		if unsure[sw] || info.LinearFDBTop == top && info.LifeTimeValue == lifetime {
			continue
		}
		info.LinearFDBTop, info.LifeTimeValue, info.PortStateChange = top, lifetime, false
		op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrSwitchInfo}
		smp.Set(s, op, &info, func(info iba.SwitchInfo, err error) {
			if err != nil {
				return
			}
			if s.Fabric.Edit(sw).Switch = info; info.LinearFDBTop != top {
				s.Fail(iba.MethodSet, op, errors.New("the switch keeps another LinearFDBTop"))
			}
		})
	}
	return s.Wait()
}
