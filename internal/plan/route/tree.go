package route

// Tree returns the k-th multicast spanning tree: by NodeIndex, each switch's
// port toward the root, and 0 for a root or another kind of node.
//
// Every switch takes a link up, so paths in the tree obey the same rule as
// unicast routes, and no mix of trees and routes has a credit loop. A switch
// follows its unicast route to the tree's anchor while that climbs. Trees thus
// gather at different spines, and change only where routes do.
func (p *Plan) Tree(k int) []uint8 {
	lidOf := make([]int, p.Size())
	for lid, t := range p.targets {
		if t.sw != none && t.port == 0 && t.offset == 0 {
			lidOf[t.sw] = lid
		}
	}
	anchor := 0
	for i := range p.anchors {
		if s := p.anchors[(uint(k)+uint(i))%uint(len(p.anchors))]; p.Live[s] && len(p.neighbours(s)) > 1 {
			anchor = lidOf[s]
			break
		}
	}
	parents, topOf := make([]uint8, len(p.Number)), make([]int32, p.Size())
	for _, s := range p.topDown {
		above := p.above(s)
		if len(above) == 0 {
			topOf[p.Island[s]] = s
			continue
		}
		port := p.Port(s, above[0].channel)
		for _, lid := range []int{lidOf[topOf[p.Island[s]]], anchor} {
			if p.climbsFrom(s, lid) {
				port = p.tables[s][lid]
			}
		}
		parents[p.Switches[s].Node] = port
	}
	return parents
}
