package plan

import (
	"bytes"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// An Overlay adds the LIDs of virtual ports to routings. Every switch forwards one as it does its physical
// port's first, so no other route moves, and the routes stay as sound as they were. The zero value is ready.
type Overlay struct {
	base, last *Routing
	version    uint64
}

// Current reports whether Apply would return what it last did.
func (o *Overlay) Current(base *Routing, f *fabric.Fabric) bool {
	return base == o.base && f.GuestLIDsVersion == o.version
}

// Apply returns a routing with the virtual ports of f. It shares the rows that have not changed with the last.
func (o *Overlay) Apply(base *Routing, f *fabric.Fabric) *Routing {
	if o.Current(base, f) {
		return o.last
	}
	var guests, hosts []iba.LID
	for lid, e := range f.GuestLIDs() {
		guests, hosts = append(guests, lid), append(hosts, f.Port(e.PortRef).LID)
	}
	next := base
	if guests != nil {
		next = new(*base)
		next.Routes = o.extend(base.Routes, f, guests, hosts)
	}
	o.base, o.last, o.version = base, next, f.GuestLIDsVersion
	return next
}

func (o *Overlay) extend(base *fabric.Routes, f *fabric.Fabric, guests, hosts []iba.LID) *fabric.Routes {
	routes := *base
	// The top goes to the end of its block, so that most new LIDs cost a switch one write.
	end := guests[len(guests)-1] | (iba.LFTBlockSize - 1)
	for _, sw := range f.Switches() {
		if capacity := sw.Switch.LinearFDBCap; capacity > 0 {
			end = min(end, iba.LID(capacity-1))
		}
	}
	routes.Top, routes.LFT = max(base.Top, end), make([][]uint8, len(base.LFT))
	empty := bytes.Repeat([]byte{fabric.NoRoute}, (int(routes.Top)/iba.LFTBlockSize+1)*iba.LFTBlockSize)
	for sw, row := range base.LFT {
		if row == nil {
			continue
		}
		if o.base != nil && o.version == f.GuestLIDsVersion && sw < len(o.base.Routes.LFT) && len(o.base.Routes.LFT[sw]) > 0 &&
			&o.base.Routes.LFT[sw][0] == &row[0] && len(o.last.Routes.LFT[sw]) == len(empty) {
			routes.LFT[sw] = o.last.Routes.LFT[sw]
			continue
		}
		wider := append(append(make([]uint8, 0, len(empty)), row...), empty[len(row):]...)
		for i, lid := range guests {
			if int(lid) < len(wider) {
				wider[lid] = base.Exit(fabric.NodeIndex(sw), hosts[i])
			}
		}
		routes.LFT[sw] = wider
	}
	return &routes
}
