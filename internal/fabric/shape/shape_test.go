package shape

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

type census struct{ hosts, switches, trunks int }

func generate(t *testing.T, spec string) (*fabric.Fabric, census) {
	t.Helper()
	f, err := Generate(spec)
	if err != nil {
		t.Fatal(err)
	}
	var c census
	seen := map[fabric.NodeIndex]bool{f.Origin.Node: true}
	for queue := []fabric.NodeIndex{f.Origin.Node}; len(queue) > 0; queue = queue[1:] {
		n := f.Nodes[queue[0]]
		if n.IsSwitch() {
			c.switches++
		} else {
			c.hosts++
		}
		for _, p := range n.Ports {
			if peer := p.Peer.Node; peer != 0 && n.IsSwitch() && f.Nodes[peer].IsSwitch() && peer > queue[0] {
				c.trunks++
			}
			if p.Peer.Valid() && !seen[p.Peer.Node] {
				seen[p.Peer.Node] = true
				queue = append(queue, p.Peer.Node)
			}
		}
	}
	if len(seen) != len(f.Nodes)-1 {
		t.Errorf("%s: %d of %d nodes are connected to the origin", spec, len(seen), len(f.Nodes)-1)
	}
	return f, c
}

func TestSizes(t *testing.T) {
	for spec, want := range map[string]census{
		"fattree:1":                      {1, 2, 2},
		"fattree:8":                      {8, 6, 8},
		"fattree:648":                    {648, 54, 648},
		"fattree:3888":                   {3888, 540, 7776},
		"fattree:43904":                  {43904, 3920, 87808},
		"fattree2:36,4":                  {72, 22, 72},
		"fattree3:36,12":                 {3888, 540, 7776},
		"fattree3:8,cut=0.25,shuffle":    {128, 80, 192},
		"torus:6,6,6,4":                  {864, 216, 648},
		"torus:4,2,1,1":                  {8, 8, 12},
		"mesh:3,3,1,2":                   {18, 9, 12},
		"dragonfly+:9,16":                {576, 144, 864},
		"rail:128":                       {1024, 48, 1024},
		"rail:16,4,8":                    {64, 40, 128},
		"random:16,4,2,cut=1,seed=9":     {32, 16, 15},
		"director:2,72":                  {1296, 180, 2592},
		"director:1,4,radix=4":           {8, 10, 16},
		"twotrees:30,4":                  {1080, 96, 1084},
		"islands:3,4,2,radix=8":          {48, 26, 60},
		"fattree2:36,oversub=2:1":        {864, 48, 432},
		"fattree:96,radix=8,oversub=3":   {96, 16 + 8 + 4, 32 + 32},
		"fattree2:8,storage=2,annex=3":   {32 + 8 + 12, 15, 32 + 12},
		"FatTree2:4, shuffle, seed=1234": {8, 6, 8},
	} {
		if _, got := generate(t, spec); got != want {
			t.Errorf("%s has %+v, want %+v", spec, got, want)
		}
	}
}

func TestFatTreeOfAnySize(t *testing.T) {
	for _, hosts := range []int{2, 3, 9, 17, 100, 513, 647, 649, 1000, 11665, 45000} {
		if _, got := generate(t, fmt.Sprint("fattree:", hosts)); got.hosts != hosts {
			t.Errorf("fattree:%d has %d hosts", hosts, got.hosts)
		}
	}
}

func TestSpeeds(t *testing.T) {
	f, _ := generate(t, "fattree2:4,speed=HDR,hostspeed=edr,slow=FDR")
	rates := map[string]int{}
	for _, n := range f.Switches() {
		for _, p := range n.Ports[1:] {
			rates[fmt.Sprint(f.Name(p.Peer.Node)[:1], p.Mbps()/1000)]++
		}
	}
	if want := map[string]int{"H100": 8, "l200": 4, "s200": 4, "l56": 4, "s56": 4}; !reflect.DeepEqual(rates, want) {
		t.Errorf("links by far end and Gb/s: got %v, want %v", rates, want)
	}
}

func TestSeedDecides(t *testing.T) {
	a, _ := generate(t, "random:20,5,2,shuffle,cut=0.1,seed=4")
	b, _ := generate(t, "random:20,5,2,shuffle,cut=0.1,seed=4")
	c, _ := generate(t, "random:20,5,2,shuffle,cut=0.1,seed=5")
	if !reflect.DeepEqual(a.Nodes, b.Nodes) || reflect.DeepEqual(a.Nodes, c.Nodes) {
		t.Error("equal seeds must give equal fabrics, and others other ones")
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"fattree:49000":                 "LIDs",
		"fattree:0":                     "not a size",
		"fattree:8,cut=NaN":             "fraction",
		"torus:6,6":                     "torus:X,Y,Z,HOSTS",
		"torus:49151,49151,49151,49151": "limit",
		"fattree3:600":                  "limit",
		"dragonfly+:99,16":              "2 to 9 groups",
		"rail:64,4,8":                   "too large",
		"fattree:200,radix=4":           "hold 16 hosts",
		"fattree2:8,radix=8":            "the form is",
		"torus:3,3,3,1,oversub=2":       "leaves and spines",
		"fattree:8,speed=fast":          "SDR DDR",
		"director:2,73":                 "648 ports",
		"ring:5":                        "none of",
	} {
		if _, err := Generate(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", spec, err, want)
		}
	}
}

func FuzzGenerate(f *testing.F) {
	for _, spec := range []string{"fattree:9", "fattree2:5,3", "fattree3:5,2,cut=.5", "rail:5,3,5", "mesh:1,2,3,1", "dragonfly+:2,3", "random:3,3,1,shuffle",
		"director:2,3,radix=5,slow=SDR", "twotrees:2,5,radix=7,oversub=2", "islands:2,2,1,radix=4,annex=3,storage=1"} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		if _, err := Generate(spec); err == nil {
			generate(t, spec)
		}
	})
}
