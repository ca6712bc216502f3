package verify

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Figures say how good the routes between hosts are. They cover each host's
// first LID, and leave out routes that do not arrive.
type Figures struct {
	// MaxLoad is the most host pairs that share one direction of a link between switches.
	MaxLoad int
	Busiest fabric.PortRef
	// MaxLoadPerGbps is the highest load divided by its link's nominal rate.
	MaxLoadPerGbps float64
	// Bisection is the mean share of a link that a flow gets when random halves of the hosts pair up.
	Bisection float64
	// MeanHops and MaxHops count the switches on a route.
	MeanHops float64
	MaxHops  int
}

// Quality measures the routes, on every core.
func Quality(f *fabric.Fabric, routes *fabric.Routes) Figures {
	v := newView(f, routes)
	var hosts []*fabric.Port
	for _, p := range f.Hosts() {
		if p.LID != 0 && v.number[p.Peer.Node] != 0 {
			hosts = append(hosts, p)
		}
	}
	slices.SortFunc(hosts, func(a, b *fabric.Port) int { return cmp.Compare(a.GUID, b.GUID) })
	lids := make([]iba.LID, len(hosts))
	for i, p := range hosts {
		lids[i] = p.LID
	}

	figures := Figures{Bisection: v.bisection(lids)}
	slices.Sort(lids)
	total := v.flood(lids)
	figures.MaxHops, figures.MeanHops = total.maxHops, float64(total.hops)/float64(max(total.pairs, 1))
	for channel, load := range total.load {
		if load == 0 {
			continue
		}
		port := v.portOf(int32(channel))
		if load > figures.MaxLoad {
			figures.MaxLoad, figures.Busiest = load, port
		}
		if mbps := f.Port(port).Mbps(); mbps > 0 {
			figures.MaxLoadPerGbps = max(figures.MaxLoadPerGbps, float64(load)*1000/float64(mbps))
		}
	}
	return figures
}
