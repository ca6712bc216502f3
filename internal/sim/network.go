// Package sim simulates the devices of an InfiniBand subnet, as strictly as
// hardware behaves: it drops what they drop, refuses what they refuse, and
// records each rule that a manager breaks. It shares no logic with the manager.
//
// A packet makes its whole journey inside the call that sends it, so nothing
// waits for a timer unless a delay was asked for. Only late packets and repeated
// traps need [Network.Run]. A network works inside testing/synctest.
//
// Nodes and ports are named by their indices in the fabric given to [New].
// Every method may be called from any goroutine.
package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/wake"
)

// DefaultVL15Buffers is how many SMPs a device holds at once, its own and those in transit.
const DefaultVL15Buffers = 8

// Options describe a network. The zero value is strict and loses nothing at random.
type Options struct {
	// Seed decides every random choice, together with the packet and the moment.
	Seed uint64
	// Loss and Duplicate are the chances for each MAD, request or response, that leaves its node.
	Loss, Duplicate float64
	// Delay is the most that such a MAD is held back, so MADs can overtake each other.
	Delay time.Duration
	// ServiceTime is how long each device takes over an SMP. It serves one at a time.
	ServiceTime time.Duration
	// Lockstep makes a run repeatable; see Beat.
	Lockstep bool
	// VL15Buffers replaces DefaultVL15Buffers. A negative number is no limit.
	VL15Buffers int
	// EmptyMulticast gives cold switches multicast tables without random entries.
	EmptyMulticast bool
}

// Stats count what has happened since New.
type Stats struct {
	SMPs      int // requests that reached a device's agent
	Sets      int // of those, the Sets
	Lost      int // MADs that did not arrive, for any reason
	Overflows int // of those, the ones that found no VL15 buffer
	Traps     int // traps sent, repeats included
}

// A Set is one that a device has just answered.
type Set struct {
	Port      fabric.PortRef // the end port that took it
	Attribute iba.AttributeID
	Modifier  uint32
	Data      [iba.SMPDataSize]byte // as sent
	Status    iba.Status
}

// A Network is a simulated subnet. Its methods attach to it, inspect it, and plug and power its devices.
type Network struct {
	Defects  *Defects
	Setup    *Setup
	Traffic  *Traffic
	Hardware *Hardware

	guard     *guard
	record    *record
	links     *links
	forwarder *forwarder
	drivers   *drivers
	directory *directory
}

// New builds the cold devices of f, which it does not keep. Linked ports are in
// Init, and hold the LID in their Info, if any.
func New(f *fabric.Fabric, opts Options) *Network {
	n := assemble(newDevices(f, &opts), &opts)
	for _, d := range n.guard.devices[1:] {
		for p := range d.physicalPorts() {
			n.links.train(p)
		}
	}
	for i, node := range f.Present() {
		for num := range node.Ports {
			p, given := &n.guard.devices[i].ports[num], node.Ports[num].Info
			p.retrained = false
			if p.isEndPort() {
				p.info.LID, p.info.LMC = given.LID, given.LMC
			}
		}
	}
	return n
}

// assemble gives each part of a network the others that it needs.
func assemble(all devices, opts *Options) *Network {
	clock := &clock{now: time.Now(), lockstep: opts.Lockstep, wake: wake.New()}
	dice, record, hooks, blocks := newDice(opts.Seed), new(record), new(hooks), newBlockCache(len(all))
	directory := &directory{devices: all}
	loads := &loads{clock: clock, devices: all}
	meter := &meter{clock, loads}
	traps := &trapSender{clock: clock, record: record}
	links := &links{clock: clock, meter: meter, traps: traps}
	vl15 := &vl15{cmp.Or(opts.VL15Buffers, DefaultVL15Buffers), record, meter}
	forwarder := &forwarder{dice, meter, traps, len(all)}
	wire := &wire{
		loss: opts.Loss, duplicate: opts.Duplicate, delay: opts.Delay,
		clock: clock, dice: dice, record: record, forwarder: forwarder, vl15: vl15,
	}
	sma := &sma{clock: clock, record: record, links: links, traps: traps, blocks: blocks, hooks: hooks}
	agents := &dispatcher{clock, wire, vl15, sma, &pma{clock, meter}}
	// A packet that arrives may cause another, so these two lead back up.
	wire.arrive, traps.launch = agents.dispatch, wire.launch
	guard := &guard{devices: all, clock: clock, traps: traps, hooks: hooks}
	return &Network{
		Defects:  &Defects{guard, wire, links, dice},
		Setup:    &Setup{guard, traps, loads, blocks, directory},
		Traffic:  &Traffic{guard, meter},
		Hardware: &Hardware{guard, links},
		guard:    guard, record: record, links: links, forwarder: forwarder, directory: directory,
		drivers: &drivers{guard: guard, clock: clock, record: record, wire: wire, traps: traps, lockstep: lockstep{clock: clock, guard: guard}},
	}
}

// Run delivers late packets and repeats traps until ctx ends. It returns nil.
func (n *Network) Run(ctx context.Context) error {
	for {
		var due <-chan time.Time
		if next, ok := n.runDueEvents(); ok {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-n.guard.clock.wake:
		case <-due:
		}
	}
}

func (n *Network) runDueEvents() (next time.Time, ok bool) {
	g, ran := n.guard, false
	g.lockToSend()
	defer g.unlockAfterSend()
	for run := g.clock.takeDue(); run != nil; run = g.clock.takeDue() {
		run()
		g.finishJourney()
		ran = true
	}
	if ran {
		n.drivers.lockstep.handOver()
	}
	return g.clock.next()
}

// OnSet has hook called after every Set that a device answers, before any other
// MAD moves. The hook may inspect the network and cause faults. It runs inside
// somebody's Send, so it must neither send nor wait. Nil removes it.
func (n *Network) OnSet(hook func(Set)) {
	n.guard.lock()
	defer n.guard.unlock()
	n.guard.hooks.onSet = hook
}

// OnSend has hook called with every MAD that a program sends. The network is
// locked meanwhile, so the hook must call none of its methods.
func (n *Network) OnSend(hook func(from fabric.PortRef, data []byte)) {
	n.guard.lock()
	defer n.guard.unlock()
	n.guard.hooks.onSend = hook
}

// Stats returns the counts so far.
func (n *Network) Stats() Stats {
	n.guard.lock()
	defer n.guard.unlock()
	return n.record.stats
}
