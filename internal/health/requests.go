package health

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A request is for the places that readers wait for. They go ahead of a full reading, which takes minutes on a large fabric.
type request struct {
	places map[place]bool
	done   chan struct{}
}

// requests merges those that arrive before the next is taken.
type requests struct {
	mu   sync.Mutex
	next *request
}

func (rs *requests) add(places []place) <-chan struct{} {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.next == nil {
		rs.next = &request{map[place]bool{}, make(chan struct{})}
	}
	for _, at := range places {
		rs.next.places[at] = true
	}
	return rs.next.done
}

func (rs *requests) waiting() bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.next != nil
}

// take never returns nil.
func (rs *requests) take() *request {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	taken := cmp.Or(rs.next, &request{done: make(chan struct{})})
	rs.next = nil
	return taken
}

// RefreshPlaces is Refresh for some ports and nodes alone, and the far ends of their cables.
func (m *Monitor) RefreshPlaces(ctx context.Context, f *fabric.Fabric, ports []fabric.PortRef) error {
	if err := m.obstacle(); err != nil {
		return err
	}
	var places []place
	for _, named := range ports {
		places = append(places, placeOf(f, named))
		for r, p := range f.PortsOf(named.Node) {
			if (named.Num == 0 || named == r) && hasCable(f, r) {
				places = append(places, placeOf(f, r), placeOf(f, p.Peer))
			}
		}
	}
	done := m.requests.add(places)
	m.wake.Raise()
	select {
	case <-done:
		return m.obstacle()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// nodes lists the devices to read whole, and those that have only just been.
func (q *request) nodes(f *fabric.Fabric, s *state) (whole, recent []fabric.NodeIndex) {
	var all []fabric.NodeIndex
	for at := range q.places {
		if i := f.ByNodeGUID(at.node); !f.Nodes[i].Absent && !f.Nodes[i].IsAggregator() {
			all = append(all, i)
		}
	}
	slices.Sort(all)
	for _, i := range slices.Compact(all) {
		if time.Since(s.device(f.Nodes[i].Info.NodeGUID).readWhole.time()) < leastPause {
			recent = append(recent, i)
		} else {
			whole = append(whole, i)
		}
	}
	return whole, recent
}

// amend takes a verdict's findings at the places that were asked for, and the old ones elsewhere:
// in the middle of a reading, other links have one end newer than the other. With keep set, no old one ends.
func (q *request) amend(old, now *verdict, keep bool) *verdict {
	judged := func(found Finding) bool { return q.places[found.at] && found.Kind != FirmwareDiffers }
	findings := slices.DeleteFunc(slices.Clone(now.findings), func(found Finding) bool { return !judged(found) })
	fresh := len(findings)
	for _, found := range old.findings {
		if !judged(found) || keep && !slices.ContainsFunc(findings[:fresh], func(other Finding) bool { return other.at == found.at && other.Kind == found.Kind }) {
			findings = append(findings, found)
		}
	}
	return newVerdict(findings)
}
