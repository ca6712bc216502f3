package qos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Class is a kind of port that has tables of its own.
type Class uint8

const (
	Adapter Class = iota
	SwitchPort0
	SwitchExternal
	Router
	classes
)

// ClassOf returns a port's class. A base port 0 has none, since it has no lanes.
func ClassOf(f *fabric.Fabric, port fabric.PortRef) (Class, bool) {
	switch n := f.Nodes[port.Node]; {
	case n.IsSwitch() && port.Num == 0:
		return SwitchPort0, n.Switch.EnhancedPort0
	case n.IsSwitch():
		return SwitchExternal, true
	case n.Info.NodeType == iba.NodeRouter:
		return Router, true
	}
	return Adapter, true
}

const (
	dataLanes          = 15
	arbitrationEntries = 64
	defaultWeight      = 4
)

// Tables are the settings of one class.
type Tables struct {
	MaxVLs    int
	HighLimit uint8
	High, Low Arbitration
	SLtoVL    iba.SLtoVL
}

// DefaultTables are OpenSM's: each SL has its own lane, and lane 0 goes first.
func DefaultTables() Tables {
	t := Tables{MaxVLs: dataLanes, High: make(Arbitration, dataLanes), Low: make(Arbitration, dataLanes)}
	for vl := range iba.VL(dataLanes) {
		t.SLtoVL.VL[vl] = vl
		t.High[vl], t.Low[vl] = iba.VLWeight{VL: vl}, iba.VLWeight{VL: vl, Weight: defaultWeight}
	}
	t.High[0], t.Low[0] = t.Low[0], t.High[0]
	t.SLtoVL.VL[15] = 7
	return t
}

// LanesFor returns the SL-to-VL table for a port that runs that many lanes.
// Higher lanes wrap around.
func (t *Tables) LanesFor(running iba.VLs) iba.SLtoVL {
	table := t.SLtoVL
	for sl, vl := range table.VL {
		if vl != iba.DropVL {
			table.VL[sl] = vl % iba.VL(max(1, min(t.MaxVLs, running.Count())))
		}
	}
	return table
}

// A LaneSet has one bit for each lane.
type LaneSet uint16

// With adds the lanes that a table uses.
func (s LaneSet) With(table iba.SLtoVL) LaneSet {
	for _, vl := range table.VL {
		if vl != iba.DropVL {
			s |= 1 << vl
		}
	}
	return s
}

// ArbitrationFor returns a port's four blocks, low priority first. Each lane in
// needed gets a turn even if the site gave it none, since traffic that the
// routing moves to a lane without one would stand still.
func (t *Tables) ArbitrationFor(info *iba.PortInfo, needed LaneSet) (blocks [4]iba.VLArbitration) {
	fit := func(entries Arbitration, capacity uint8) Arbitration {
		fitted := make(Arbitration, min(int(capacity), arbitrationEntries))
		copy(fitted, entries)
		for i := range fitted {
			fitted[i].VL %= iba.VL(max(1, info.OperationalVLs.Count()))
		}
		return fitted
	}
	low, high := fit(t.Low, info.VLArbitrationLowCap), fit(t.High, info.VLArbitrationHighCap)
	all := slices.Concat(low, high)
	for vl := range iba.VL(dataLanes) {
		if needed&(1<<vl) != 0 && all.turns(vl) == 0 {
			spare := func(e iba.VLWeight) bool { return e.Weight == 0 || needed&(1<<e.VL) == 0 || all.turns(e.VL) > 1 }
			if i := slices.IndexFunc(all, func(e iba.VLWeight) bool { return e.Weight == 0 }); i >= 0 {
				all[i] = iba.VLWeight{VL: vl, Weight: defaultWeight}
			} else if i := slices.IndexFunc(all, spare); i >= 0 {
				all[i].VL = vl
			}
		}
	}
	for half, entries := range []Arbitration{all[:len(low)], all[len(low):]} {
		n := copy(blocks[2*half].Entries[:], entries)
		copy(blocks[2*half+1].Entries[:], entries[n:])
	}
	return blocks
}

// Arbitration is a VL arbitration table, written as "VL:weight,...".
type Arbitration []iba.VLWeight

func (a Arbitration) turns(vl iba.VL) (n int) {
	for _, e := range a {
		if e.VL == vl && e.Weight > 0 {
			n++
		}
	}
	return n
}

// UnmarshalText reads the table.
func (a *Arbitration) UnmarshalText(text []byte) error {
	var table Arbitration
	for _, entry := range listed(string(text)) {
		lane, weight, paired := strings.Cut(entry, ":")
		if !paired {
			return fmt.Errorf("%.40q is not VL:weight", entry)
		}
		vl, vlErr := textfile.Number(strings.TrimSpace(lane), 0, dataLanes-1)
		w, weightErr := textfile.Number(strings.TrimSpace(weight), 0, 255)
		if err := cmp.Or(vlErr, weightErr); err != nil {
			return fmt.Errorf("entry %d: %w", len(table)+1, err)
		}
		table = append(table, iba.VLWeight{VL: iba.VL(vl), Weight: uint8(w)})
		if len(table) > arbitrationEntries {
			return fmt.Errorf("more than %d entries", arbitrationEntries)
		}
	}
	*a = table
	return nil
}

func (a Arbitration) String() string {
	entries := make([]string, len(a))
	for i, e := range a {
		entries[i] = fmt.Sprintf("%d:%d", e.VL, e.Weight)
	}
	return strings.Join(entries, ",")
}

// Mapping lists the lanes of the SLs from 0 on. The SLs that it leaves out use lane 0.
type Mapping []iba.VL

// UnmarshalText reads the lanes, separated by commas.
func (m *Mapping) UnmarshalText(text []byte) error {
	var lanes Mapping
	for _, word := range listed(string(text)) {
		vl, err := textfile.Number(word, 0, uint64(iba.DropVL))
		if err != nil {
			return fmt.Errorf("lane of SL %d: %w", len(lanes), err)
		}
		lanes = append(lanes, iba.VL(vl))
		if len(lanes) > 16 {
			return fmt.Errorf("more than 16 entries")
		}
	}
	*m = lanes
	return nil
}

func (m Mapping) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]iba.VL(m)), "[]"), " ", ",")
}

// listed splits a list at its commas. A last comma is allowed.
func listed(text string) []string {
	words := strings.Split(strings.TrimSuffix(strings.TrimSpace(text), ","), ",")
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	return words
}
