package sm_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// These tests give the simulated devices habits that real ones have, or may have.

// tamperWithAll gives each node a tamper of its own.
func tamperWithAll(s *smtest.Subnet, tamper func() sim.Tamper) {
	for node := range s.Plan.Present() {
		s.Defects.SetTamper(node, tamper())
	}
}

func smpData(reply []byte) []byte { return reply[iba.SMPDataOffset:][:iba.SMPDataSize] }

func TestExtendedSpeedsThatShowOnlyToThoseWhoAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:8", sim.Options{})
		s.Defects.Degrade(s.Port("H-5"), iba.Width4x, iba.QDR)
		tamperWithAll(s, func() sim.Tamper {
			return func(request iba.Header, reply []byte) bool {
				var info iba.PortInfo
				if request.Attribute == iba.AttrPortInfo && request.Modifier&iba.PortInfoExtendedSpeeds == 0 && info.Decode(smpData(reply)) == nil {
					info.LinkSpeedExtActive, info.LinkSpeedExtSupported, info.LinkSpeedExtEnabled = 0, 0, 0
					info.Append(smpData(reply)[:0])
				}
				return true
			}
		})
		for range 2 { // the second manager finds the ports Active, and so sees no answer to a Set
			m := s.Up("")
			expectSameCables(t, s, m)
			f := m.Snapshot().Fabric
			for r, p := range f.EndPorts() {
				if fastest := p.Info.FastestSupported(p.Info); r.Num != 0 && fastest != iba.EDR {
					t.Errorf("%s supports %v, want EDR", f.PortName(r), fastest)
				}
			}
			m.Stop()
		}
	})
}

// blindAboveTop is a switch that hides, or refuses, the table entries above its tops.
func blindAboveTop(refuses bool) sim.Tamper {
	var info iba.SwitchInfo
	return func(request iba.Header, reply []byte) bool {
		data, block, hidden := smpData(reply), int(request.Modifier&0xffff), []byte(nil)
		switch request.Attribute {
		case iba.AttrSwitchInfo:
			info.Decode(data)
		case iba.AttrLFT:
			hidden = data[min(max(int(info.LinearFDBTop)+1-block*iba.LFTBlockSize, 0), len(data)):]
			copy(hidden, strings.Repeat("\xff", len(data)))
		case iba.AttrMFT:
			hidden = data[min(max(2*(int(info.MulticastFDBTop-iba.MaxUnicastLID)-block*iba.MFTBlockSize), 0), len(data)):]
			clear(hidden)
		}
		if refuses && len(hidden) == len(data) {
			binary.BigEndian.PutUint16(reply[4:], uint16(iba.StatusReturning|iba.StatusInvalidField))
		}
		return true
	}
}

func TestSwitchesThatKeepNothingAboveTheirTops(t *testing.T) {
	for name, refuses := range map[string]bool{"hidden": false, "refused": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree3:8", sim.Options{})
				tamperWithAll(s, func() sim.Tamper { return blindAboveTop(refuses) })
				late := []string{"leaf7-0", "leaf7-1", "leaf7-2", "leaf7-3"}
				for _, leaf := range late {
					s.PowerOff(s.Port(leaf).Node)
				}
				m := s.Up("")
				s.Check(m)
				for _, leaf := range late { // their LIDs need another block
					s.PowerOn(s.Port(leaf).Node)
				}
				time.Sleep(time.Second)
				join(t, s, "H-3", 1)
				mlid := join(t, s, "H-100", 1)
				time.Sleep(time.Second)
				if exits := s.MulticastExits(s.Port("leaf0-0").Node, mlid); len(exits) != 2 {
					t.Errorf("a member's leaf copies the group to ports %v, want its host and one uplink", exits)
				}
				s.Check(m)
				if found := m.Snapshot().Findings; len(found) > 0 {
					t.Errorf("findings: %v", found)
				}
				expectQuiet(t, s, m)
			})
		})
	}
}

func TestSlowManagementProcessors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:8", sim.Options{Delay: 60 * time.Millisecond})
		s.PowerOff(s.Port("H-77").Node)
		s.PowerOff(s.Port("spine2-1").Node)
		m := s.Up("")
		for name, event := range map[string]func(){
			"new host":   func() { s.PowerOn(s.Port("H-77").Node) },
			"new switch": func() { s.PowerOn(s.Port("spine2-1").Node) },
			"lost link":  func() { s.Unlink(s.Port("leaf3-1:6")) },
		} {
			logged := len(m.Log())
			event()
			time.Sleep(8 * time.Second)
			s.Check(m)
			expectSameCables(t, s, m)
			if log := m.Log()[logged:]; strings.Contains(log, "no response") || strings.Contains(log, "node_lost") {
				t.Errorf("%s: a slow device was taken for a dead one:\n%s", name, log)
			}
		}
	})
}

func TestEnhancedPort0KeepsItsLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, testkit.WriteFile(t, "oddities", oddities), sim.Options{})
		port0 := fabric.PortRef{Node: s.Port("a").Node}
		before := s.PortStatus(port0).Info
		s.Check(s.Up(""))
		if after := s.PortStatus(port0).Info; after.PortState != iba.PortActive || after.NeighborMTU != after.MTUCap || after.OperationalVLs != before.OperationalVLs {
			t.Errorf("port 0 was %v, and is %v", &before, &after)
		}
	})
}
