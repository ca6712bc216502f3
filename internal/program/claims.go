package program

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// Claims decides which port has the GUID of an alias or a virtual port, and records that.
type Claims struct {
	Fabric *fabric.Fabric
	// WasPhysical reports whether a GUID has ever been a physical port's.
	WasPhysical func(iba.GUID) bool
	// Plan returns the partitions, in force or to come.
	Plan func() *partition.Plan
	// Changed is told of a port whose guests have changed.
	Changed func(fabric.PortRef)
	// Shown is told when one has confirmed a write.
	Shown func()
}

// claim returns why an endpoint may not have a GUID, or else takes it from a holder with less right to it.
func (c *Claims) claim(e fabric.Endpoint, guid iba.GUID) (refusal string) {
	f := c.Fabric
	switch holder := f.ByGUID(guid); {
	case guid == 0:
		return "it has no GUID"
	case f.ByPortGUID(guid).Valid() || c.WasPhysical(guid):
		return fmt.Sprintf("%v is or was a physical port's GUID", guid)
	case !holder.Valid() || holder == e:
	case c.right(e, guid) > c.right(holder, guid):
		c.evict(holder, guid, inUse(f, guid, e))
	default:
		return inUse(f, guid, holder)
	}
	return ""
}

// right ranks a claim: first by whether the host may bring in the GUID's partitions, and then by whether it is in service.
func (c *Claims) right(e fabric.Endpoint, guid iba.GUID) (rank int) {
	if c.Plan().Entitled(c.Fabric, e.PortRef, guid) {
		rank = 2
	}
	if v := c.Fabric.Virtual(e); v == nil || v.Info.State == iba.PortActive && (v.Refusal == "" || v.Refusal == unexamined) {
		rank++
	}
	return rank
}

func inUse(f *fabric.Fabric, guid iba.GUID, holder fabric.Endpoint) string {
	return fmt.Sprintf("%v is in use at %s", guid, f.EndpointName(holder))
}

func (c *Claims) evict(holder fabric.Endpoint, guid iba.GUID, why string) {
	g := c.Fabric.Port(holder.PortRef).Guests.Clone()
	if holder.VPort != 0 {
		g.Find(holder.VPort).Refusal, g.Find(holder.VPort).LID = why, 0
	} else {
		g.Aliases[slices.Index(g.Aliases, guid)] = 0
	}
	c.record(holder.PortRef, g)
}

func (c *Claims) record(r fabric.PortRef, g *fabric.Guests) {
	if len(g.Virtual) == 0 && g.Virtualization == (iba.VirtualizationInfo{}) && !slices.ContainsFunc(g.Aliases, func(alias iba.GUID) bool { return alias != 0 }) {
		g = nil
	}
	if g != c.Fabric.Port(r).Guests {
		c.Fabric.SetGuests(r, g)
		c.Changed(r)
	}
}
