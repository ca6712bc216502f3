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
	"math/bits"
	"math/rand/v2"
	"sync"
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

// A Network is a simulated subnet.
type Network struct {
	// wire is held while packets move, and so across the OnSet hook: no other
	// packet can change a device between a Set and the hook's look at it.
	wire    sync.Mutex
	scratch [iba.MADSize]byte

	mu       sync.Mutex // guards everything below, and all devices and attachments
	opts     Options
	dice     rand.PCG // seeded anew for each packet
	random   *rand.Rand
	lockstep lockstep
	devices  []*device // by NodeIndex; 0 is unused
	names    directory
	traffic  traffic
	blocks   blockCache
	events   eventQueue
	raised   []*trap // to be sent when the change that raised them is complete
	request  request // the one being served, kept here to spare an allocation
	lastTag  uint32
	lastTID  uint64
	spares   uint32 // modules taken from the shelf

	now   time.Time     // when mu was last taken
	clock time.Duration // the time of VL15 queues; see vl15.go

	onSet      func(Set)
	onSend     func(from fabric.PortRef, data []byte)
	sets       []Set // awaiting onSet
	stats      Stats
	violations []Violation
	// unreliable is set once a MAD was lost, repeated or late. From then on a
	// state change that arrives twice is no fault of the manager's.
	unreliable bool
}

// New builds the cold devices of f, which it does not keep. Linked ports are in
// Init, and hold the LID in their Info, if any.
func New(f *fabric.Fabric, opts Options) *Network {
	if opts.VL15Buffers == 0 {
		opts.VL15Buffers = DefaultVL15Buffers
	}
	n := &Network{
		opts:    opts,
		devices: make([]*device, len(f.Nodes)),
		blocks:  newBlockCache(len(f.Nodes)),
		events:  eventQueue{wake: wake.New()},
		now:     time.Now(),
	}
	n.random = rand.New(&n.dice)
	for i := 1; i < len(f.Nodes); i++ {
		n.devices[i] = newDevice(fabric.NodeIndex(i), f.Nodes[i], &opts)
	}
	for i, node := range f.Present() {
		for num := range node.Ports {
			if peer := node.Ports[num].Peer; peer.Valid() {
				n.devices[i].ports[num].peer = n.port(peer)
			}
		}
	}
	for _, d := range n.devices[1:] {
		for p := range d.physicalPorts() {
			n.train(p)
		}
	}
	for i, node := range f.Present() {
		for num := range node.Ports {
			p, given := &n.devices[i].ports[num], node.Ports[num].Info
			p.retrained = false
			if p.isEndPort() {
				p.info.LID, p.info.LMC = given.LID, given.LMC
			}
		}
	}
	return n
}

func (n *Network) lock() {
	n.mu.Lock()
	now := time.Now()
	n.clock += now.Sub(n.now)
	n.now = now
}

func (n *Network) unlock() {
	n.sendRaised()
	n.mu.Unlock()
}

func (n *Network) port(r fabric.PortRef) *port { return &n.devices[r.Node].ports[r.Num] }

// roll makes the choices that follow depend on a packet and on the stage of its
// journey, and not on what other packets have met.
func (n *Network) roll(f *flight, stage uint64) {
	const odd = 0x9e3779b97f4a7c15
	fate := stage<<40 | uint64(f.from.device.index)<<8 | uint64(f.from.num)
	for at := 0; at < iba.HeaderSize; at += 8 {
		fate = bits.RotateLeft64(fate*odd, 29) ^ be.Uint64(f.data[at:])
	}
	n.dice.Seed((n.opts.Seed+uint64(n.now.UnixNano())*odd)*odd, fate*odd)
}

func (n *Network) chance(p float64) bool { return p > 0 && n.random.Float64() < p }

// OnSet has hook called after every Set that a device answers, before any other
// MAD moves. The hook may inspect the network and cause faults. It runs inside
// somebody's Send, so it must neither send nor wait. Nil removes it.
func (n *Network) OnSet(hook func(Set)) {
	n.lock()
	defer n.unlock()
	n.onSet = hook
}

// OnSend has hook called with every MAD that a program sends. The network is
// locked meanwhile, so the hook must call none of its methods.
func (n *Network) OnSend(hook func(from fabric.PortRef, data []byte)) {
	n.lock()
	defer n.unlock()
	n.onSend = hook
}

// finishJourney does what had to wait until a packet and its reply were through.
// The caller holds both locks.
func (n *Network) finishJourney() {
	n.sendRaised()
	for i := 0; i < len(n.sets); i++ {
		n.runHook(n.sets[i])
	}
	n.sets = n.sets[:0]
}

func (n *Network) runHook(set Set) {
	if hook := n.onSet; hook != nil {
		n.unlock()
		defer n.lock() // also when the hook ends its test
		hook(set)
	}
}

// Stats returns the counts so far.
func (n *Network) Stats() Stats {
	n.lock()
	defer n.unlock()
	return n.stats
}
