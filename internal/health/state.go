package health

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
)

// A stamp is a time in Unix seconds. A large subnet keeps hundreds of thousands.
type stamp uint32

func stampOf(t time.Time) stamp { return stamp(t.Unix()) }
func (s stamp) time() time.Time { return time.Unix(int64(s), 0).UTC() }

// A place names a port, or with number 0 a node, in a way that outlasts node indices.
type place struct {
	node iba.GUID
	port uint8
}

func placeOf(f *fabric.Fabric, r fabric.PortRef) place {
	return place{f.Nodes[r.Node].Info.NodeGUID, r.Num}
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.node, other.node), cmp.Compare(p.port, other.port))
}

// in returns no port unless f has the place.
func (p place) in(f *fabric.Fabric) fabric.PortRef {
	if r := (fabric.PortRef{Node: f.ByNodeGUID(p.node), Num: p.port}); f.Has(r) {
		return r
	}
	return fabric.PortRef{}
}

// A device is what was read of a node. Once stored it is never edited, so readers need no lock.
type device struct {
	progress
	vendor, perf backoff // of its two agents
	lacks        parts   // until it restarts
	unfinished   bool    // its last visit was interrupted
	readWhole    stamp
	general      general
	label        label
	chassis      *chassis
	ends         []end // by number, less 1
}

// An end is what was read of a port and of the cable in it.
type end struct {
	progress
	link     link
	module   module
	errors   bitErrors
	usual    baseline
	fec      fecBlocks
	lastDown iba.LinkDownInfo
	since    stamp    // when the module was first seen here
	history  *history // nil until it has moved or failed
}

// A link is what a port was connected to when it was read.
type link struct {
	peer     iba.GUID // it is kept while the link is down
	lostAt   uint32   // the low bits of a time in ms, which is only compared
	peerPort uint8
	up       bool
}

func (l link) far() place { return place{l.peer, l.peerPort} }

// current returns the link as it is now.
func (l link) current(f *fabric.Fabric, losses flap.Losses, r fabric.PortRef) link {
	peer := f.Port(r).Peer
	l.up = hasCable(f, r)
	if l.up {
		l.peer, l.peerPort = f.Nodes[peer.Node].Info.NodeGUID, peer.Num
	}
	if loss := losses.At(f, r); loss != nil && !f.Nodes[peer.Node].IsAggregator() {
		l.lostAt = uint32(loss.Last.UnixMilli())
	}
	return l
}

// hasCable is false for the link to a switch's own aggregation node.
func hasCable(f *fabric.Fabric, r fabric.PortRef) bool {
	peer := f.Port(r).Peer
	return peer.Valid() && !f.Nodes[peer.Node].IsAggregator() && !f.Nodes[r.Node].IsAggregator()
}

// state holds what is known, for any number of goroutines.
type state struct {
	mu      sync.RWMutex
	devices map[iba.GUID]*device
	verdict *verdict
}

var (
	unreadDevice device
	unreadEnd    end
)

// device never returns nil.
func (s *state) device(node iba.GUID) *device {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if d := s.devices[node]; d != nil {
		return d
	}
	return &unreadDevice
}

func (s *state) end(at place) *end { return s.device(at.node).end(at.port) }

func (d *device) end(port uint8) *end {
	if port == 0 || int(port) > len(d.ends) {
		return &unreadEnd
	}
	return &d.ends[port-1]
}

func (d *device) clone() *device {
	c := *d
	c.ends = slices.Clone(d.ends)
	return &c
}

func (s *state) store(node iba.GUID, d *device) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.devices[node] = d
}

// An edit changes ends between readings, and copies each device once.
type edit struct {
	state  *state
	copies map[iba.GUID]*device
}

func (s *state) edit() edit { return edit{s, map[iba.GUID]*device{}} }

// end returns one that is thrown away for a place that was never read.
func (e edit) end(at place) *end {
	if e.state.end(at) == &unreadEnd {
		return new(end)
	}
	if e.copies[at.node] == nil {
		e.copies[at.node] = e.state.device(at.node).clone()
	}
	return e.copies[at.node].end(at.port)
}

func (e edit) commit() {
	for node, d := range e.copies {
		e.state.store(node, d)
	}
}

// dropAbsent forgets the devices that f lacks, and returns them.
func (s *state) dropAbsent(f *fabric.Fabric) map[iba.GUID]*device {
	s.mu.Lock()
	defer s.mu.Unlock()
	gone := map[iba.GUID]*device{}
	for node, d := range s.devices {
		if f.Nodes[f.ByNodeGUID(node)].Absent {
			gone[node] = d
			delete(s.devices, node)
		}
	}
	return gone
}

// reset forgets every device.
func (s *state) reset(v *verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.devices)
	s.verdict = v
}

func (s *state) setVerdict(v *verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verdict = v
}

func (s *state) nodes() []iba.GUID {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.devices))
}

func (s *state) judged() *verdict {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.verdict
}

// nextRetry is when the first back-off of a device ends, or 0.
func (s *state) nextRetry() (first stamp) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	now := stampOf(time.Now())
	for _, d := range s.devices {
		for _, until := range [...]stamp{d.vendor.until, d.perf.until} {
			if until > now && (first == 0 || until < first) {
				first = until
			}
		}
	}
	return first
}
