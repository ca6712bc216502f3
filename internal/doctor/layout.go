package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa"
)

// The findings in this file are of a fabric that works. Each may be intended, so they are notices.

// listed returns one finding for a list, or none for an empty one.
func listed(kind, summary, evidence, remedy string, list []string) []Finding {
	if len(list) == 0 {
		return nil
	}
	slices.SortFunc(list, resolve.Compare)
	return []Finding{{Kind: kind, Severity: Notice, Summary: summary, Evidence: evidence, Remedy: remedy, List: list}}
}

// usual returns the commonest key, and of several the highest.
func usual[K cmp.Ordered](counts map[K]int) (commonest K) {
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if counts[key] >= counts[commonest] {
			commonest = key
		}
	}
	return commonest
}

// unevenUplinks compares the leaves of a tree. A link that was lost has its own finding, and counts as there.
func (p Patient) unevenUplinks() []Finding {
	f := p.Fabric
	neighbour := func(r fabric.PortRef) fabric.PortRef { return cmp.Or(f.Port(r).Peer, p.Links().FormerPeer(r)) }
	levels, uplinks := inspect.LevelsBy(f, neighbour), map[fabric.NodeIndex]int{}
	for sw := range f.Switches() {
		for r := range f.PortsOf(sw) {
			switch far := neighbour(r).Node; {
			case levels[sw] != 1 || !f.Nodes[far].IsSwitch():
			case levels[far] > 1:
				uplinks[sw]++
			default:
				return nil // leaves that are cabled to each other make no tree
			}
		}
	}
	leaves, least, most := map[int]int{}, len(f.Nodes), 0
	for _, links := range uplinks {
		leaves[links]++
		least, most = min(least, links), max(most, links)
	}
	common := usual(leaves)
	var list []string
	for sw, links := range uplinks {
		if links != common {
			list = append(list, fmt.Sprintf("%s has %d", f.Name(sw), links))
		}
	}
	return listed("uneven_uplinks", "Leaf switches differ in their uplinks",
		fmt.Sprintf("They have from %d to %d, and %d of %d have %d.", least, most, leaves[common], len(uplinks), common),
		"Look for cables that are missing or dark. A job across leaves runs at the pace of the one with the fewest.", list)
}

// A rail needs that many adapters on one switch, and that share of them, before any other there counts as stray.
const (
	leastOnRail = 3
	railShare   = 0.75
)

// wrongRails finds an adapter, such as a host's third, on a switch that has the second of every other host.
func (p Patient) wrongRails() []Finding {
	// Names such as mlx5_2 and HCA-3 count in different ways, so each is compared with its like.
	type rail struct {
		sw     fabric.NodeIndex
		scheme string
	}
	f, adapters := p.Fabric, map[string]int{}
	for i := range f.Present() {
		if host, _, named := inspect.HostAndAdapter(f, i); named {
			adapters[host]++
		}
	}
	rails := map[rail]map[string][]fabric.PortRef{}
	for r, port := range f.Hosts() {
		host, adapter, named := inspect.HostAndAdapter(f, r.Node)
		if !named || adapter == "" || adapters[host] < 2 || !f.Nodes[port.Peer.Node].IsSwitch() {
			continue
		}
		key := rail{port.Peer.Node, strings.TrimRight(adapter, "0123456789")}
		if rails[key] == nil {
			rails[key] = map[string][]fabric.PortRef{}
		}
		rails[key][adapter] = append(rails[key][adapter], r)
	}
	var list []string
	for _, byAdapter := range rails {
		counts, total := map[string]int{}, 0
		for adapter, ports := range byAdapter {
			counts[adapter], total = len(ports), total+len(ports)
		}
		common := usual(counts)
		delete(byAdapter, common)
		if counts[common] < leastOnRail || float64(counts[common]) < railShare*float64(total) {
			continue
		}
		for _, r := range slices.Concat(slices.Collect(maps.Values(byAdapter))...) {
			list = append(list, fmt.Sprintf("%s is on %s, where %d other hosts have %s", f.Name(r.Node), f.PortName(f.Port(r).Peer), counts[common], common))
		}
	}
	return listed("wrong_rail", "Adapters are cabled to another rail's switch", count(len(list), "adapter")+".",
		"Swap the cables at the host. Until then its traffic crosses the spines, where that of its rail would not.", list)
}

// badNames finds the adapters that cannot be told by their names.
func (p Patient) badNames() []Finding {
	f := p.Fabric
	var placeholders, repeated []string
	byName := map[string][]string{}
	for i, n := range f.Present() {
		if n.IsSwitch() || n.IsAggregator() {
			continue
		}
		where := n.Info.NodeGUID.String()
		if cabled := slices.IndexFunc(n.Ports, func(port fabric.Port) bool { return port.Peer.Valid() }); cabled >= 0 {
			where = f.PortName(n.Ports[cabled].Peer)
		}
		if _, _, named := inspect.HostAndAdapter(f, i); !named {
			placeholders = append(placeholders, fmt.Sprintf("%s has %q", where, f.Name(i)))
		} else {
			byName[f.Name(i)] = append(byName[f.Name(i)], where)
		}
	}
	for name, places := range byName {
		if len(places) > 1 {
			slices.SortFunc(places, resolve.Compare)
			repeated = append(repeated, fmt.Sprintf("%q is on %s", name, strings.Join(places, " and on ")))
		}
	}
	return slices.Concat(
		listed("placeholder_names", "Adapters have their factory or boot-time names", count(len(placeholders), "adapter")+".",
			"Run rdma-ndd on those hosts, or name them in the node name map. A host that has not booted looks the same.", placeholders),
		listed("repeated_names", "Different adapters have the same name", count(len(repeated), "name")+".",
			"Give each host a name of its own, and each adapter its device's name after that, as rdma-ndd does.", repeated))
}

// missingFromIPoIB finds the hosts that have not joined a broadcast group which most of its partition has.
func (p Patient) missingFromIPoIB() []Finding {
	if p.Partitions == nil {
		return nil
	}
	var list []string
	for i := range p.Groups {
		if g := &p.Groups[i]; inspect.IsBroadcast(g.MGID) && len(g.Members) > 0 {
			list = append(list, p.missingFrom(g)...)
		}
	}
	return listed("ipoib_missing", "Hosts are missing from their IPoIB broadcast group", count(len(list), "host")+", where most of the partition has joined.",
		"Check that their IPoIB interface is up, and that their link is as fast as heddle groups says the group is.", list)
}

func (p Patient) missingFrom(g *sa.Group) (missing []string) {
	f := p.Fabric
	// A host with many adapters often has IPoIB on one.
	hostOf := func(r fabric.PortRef) string {
		if host, _, named := inspect.HostAndAdapter(f, r.Node); named {
			return host
		}
		return f.Nodes[r.Node].Info.NodeGUID.String()
	}
	joined, absent := map[string]bool{}, map[string]bool{}
	for _, m := range g.Members {
		if r := f.ByGUID(m.GUID).PortRef; inspect.IsHost(f, r) {
			joined[hostOf(r)] = true
		}
	}
	if len(joined) == 0 {
		return nil
	}
	for r := range f.Hosts() {
		if p.Partitions.Membership(r, g.PKey) != partition.None && inspect.IsHost(f, r) && f.IsActive(r) && !joined[hostOf(r)] {
			absent[hostOf(r)] = true
		}
	}
	if len(absent) >= len(joined) {
		return nil
	}
	for host := range absent {
		missing = append(missing, fmt.Sprintf("%s, in partition %v", host, g.PKey.Base()))
	}
	return missing
}
