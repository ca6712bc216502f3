package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// ringOfFour returns a ring of switches, and for each the port that leads to the next.
func ringOfFour(t *testing.T) (*fabric.Fabric, []fabric.PortRef) {
	f, err := topo.Load("torus:4,1,1,1")
	if err != nil {
		t.Fatal(err)
	}
	var onward []fabric.PortRef
	for at := f.Port(f.Origin).Peer; len(onward) < 4; at = f.Port(at).Peer {
		in := at.Num
		for at.Num = 1; at.Num == in || !f.Nodes[f.Port(at).Peer.Node].IsSwitch(); {
			at.Num++
		}
		onward = append(onward, at)
	}
	return f, onward
}

func exitsAt(ports ...fabric.PortRef) fabric.Exits {
	exits := fabric.Exits{}
	for _, p := range ports {
		set := exits[p.Node]
		set.Add(p.Num)
		exits[p.Node] = set
	}
	return exits
}

func bothEnds(f *fabric.Fabric, links ...fabric.PortRef) (ports []fabric.PortRef) {
	for _, link := range links {
		ports = append(ports, link, f.Port(link).Peer)
	}
	return ports
}

func TestMulticastTree(t *testing.T) {
	f, onward := ringOfFour(t)
	for want, ports := range map[string][]fabric.PortRef{
		"<nil>":               bothEnds(f, onward[:3]...),
		"circles":             bothEnds(f, onward...),
		"2 of its 4 switches": bothEnds(f, onward[0], onward[2]),
		"one way only":        onward,
		"does not exist":      {{Node: onward[0].Node, Num: 200}},
	} {
		if err := verify.MulticastTree(f, exitsAt(ports...)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if got := slices.Collect(verify.Receivers(f, exitsAt(onward[0], f.Port(f.Origin).Peer))); !slices.Equal(got, []fabric.PortRef{f.Origin}) {
		t.Errorf("the receivers are %v", got)
	}
}

func TestSoundTreesCanCloseACreditLoopTogether(t *testing.T) {
	f, onward := ringOfFour(t)
	groups := map[iba.LID]fabric.Exits{0xc000: exitsAt(bothEnds(f, onward[:3]...)...)}
	if loop := verify.MulticastLoop(f, &fabric.Routes{}, groups); loop != nil {
		t.Errorf("one tree has the loop %v", loop)
	}
	groups[0xc001] = exitsAt(bothEnds(f, onward[2], onward[3], onward[0])...)
	if loop := verify.MulticastLoop(f, &fabric.Routes{}, groups); len(loop) != 4 {
		t.Errorf("two trees around a ring have the loop %v", loop)
	}
}
