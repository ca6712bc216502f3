package campaign

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
)

const (
	ipGroups = 3
	// Linux doubles the pause between failed joins, up to longestBackoff.
	longestBackoff = 16 * time.Second
	serviceMask    = iba.ServiceRecordID | iba.ServiceRecordGID | iba.ServiceRecordPKey
)

// A subject is what a host can register: the service, a partition's broadcast
// group, or an IP group of the default partition.
type subject struct {
	service bool
	alias   iba.GUID
	key     iba.PKey
	group   uint8 // 0 is the broadcast group
}

func (s subject) String() string {
	if s.service {
		return "its service"
	}
	return "group " + s.mgid().String()
}

func (s subject) mgid() iba.GID {
	gid := satest.Broadcast
	gid[4], gid[5] = byte(s.key>>8)|0x80, byte(s.key)
	if s.group != 0 {
		copy(gid[12:], []byte{0, 0, 0, s.group})
	}
	return gid
}

// subjects are the broadcast groups, and then those that programs ask for.
func subjects() (broadcast, optional []subject) {
	for _, key := range append([]iba.PKey{iba.DefaultPKey}, tenants...) {
		broadcast = append(broadcast, subject{key: key})
	}
	for group := range uint8(ipGroups) {
		optional = append(optional, subject{key: iba.DefaultPKey, group: group + 1})
	}
	return broadcast, append(optional, subject{service: true})
}

// A registration is where a host stands on a subject.
type registration struct {
	wanted bool
	due    bool // the SA has yet to acknowledge it
	// lingers says that the SA may rightly hold it although it is not wanted: a
	// request to end it can be lost, be overtaken by an older one to make it, or
	// go to the master that loses a merge.
	lingers bool
	mlid    iba.LID
}

// A host keeps its registrations as IPoIB does. It repeats one only until it is
// acknowledged, and after its port has become Active, changed LID or been asked to.
type host struct {
	*satest.Host
	w    *world
	port fabric.PortRef
	turn time.Duration
	wake chan struct{} // capacity 1

	mu     sync.Mutex
	lid    iba.LID
	asking bool
	holds  map[subject]registration
}

func newHost(w *world, port fabric.PortRef, turn time.Duration) *host {
	return &host{Host: satest.Attach(w.t, w.net, port), w: w, port: port, turn: turn, wake: make(chan struct{}, 1), holds: map[subject]registration{}}
}

func (h *host) String() string { return h.w.cabling.Load().Name(h.port.Node) }

func (h *host) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// want needs the lock.
func (h *host) want(s subject, wanted bool) {
	if r := h.holds[s]; r.wanted != wanted {
		h.holds[s] = registration{wanted: wanted, due: true, lingers: true}
	}
}

// noteSet stands for the events that a driver raises.
func (h *host) noteSet(set *sim.Set) {
	status := h.w.net.PortStatus(h.port)
	var asked iba.PortInfo
	if set.Attribute == iba.AttrPortInfo {
		_ = asked.Decode(set.Data[:]) // PortInfo fits in an SMP
	}
	h.update(func() {
		broadcast, _ := subjects()
		for _, s := range broadcast {
			h.want(s, levelIn(status.PKeys, s.key) != none)
		}
		if asked.ClientReregister || asked.PortState == iba.PortActive || status.Info.LID != h.lid {
			for s, r := range h.holds {
				r.due = r.due || r.wanted || s.alias != 0 // a driver sets all of its slots
				h.holds[s] = r
			}
		}
		h.lid = status.Info.LID
	})
}

func (h *host) run(ctx context.Context) {
	var retry <-chan time.Time
	for backoff := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-h.wake:
		case <-retry:
		}
		h.awaitTurn()
		if h.catchUp(ctx) {
			retry, backoff = nil, time.Second
		} else {
			retry, backoff = time.After(backoff), min(2*backoff, longestBackoff)
		}
	}
}

// awaitTurn also takes a wake-up that has come meanwhile, which select might or might not have.
func (h *host) awaitTurn() {
	sim.AwaitTurn(h.turn)
	select {
	case <-h.wake:
	default:
	}
}

// catchUp sends what is due, and is false if something has to be tried again.
func (h *host) catchUp(ctx context.Context) (ok bool) {
	ok = true
	for _, s := range append(slices.Concat(subjects()), subject{alias: podAlias}) {
		h.mu.Lock()
		r := h.holds[s]
		if !r.due || ctx.Err() != nil || h.w.net.PortStatus(h.port).Info.PortState != iba.PortActive {
			h.mu.Unlock()
			continue
		}
		r.due = false
		h.holds[s], h.asking = r, true
		h.mu.Unlock()

		mlid, status := h.send(s, r.wanted)
		sim.AwaitTurn(h.turn)

		h.mu.Lock()
		if now := h.holds[s]; now == r {
			now.mlid, now.due = mlid, (r.wanted || s.alias != 0) && status != 0
			now.lingers = r.wanted || status != 0 || h.w.disturbed.Load() || h.w.divided.Load()
			h.holds[s], ok = now, ok && !now.due
		}
		h.asking = false
		h.mu.Unlock()
	}
	return ok
}

func (h *host) send(s subject, wanted bool) (iba.LID, iba.Status) {
	if s.alias != 0 {
		return 0, h.sendAlias(s.alias, wanted)
	}
	r := satest.Request{Method: iba.MethodSet, Attribute: iba.AttrMCMemberRecord, Mask: satest.JoinBroadcast, Tries: 4}
	member := iba.MCMemberRecord{MGID: s.mgid(), PortGID: h.GID(), PKey: s.key | iba.FullMember, JoinState: iba.JoinFull}
	if s.group != 0 {
		r.Mask, member.QKey = satest.JoinIPoIB, 0xb1b
		member.MTUSelector, member.MTU, member.RateSelector, member.Rate = iba.Exactly, iba.MTU2048, iba.Exactly, 3
	}
	if !wanted {
		r.Method, r.Mask = iba.MethodDelete, satest.Leave
	}
	r.Record = member.Append(nil)
	if s.service {
		r.Attribute, r.Mask, r.Record = iba.AttrServiceRecord, serviceMask, h.service()
	}
	reply := h.Ask(r)
	if reply.Status != 0 {
		h.w.diary.logger(h.String()).Debug(fmt.Sprintf("%v of %v: status %#x", r.Method, s, uint16(reply.Status)))
	} else if !s.service {
		_ = member.Decode(reply.Data) // a short reply leaves no MLID, which the checker reports
	}
	return member.MLID, reply.Status
}

func (h *host) service() []byte {
	return (&iba.ServiceRecord{ID: 1, GID: h.GID(), PKey: iba.DefaultPKey | iba.FullMember}).Append(nil)
}

// standing returns a registration, which counts as due while any request is open.
func (h *host) standing(s subject) registration {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.holds[s]
	r.due = r.due || h.asking
	return r
}

var hostEvents = []event{toggleRegistrations, toggleRegistrations, storm}

func toggleRegistrations(w *world, d dice) {
	_, optional := subjects()
	for range 1 + d.IntN(6) {
		h, s := pick(d, w.hosts...), pick(d, optional...)
		h.update(func() {
			h.want(s, !h.holds[s].wanted)
			w.note("%v wants %v: %t", h, s, h.holds[s].wanted)
		})
	}
}

// storm is the start of a job: every host asks for paths to all others at once.
func storm(w *world, d dice) {
	w.note("a storm of SA queries")
	for _, h := range w.hosts {
		table := satest.Request{Method: iba.MethodGetTable, Attribute: pick(d, iba.AttrNodeRecord, iba.AttrMCMemberRecord, iba.AttrLinkRecord)}
		batch := [][]byte{table.MAD(0)}
		for i := range 60 {
			path := iba.PathRecord{SGID: h.GID(), DGID: iba.MakeGID(iba.DefaultSubnetPrefix, w.guid(pick(d, w.ports...))), NumbPath: 1, PKey: 0xffff}
			ask := satest.Request{Method: iba.MethodGet, Attribute: iba.AttrPathRecord, Mask: satest.PathIPoIB, Record: path.Append(nil)}
			batch = append(batch, ask.MAD(1<<31+uint32(i)))
		}
		h.Send(batch...)
	}
}
