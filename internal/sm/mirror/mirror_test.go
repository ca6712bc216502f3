package mirror

import (
	"bytes"
	"compress/flate"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func holdings(t testing.TB) Holdings {
	plan, err := topo.Load("fattree3:6")
	if err != nil {
		t.Fatal(err)
	}
	f, _ := sim.New(plan, sim.Options{}).ReadBack()
	h := Holdings{Fabric: f, LFT: make([][]uint8, len(f.Nodes)), MFT: make(fabric.Multicast, len(f.Nodes))}
	for r, p := range f.EndPorts() {
		info := *p.Info
		info.LID, info.MKey = iba.LID(r.Node), 0x5ec2e7
		f.SetInfo(r, &info)
		f.SetLID(r, info.LID, 0)
	}
	for sw := range f.Switches() {
		h.LFT[sw] = bytes.Repeat([]byte{uint8(sw % 6)}, 2*iba.LFTBlockSize)
		h.MFT[sw] = fabric.MFT{nil, {Masks: [iba.MFTBlockSize]uint16{3: uint16(sw)}}}
	}
	h.Fabric = f.Clone()
	return h
}

func TestACopyFollowsTheHoldingsWithoutTheirKeys(t *testing.T) {
	var encoder Encoder
	var decoder Decoder
	h, records := holdings(t), map[string]string{}
	send := func() (sent int) {
		encoder.Encode(h, func(key, value string) {
			sent++
			records[key] = value
			if value == "" {
				delete(records, key)
			}
		})
		got, err := decoder.Decode(records)
		if err != nil || len(got.Fabric.Nodes) != len(h.Fabric.Nodes) {
			t.Fatal(err)
		}
		for i, n := range h.Fabric.Present() {
			sameBlock := func(a, b *iba.MulticastForwardingTable) bool { return a == b || a != nil && b != nil && *a == *b }
			if copied := got.Fabric.Nodes[i]; copied.Info != n.Info || copied.Switch != n.Switch || copied.Description != n.Description ||
				!slices.Equal(got.LFT[i], h.LFT[i]) || !slices.EqualFunc(got.MFT[i], h.MFT[i], sameBlock) {
				t.Fatalf("%s differs", h.Fabric.Name(i))
			}
			for r, p := range h.Fabric.PortsOf(i) {
				if copied := got.Fabric.Port(r); copied.Peer != p.Peer || copied.LID != p.LID || copied.Info.LID != p.Info.LID || copied.Info.MKey == 0x5ec2e7 {
					t.Fatalf("%s is %+v", h.Fabric.PortName(r), copied)
				}
			}
		}
		return sent
	}
	send()
	f := h.Fabric.Clone()
	for sw := range f.Switches() {
		f.Unlink(fabric.PortRef{Node: sw, Num: 1})
		h.LFT = slices.Clone(h.LFT)
		h.LFT[sw] = nil
		break
	}
	h.Fabric = f.Clone()
	if sent := send(); sent > 3 {
		t.Errorf("one cable and one table took %d records", sent)
	}
}

func FuzzDecode(f *testing.F) {
	h := holdings(f)
	f.Add(byte(nodesKind), appendNode(appendNode(nil, h.Fabric.Nodes[0]), h.Fabric.Nodes[1]))
	f.Add(byte(multicastKind), appendMFT(nil, fabric.MFT{nil, {}}))
	f.Fuzz(func(t *testing.T, kind byte, raw []byte) {
		records := map[string]string{}
		new(Encoder).Encode(h, func(key, value string) { records[key] = value })
		var packed bytes.Buffer
		packer, _ := flate.NewWriter(&packed, flate.BestSpeed)
		packer.Write(raw)
		packer.Close()
		records[name{kind, 0}.key(0)] = packed.String()
		got, err := new(Decoder).Decode(records)
		if err != nil {
			return
		}
		for i := range got.Fabric.Present() {
			for r, p := range got.Fabric.PortsOf(i) {
				if p.Peer.Valid() && got.Fabric.Port(p.Peer).Peer != r {
					t.Fatalf("the link at %v has one end", r)
				}
			}
		}
	})
}
