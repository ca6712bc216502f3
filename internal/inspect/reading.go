package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// Reading is the view as it is saved. It needs routes.
func (v View) Reading(multicast fabric.Multicast) *dump.Reading {
	r := &dump.Reading{Taken: v.Taken, Fabric: v.Fabric, Routes: v.Routing.Routes, Multicast: multicast.Exits(v.Fabric)}
	if v.Observation != nil {
		r.Taken = v.Observation.TablesRead
	}
	for _, m := range v.Managers {
		if m.Info.State == iba.SMMaster {
			r.Master = m.Port
		}
	}
	r.Counters = func(port fabric.PortRef) iba.CounterValues {
		counters, _ := v.Monitor.Read(v.Fabric, port)
		return counters.Totals
	}
	return r
}

// A Difference is one change between two readings.
type Difference struct {
	Kind  string `json:"kind" enum:"master,replaced,node_lost,node_found,renamed,link_down,link_up,link_rate,lid,pkeys,routes,multicast,errors"`
	Place *Place `json:"place,omitempty"`
	Text  string `json:"text"`
}

var differenceOrder = []string{"master", "replaced", "node_lost", "node_found", "renamed", "link_down", "link_up", "link_rate", "lid", "pkeys", "routes", "multicast", "errors"}

// A comparison pairs the nodes of two readings, by GUID or as one has replaced another.
type comparison struct {
	old, now      *dump.Reading
	forward, back []fabric.NodeIndex
	differences   []Difference
}

// Compare lists what has changed, by kind and then by name. Counters of traffic are left out.
func Compare(old, now *dump.Reading) []Difference {
	c := &comparison{old: old, now: now, differences: []Difference{}}
	c.pair()
	for i, n := range old.Fabric.Present() {
		if c.forward[i] == 0 {
			c.note("node_lost", old.Fabric, fabric.PortRef{Node: i}, "%s %v has gone", NodeType(n), n.Info.NodeGUID)
		} else {
			c.node(i, c.forward[i])
		}
	}
	for i, n := range now.Fabric.Present() {
		if c.back[i] == 0 {
			c.note("node_found", now.Fabric, fabric.PortRef{Node: i}, "%s %v is new", NodeType(n), n.Info.NodeGUID)
		}
	}
	c.cables("link_down", "no longer leads to", old.Fabric, now.Fabric, c.forward)
	c.cables("link_up", "now leads to", now.Fabric, old.Fabric, c.back)
	c.routes()
	c.multicast()
	if translate(c.forward, old.Master) != now.Master {
		c.note("master", now.Fabric, now.Master, "the master was on %s, and is on %s", nameOrNone(old.Fabric, old.Master), nameOrNone(now.Fabric, now.Master))
	}
	slices.SortStableFunc(c.differences, func(a, b Difference) int {
		order := cmp.Compare(slices.Index(differenceOrder, a.Kind), slices.Index(differenceOrder, b.Kind))
		if order != 0 || a.Place == nil || b.Place == nil {
			return order
		}
		return cmp.Or(resolve.Compare(a.Place.Node, b.Place.Node), cmp.Compare(a.Place.Port, b.Place.Port))
	})
	return c.differences
}

func nameOrNone(f *fabric.Fabric, r fabric.PortRef) string {
	if !r.Valid() {
		return "no port"
	}
	return PlaceOf(f, r).String()
}

func translate(nodes []fabric.NodeIndex, r fabric.PortRef) fabric.PortRef {
	if nodes[r.Node] == 0 {
		return fabric.PortRef{}
	}
	return fabric.PortRef{Node: nodes[r.Node], Num: r.Num}
}

func (c *comparison) note(kind string, f *fabric.Fabric, at fabric.PortRef, format string, args ...any) {
	c.differences = append(c.differences, Difference{kind, PlaceOf(f, at), fmt.Sprintf(format, args...)})
}

func (c *comparison) pair() {
	old, now := c.old.Fabric, c.now.Fabric
	var links []fabric.Link
	for a, b := range Cables(old) {
		links = append(links, fabric.Link{A: a, B: b})
	}
	isNew := func(guid iba.GUID) bool { return old.ByNodeGUID(guid) == 0 }
	successors := history.Successors(old, links, now, isNew)
	c.forward, c.back = make([]fabric.NodeIndex, len(old.Nodes)), make([]fabric.NodeIndex, len(now.Nodes))
	for i, n := range old.Present() {
		guid := n.Info.NodeGUID
		if successor := successors[guid]; successor != 0 && isNew(successor) && c.back[now.ByNodeGUID(successor)] == 0 {
			c.note("replaced", now, fabric.PortRef{Node: now.ByNodeGUID(successor)}, "%v has the cables that %v had", successor, guid)
			guid = successor
		}
		if later := now.ByNodeGUID(guid); !now.Nodes[later].Absent {
			c.forward[i], c.back[later] = later, i
		}
	}
}

func (c *comparison) node(was, is fabric.NodeIndex) {
	old, now := c.old.Fabric, c.now.Fabric
	if old.Name(was) != now.Name(is) {
		c.note("renamed", now, fabric.PortRef{Node: is}, "was %q", old.Name(was))
	}
	for r, p := range now.PortsOf(is) {
		before := fabric.PortRef{Node: was, Num: r.Num}
		if !old.Has(before) || r.Num != 0 && !(p.Peer.Valid() && old.Port(before).Peer.Valid()) {
			continue
		}
		q := old.Port(before)
		if r.Num != 0 && (q.Width != p.Width || q.Speed != p.Speed) && namesLink(now, r) {
			c.note("link_rate", now, r, "from %v %v to %v %v", q.Width, q.Speed, p.Width, p.Speed)
		}
		if q.LID != p.LID {
			c.note("lid", now, r, "from LID %d to %d", q.LID, p.LID)
		}
		if q.Tables != nil && p.Tables != nil && !slices.Equal(keySet(q.Tables.PKeys), keySet(p.Tables.PKeys)) {
			c.note("pkeys", now, r, "%s", partition.DescribeChange(q.Tables.PKeys, p.Tables.PKeys))
		}
		c.errors(before, r)
	}
}

func keySet(table []iba.PKey) []iba.PKey {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(table))), func(key iba.PKey) bool { return key.Base() == 0 })
}

// namesLink picks one end of each link, a switch's where it has one.
func namesLink(f *fabric.Fabric, r fabric.PortRef) bool {
	peer := f.Port(r).Peer
	if here, there := f.Nodes[r.Node], f.Nodes[peer.Node]; here.IsSwitch() != there.IsSwitch() {
		return here.IsSwitch()
	}
	return cmp.Or(resolve.Compare(f.Name(r.Node), f.Name(peer.Node)), r.Compare(peer)) < 0
}

func (c *comparison) errors(before, r fabric.PortRef) {
	was, is := c.old.Counters(before), c.now.Counters(r)
	var risen []string
	for counter := range iba.NumCounters {
		if is[counter] > was[counter] && (harmsTraffic(counter) || counter == iba.LinkDownedCounter) {
			risen = append(risen, fmt.Sprintf("%v +%d", counter, is[counter]-was[counter]))
		}
	}
	if risen != nil {
		c.note("errors", c.now.Fabric, r, "%s", strings.Join(risen, ", "))
	}
}

// cables notes those that f has and other lacks, though it has the nodes at both ends.
func (c *comparison) cables(kind, verb string, f, other *fabric.Fabric, nodes []fabric.NodeIndex) {
	for a, b := range Cables(f) {
		if !namesLink(f, a) {
			a, b = b, a
		}
		if near, far := translate(nodes, a), translate(nodes, b); near.Valid() && far.Valid() && (!other.Has(near) || other.Port(near).Peer != far) {
			c.note(kind, f, a, "%s %s", verb, f.PortName(b))
		}
	}
}

// routes compares by destination, whatever its LID.
func (c *comparison) routes() {
	old, now := c.old.Fabric, c.now.Fabric
	var pairs [][2]iba.LID
	for r, p := range now.EndPorts() {
		if before := translate(c.back, r); old.Has(before) && p.LID != 0 && old.Port(before).LID != 0 {
			for offset := range iba.LID(1) << min(p.LMC, old.Port(before).LMC) {
				pairs = append(pairs, [2]iba.LID{old.Port(before).LID + offset, p.LID + offset})
			}
		}
	}
	for sw := range now.Switches() {
		moved := 0
		for i := 0; i < len(pairs) && c.back[sw] != 0; i++ {
			if c.old.Routes.Exit(c.back[sw], pairs[i][0]) != c.now.Routes.Exit(sw, pairs[i][1]) {
				moved++
			}
		}
		if moved > 0 {
			c.note("routes", now, fabric.PortRef{Node: sw}, "%d of %d destinations leave by another port", moved, len(pairs))
		}
	}
}

func (c *comparison) multicast() {
	mlids := slices.AppendSeq(slices.Collect(maps.Keys(c.old.Multicast)), maps.Keys(c.now.Multicast))
	for _, mlid := range slices.Compact(slices.Sorted(slices.Values(mlids))) {
		before, after := fabric.Exits{}, c.now.Multicast[mlid]
		for sw, ports := range c.old.Multicast[mlid] {
			before[c.forward[sw]] = ports
		}
		if !maps.Equal(before, after) {
			c.note("multicast", c.now.Fabric, fabric.PortRef{}, "the tree of MLID %#04x differs; it had %d switches, and has %d", uint16(mlid), len(c.old.Multicast[mlid]), len(after))
		}
	}
}
