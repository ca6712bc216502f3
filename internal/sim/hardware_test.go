package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// register reads what follows an index, and returns the status.
func (r *rig) register(node fabric.NodeIndex, key iba.Key, id iba.Register, index, value attribute) iba.Status {
	h := iba.NVIDIAHeader{VSKey: key, Header: iba.Header{
		BaseVersion: 1, Class: iba.ClassNVIDIA, ClassVersion: 1, Method: iba.MethodGet, Attribute: iba.AttrAccessRegister, Modifier: uint32(id),
	}}
	request := index.Append(new(iba.AccessRegister).Append(h.Append(nil)))
	for _, p := range r.exchange(mad.Packet{Address: mad.Address{LID: iba.LID(node), QP: 1}, Data: append(request, make([]byte, iba.MADSize-len(request))...)}) {
		if h := header(p); h.Class == iba.ClassNVIDIA {
			value.Decode(p.Data[len(request):])
			return h.Status
		}
	}
	return silence
}

func (r *rig) statistics(at fabric.PortRef, clears bool) (s iba.PhyStatistics) {
	r.t.Helper()
	index := &iba.PPCNT{LocalPort: at.Num, PNAT: iba.PNATInfiniBand, Group: iba.GroupPhyStatistics, Clear: clears}
	equal(r.t, "PPCNT", r.register(at.Node, 0, iba.RegisterPPCNT, index, &s), 0)
	return s
}

func (r *rig) page(at fabric.PortRef, page uint8, value attribute) {
	r.t.Helper()
	index := &iba.PDDR{LocalPort: at.Num, PNAT: iba.PNATInfiniBand, ModuleInfoExt: iba.PowerInMicrowatts, PageSelect: page}
	equal(r.t, "PDDR", r.register(at.Node, 0, iba.RegisterPDDR, index, value), 0)
}

func TestAGetCanClearTheBitCounts(t *testing.T) {
	active(t, func(r *rig) {
		r.console(`BitErrors "left"[3] 1e-6 lane 2`)
		time.Sleep(10 * time.Second)
		s := r.statistics(at(left, 3), true)
		equal(t, "bits", s.ReceivedBits, 1e12)
		equal(t, "lane 2's errors, in thousands", s.RawErrors[2]/1000, 250)
		equal(t, "lane 1's errors, in thousands", s.RawErrors[1]/1000, 0)
		equal(t, "bits after clearing", r.statistics(at(left, 3), false).ReceivedBits, 0)
		equal(t, "the far end's errors, in thousands", r.statistics(at(right, 3), false).RawErrors[2]/1000, 0)
	})
}

func TestAFadingOpticLosesPacketsAndThenItsLink(t *testing.T) {
	active(t, func(r *rig) {
		var before, after iba.ModuleInfo
		r.Defects.LoseTraps(left, true) // nobody represses them, and hours of them would fill the queue
		r.page(at(right, 3), iba.PageModuleInfo, &before)
		r.console(`Fade "left"[3] tx 12 lane 1 over 12h`)
		time.Sleep(3 * time.Hour)
		r.page(at(right, 3), iba.PageModuleInfo, &after)
		if half := float64(after.RxPower[1]) / float64(before.RxPower[1]); half < 0.4 || half > 0.63 || after.RxPower[0] < before.RxPower[0]*3/4 {
			t.Errorf("3 dB on lane 1 made %v of %v", after.RxPower, before.RxPower)
		}
		equal(t, "packets lost at 3 dB", r.Counters(at(right, 3))[iba.PortRcvErrors], 0)
		time.Sleep(9 * time.Hour)
		equal(t, "packets are lost at 12 dB", r.Counters(at(right, 3))[iba.PortRcvErrors] > 0, true)
		var why iba.LinkDownInfo
		r.page(at(left, 3), iba.PageLinkDownInfo, &why)
		equal(t, "the reason", why, iba.LinkDownInfo{DownBlame: iba.BlameRemote, LocalReasonOpcode: iba.DownRemoteFault, RemoteReasonOpcode: iba.DownHighBER})

		r.console(`Swap "right"[3]`)
		equal(t, "after the wrong end is replaced", r.PortStatus(at(left, 3)).Info.PortState, iba.PortDown)
		r.console(`Move "left"[3] "left"[4]`)
		equal(t, "after it is moved", r.PortStatus(at(left, 4)).Info.PortState, iba.PortDown)
		r.console(`Swap "left"[4]`)
		equal(t, "after it is replaced", r.PortStatus(at(left, 4)).Info.PortState, iba.PortInit)
	})
}

func TestFirmwareCanBeDifficult(t *testing.T) {
	active(t, func(r *rig) {
		ask := func(key iba.Key) iba.Status {
			return r.register(left, key, iba.RegisterPDDR, &iba.PDDR{LocalPort: 1, PageSelect: iba.PageModuleInfo}, new(iba.ModuleInfo))
		}
		for manner, want := range map[string]iba.Status{
			"coarse": 0, "lacks": iba.StatusUnsupportedAttribute, "busy": iba.StatusBusy, "refuses": iba.StatusInvalidField, "ignores": silence,
		} {
			r.console(`Registers "left" ` + manner)
			equal(t, manner, ask(0), want)
		}
		r.Hardware.SetManner(left, sim.Answers)
		r.console(`VSKey "left" 7`)
		equal(t, "without the key", ask(0), silence)
		equal(t, "with it", ask(7), 0)

		r.console(`Swap "left"[1] copper`)
		for line, want := range map[string]string{
			`Fade "left"[1] tx 3`: "no light", `Fade "left"[9] tx 3`: "no cable", `Fade "left"[3] tx 3 lane 4`: "from 0 to 3",
			`Firmware "a" 1.2`: "not a version", `Heat "a" 90`: "only a switch", `Fan "left" 7 0`: "1 to 6", `Move "left"[1] "left"[3]`: "already linked",
		} {
			if _, err := r.Console(line); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v, want %q", line, err, want)
			}
		}
	})
}
