package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
)

// site has nodes whose GUIDs are 0x100010, 0x100020 and so on, and whose LIDs are 1, 2 and so on.
func site() *fabric.Fabric {
	f := fabric.New()
	for i, description := range []string{
		"spine1", "MF0;leaf-a:MQM9700/U1", "Quantum Mellanox Technologies", "Quantum Mellanox Technologies",
		"cn1 mlx5_10", "cn1 mlx5_2", "cn2 HCA-1", "localhost HCA-1", "localhost HCA-1", "cn2 HCA-1", "cn3", "cn3 mlx5_1", "unnamed",
	} {
		guid := iba.GUID(0x100000 + 16*(i+1))
		port := fabric.PortRef{Num: 1}
		if i < 4 {
			port = fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeType: iba.NodeSwitch, NodeGUID: guid, PortGUID: guid, NumPorts: 8})}
		} else {
			port.Node = f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NodeGUID: guid, NumPorts: 1})
			f.SetGUID(port, guid+1)
		}
		f.Edit(port.Node).Description = description
		f.SetLID(port, iba.LID(i+1), 0)
	}
	f.Remove(7) // it was replaced by node 10
	f.Names = map[iba.GUID]string{0x100040: "core"}
	return f
}

// said writes places as NODE or NODE:PORT, by index.
func said(places []fabric.PortRef, err error) string {
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, place := range places {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%d:%d", place.Node, place.Num), ":0"))
	}
	return strings.Join(words, " ")
}

func saidOne(place fabric.PortRef, err error) string { return said([]fabric.PortRef{place}, err) }

var trusted = map[string]string{
	"spine1": "1", "SPINE1:3": "1:3", "leaf-a": "2", "leaf-a:8": "2:8", "MF0;leaf-a:MQM9700/U1": "2", "MF0;leaf-a:MQM9700/U1:2": "2:2", "core": "4",
	"0x100010": "1", "0X0000000000100010:4": "1:4", "100010": "1", "S-0000000000100010": "1", "0000:0000:0010:0010": "1", "0x100051": "5:1",
	"lid=2": "2", "lid=0x5": "5:1", "lid=2:7": "2:7", "5": "5:1",
	"spine1:9": "spine1 has ports 1 to 8, not 9", "lid=99": "no port has LID 99", "lid=x": `"x" is not a LID`, "0x77": "no node or port has the GUID 0x77",
}

func TestNoDescriptionOutranksAnAddressTheMapOrASwitch(t *testing.T) {
	for text, want := range trusted {
		for _, claim := range []string{"unnamed", text, text + " mlx5_0", strings.ToLower(text)} {
			f := site()
			f.Edit(13).Description = claim
			if got := saidOne(resolve.New(f).One(text)); got != want {
				t.Errorf("with a host called %q, %q is %s, want %s", claim, text, got, want)
			}
			if got := said(resolve.New(f).All(text)); got != want {
				t.Errorf("with a host called %q, the list %q is %s, want %s", claim, text, got, want)
			}
		}
	}
}

func TestHostsAndSharedNames(t *testing.T) {
	r := resolve.New(site())
	for text, want := range map[string][3]string{ // by Each, First and One
		"cn1":         {"6 5", "6", "2 nodes are called"},
		"CN1:1":       {"6:1 5:1", "6:1", "2 nodes are called"},
		"cn1 mlx5_10": {"5", "5", "5"},
		"cn2":         {"10", "10", "10"},
		"cn3":         {"11 12", "11", "11"},
		"localhost":   {"8 9", "2 nodes are called", "2 nodes are called"},
		"Quantum":     {"3 4", "2 nodes are called", "2 nodes are called"},
		"nobody:1":    {`no node is called "nobody"`, "no node", "no node"},
	} {
		got := [3]string{said(r.Each(text)), saidOne(r.First(text)), saidOne(r.One(text))}
		for i := range got {
			if got[i] != want[i] && !(strings.Contains(want[i], "node") && strings.HasPrefix(got[i], want[i])) {
				t.Errorf("%q is %q, want %q", text, got, want)
			}
		}
	}
}

func TestLists(t *testing.T) {
	f := site()
	f.Edit(13).Description = "cn[1-2]"
	f.Edit(3).Description = "Switch, top"
	f.Edit(8).Description = "store [b]"
	for text, want := range map[string]string{
		"cn[1-2]": "6 5 10", "cn3,cn[2,2],lid=1": "11 12 10 1", "spine1:[2-3],0x100051": "1:2 1:3 5:1", "cn2\ncore\n": "10 4",
		"Switch, top": "3", "store [b]": "8", "cn1 mlx5_2": "6",
		"cn[3-5]": `no node is called "cn4"`, "cn[1-": `host list, column 3: "[" is not closed`, ",": "the list is empty",
	} {
		if got := said(resolve.New(f).All(text)); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestNamesSortAsPeopleCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stem := rapid.StringMatching(`[a-z-]{0,4}`).Draw(t, "stem")
		a := rapid.IntRange(0, 2000).Draw(t, "a")
		b := a + rapid.IntRange(1, 2000).Draw(t, "more")
		if first, second := fmt.Sprintf("%s%d z", stem, a), fmt.Sprintf("%s%d a", stem, b); resolve.Compare(first, second) >= 0 || resolve.Compare(second, first) <= 0 {
			t.Errorf("%q does not come before %q", first, second)
		}
	})
}

func FuzzAll(f *testing.F) {
	for text := range trusted {
		f.Add(text)
	}
	f.Add("cn[1-3],spine1:[2,4]")
	subnet := site()
	f.Fuzz(func(t *testing.T, text string) {
		places, err := resolve.New(subnet).All(text)
		if (err == nil) == (len(places) == 0) {
			t.Errorf("got %v and %v", places, err)
		}
		for _, place := range places {
			if !place.Valid() || int(place.Num) >= len(subnet.Nodes[place.Node].Ports) {
				t.Errorf("there is no port %v", place)
			}
		}
	})
}
