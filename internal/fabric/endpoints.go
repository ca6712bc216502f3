package fabric

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/heddle-fabric/heddle/iba"
)

// An Endpoint is what has a GUID, a LID and a P_Key table: an end port, or one of its virtual ports.
// An alias is a further GUID of the port itself, and so is virtual port 0. The zero value is no endpoint.
type Endpoint struct {
	PortRef
	VPort uint16
}

// Guests are what lies behind a host's port: its aliases and virtual ports. They are replaced, never edited.
type Guests struct {
	Aliases        []iba.GUID // by slot of GUIDInfo; 0 in the first, and in those that are empty
	Virtualization iba.VirtualizationInfo
	Virtual        []VirtualPort // those that are not Down, in order
}

// A VirtualPort is an SR-IOV function's port, as last confirmed.
type VirtualPort struct {
	Index       uint16
	LID         iba.LID // assigned, if it needs one of its own
	Info        iba.VPortInfo
	Node        iba.VNodeInfo
	Description string     // the guest's own text
	PKeys       []iba.PKey // every slot; nil where unknown
	// Refusal, unless empty, is why it may not have its GUID. It is then no endpoint.
	Refusal string
}

// Find returns the virtual port with an index, or nil. g may be nil.
func (g *Guests) Find(index uint16) *VirtualPort {
	if g == nil {
		return nil
	}
	at, found := sort.Find(len(g.Virtual), func(i int) int { return cmp.Compare(index, g.Virtual[i].Index) })
	if !found {
		return nil
	}
	return &g.Virtual[at]
}

// Clone returns a copy for changing. g may be nil.
func (g *Guests) Clone() *Guests {
	if g == nil {
		return new(Guests)
	}
	return &Guests{slices.Clone(g.Aliases), g.Virtualization, slices.Clone(g.Virtual)}
}

// GUIDs yields each guest's GUID and virtual port, which is 0 for an alias. g may be nil.
func (g *Guests) GUIDs() iter.Seq2[iba.GUID, uint16] {
	return func(yield func(iba.GUID, uint16) bool) {
		if g == nil {
			return
		}
		for _, alias := range g.Aliases {
			if alias != 0 && !yield(alias, 0) {
				return
			}
		}
		for i := range g.Virtual {
			if v := &g.Virtual[i]; v.Index != 0 && v.Refusal == "" && !yield(v.Info.PortGUID, v.Index) {
				return
			}
		}
	}
}

// SetGuests replaces what lies behind a port.
func (f *Fabric) SetGuests(r PortRef, g *Guests) {
	old := f.Port(r).Guests
	if old == g {
		return
	}
	f.EditPort(r).Guests = g
	now := maps.Collect(g.GUIDs())
	for guid := range old.GUIDs() {
		if _, stays := now[guid]; !stays && f.byGuest.Get(guid).PortRef == r {
			f.byGuest.Delete(guid)
		}
	}
	for guid, index := range now {
		f.setGuestGUID(guid, Endpoint{r, index})
	}
	for _, v := range cmp.Or(old, new(Guests)).Virtual {
		if stays := g.Find(v.Index); v.LID != 0 && (stays == nil || stays.LID != v.LID) && f.guestLIDs[v.LID].PortRef == r {
			f.setGuestLID(v.LID, Endpoint{})
		}
	}
	for _, v := range cmp.Or(g, new(Guests)).Virtual {
		f.setGuestLID(v.LID, Endpoint{r, v.Index})
	}
}

func (f *Fabric) setGuestGUID(guid iba.GUID, owner Endpoint) {
	if f.byGuest.Get(guid) != owner {
		f.byGuest.Set(guid, owner)
	}
}

func (f *Fabric) setGuestLID(lid iba.LID, owner Endpoint) {
	if lid == 0 || f.ByGuestLID(lid) == owner {
		return
	}
	if own := f.owned(); !own.guestLIDs {
		f.guestLIDs, own.guestLIDs = slices.Clone(f.guestLIDs), true
	}
	f.guestLIDs = append(f.guestLIDs, make([]Endpoint, max(int(lid)+1-len(f.guestLIDs), 0))...)
	f.guestLIDs[lid] = owner
	f.GuestLIDsVersion++
}

// ByGuestLID returns the virtual port that has a LID of its own, or no endpoint.
func (f *Fabric) ByGuestLID(lid iba.LID) Endpoint {
	if int(lid) >= len(f.guestLIDs) {
		return Endpoint{}
	}
	return f.guestLIDs[lid]
}

// GuestLIDs yields those LIDs in order, with their owners.
func (f *Fabric) GuestLIDs() iter.Seq2[iba.LID, Endpoint] {
	return func(yield func(iba.LID, Endpoint) bool) {
		for lid, owner := range f.guestLIDs {
			if owner.Valid() && !yield(iba.LID(lid), owner) {
				return
			}
		}
	}
}

// Owner returns the endpoint that any LID is assigned to, or none.
func (f *Fabric) Owner(lid iba.LID) Endpoint {
	if r := f.ByLID(lid); r.Valid() {
		return Endpoint{PortRef: r}
	}
	return f.ByGuestLID(lid)
}

// ByGUID returns the endpoint that has a GUID now, or none. A guest never has a physical port's.
func (f *Fabric) ByGUID(guid iba.GUID) Endpoint {
	switch r := f.ByPortGUID(guid); {
	case !r.Valid():
		return f.byGuest.Get(guid)
	case f.IsEndPort(r):
		return Endpoint{PortRef: r}
	}
	return Endpoint{}
}

// GuestWith returns the guest that claims a GUID, even a physical port's, or none.
func (f *Fabric) GuestWith(guid iba.GUID) Endpoint { return f.byGuest.Get(guid) }

// GuestCount is the number of aliases and virtual ports.
func (f *Fabric) GuestCount() int { return f.byGuest.Len() }

// Virtual returns an endpoint's virtual port, or nil if it is a physical one.
func (f *Fabric) Virtual(e Endpoint) *VirtualPort {
	if e.VPort == 0 {
		return nil
	}
	return f.Port(e.PortRef).Guests.Find(e.VPort)
}

// EditVirtual changes a virtual port, 0 included, if it is there.
func (f *Fabric) EditVirtual(e Endpoint, edit func(*VirtualPort)) {
	old := f.Port(e.PortRef).Guests.Find(e.VPort)
	if old == nil {
		return
	}
	g := f.Port(e.PortRef).Guests.Clone()
	v := g.Find(e.VPort)
	edit(v)
	if old.Refusal == "" && (v.Refusal != "" || v.Info.PortGUID != old.Info.PortGUID) || old.LID != 0 && v.LID != old.LID {
		f.SetGuests(e.PortRef, g)
		return
	}
	// It has given up no address, so its neighbours need no look.
	f.EditPort(e.PortRef).Guests = g
	f.setGuestLID(v.LID, e)
	if v.Index != 0 && v.Refusal == "" {
		f.setGuestGUID(v.Info.PortGUID, e)
	}
}

// GUIDOf returns an endpoint's first GUID.
func (f *Fabric) GUIDOf(e Endpoint) iba.GUID {
	if v := f.Virtual(e); v != nil {
		return v.Info.PortGUID
	}
	return f.Port(e.PortRef).GUID
}

// LIDOf returns an endpoint's first LID, or 0. A virtual port may share another's, or its physical port's.
func (f *Fabric) LIDOf(e Endpoint) iba.LID {
	v := f.Virtual(e)
	if v != nil && !v.Info.NeedsLID {
		v = f.Virtual(Endpoint{e.PortRef, v.Info.LIDIndex})
	}
	if v != nil && v.Info.NeedsLID {
		return v.LID
	}
	return f.Port(e.PortRef).LID
}

// HeldKeys returns the confirmed start of an endpoint's P_Key table, or nil.
func (f *Fabric) HeldKeys(e Endpoint) []iba.PKey {
	if v := f.Virtual(e); v != nil {
		return v.PKeys
	}
	if t := f.Port(e.PortRef).Tables; t != nil {
		return t.PKeys
	}
	return nil
}

// Endpoints yields every end port, each followed by its virtual ports.
func (f *Fabric) Endpoints() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		for r, p := range f.EndPorts() {
			if !yield(Endpoint{PortRef: r}) {
				return
			}
			for _, index := range p.Guests.GUIDs() {
				if index != 0 && !yield(Endpoint{r, index}) {
					return
				}
			}
		}
	}
}

// EndpointName is what people call an endpoint. It is safe to print.
func (f *Fabric) EndpointName(e Endpoint) string {
	if e.VPort == 0 {
		return f.PortName(e.PortRef)
	}
	return fmt.Sprintf("%s, virtual port %d", f.PortName(e.PortRef), e.VPort)
}
