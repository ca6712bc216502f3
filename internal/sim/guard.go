package sim

import (
	"sync"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A guard lets one caller at a time into the network, and finishes what that caller has set off.
type guard struct {
	// journey is held while packets move, and so across the OnSet hook: no other
	// packet can change a device between a Set and the hook's look at it.
	journey sync.Mutex
	mu      sync.Mutex // guards all devices and attachments, and every part of the network

	devices devices
	clock   *clock
	traps   *trapSender
	hooks   *hooks
}

// hooks are what tests watch the network through.
type hooks struct {
	onSend func(from fabric.PortRef, data []byte)
	onSet  func(Set)
	sets   []Set // awaiting onSet
}

func (g *guard) lock() {
	g.mu.Lock()
	g.clock.tick()
}

func (g *guard) unlock() {
	g.traps.sendRaised()
	g.mu.Unlock()
}

// lockToSend takes both locks.
func (g *guard) lockToSend() {
	g.journey.Lock()
	g.lock()
}

func (g *guard) unlockAfterSend() {
	defer g.journey.Unlock()
	g.unlock()
}

// finishJourney does what had to wait until a packet and its reply were through.
// The caller holds both locks.
func (g *guard) finishJourney() {
	g.traps.sendRaised()
	for i := 0; i < len(g.hooks.sets); i++ {
		g.runHook(g.hooks.sets[i])
	}
	g.hooks.sets = g.hooks.sets[:0]
}

func (g *guard) runHook(set Set) {
	if hook := g.hooks.onSet; hook != nil {
		g.unlock()
		defer g.lock() // also when the hook ends its test
		hook(set)
	}
}

func (g *guard) editDevice(node fabric.NodeIndex, change func(*device)) {
	g.lock()
	defer g.unlock()
	change(g.devices[node])
}

// eachPort changes one physical port, or for number 0 all those of the node.
func (g *guard) eachPort(at fabric.PortRef, change func(*port)) {
	g.editDevice(at.Node, func(d *device) {
		for p := range d.physicalPorts() {
			if at.Num == 0 || p.num == at.Num {
				change(p)
			}
		}
	})
}
