package health

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/mad"
)

// A round reads the devices that are due, several at a time.
type round struct {
	cfg     *Config
	vendor  *mad.Client
	state   *state
	keys    map[iba.GUID]iba.Key
	options Options
	began   stamp
	losses  flap.Losses
	keeper  *keeper
	// In a full reading, interrupted says that serve is to be called, once no visit is under way.
	interrupted func() bool
	serve       func()
	served      map[iba.GUID]bool // devices that it has read, in a newer fabric than the round's

	mu sync.Mutex
	news
}

// news is what visits found that concerns other ports.
type news struct {
	departed []shelved
	arrived  []place
	// doubted are far ends whose light is to be read again. Otherwise a change
	// between the readings of two ends would be blamed on the wrong one.
	doubted []place
}

// read fails if it had to stop. What it read until then is kept.
func (r *round) read(ctx context.Context, f *fabric.Fabric, full bool, s *shelf) error {
	r.losses = r.cfg.Losses()
	var due []fabric.NodeIndex
	// Switches take longest, so they go first.
	for _, switches := range [...]bool{true, false} {
		for i, n := range f.Present() {
			if n.IsSwitch() == switches && !n.IsAggregator() && (full || r.isDue(f, i)) {
				due = append(due, i)
			}
		}
	}
	for len(due) > 0 {
		if full && r.interrupted() {
			r.serve()
			due = slices.DeleteFunc(due, func(i fabric.NodeIndex) bool { return r.served[f.Nodes[i].Info.NodeGUID] })
		}
		due = r.visitUntil(ctx, f, due, full, func() bool { return full && r.interrupted() })
	}

	doubts := r.state.edit()
	due = due[:0]
	for _, at := range append(r.doubted, r.vacated(f)...) {
		if port := at.in(f); port.Valid() && r.state.end(at).knows(modulePart) {
			doubts.end(at).module.doubted = true
			due = append(due, port.Node)
		}
	}
	doubts.commit()
	slices.Sort(due)
	r.visitAll(ctx, f, slices.Compact(due), false)

	for node, d := range r.state.dropAbsent(f) {
		for i := range d.ends {
			r.departed = append(r.departed, d.ends[i].shelved(place{node, uint8(i + 1)}))
		}
	}
	if r.keeper.recall(r.state, s, r.options) {
		r.arrived = slices.DeleteFunc(r.arrived, func(at place) bool { return r.state.end(at).since < r.began })
	}
	s.follow(r.state, r.began, r.departed, r.arrived)
	if r.cfg.Subnet() == nil {
		return ErrNoSubnet
	}
	return ctx.Err()
}

// vacated lists the ports without a link that last held a module which has now turned up elsewhere.
func (r *round) vacated(f *fabric.Fabric) (ports []place) {
	arrived := map[identity]bool{}
	for _, at := range r.arrived {
		arrived[r.state.end(at).module.identity] = true
	}
	for _, n := range f.Present() {
		ends := r.state.device(n.Info.NodeGUID).ends
		for i := range ends {
			if e := &ends[i]; !e.link.up && e.module.isPresent() && arrived[e.module.identity] {
				ports = append(ports, place{n.Info.NodeGUID, uint8(i + 1)})
			}
		}
	}
	return ports
}

// isDue reports whether a device's links have changed, or its back-off has ended.
func (r *round) isDue(f *fabric.Fabric, i fabric.NodeIndex) bool {
	d := r.state.device(f.Nodes[i].Info.NodeGUID)
	if d.vendor.failures > 0 && d.vendor.isOver() || d.perf.failures > 0 && d.perf.isOver() || d.unfinished {
		return true
	}
	for num := 1; num < len(f.Nodes[i].Ports); num++ {
		held := d.end(uint8(num)).link
		if held.current(f, r.losses, fabric.PortRef{Node: i, Num: uint8(num)}) != held {
			return true
		}
	}
	return false
}

func (r *round) readAsked(ctx context.Context, f *fabric.Fabric, asked *request) {
	r.losses = r.cfg.Losses()
	whole, recent := asked.nodes(f, r.state)
	r.visitAll(ctx, f, whole, true)
	r.visitAll(ctx, f, recent, false)
	for _, i := range slices.Concat(whole, recent) {
		r.served[f.Nodes[i].Info.NodeGUID] = true
	}
}

func (r *round) visitAll(ctx context.Context, f *fabric.Fabric, nodes []fabric.NodeIndex, full bool) {
	r.visitUntil(ctx, f, nodes, full, func() bool { return false })
}

// visitUntil returns the nodes that are left at a pause. It visits some in any case, so that requests cannot starve a reading.
func (r *round) visitUntil(ctx context.Context, f *fabric.Fabric, nodes []fabric.NodeIndex, full bool, pause func() bool) (left []fabric.NodeIndex) {
	queue := make(chan fabric.NodeIndex)
	var running sync.WaitGroup
	for range min(readers, len(nodes)) {
		running.Go(func() {
			a := newAsker(ctx, r.cfg, r.vendor, r.keys)
			for i := range queue {
				r.visit(a, f, i, full)
			}
		})
	}
	for fed, i := range nodes {
		if ctx.Err() != nil || r.cfg.Subnet() == nil {
			break
		}
		if fed >= readers && pause() {
			left = nodes[fed:]
			break
		}
		queue <- i
	}
	close(queue)
	running.Wait()
	return left
}

func (r *round) visit(a *asker, f *fabric.Fabric, i fabric.NodeIndex, full bool) {
	a.node = f.Nodes[i].Info.NodeGUID
	v := visit{ask: a, options: &r.options, node: f.Nodes[i], device: r.state.device(a.node).clone(), full: full}
	if ports := len(v.node.Ports) - 1; len(v.device.ends) != ports {
		v.device = &device{ends: make([]end, ports)}
	}
	for num := range v.device.ends {
		e := &v.device.ends[num]
		now := e.link.current(f, r.losses, fabric.PortRef{Node: i, Num: uint8(num + 1)})
		v.relinked = v.relinked || now != e.link
		e.relink(now)
	}
	v.read()
	if full {
		v.device.readWhole = stampOf(time.Now())
	}
	r.state.store(a.node, v.device)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.departed, r.arrived = append(r.departed, v.departed...), append(r.arrived, v.arrived...)
	r.doubted = append(r.doubted, v.doubted...)
}
