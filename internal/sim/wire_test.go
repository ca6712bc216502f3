package sim_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

func probes(path string, count int) []mad.Packet {
	return slices.Repeat([]mad.Packet{directed(iba.MethodGet, path, iba.AttrNodeInfo, 0, nil, 0)}, count)
}

func TestVL15(t *testing.T) {
	cold(t, sim.Options{}, func(r *rig) {
		for round := range 1000 {
			equal(t, "replies to 4 in flight", len(r.exchange(probes(toB[:1+round%3], 4)...)), 4)
		}
		equal(t, "replies to a burst at one switch", len(r.exchange(probes(toLeft, 16)...)), sim.DefaultVL15Buffers)
		equal(t, "VL15Dropped", r.Counters(at(left, 1))[iba.VL15Dropped], 8)

		time.Sleep(time.Second)
		r.exchange(probes(toB, 100)...)
		equal(t, "drops in transit", r.Counters(at(left, 1))[iba.VL15Dropped] > 8, true)
	})
	cold(t, sim.Options{VL15Buffers: -1}, func(r *rig) { equal(t, "replies with no limit", len(r.exchange(probes(toB, 500)...)), 500) })
}

func TestUnreliabilityFollowsTheSeed(t *testing.T) {
	arrivals := func(seed uint64) (order []uint32) {
		cold(t, sim.Options{Seed: seed, Loss: 0.1, Duplicate: 0.02, Delay: time.Second}, func(r *rig) {
			for i := range uint32(1000) {
				equal(t, "replies without delay", len(r.exchange(directed(iba.MethodGet, toB, iba.AttrNodeInfo, i, nil, 0))), 0)
			}
			time.Sleep(2 * time.Second)
			for _, p := range r.exchange() {
				order = append(order, header(p).Modifier)
			}
		})
		return order
	}
	first := arrivals(1)
	distinct := len(slices.Compact(slices.Sorted(slices.Values(first))))
	if distinct < 750 || distinct > 880 || distinct == len(first) || slices.IsSorted(first) {
		t.Errorf("%d replies to %d of 1000 requests, want about 81%%, some twice, out of order", len(first), distinct)
	}
	equal(t, "the same seed repeats", slices.Equal(first, arrivals(1)), true)
	equal(t, "another seed repeats", slices.Equal(first, arrivals(2)), false)
}

func TestTrapsRepeatUntilRepressed(t *testing.T) {
	active(t, func(r *rig) {
		r.Unlink(at(c, 0))
		time.Sleep(2 * sim.TrapInterval)
		traps := r.exchange()
		equal(t, "traps", len(traps), 3)
		var smp iba.SMP
		smp.Decode(traps[0].Data)
		equal(t, "number", smp.Notice().TrapNumber, iba.TrapLinkState)
		equal(t, "source", traps[0].LID, iba.LID(right))

		smp.Answer(0)
		for _, offset := range []uint64{1, 0} {
			repress := smp
			repress.TID += offset
			r.exchange(mad.Packet{Address: traps[0].Address, Data: repress.Append(nil)})
			time.Sleep(sim.TrapInterval)
			equal(t, "traps after a repress", uint64(len(r.exchange())), offset)
		}

		r.Defects.LoseTraps(right, true)
		r.Relink(at(c, 0))
		equal(t, "traps that are lost", len(r.exchange()), 0)
	})
}

func TestSecondManager(t *testing.T) {
	active(t, func(r *rig) {
		equal(t, "SMInfo of a plain host", r.get(toB, iba.AttrSMInfo, 0, new(iba.SMInfo)), iba.StatusUnsupportedAttribute)
		other := r.attach(b, sim.AttachOptions{Agents: managerAgents})
		other.port.SetIsSM(true)
		var smp iba.SMP
		smp.Decode(r.exchange()[0].Data)
		equal(t, "trap", smp.Notice().TrapNumber, iba.TrapLocalChange)

		_, err := r.Attach("b", managerAgents)
		equal(t, "a second claim is refused", errors.Is(err, sim.ErrTaken), true)
		bystander := r.attach(a, sim.AttachOptions{})

		other.port.Stall(true)
		r.exchange(directed(iba.MethodGet, toB, iba.AttrSMInfo, 0, nil, 0))
		equal(t, "requests while stalled", len(other.exchange()), 0)
		other.port.Stall(false)
		request := other.exchange()[0]
		smp.Decode(request.Data)
		smp.Answer(0)
		other.exchange(mad.Packet{Address: request.Address, Data: smp.Append(nil)})
		equal(t, "responses to the sender", len(r.exchange()), 1)
		equal(t, "responses to its neighbour", len(bystander.exchange()), 0)

		other.port.Close()
		equal(t, "IsSM after Close", r.PortStatus(at(b, 1)).Info.CapabilityMask.Has(iba.CapIsSM), false)
		r.wantViolations()
	})
}

func TestWholeRMPPMessageInAPartition(t *testing.T) {
	active(t, func(r *rig) {
		r.Setup.SetPKeys(at(a, 1), 0xffff, 0x8002)
		r.Setup.SetPKeys(at(b, 1), 0x0002, 0x0003)
		host := r.attach(b, sim.AttachOptions{})
		h := iba.SAHeader{Header: iba.Header{BaseVersion: 1, Class: iba.ClassSA, ClassVersion: 2, Method: iba.MethodGetTable}}
		host.exchange(mad.Packet{Address: mad.Address{LID: 1, QP: 1, SL: 3}, Data: h.Append(nil)})
		request := r.exchange()[0]
		equal(t, "source", request.Address, mad.Address{LID: iba.LID(b), QP: 1, SL: 3, PKeyIndex: 1})

		h.Decode(request.Data)
		h.Method, h.RMPP.Flags = iba.MethodGetTableResp, iba.RMPPActive
		r.exchange(mad.Packet{Address: request.Address, Data: append(h.Append(nil), make([]byte, 100_000)...)})
		equal(t, "length", len(host.exchange()[0].Data), iba.SAHeaderSize+100_000)

		host.exchange(mad.Packet{Address: mad.Address{LID: 1, QP: 1, PKeyIndex: 1}, Data: request.Data})
		equal(t, "P_Key violations", r.PortStatus(at(a, 1)).Info.PKeyViolations, 1)
	})
}

func TestFaultsSilenceARoute(t *testing.T) {
	for _, c := range [][2]string{
		{`Unlink "left"[3]`, `ReLink "right"[3]`},
		{`Unlink "left"[3]`, `Link "right"[3] "left"[3]`},
		{`Clear "right"`, `ReLink "right"`},
		{`PowerOff "right"`, `PowerOn "right"`},
		{`Silence "right" on`, `Silence right off`},
		{`Error "right"[3] 100`, `Error "right" 0`},
		{`Error "b" 100 0x11`, `Error "b" 100 0x15`},
		{`Unreliable 100`, `Unreliable 0`},
		{`Stall "a" on`, `Stall "a" off`},
	} {
		active(t, func(r *rig) {
			r.console(c[0])
			equal(t, c[0], r.get(toB, iba.AttrNodeInfo, 0, new(iba.NodeInfo)), silence)
			r.console(c[1])
			equal(t, c[1], r.get(toB, iba.AttrNodeInfo, 0, new(iba.NodeInfo)), 0)
		})
	}
}

func TestLiesAndReboot(t *testing.T) {
	active(t, func(r *rig) {
		var info iba.NodeInfo
		r.console(`Guid "b" 0x500`)
		r.console(`Lie "b" 0x11 3 200`)
		r.get(toB, iba.AttrNodeInfo, 0, &info)
		equal(t, "GUID", info.NodeGUID, 0x500)
		equal(t, "ports", info.NumPorts, 200)

		r.Reboot(right)
		f, routes := r.ReadBack()
		equal(t, "LID", f.Port(at(right, 0)).LID, 0)
		equal(t, "link", f.Port(at(left, 3)).Info.PortState, iba.PortInit)
		equal(t, "exit of the rebooted switch", routes.Exit(right, 1), fabric.NoRoute)
		equal(t, "exit of the other", routes.Exit(left, 4), 3)
	})
}

func TestDatagrams(t *testing.T) {
	unicast := sim.Datagram{From: at(a, 1), DLID: iba.LID(b)}
	enforce := func(p *iba.PortInfo) { p.PartitionEnforcementInbound, p.PartitionEnforcementOutbound = true, true }
	for name, c := range map[string]struct {
		harm func(*rig)
		want sim.Drop
	}{
		"no route":   {func(r *rig) { r.console(`Forward "right" 4 255`) }, sim.Drop{At: at(right, 3), Cause: sim.NoRoute}},
		"wrong host": {func(r *rig) { r.Setup.SetExit(right, 4, 2) }, sim.Drop{At: at(c, 1), Cause: sim.WrongPort}},
		"loop":       {func(r *rig) { r.Setup.SetExit(right, 4, 3) }, sim.Drop{At: at(right, 3), Cause: sim.Loop}},
		"above top":  {func(r *rig) { r.editSwitch(toLeft, func(s *iba.SwitchInfo) { s.LinearFDBTop = 3 }) }, sim.Drop{At: at(left, 1), Cause: sim.NoRoute}},
		"in Init":    {func(r *rig) { r.Defects.Degrade(at(left, 3), 0, 0) }, sim.Drop{At: at(left, 3), Cause: sim.NotActive}},
		"lane 15":    {func(r *rig) { r.set(toLeft, iba.AttrSLtoVL, 1<<8|3, &iba.SLtoVL{VL: [16]iba.VL{15}}) }, sim.Drop{At: at(left, 3), Cause: sim.NoLane}},
		"both limited": {func(r *rig) {
			r.console(`PKeys "a" 0x7fff`)
			r.console(`PKeys "b" 0x7fff`)
		}, sim.Drop{At: at(b, 1), Cause: sim.BadPartition}},
		"claiming full membership": {func(r *rig) {
			r.Setup.SetPKeys(at(left, 1), 0x7fff)
			r.editPort(toLeft, 1, enforce)
		}, sim.Drop{At: at(left, 1), Cause: sim.BadPartition}},
		"kept from a host": {func(r *rig) {
			r.Setup.SetPKeys(at(right, 1), 0x8001)
			r.editPort(toRight, 1, enforce)
		}, sim.Drop{At: at(right, 1), Cause: sim.BadPartition}},
	} {
		t.Run(name, func(t *testing.T) {
			active(t, func(r *rig) {
				equal(t, "receiver before", r.Inject(unicast).Receivers[0], at(b, 1))
				c.harm(r)
				if j := r.Inject(unicast); len(j.Receivers) != 0 || !slices.Equal(j.Drops, []sim.Drop{c.want}) {
					t.Errorf("got %+v, want %+v", j, c.want)
				}
			})
		})
	}
	active(t, func(r *rig) {
		r.Setup.SetPKeys(at(b, 1), 0xffff, 0x8001)
		r.editPort(toRight, 1, enforce)
		r.wantViolations(sim.RulePKeyEnforcement)
	})
}

func TestMulticast(t *testing.T) {
	active(t, func(r *rig) {
		const mlid = iba.MinMulticastLID + 33
		receivers := func(want ...fabric.PortRef) {
			t.Helper()
			if got := r.Inject(sim.Datagram{From: at(b, 1), DLID: mlid}).Receivers; !slices.Equal(got, want) {
				t.Errorf("receivers: %v, want %v", got, want)
			}
		}
		r.Setup.SetMulticastExits(left, mlid, 1, 3)
		r.set(toRight, iba.AttrMFT, 1, &iba.MulticastForwardingTable{Masks: [32]uint16{1: 0b1110}})
		r.set(toRight, iba.AttrMFT, 1<<28|1, new(iba.MulticastForwardingTable))
		receivers()
		r.editSwitch(toRight, func(s *iba.SwitchInfo) { s.MulticastFDBTop = mlid })
		receivers(at(c, 1), at(a, 1))

		sender, member := r.attach(b, sim.AttachOptions{Driver: sim.Raw}), r.attach(c, sim.AttachOptions{Driver: sim.Raw})
		sender.exchange(mad.Packet{Address: mad.Address{LID: mlid, QP: 0xffffff}, Data: []byte("hello")})
		equal(t, "datagram", string(member.exchange()[0].Data), "hello")
	})
}

func TestConsoleRefusesBadLines(t *testing.T) {
	active(t, func(r *rig) {
		for _, line := range []string{
			`Frobnicate`, `Unlink`, `Unlink "nobody"`, `Unlink "a"[3]`, `Unlink "a"[0]`, `Unlink "a" "b"`, `Link "a"[1] "b"[2]`,
			`Error "a" 101`, `Error "a" NaN`, `Baselid "a" 0xc000`, `Forward "a" 1 1`, `Forward "left" 1`, `Reboot "a"[1]`,
			`PerformanceSet "a"[1] PortCounters.Nothing=1`, `Route 99 1`, `Degrade "a" 3x`,
		} {
			if _, err := r.Console(line); err == nil {
				t.Errorf("%s: no error", line)
			}
		}
		equal(t, "a route afterwards", r.console("Route 1 4"),
			"leaves a port 1 on VL 0\nleaves left port 3 on VL 0\nleaves right port 1 on VL 0\narrives at b port 1\n")
	})
}

func FuzzConsole(f *testing.F) {
	for _, line := range []string{
		`Link "a"[2] "left"[9]`, `Baselid "b"[1] 8 2`, `Forward "left" 0xc001 1 200`, `Trap "left"[3] 129`, `Dump`, `Describe "a" "x y"`,
		`PerformanceSet "a"[1] PortCounters.PortXmitWait = 7`, `Traffic "left" 1e9`, `Garble "b" 50`, `Route 1 0xc000 1 2`, `PKeys left:1 1 2`,
		`Fade "left"[3] fibre 9 lane 1 over 1h`, `BitErrors "b"[1] 0.1`, `Swap "a"[1] copper`, `Move "left"[3] "a"[2]`, `Heat "left" 99`, `Firmware "a" 1.2.3`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		topology, routes := line(iba.EDR)
		n := sim.New(topology, sim.Options{})
		n.Setup.Preload(topology, routes, at(a, 1))
		n.Console(text)
		n.Inject(sim.Datagram{From: at(a, 1), DLID: iba.LID(b)})
		n.ReadBack()
	})
}

// FuzzMAD sends any bytes twice, since the first copy may change what the second meets.
func FuzzMAD(f *testing.F) {
	for id := iba.AttrNodeDescription; id <= iba.AttrSMInfo; id++ {
		for _, path := range []string{"", toLeft, toB} {
			f.Add(directed(iba.MethodSet, path, id, 1, &iba.PortInfo{LID: 8, LMC: 2, PortState: iba.PortDown}, 0).Data, uint16(0xffff), uint8(0))
		}
		f.Add(perfRequest(iba.MethodSet, id, new(iba.PortCounters)).Data, uint16(left), uint8(1))
	}
	for _, id := range []iba.Register{iba.RegisterPDDR, iba.RegisterPPCNT, iba.RegisterMTMP, iba.RegisterMFSM, iba.RegisterMSGI} {
		h := iba.NVIDIAHeader{Header: iba.Header{BaseVersion: 1, Class: iba.ClassNVIDIA, ClassVersion: 1, Method: iba.MethodGet, Attribute: iba.AttrAccessRegister, Modifier: uint32(id)}}
		f.Add(append(h.Append(nil), 0, 0, 0, 0, 0, 3, 0, iba.GroupPhyStatistics, 0, 0, 0, iba.PageModuleInfo), uint16(left), uint8(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, lid uint16, qp uint8) {
		topology, routes := line(iba.EDR)
		n := sim.New(topology, sim.Options{})
		n.Setup.Preload(topology, routes, at(a, 1))
		port, _ := n.AttachAt(at(a, 1), sim.AttachOptions{Driver: sim.Driver(qp >> 2 % 3)})
		p := mad.Packet{Address: mad.Address{LID: iba.LID(lid), QP: uint32(qp & 3)}, Data: data}
		if _, err := port.Exchange([]mad.Packet{p, p}); err != nil {
			t.Fatal(err)
		}
		n.Violations()
		n.ReadBack()
	})
}
