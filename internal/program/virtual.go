package program

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// VirtualPorts reads hosts' virtual ports, admits them, and gives each its P_Keys, its LID and
// the state Active. A host has one reading or one write under way at a time.
type VirtualPorts struct {
	// Settings is nil until writing may begin.
	Settings *config.Settings

	s        *smp.Session
	f        *fabric.Fabric
	troubles *Troubles
	claims   *Claims
	book     *lid.Book
	writer   virtualWriter

	hosts          map[fabric.PortRef]*virtualHost
	ready, toAdmit []fabric.PortRef
	parked         map[fabric.PortRef]bool
	// wanting are the hosts with a virtual port that lacks its GUID or a LID, which another's leaving may free.
	wanting map[fabric.PortRef]bool
	busy    int
}

type virtualHost struct {
	urgency                smp.Urgency
	master                 iba.LID // that got its traps when it was last read
	look, whole            bool    // it has to be read; all of it
	busy, ready, admitting bool
	reregister, viaArmed   bool
	read                   bool // its last reading passed the check of the modifier
	// Where the last writes of keys and of a state were found. Nothing before them has changed since.
	keyed, activated int
}

// NewVirtualPorts returns one that has read nothing. gate reports whether an endpoint may go Active.
func NewVirtualPorts(s *smp.Session, troubles *Troubles, claims *Claims, keys *PKeys, book *lid.Book, gate func(fabric.Endpoint) bool) *VirtualPorts {
	return &VirtualPorts{
		s: s, f: s.Fabric, troubles: troubles, claims: claims, book: book, writer: virtualWriter{s: s, f: s.Fabric, keys: keys, gate: gate, shown: claims.Shown},
		hosts: map[fabric.PortRef]*virtualHost{}, parked: map[fabric.PortRef]bool{}, wanting: map[fabric.PortRef]bool{},
	}
}

// VirtualPlace is where the troubles of a host's virtual ports are kept.
func VirtualPlace(r fabric.PortRef) Place { return Place{r, iba.AttrVirtualizationInfo} }

// Look has a port's virtual ports read, if it can have any. Unless whole is set, those that have stayed Active are passed over.
func (w *VirtualPorts) Look(r fabric.PortRef, whole bool, u smp.Urgency) {
	if !w.f.Has(r) || r.Num == 0 || !w.f.IsEndPort(r) || !w.f.Port(r).Info.HasVirtualPorts() {
		return
	}
	if w.hosts[r] == nil {
		w.hosts[r] = new(virtualHost)
	}
	h := w.hosts[r]
	if !h.look || u.Priority < h.urgency.Priority {
		h.urgency = u
	}
	h.look, h.whole = true, h.whole || whole
	w.Touch(r)
}

// Touch has a host's virtual ports compared with what is wanted.
func (w *VirtualPorts) Touch(r fabric.PortRef) {
	if h := w.hosts[r]; h != nil {
		h.keyed, h.activated = 0, 0
	}
	w.enqueue(r)
}

func (w *VirtualPorts) enqueue(r fabric.PortRef) {
	if h := w.hosts[r]; h != nil && !h.ready {
		h.ready, w.ready = true, append(w.ready, r)
	}
}

// Reregister has the clients of a host's virtual ports asked to register again.
func (w *VirtualPorts) Reregister(r fabric.PortRef) {
	if h := w.hosts[r]; h != nil {
		h.reregister = true
	}
}

// Unasked reports whether that has yet to happen.
func (w *VirtualPorts) Unasked(r fabric.PortRef) bool {
	return w.hosts[r] != nil && w.hosts[r].reregister
}

// Forget drops a port whose link has gone.
func (w *VirtualPorts) Forget(r fabric.PortRef) {
	if w.hosts[r] != nil {
		delete(w.hosts, r)
		delete(w.wanting, r)
	}
	w.Reconsider()
}

// Reconsider has those that were refused a GUID or a LID ask again.
func (w *VirtualPorts) Reconsider() {
	for _, r := range slices.SortedFunc(maps.Keys(w.wanting), fabric.PortRef.Compare) {
		w.Readmit(r)
	}
}

// Readmit has the claims of a host's virtual ports checked again.
func (w *VirtualPorts) Readmit(r fabric.PortRef) {
	if h := w.hosts[r]; h != nil && !h.admitting {
		h.admitting, w.toAdmit = true, append(w.toAdmit, r)
	}
}

// Begin lets writing begin, or takes new settings.
func (w *VirtualPorts) Begin(settings *config.Settings) {
	w.Settings = settings
	for _, r := range slices.SortedFunc(maps.Keys(w.hosts), fabric.PortRef.Compare) {
		w.Readmit(r)
	}
}

// WakeAll has the hosts that wait at a gate try again.
func (w *VirtualPorts) WakeAll() {
	for _, r := range slices.SortedFunc(maps.Keys(w.parked), fabric.PortRef.Compare) {
		w.Touch(r)
	}
	clear(w.parked)
}

// Busy reports whether some host waits for its turn.
func (w *VirtualPorts) Busy() bool { return len(w.ready)+len(w.toAdmit) > 0 }

// Holds reports whether a host's virtual ports are confirmed to have the P_Keys of the plan.
func (w *VirtualPorts) Holds(r fabric.PortRef) bool {
	g := w.f.Port(r).Guests
	return g == nil || !slices.ContainsFunc(g.Virtual, func(v fabric.VirtualPort) bool { return !slices.Equal(v.PKeys, w.writer.wanted(r, &v)) })
}

// Admit gives the virtual ports that have been read their GUIDs and LIDs. The partitions have to be worked out again before Advance.
func (w *VirtualPorts) Admit() {
	pool := sync.OnceValue(func() *lid.Pool { return lid.NewPool(w.f, w.book) })
	for i := 0; i < len(w.toAdmit); i++ {
		r := w.toAdmit[i]
		h := w.hosts[r]
		if h == nil {
			continue
		}
		delete(w.wanting, r)
		for _, v := range cmp.Or(w.f.Port(r).Guests, new(fabric.Guests)).Virtual {
			if v.Index != 0 {
				w.admit(fabric.Endpoint{PortRef: r, VPort: v.Index}, pool)
			}
		}
		h.admitting = false
		w.Touch(r)
	}
	w.toAdmit = nil
}

// unexamined is the Refusal of a virtual port that has only been read.
const unexamined = "it has just been found"

func (w *VirtualPorts) admit(e fabric.Endpoint, pool func() *lid.Pool) {
	v := *w.f.Virtual(e)
	if stored, _ := w.book.Find(v.Info.PortGUID); v.Refusal == unexamined && v.Info.State == iba.PortActive && v.Info.NeedsLID && stored.First == v.Info.LID &&
		!w.f.ByPortGUID(v.Info.PortGUID).Valid() {
		w.book.Cancel(v.Info.PortGUID) // another manager has listed it among the physical ports
	}
	holder := w.f.ByGUID(v.Info.PortGUID)
	refusal, assigned := w.claims.claim(e, v.Info.PortGUID), v.LID
	switch {
	case refusal != "":
		assigned = 0
	case !v.Info.NeedsLID || assigned != 0:
	case v.Info.State == iba.PortActive && pool().Free(v.Info.LID):
		assigned = v.Info.LID
	case w.Settings != nil:
		assigned = pool().Next()
	}
	if holder.Valid() && holder != e && holder.VPort != 0 {
		w.wanting[holder.PortRef] = true // it may have lost the GUID just now
		if v.Refusal == unexamined && refusal != "" {
			w.Look(holder.PortRef, false, smp.Activate) // it may have left, with its trap still on the way
		}
	}
	if refusal != "" || v.Info.NeedsLID && assigned == 0 {
		w.wanting[e.PortRef] = true
	}
	if refusal != v.Refusal || assigned != v.LID {
		w.f.EditVirtual(e, func(v *fabric.VirtualPort) { v.Refusal, v.LID = refusal, assigned })
		w.claims.Changed(e.PortRef)
	}
}

// Findings lists the virtual ports that are kept out of service.
func (w *VirtualPorts) Findings() (all []fabric.Finding) {
	for _, r := range slices.SortedFunc(maps.Keys(w.wanting), fabric.PortRef.Compare) {
		for _, v := range cmp.Or(w.f.Port(r).Guests, new(fabric.Guests)).Virtual {
			name := w.f.EndpointName(fabric.Endpoint{PortRef: r, VPort: v.Index})
			switch {
			case v.Index == 0 || v.Refusal == unexamined:
			case v.Refusal != "":
				all = append(all, fabric.Finding{Kind: fabric.SecondClaim, Port: r, Text: name + " is kept out of service: " + v.Refusal})
			case v.Info.NeedsLID && v.LID == 0:
				all = append(all, fabric.Finding{Kind: fabric.NoLID, Port: r, Text: name + " has no LID: the subnet has none left"})
			}
		}
	}
	return all
}

// Advance sends what has become possible. limit is how many hosts may have requests out, or 0 for all.
func (w *VirtualPorts) Advance(limit int) {
	for len(w.ready) > 0 && (limit == 0 || w.busy < limit) {
		r := w.ready[0]
		w.ready = w.ready[1:]
		if h := w.hosts[r]; h != nil {
			h.ready = false
			w.step(r, h)
		}
	}
}

func (w *VirtualPorts) step(r fabric.PortRef, h *virtualHost) {
	at := VirtualPlace(r)
	if h.busy || h.admitting || w.troubles.backingOff(at) || !w.f.IsEndPort(r) {
		return
	}
	if master := w.f.Port(r).Info.MasterSMLID; master != h.master {
		h.master, h.look = master, true
	}
	// A host that is slow to answer gives up its place in the limit.
	counted := !w.troubles.Failing(at) && !w.s.Late(r)
	ended := func(err error) {
		h.busy = false
		if counted {
			w.busy--
		}
		if err != nil && w.hosts[r] == h {
			h.look = true
		}
		if err != nil && err != smp.ErrStale && w.hosts[r] == h {
			w.troubles.fail(at, err, func() { w.Touch(r) })
		}
		w.enqueue(r)
	}
	h.busy = true
	if counted {
		w.busy++
	}
	var p progress
	switch {
	case h.look:
		p = w.read(r, h, ended)
	case w.Settings != nil && h.read:
		p = w.writer.step(r, h, w.Settings.VirtEnabled, w.troubles.urgency(at, smp.Activate), ended)
	}
	if p == busy {
		return
	}
	h.busy = false
	if counted {
		w.busy--
	}
	if p == parked {
		w.parked[r] = true
	} else {
		w.troubles.clear(at)
	}
}

func (w *VirtualPorts) read(r fabric.PortRef, h *virtualHost, ended func(error)) progress {
	whole := h.whole
	h.look, h.whole, h.keyed, h.activated = false, false, 0, 0
	ReadVirtual(w.s, r, whole, w.troubles.urgency(VirtualPlace(r), h.urgency), func(info iba.VirtualizationInfo, ports []fabric.VirtualPort, err error) {
		h.read, h.whole = err == nil, h.whole || whole && err != nil
		if h.read && w.hosts[r] == h && w.f.IsEndPort(r) {
			w.take(r, info, ports)
		}
		ended(err)
	})
	return busy
}

// take records a reading. A virtual port keeps what it was assigned while it keeps its GUID.
func (w *VirtualPorts) take(r fabric.PortRef, info iba.VirtualizationInfo, ports []fabric.VirtualPort) {
	old := w.f.Port(r).Guests
	g, stayed := old.Clone(), 0
	for i := range ports {
		v, was := &ports[i], old.Find(ports[i].Index)
		switch {
		case was != nil && was.Info.PortGUID == v.Info.PortGUID && was.Info.NeedsLID == v.Info.NeedsLID:
			v.LID, v.Refusal = was.LID, was.Refusal
			stayed++
		case v.Index != 0:
			v.LID, v.Refusal = 0, unexamined
		}
	}
	if g.Virtualization == info && reflect.DeepEqual(g.Virtual, ports) {
		return
	}
	left := stayed < len(g.Virtual)
	g.Virtualization, g.Virtual = info, ports
	w.claims.record(r, g)
	w.Readmit(r)
	if left {
		w.Reconsider()
	}
}
