package fabric_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// describe writes out all that a reader can see of a node.
func describe(f *fabric.Fabric, i fabric.NodeIndex) string {
	n := f.Nodes[i]
	text := fmt.Sprint(n.Info.NodeGUID, n.Absent, f.ByNodeGUID(n.Info.NodeGUID))
	for _, p := range n.Ports {
		text += fmt.Sprint(p.GUID, p.Peer, p.LID, p.Info.PortState)
	}
	return text
}

func describeAll(f *fabric.Fabric) (text string) {
	for i := range f.Nodes[1:] {
		text += describe(f, fabric.NodeIndex(i+1))
	}
	for n := range 40 {
		text += fmt.Sprint(f.ByLID(iba.LID(n)), f.ByPortGUID(iba.GUID(n)))
	}
	return text
}

func TestCopiesNeverChangeAndKnowWhatDid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := fabric.New()
		add := func() {
			guid := iba.GUID(len(f.Nodes))
			f.Add(iba.NodeInfo{NodeType: iba.NodeSwitch, NumPorts: 3, NodeGUID: guid, PortGUID: guid})
		}
		add()
		port := func(t *rapid.T) fabric.PortRef {
			return fabric.PortRef{Node: fabric.NodeIndex(rapid.IntRange(1, len(f.Nodes)-1).Draw(t, "node")), Num: rapid.Uint8Range(1, 3).Draw(t, "port")}
		}
		copies := map[*fabric.Fabric]string{}
		t.Repeat(map[string]func(*rapid.T){
			"add":    func(*rapid.T) { add() },
			"remove": func(t *rapid.T) { f.Remove(port(t).Node) },
			"link":   func(t *rapid.T) { f.Link(port(t), port(t)) },
			"lid":    func(t *rapid.T) { f.SetLID(f.EndPort(port(t)), iba.LID(rapid.IntRange(0, 30).Draw(t, "lid")), 1) },
			"guid":   func(t *rapid.T) { f.SetGUID(port(t), iba.GUID(rapid.IntRange(0, 39).Draw(t, "guid"))) },
			"info":   func(t *rapid.T) { f.EditInfo(port(t), func(info *iba.PortInfo) { info.PortState++ }) },
			"copy":   func(*rapid.T) { c := f.Clone(); copies[c] = describeAll(c) },
		})
		for c, want := range copies {
			if describeAll(c) != want {
				t.Fatal("a copy has changed")
			}
			changed := slices.Collect(f.ChangedSince(c))
			for i := fabric.NodeIndex(1); int(i) < len(f.Nodes); i++ {
				if !slices.Contains(changed, i) && describe(c, i) != describe(f, i) {
					t.Fatalf("node %d has changed unnoticed", i)
				}
			}
		}
	})
}

func TestNamesAreSafeToPrint(t *testing.T) {
	f := fabric.New()
	i := f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 1, NodeGUID: 7})
	f.Edit(i).Description = "a\x1b[2J\nSUBNET\u202e\xff"
	if name := f.Name(i); name != `a\x1b[2J\nSUBNET\u202e\xff` || strings.ContainsAny(name, "\x1b\n") {
		t.Errorf("got %s", name)
	}
}

func TestEditingVirtualPortsKeepsTheirAddressesInStep(t *testing.T) {
	const functions = 4
	rapid.Check(t, func(t *rapid.T) {
		f := fabric.New()
		host := fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeGUID: 1, NodeType: iba.NodeCA, NumPorts: 1}), Num: 1}
		g := new(fabric.Guests)
		for index := range uint16(functions) {
			g.Virtual = append(g.Virtual, fabric.VirtualPort{Index: index + 1, Refusal: "new"})
		}
		f.SetGuests(host, g)
		for range 20 {
			e := fabric.Endpoint{PortRef: host, VPort: rapid.Uint16Range(1, functions).Draw(t, "index")}
			f.EditVirtual(e, func(v *fabric.VirtualPort) {
				own := []int{int(e.VPort), int(e.VPort) + functions, 0}
				v.Info.PortGUID = iba.GUID(rapid.SampledFrom(own[:2]).Draw(t, "GUID"))
				v.LID = iba.LID(rapid.SampledFrom(own).Draw(t, "LID"))
				v.Refusal = rapid.SampledFrom([]string{"", "refused"}).Draw(t, "refusal")
			})
			for address := 1; address <= 2*functions; address++ {
				owner := fabric.Endpoint{PortRef: host, VPort: uint16((address-1)%functions + 1)}
				v, byGUID, byLID := f.Virtual(owner), f.GuestWith(iba.GUID(address)), f.ByGuestLID(iba.LID(address))
				if (byGUID == owner) != (v.Refusal == "" && v.Info.PortGUID == iba.GUID(address)) || (byLID == owner) != (v.LID == iba.LID(address)) {
					t.Fatalf("%d leads to %v as a GUID and to %v as a LID, with %+v", address, byGUID, byLID, v)
				}
			}
		}
	})
}
