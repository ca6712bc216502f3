package lnet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	pingMagic        = 0x70696e67
	pingHeadSize     = 32 // with the loopback entry, which every buffer begins with
	classicEntrySize = 16
)

// Features are what a node says of itself in its ping buffer.
type Features uint32

// The features.
const (
	FeatureBase Features = 1 << iota
	FeatureStatus
	FeatureNotRouting
	FeatureMultiRail
	FeatureDiscovery
	FeatureLargeNIDs
	FeatureLargePrimary
	FeatureMetadata
)

func (f Features) String() string {
	names := []string{fmt.Sprintf("%#x", uint32(f))}
	for bit, name := range [...]string{"base", "status", "not-routing", "multi-rail", "discovery", "large-nids", "large-primary", "metadata"} {
		if f&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// Status is the state of an interface.
type Status uint32

// The states that Lustre reports.
const (
	StatusUp   Status = 0x15aac0de
	StatusDown Status = 0xdeadface
)

func (s Status) String() string {
	switch s {
	case StatusUp:
		return "up"
	case StatusDown:
		return "down"
	}
	return fmt.Sprintf("%#x", uint32(s))
}

// MarshalText writes s as String does.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// InterfaceStatus is one entry of a ping buffer.
type InterfaceStatus struct {
	NID    NID    `json:"nid"`
	Status Status `json:"status"`
}

// PingBuffer is a node's answer to a ping.
type PingBuffer struct {
	Features Features
	PID      PID
	// Sequence rises each time the node's interfaces change.
	Sequence uint32
	// Interfaces has the classic NIDs and then the large ones, without 0@lo.
	Interfaces []InterfaceStatus
}

// Primary returns the NID that the node is known by, or zero if it has none.
func (p *PingBuffer) Primary() NID {
	for _, ni := range p.Interfaces {
		if ni.NID.IsLarge() || p.Features&FeatureLargePrimary == 0 {
			return ni.NID
		}
	}
	return NID{}
}

// Layout walks p. Entries are read one by one, so no count sizes an allocation.
func (p *PingBuffer) Layout(c *wire.Codec) {
	start := len(c.Bytes())
	classic, size := p.measure()
	c.Magic(pingMagic)
	wire.U32(c, "features", &p.Features)
	wire.U32(c, "PID", &p.PID)
	wire.U32(c, "classic entries", &classic)
	lo := NumberNID(0, Net{Type: Loopback})
	lo.Layout(c, "loopback NID", Classic)
	wire.U32(c, "sequence", &p.Sequence)
	wire.U32(c, "size with large entries", &size)
	if classic == 0 || lo.Net.Type != Loopback {
		c.Failf("the first entry is not the loopback interface")
	}
	for i := 0; c.Err() == nil; i++ {
		isClassic := i < int(classic)-1
		if !isClassic && (p.Features&FeatureLargeNIDs == 0 || len(c.Bytes())-start >= int(size&^3)) {
			return
		}
		if !c.Encoding() {
			p.Interfaces = append(p.Interfaces[:i], InterfaceStatus{})
		}
		p.Interfaces[i].layout(c, isClassic)
	}
}

// measure returns the two fields that follow from the others.
func (p *PingBuffer) measure() (classic, size uint32) {
	classic, size = 1, pingHeadSize
	for _, ni := range p.Interfaces {
		if ni.NID.IsLarge() {
			size += 12 + (uint32(ni.NID.extra)+3)&^3
		} else {
			classic++
			size += classicEntrySize
		}
	}
	if p.Features&FeatureLargeNIDs == 0 {
		size = 0
	}
	return classic, size
}

func (s *InterfaceStatus) layout(c *wire.Codec, classic bool) {
	if classic {
		s.NID.Layout(c, "NID", Classic)
		wire.U32(c, "status", &s.Status)
		c.Pad("spare", 4)
	} else {
		wire.U32(c, "status", &s.Status)
		s.NID.Layout(c, "large NID", trimmed)
	}
}

// newPingBuffer describes a node. It claims neither Multi-Rail nor discovery,
// which would make Lustre expect pushes.
func newPingBuffer(nids []NID, pid PID) *PingBuffer {
	p := &PingBuffer{
		Features: FeatureBase | FeatureStatus | FeatureNotRouting,
		PID:      pid,
		Sequence: uint32(1 + len(nids)),
	}
	var large []InterfaceStatus
	for _, nid := range nids {
		if nid.IsLarge() {
			large = append(large, InterfaceStatus{nid, StatusUp})
			p.Features |= FeatureLargeNIDs
		} else {
			p.Interfaces = append(p.Interfaces, InterfaceStatus{nid, StatusUp})
		}
	}
	if nids[0].IsLarge() {
		p.Features |= FeatureLargePrimary
	}
	p.Interfaces = slices.Concat(p.Interfaces, large)
	return p
}
