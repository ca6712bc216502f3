package sm_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/mad"
)

// A host sends the manager a trap or an SMInfo of its own making. The manager is
// told to heed no other, since the default SM_Key is soon guessed.
func FuzzSMPsFromAHost(f *testing.F) {
	for _, number := range []iba.TrapNumber{iba.TrapLinkState, iba.TrapLinkIntegrity, iba.TrapLocalChange, iba.TrapBadMKey} {
		f.Add(uint8(iba.MethodTrap), uint16(iba.AttrNotice), uint32(0), (&iba.Notice{IsGeneric: true, TrapNumber: number}).Append(nil))
	}
	f.Add(uint8(iba.MethodSet), uint16(iba.AttrSMInfo), iba.SMDisable, (&iba.SMInfo{GUID: 5, SMKey: 1, State: iba.SMMaster}).Append(nil))
	f.Fuzz(func(t *testing.T, method uint8, attribute uint16, modifier uint32, data []byte) {
		if iba.Method(method) == iba.MethodSet && iba.AttributeID(attribute) != iba.AttrSMInfo {
			t.Skip("without an M_Key, the manager's adapter would obey")
		}
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			m := s.Up("", func(c *sm.Config) { c.Settings.AllowedSMGUIDs = config.GUIDList{0} })
			_, port := client(t, s, "H-5", iba.ClassSMP, iba.SMPVersion)
			request := iba.SMP{Header: iba.Header{
				BaseVersion: iba.BaseVersion, Class: iba.ClassSMP, ClassVersion: iba.SMPVersion,
				Method: iba.Method(method), Attribute: iba.AttributeID(attribute), Modifier: modifier,
			}}
			copy(request.Data[:], data)
			wire, _ := port.Transports()
			wire.Send([]mad.Packet{{Address: mad.Address{LID: s.PortStatus(port.Ref()).Info.MasterSMLID}, Data: request.Append(nil)}})
			time.Sleep(time.Second)
			s.Check(m)
			if !m.Status().Up || request.Method == iba.MethodTrap && request.Attribute == iba.AttrNotice && m.Status().Traps == 0 {
				t.Errorf("afterwards: %+v", m.Status())
			}
		})
	})
}
