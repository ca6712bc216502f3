package verify

import "github.com/heddle-fabric/heddle/internal/fabric"

// ConnectedPairs counts the ordered pairs of hosts that some path of cables joins.
func ConnectedPairs(f *fabric.Fabric) (pairs int) {
	v := newView(f, &fabric.Routes{})
	hosts := make([]int, len(v.switches))
	for s, piece := range v.pieces() {
		hosts[piece] += int(v.switches[s].hosts)
	}
	for _, n := range hosts {
		pairs += n * (n - 1)
	}
	for _, p := range f.Hosts() {
		if p.Peer.Valid() && v.number[p.Peer.Node] == 0 { // back to back
			pairs++
		}
	}
	return pairs
}
