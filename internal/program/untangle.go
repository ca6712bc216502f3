package program

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// Untangle comes before the armed links of some nodes go Active. The tables at
// their two ends may be of different ages, or from different managers, and then
// a link can close a forwarding loop. Each entry that would is made to drop its
// packets, as it does now, until Move gives it a route.
func (u *Unicast) Untangle(s *smp.Session, nodes []fabric.NodeIndex, wanted *fabric.Routes) error {
	f := s.Fabric
	if u.holdsOnly(f, wanted) {
		return nil
	}
	var cuts []tableBlock
	for _, sw := range nodes {
		var waking fabric.PortSet
		for num, p := range f.Nodes[sw].Ports {
			if p.Info.PortState == iba.PortArmed && f.Nodes[p.Peer.Node].IsSwitch() {
				waking.Add(uint8(num))
			}
		}
		first := len(cuts)
		for lid := 0; waking != (fabric.PortSet{}) && lid < len(u.held[sw]); lid++ {
			if !waking.Has(u.held[sw][lid]) || !u.returnsTo(f, sw, lid) {
				continue
			}
			if len(cuts) == first {
				u.held[sw] = slices.Clone(u.held[sw])
			}
			u.held[sw][lid], cuts = fabric.NoRoute, append(cuts, tableBlock{sw, lid / blockSize})
		}
	}
	for _, b := range slices.Compact(cuts) {
		u.write(s, b, u.held[b.sw][b.index*blockSize:][:blockSize], nil)
	}
	return s.Wait()
}

// holdsOnly reports whether every switch shares its row with the routes, as after a cold start.
func (u *Unicast) holdsOnly(f *fabric.Fabric, routes *fabric.Routes) bool {
	for sw := range f.Switches() {
		if len(u.held[sw]) > 0 && &u.held[sw][0] != &routes.LFT[sw][0] {
			return false
		}
	}
	return true
}

// returnsTo reports whether the held tables lead a LID from a switch back to it.
func (u *Unicast) returnsTo(f *fabric.Fabric, start fabric.NodeIndex, lid int) bool {
	for sw, hops := start, 0; hops < 2*iba.MaxHops && lid < len(u.held[sw]); hops++ {
		exit, ports := u.held[sw][lid], f.Nodes[sw].Ports
		if int(exit) >= len(ports) {
			break
		}
		if sw = ports[exit].Peer.Node; sw == start {
			return true
		}
	}
	return false
}
