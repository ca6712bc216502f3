package sim

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

var be = binary.BigEndian

const (
	longestLifetime = 19 // a greater code means that packets never expire
	neverExpires    = 31

	portsPerMask = 16
)

// A block is part of a forwarding table in its wire form. It is never edited.
type block = [iba.SMPDataSize]byte

// A blockCache lets equal blocks share memory. The tables of a regular fabric
// repeat so much that they shrink to a fraction. It forgets on a collision.
type blockCache struct {
	seed  maphash.Seed
	slots []*block
}

func newBlockCache(nodes int) *blockCache {
	return &blockCache{maphash.MakeSeed(), make([]*block, 2<<bits.Len(uint(nodes)))}
}

func (c *blockCache) share(b *block) *block {
	slot := &c.slots[maphash.Bytes(c.seed, b[:])&uint64(len(c.slots)-1)]
	if *slot == nil || **slot != *b {
		*slot = new(*b)
	}
	return *slot
}

// A table holds the blocks that were written since power-on.
type table []*block

func (t table) written(i int) *block {
	if i < len(t) {
		return t[i]
	}
	return nil
}

func (t *table) write(i int, b *block) {
	if missing := i + 1 - len(*t); missing > 0 {
		*t = append(*t, make(table, missing)...)
	}
	(*t)[i] = b
}

type switchState struct {
	info           iba.SwitchInfo
	lft, mft       table
	seed           uint64 // of what the tables hold before they are written
	emptyMulticast bool
	// changeUnread is set while PortStateChange stands for an event that no response has shown.
	changeUnread bool
}

// newSwitch takes the capacities of given, or those of a recent switch.
func newSwitch(given iba.SwitchInfo, seed uint64) *switchState {
	if given.LinearFDBCap == 0 {
		given.OptimizedSLtoVL, given.PartitionEnforcementCap = 1, 32
		given.InboundEnforcementCap, given.OutboundEnforcementCap = true, true
	}
	given.LinearFDBCap = cmp.Or(given.LinearFDBCap, uint16(iba.MaxUnicastLID)+1)
	given.MulticastFDBCap = cmp.Or(given.MulticastFDBCap, uint16(iba.MaxMulticastLID-iba.MinMulticastLID)+1)
	return &switchState{info: given, seed: seed}
}

func (s *switchState) reset() {
	s.lft, s.mft = nil, nil
	s.info.LinearFDBTop, s.info.MulticastFDBTop, s.info.LifeTimeValue = 0, iba.MinMulticastLID-1, neverExpires
	s.info.DefaultPort, s.info.DefaultMulticastPrimaryPort, s.info.DefaultMulticastNotPrimaryPort = 0, 0, 0
}

func (s *switchState) stale(salt int) (b block) {
	source := rand.NewPCG(s.seed, uint64(salt))
	for i := 0; i < len(b); i += 8 {
		be.PutUint64(b[i:], source.Uint64())
	}
	return b
}

func (d *device) lftBlock(i int) *block {
	if b := d.sw.lft.written(i); b != nil {
		return b
	}
	b := d.sw.stale(i)
	for j := range b {
		b[j] = uint8(int(b[j]) % len(d.ports))
	}
	return &b
}

// exit is the port by which the switch forwards a unicast LID.
func (d *device) exit(lid iba.LID) uint8 {
	if lid > d.sw.info.LinearFDBTop {
		return fabric.NoRoute
	}
	return d.lftBlock(int(lid) / iba.LFTBlockSize)[int(lid)%iba.LFTBlockSize]
}

// positions is how many masks cover the switch's ports.
func (d *device) positions() int { return (len(d.ports) + portsPerMask - 1) / portsPerMask }

func (d *device) mftBlock(i, position int) *block {
	index := i*d.positions() + position
	if b := d.sw.mft.written(index); b != nil {
		return b
	}
	if d.sw.emptyMulticast {
		return new(block)
	}
	b := d.sw.stale(^index)
	present := uint16(1)<<min(len(d.ports)-position*portsPerMask, portsPerMask) - 1
	for j := 0; j < len(b); j += 2 {
		be.PutUint16(b[j:], be.Uint16(b[j:])&present)
	}
	return &b
}

// multicastExits lists the ports to which the switch copies a multicast LID.
func (d *device) multicastExits(mlid iba.LID) (exits []uint8) {
	entry := int(mlid - iba.MinMulticastLID)
	if !mlid.IsMulticast() || mlid > d.sw.info.MulticastFDBTop || entry >= int(d.sw.info.MulticastFDBCap) {
		return nil
	}
	for position := range d.positions() {
		mask := be.Uint16(d.mftBlock(entry/iba.MFTBlockSize, position)[entry%iba.MFTBlockSize*2:])
		for ; mask != 0; mask &= mask - 1 {
			if num := position*portsPerMask + bits.TrailingZeros16(mask); num < len(d.ports) {
				exits = append(exits, uint8(num))
			}
		}
	}
	return exits
}

func (r *request) switchInfo() iba.Status {
	sw := r.device.sw
	var status iba.Status
	if r.isSet() {
		status = r.setSwitchInfo(sw)
	}
	sw.changeUnread = false
	sw.info.Append(r.reply())
	return status
}

func (r *request) setSwitchInfo(sw *switchState) (status iba.Status) {
	var set iba.SwitchInfo
	set.Decode(r.data[:])
	info, before := &sw.info, sw.info
	if uint16(set.LinearFDBTop) < info.LinearFDBCap {
		info.LinearFDBTop = set.LinearFDBTop
	} else {
		status = r.refuse(r.end, RuleLinearFDBTop, "LinearFDBTop %d is not below the capacity of %d", set.LinearFDBTop, info.LinearFDBCap)
	}
	if top := set.MulticastFDBTop; top == 0 || top >= iba.MaxUnicastLID && int(top)-int(iba.MinMulticastLID) < int(info.MulticastFDBCap) {
		info.MulticastFDBTop = top
	} else {
		status = r.refuse(r.end, RuleMulticastFDBTop, "MulticastFDBTop %#x is outside the table", uint16(top))
	}
	info.DefaultPort, info.LifeTimeValue = set.DefaultPort, set.LifeTimeValue
	info.DefaultMulticastPrimaryPort, info.DefaultMulticastNotPrimaryPort = set.DefaultMulticastPrimaryPort, set.DefaultMulticastNotPrimaryPort
	if set.PortStateChange {
		if sw.changeUnread && *info != before {
			r.refuse(r.end, RulePortStateChange, "a Set of other fields cleared a PortStateChange that nobody had read")
		}
		info.PortStateChange = false
	}
	return status
}

func (r *request) linearTable() iba.Status {
	d, i := r.device, int(r.Modifier)
	if i*iba.LFTBlockSize >= int(d.sw.info.LinearFDBCap) {
		return r.badModifier()
	}
	if r.isSet() {
		d.sw.lft.write(i, r.sma.blocks.share(r.data))
	} else {
		*r.data = *d.lftBlock(i)
	}
	return 0
}

func (r *request) multicastTable() iba.Status {
	d, i, position := r.device, int(r.Modifier&(1<<28-1)), int(r.Modifier>>28)
	if i*iba.MFTBlockSize >= int(d.sw.info.MulticastFDBCap) || position >= d.positions() {
		return r.badModifier()
	}
	if r.isSet() {
		d.sw.mft.write(i*d.positions()+position, r.sma.blocks.share(r.data))
	} else {
		*r.data = *d.mftBlock(i, position)
	}
	return 0
}
