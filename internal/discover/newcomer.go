package discover

import (
	"cmp"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A reading is what is beyond a link, read through that link before the fabric has it.
type reading struct {
	s    *smp.Session
	op   smp.Op
	node *iba.NodeInfo
	// whole asks for all of a switch, and not only for the port at the link.
	whole, described bool
	special          bool   // it may be an aggregation node
	extended         uint32 // the modifier's bit that asks for extended speeds, or 0

	description string
	features    fabric.Features
	switchInfo  iba.SwitchInfo
	ports       []iba.PortInfo // by number if whole, and otherwise only the one
	out         int
	err         error
	done        func()
}

func (rd *reading) ask(attribute iba.AttributeID, modifier uint32, external bool, take func(data []byte)) {
	rd.request(attribute, modifier, external, take, func(err error) { rd.err = cmp.Or(rd.err, err) })
}

// askOptional reads an attribute that the device may lack, which it shows by an error or
// by silence. Silence leaves the features in doubt unknown.
func askOptional[T any, P smp.Attribute[T]](rd *reading, attribute iba.AttributeID, modifier uint32, doubt fabric.Features, take func(P)) {
	rd.request(attribute, modifier, false, func(data []byte) {
		var value T
		_ = P(&value).Decode(data) // each of these fits in an SMP
		take(&value)
	}, func(err error) {
		switch {
		case smp.Unanswered(err) && rd.err == nil:
			// The silence is about the attribute only if the device still answers.
			rd.ask(iba.AttrNodeInfo, 0, false, func([]byte) { rd.features |= doubt })
		case !smp.Refused(err):
			rd.err = cmp.Or(rd.err, err)
		}
	})
}

func (rd *reading) request(attribute iba.AttributeID, modifier uint32, external bool, take func(data []byte), fail func(error)) {
	op := rd.op
	op.Attribute, op.Modifier, op.External = attribute, modifier, external
	rd.out++
	rd.s.Do(iba.MethodGet, op, nil, func(data []byte, err error) {
		switch {
		case err != nil:
			fail(err)
		case op.Beyond && !rd.s.Fabric.Has(op.Port):
			rd.err = smp.ErrStale
		default:
			take(data)
		}
		rd.finish()
	})
}

func (rd *reading) finish() {
	rd.out--
	if rd.out == 0 {
		rd.done()
	}
}

func (rd *reading) start() {
	if rd.described {
		askOptional(rd, iba.AttrNodeDescription, 0, 0, func(d *iba.NodeDescription) { rd.description = d.Text() })
	}
	if rd.special {
		rd.readSpecialPort()
	}
	if !rd.whole {
		rd.ports = make([]iba.PortInfo, 1)
		rd.readPort(rd.node.LocalPortNum, &rd.ports[0])
		return
	}
	rd.ports = make([]iba.PortInfo, int(rd.node.NumPorts)+1)
	rd.ask(iba.AttrSwitchInfo, 0, false, func(data []byte) { _ = rd.switchInfo.Decode(data) })
	// Port 0 comes first: its capabilities say how to read the others.
	rd.ask(iba.AttrPortInfo, 0, false, func(data []byte) {
		_ = rd.ports[0].Decode(data) // each of these fits in an SMP
		rd.readFeatures()
		rd.extended = 0
		if !rd.ports[0].CapabilityMask.Has(iba.CapExtendedSpeeds) {
			rd.readExternalPorts()
			return
		}
		// A switch may hide extended speeds on all ports until it has been asked for them here.
		rd.extended = iba.PortInfoExtendedSpeeds
		rd.ask(iba.AttrPortInfo, rd.extended, false, func(data []byte) {
			_ = rd.ports[0].Decode(data)
			rd.readExternalPorts()
		})
	})
}

func (rd *reading) readExternalPorts() {
	for num := 1; num < len(rd.ports); num++ {
		rd.readPort(uint8(num), &rd.ports[num])
	}
}

func (rd *reading) readPort(num uint8, into *iba.PortInfo) {
	external := rd.node.NodeType == iba.NodeSwitch
	rd.ask(iba.AttrPortInfo, uint32(num)|rd.extended, external, func(data []byte) {
		_ = into.Decode(data)
		// A device may hide its extended speeds from a request that does not declare them.
		if !external && rd.extended == 0 && into.CapabilityMask.Has(iba.CapExtendedSpeeds) {
			rd.extended = iba.PortInfoExtendedSpeeds
			rd.readPort(num, into)
		}
	})
}

// knowsFDR10 picks Mellanox's SwitchX to Quantum, ConnectX-3 to -6 and BlueField.
// Other devices may answer the vendor attribute with silence.
func knowsFDR10(info *iba.NodeInfo) bool {
	switch info.DeviceID {
	case 0xc738, 0xc739, 0xc73a, 0xc73b, 0xc839, 0xcb20, 0xcf08, 0xcf09, 0xd2f0, 0xa2d2:
		return true
	}
	return info.DeviceID >= 0x1003 && info.DeviceID <= 0x101b
}

// readFDR10 finds out whether a port that shows as QDR really runs at FDR10.
func readFDR10(s *smp.Session, rec *record, r fabric.PortRef, u smp.Urgency) {
	if f := s.Fabric; f.Port(r).Speed != iba.QDR || !knowsFDR10(&f.Nodes[r.Node].Info) {
		return
	}
	op := smp.Op{Port: r, Attribute: iba.AttrMellanoxPortInfo, Modifier: uint32(r.Num), Urgency: u}
	s.Do(iba.MethodGet, op, nil, func(data []byte, err error) {
		var info iba.MellanoxPortInfo
		if err != nil || info.Decode(data) != nil || info.LinkSpeedSupported&iba.MellanoxFDR10 == 0 {
			return
		}
		rec.Vendor = append(rec.Vendor, VendorPort{r, info, iba.UndeclaredIn(data, &info)})
		if info.LinkSpeedActive&iba.MellanoxFDR10 != 0 {
			s.Fabric.EditPort(r).Speed, rec.Retrained, rec.Edited = iba.FDR10, true, true
		}
	})
}
