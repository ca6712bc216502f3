package sim

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

var coldPKeys = []iba.PKey{iba.DefaultPKey | iba.FullMember}

// portTables are those that a manager writes. Nil reads as a cold port does.
type portTables struct {
	fabric.PortTables
	Aliases []iba.GUID
}

func (p *port) ownTables() *portTables {
	if p.tables == nil {
		p.tables = &portTables{}
	}
	return p.tables
}

func (t *portTables) hasWrittenPKeys() bool { return t != nil && t.PKeys != nil }

// pKeys is the start of the port's table. The slots after it are empty.
func (t *portTables) pKeys() []iba.PKey {
	if t.hasWrittenPKeys() {
		return t.PKeys
	}
	return coldPKeys
}

// pKeySlot finds the slot that admits a key, a full one for preference, or -1.
func (t *portTables) pKeySlot(key iba.PKey) int {
	if slot := slices.Index(t.pKeys(), key|iba.FullMember); slot >= 0 && key.Base() != 0 {
		return slot
	}
	return slices.IndexFunc(t.pKeys(), key.Admits)
}

// letsIn is a switch's check of a packet from outside: a limited entry does not let a host claim full membership.
func (t *portTables) letsIn(key iba.PKey) bool {
	return key.Base() != 0 && (slices.Contains(t.pKeys(), key) || slices.Contains(t.pKeys(), key|iba.FullMember))
}

func (p *port) pKeyCap() int {
	if p.isEndPort() {
		return int(p.device.info.PartitionCap)
	}
	return int(p.device.sw.info.PartitionEnforcementCap)
}

// guids is the start of the port's GUID table.
func (p *port) guids() []iba.GUID {
	if p.tables != nil && len(p.tables.Aliases) > 0 {
		return append([]iba.GUID{p.guid}, p.tables.Aliases[1:]...)
	}
	return []iba.GUID{p.guid}
}

// slToVL is the table for packets that came in by a port. A cold one uses VL 0 only.
func (t *portTables) slToVL(in uint8) iba.SLtoVL {
	if t == nil || t.SLtoVL == nil {
		return iba.SLtoVL{}
	}
	return t.SLtoVL[min(int(in), len(t.SLtoVL)-1)]
}

func (t *portTables) setSLtoVL(in uint8, inputs int, allInputs bool, lanes iba.SLtoVL) {
	if allInputs {
		t.SLtoVL = []iba.SLtoVL{lanes}
		return
	}
	if len(t.SLtoVL) < inputs {
		t.SLtoVL = slices.Repeat([]iba.SLtoVL{t.slToVL(0)}, inputs)
	}
	t.SLtoVL[in] = lanes
}

// overlay returns a copy of a table with entries written at start, cut at its
// capacity and after its last entry that is not empty.
func overlay[T comparable](table []T, start int, entries []T, capacity int) []T {
	var empty T
	whole := padded(table, max(len(table), start+len(entries)))
	copy(whole[start:], entries)
	end := min(len(whole), capacity)
	for end > 0 && whole[end-1] == empty {
		end--
	}
	return slices.Clone(whole[:end])
}

func padded[T any](table []T, size int) []T {
	whole := make([]T, size)
	copy(whole, table)
	return whole
}

func (r *request) pKeyTable() iba.Status {
	p, start := r.end, int(uint16(r.Modifier))*iba.PKeyBlockSize
	if r.device.sw != nil {
		p = r.addressed(r.Modifier >> 16)
	}
	if p == nil || start >= p.pKeyCap() {
		return r.badModifier()
	}
	keys := p.tables.pKeys()
	status := r.keyBlock(&keys, start, p.pKeyCap())
	if r.isSet() {
		p.ownTables().PKeys = keys
	}
	return status
}

// keyBlock serves the block of a P_Key table that begins at start.
func (r *request) keyBlock(table *[]iba.PKey, start, capacity int) iba.Status {
	var b iba.PKeyTable
	if r.isSet() {
		b.Decode(r.data[:])
		*table, b = overlay(*table, start, b.Keys[:], capacity), iba.PKeyTable{}
	}
	copy(b.Keys[:], (*table)[min(start, len(*table)):])
	b.Append(r.reply())
	return 0
}

func (r *request) guidInfo() iba.Status {
	var b iba.GUIDInfo
	p, start := r.end, int(r.Modifier)*len(b.GUIDs)
	if start >= int(p.info.GUIDCap) {
		return r.badModifier()
	}
	if r.isSet() {
		b.Decode(r.data[:])
		aliases := overlay(p.guids(), start, b.GUIDs[:], int(p.info.GUIDCap))
		p.ownTables().Aliases, b = aliases, iba.GUIDInfo{}
	}
	guids := p.guids()
	copy(b.GUIDs[:], guids[min(start, len(guids)):])
	b.Append(r.reply())
	return 0
}

func (r *request) slToVL() iba.Status {
	out, in, all := r.end, r.end, uint32(0)
	if sw := r.device.sw; sw != nil {
		out, in = r.addressed(r.Modifier&0xff), r.addressed(r.Modifier>>8&0xff)
		all = r.Modifier & (iba.SLtoVLAllInputs | iba.SLtoVLAllOutputs)
		if out == nil || in == nil || all != 0 && (!r.isSet() || sw.info.OptimizedSLtoVL&1 == 0) {
			return r.badModifier()
		}
	}
	lanes := out.tables.slToVL(in.num)
	if r.isSet() {
		lanes.Decode(r.data[:])
		allInputs := r.device.sw == nil || all&iba.SLtoVLAllInputs != 0
		out.ownTables().setSLtoVL(in.num, len(r.device.ports), allInputs, lanes)
		if all&iba.SLtoVLAllOutputs != 0 {
			for p := range r.device.physicalPorts() {
				p.ownTables().setSLtoVL(in.num, len(r.device.ports), allInputs, lanes)
			}
		}
	}
	lanes.Append(r.reply())
	return 0
}

func (r *request) vlArbitration() iba.Status {
	const firstLow, firstHigh = 1, 3 // the blocks after each lie past the ports' capacity
	p, i := r.end, r.Modifier>>16
	if r.device.sw != nil {
		p = r.addressed(r.Modifier & 0xffff)
	}
	if p == nil || p.isBasePort0() || i != firstLow && i != firstHigh {
		return r.badModifier()
	}
	var b iba.VLArbitration
	if r.isSet() {
		t := p.ownTables()
		if t.VLArb == nil {
			t.VLArb = new([4]iba.VLArbitration)
		}
		t.VLArb[i-1].Decode(r.data[:])
		clear(t.VLArb[i-1].Entries[p.info.VLArbitrationLowCap:])
	}
	if p.tables != nil && p.tables.VLArb != nil {
		b = p.tables.VLArb[i-1]
	}
	b.Append(r.reply())
	return 0
}
