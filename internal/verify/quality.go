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
	// BisectionGbps is the mean rate of those flows, where links differ in speed.
	BisectionGbps float64
	// MeanHops and MaxHops count the switches on a route.
	MeanHops float64
	MaxHops  int
	// Idle lists the cables between switches that no route between hosts crosses in either direction,
	// other than those to be avoided. It names each by its end with the lower GUID, in the order of those.
	Idle []fabric.PortRef
}

// Quality measures the routes, on every core.
func Quality(f *fabric.Fabric, routes *fabric.Routes) Figures {
	v := newView(f, routes)
	lids := v.hostLIDs()
	total := v.flood(lids)
	figures := Figures{Idle: v.idle(total)}
	figures.Bisection, figures.BisectionGbps = v.bisection(lids)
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

func (v *view) idle(total traffic) (links []fabric.PortRef) {
	for channel, next := range v.leadsTo {
		if next == 0 || total.load[channel] > 0 {
			continue
		}
		end := v.portOf(int32(channel))
		if p := v.fabric.Port(end); !p.Avoid && total.load[v.opposite(int32(channel))] == 0 && v.compareEnds(end, p.Peer) < 0 {
			links = append(links, end)
		}
	}
	slices.SortFunc(links, v.compareEnds)
	return links
}

func (v *view) compareEnds(a, b fabric.PortRef) int {
	return cmp.Or(cmp.Compare(v.fabric.Nodes[a.Node].Info.NodeGUID, v.fabric.Nodes[b.Node].Info.NodeGUID), cmp.Compare(a.Num, b.Num))
}

// hostLIDs returns the first LID of each host on a switch, in the order of their GUIDs.
func (v *view) hostLIDs() []iba.LID {
	var hosts []*fabric.Port
	for _, p := range v.fabric.Hosts() {
		if p.LID != 0 && v.number[p.Peer.Node] != 0 {
			hosts = append(hosts, p)
		}
	}
	slices.SortFunc(hosts, func(a, b *fabric.Port) int { return cmp.Compare(a.GUID, b.GUID) })
	lids := make([]iba.LID, len(hosts))
	for i, p := range hosts {
		lids[i] = p.LID
	}
	return lids
}

// MaxLoad is Quality's figure of that name and its link, at less cost.
func MaxLoad(f *fabric.Fabric, routes *fabric.Routes) (pairs int, busiest fabric.PortRef) {
	v := newView(f, routes)
	for channel, load := range v.flood(v.hostLIDs()).load {
		if load > pairs {
			pairs, busiest = load, v.portOf(int32(channel))
		}
	}
	return pairs, busiest
}
