package qos

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A Query is what a path request says, as far as the policies look at it.
type Query struct {
	Source, Destination fabric.Endpoint

	ServiceID uint64
	Class     uint16
	PKey      iba.PKey
	SL        iba.SL

	HasServiceID, HasClass, HasPKey, HasSL bool
}

// A Decision is what the partition and QoS policies give a path.
type Decision struct {
	PKey iba.PKey
	// SL is what the policies want. Where the routes have Lanes, it is the
	// argument of PathSL and not yet the answer.
	SL    iba.SL
	Level *Level // never nil
}

// A Refusal says why the policies allow no path. It is empty where they do.
type Refusal string

const (
	NoSharedPartition Refusal = "the ports share no partition in which one is a full member"
	NotInPartition    Refusal = "the ports cannot talk in the partition asked for"
	KeyNotInLevel     Refusal = "the QoS level allows no partition that the path could use"
	SLNotOfLevel      Refusal = "the QoS level has another SL than the one asked for"
	SLDropped         Refusal = "the SL-to-VL tables drop the path's SL"
)

var unrestricted Level

// Decide chooses the partition, the SL and the limits of a path.
func (p *Policy) Decide(f *fabric.Fabric, parts *partition.Plan, q *Query) (Decision, Refusal) {
	d := Decision{Level: &unrestricted}
	if p.Rules != nil {
		d.Level = p.Rules.match(f, parts, q)
	}
	var refusal Refusal
	d.PKey, refusal = chooseKey(parts, q, d.Level)
	if refusal != "" {
		return d, refusal
	}
	switch {
	case q.HasSL && d.Level.HasSL && q.SL != d.Level.SL:
		return d, SLNotOfLevel
	case q.HasSL:
		d.SL = q.SL
	case d.Level.HasSL:
		d.SL = d.Level.SL
	case p.Enabled:
		d.SL = parts.Partition(d.PKey).SL
	}
	if p.Enabled && p.drops(f, q.Source.PortRef, q.Destination.PortRef, d.SL) {
		return d, SLDropped
	}
	return d, ""
}

func chooseKey(parts *partition.Plan, q *Query, level *Level) (iba.PKey, Refusal) {
	from, to := parts.Of(q.Source), parts.Of(q.Destination)
	switch {
	case q.HasPKey && !from.CanTalk(to, q.PKey):
		return 0, NotInPartition
	case q.HasPKey && level.keys != nil && !level.keys.hasKey(q.PKey):
		return 0, KeyNotInLevel
	case q.HasPKey:
		return q.PKey, ""
	case level.keys == nil:
		if key, ok := from.Shared(to); ok {
			return key, ""
		}
		return 0, NoSharedPartition
	}
	var lowest iba.PKey
	for _, key := range from.Keys() {
		key = key.Base()
		if (lowest == 0 || key < lowest) && level.keys.hasKey(key) && from.CanTalk(to, key) {
			lowest = key
		}
	}
	if lowest == 0 {
		return 0, KeyNotInLevel
	}
	return lowest, ""
}

// drops reports whether a port on the way maps sl to the lane that discards.
func (p *Policy) drops(f *fabric.Fabric, from, to fabric.PortRef, sl iba.SL) bool {
	dropsAt := func(class Class) bool { return p.Tables[class].SLtoVL.VL[sl&15] == iba.DropVL }
	if class, ok := ClassOf(f, from); ok && dropsAt(class) {
		return true
	}
	// Only a path of one cable from an adapter, or of none, leaves no switch by an external port.
	firstHop := f.Port(from).Peer
	direct := from == to || firstHop == to || firstHop.Node == to.Node && to.Num == 0
	return !direct && dropsAt(SwitchExternal)
}

func (r *Rules) match(f *fabric.Fabric, parts *partition.Plan, q *Query) *Level {
	for _, rule := range r.rules {
		if rule.matchesFields(q) && rule.matchesEnds(f, parts, q) {
			return rule.level
		}
	}
	return r.fallback
}

func (r *rule) matchesFields(q *Query) bool {
	return (r.classes == nil || q.HasClass && r.classes.has(uint64(q.Class))) &&
		(r.services == nil || q.HasServiceID && r.services.has(q.ServiceID)) &&
		(r.keys == nil || q.HasPKey && r.keys.hasKey(q.PKey))
}

func (r *rule) matchesEnds(f *fabric.Fabric, parts *partition.Plan, q *Query) bool {
	in := func(groups []*portGroup, port fabric.Endpoint) bool {
		return groups == nil || slices.ContainsFunc(groups, func(g *portGroup) bool { return g.has(f, parts, port) })
	}
	if r.eitherEnd {
		return in(r.sources, q.Source) || in(r.destinations, q.Destination)
	}
	return in(r.sources, q.Source) && in(r.destinations, q.Destination)
}

func (g *portGroup) has(f *fabric.Fabric, parts *partition.Plan, port fabric.Endpoint) bool {
	n := f.Nodes[port.Node]
	return g.guids.has(uint64(f.GUIDOf(port))) ||
		slices.Contains(g.types, n.Info.NodeType) ||
		g.manager && port == fabric.Endpoint{PortRef: f.Origin} ||
		g.names[portName{n.Description, port.Num}] ||
		g.keys != nil && slices.ContainsFunc(parts.Of(port).Keys(), g.keys.hasKey)
}

// GroupLevel returns the level of a partition's multicast groups: that of the
// first rule whose only criterion is a P_Key that matches. A group has many
// ends and no service, so no other rule can describe it. It is never nil.
func (p *Policy) GroupLevel(key iba.PKey) *Level {
	if p.Rules != nil {
		for _, r := range p.Rules.rules {
			if r.keys != nil && r.sources == nil && r.destinations == nil && r.matchesFields(&Query{PKey: key, HasPKey: true}) {
				return r.level
			}
		}
	}
	return &unrestricted
}

// Groups lists the multicast groups that the partitions define, with their levels applied.
func (p *Policy) Groups(parts *partition.Plan) []partition.Group {
	var groups []partition.Group
	for _, part := range parts.Partitions() {
		for _, g := range part.Groups {
			level := p.GroupLevel(g.PKey)
			g.MTU, g.Rate = level.Limit(g.MTU, g.Rate)
			if level.HasSL {
				g.SL = level.SL
			}
			groups = append(groups, g)
		}
	}
	return groups
}
