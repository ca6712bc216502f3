package campaign

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// talkingHosts is how many hosts use the SA.
const talkingHosts = 5

// A world is one run: a simulated fabric, its managers and hosts, and what has
// been done to them. One goroutine drives it.
type world struct {
	site
	t       *testing.T
	seed    uint64
	streams uint64 // of dice, so far
	diary   *diary
	packets []packet

	net      *sim.Network
	cabling  atomic.Pointer[fabric.Fabric] // with the cables that are pulled
	switches []fabric.NodeIndex
	ports    []fabric.PortRef // of all hosts
	trunks   []fabric.PortRef // one end of each cable between switches

	managers []*manager
	hosts    []*host
	office   office
	cloud    *cloud // nil unless the site has pods

	pulled []fabric.PortRef
	off    []fabric.NodeIndex
	sick   []fabric.NodeIndex // for good
	cures  []func()           // end the passing faults
	// afterCures give the managers what they need to notice that one has ended.
	afterCures []func()
	needsAudit bool
	// unlike are the nodes that, in this round, may have got a Set made for something
	// else: they lied, or restarted or moved while it was on its way. A Set is made
	// from what both ends of a link last showed, and names no device.
	unlike   map[fabric.NodeIndex]bool
	judgedAt time.Time // the last quiet point
	// disturbed says that something has failed since the last quiet point.
	disturbed atomic.Bool
	divided   atomic.Bool // not all running managers were in one part then
	parts     []*part     // at the last quiet point
	judged    int         // how many of the simulator's violations have been

	lastSet     atomic.Pointer[sim.Set]
	routeBlocks atomic.Int64          // written so far
	loop        atomic.Pointer[error] // the first forwarding loop of a calm run
}

// newWorld returns at the first quiet point.
func newWorld(t *testing.T, seed uint64, draw func(dice) site) *world {
	w := &world{t: t, seed: seed, diary: newDiary(), unlike: map[fabric.NodeIndex]bool{}}
	d := w.nextDice()
	w.site = draw(d)
	f, err := topo.Load(w.shape)
	if err != nil {
		t.Fatal(err)
	}
	w.list(f)
	w.cabling.Store(f.Clone())
	w.net = sim.New(f, sim.Options{Seed: seed, Loss: w.loss, Lockstep: true})
	w.openOffice(d)
	for _, i := range d.Perm(len(w.ports))[:min(talkingHosts, len(w.ports))] {
		w.hosts = append(w.hosts, newHost(w, w.ports[i], hostsTurn+time.Duration(len(w.hosts))))
	}
	for n, i := range d.Perm(len(w.ports))[:w.site.managers] {
		w.managers = append(w.managers, &manager{w: w, bit: 1 << n, port: w.ports[i], priority: uint8(d.IntN(3)), cache: t.TempDir()})
	}
	if w.pods {
		w.openCloud(d)
	}
	w.net.OnSet(w.noteSet)
	w.net.OnSend(w.notePacket)
	w.run()
	w.sleep(0)
	for _, m := range w.managers {
		m.start()
		w.sleep(d.between(time.Microsecond, time.Second))
	}
	w.settle()
	return w
}

func (w *world) list(f *fabric.Fabric) {
	for r := range f.Hosts() {
		w.ports = append(w.ports, r)
	}
	for sw, n := range f.Switches() {
		w.switches = append(w.switches, sw)
		for num, p := range n.Ports {
			if p.Peer.Node > sw && f.Nodes[p.Peer.Node].IsSwitch() {
				w.trunks = append(w.trunks, fabric.PortRef{Node: sw, Num: uint8(num)})
			}
		}
	}
}

// run starts the network and the hosts, and ends everything with the test.
func (w *world) run() {
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	running.Go(func() { _ = w.net.Run(ctx) }) // it always returns nil
	for _, h := range w.hosts {
		running.Go(func() { h.run(ctx) })
	}
	w.t.Cleanup(func() {
		if w.t.Failed() || *trace {
			w.t.Logf("replay with -first %d -seeds 1\n%s, %d managers, protection %d, calm %t, options %q\n%s",
				w.seed, w.shape, len(w.managers), w.protection, w.calm, w.options, w.diary)
		}
		for _, m := range w.managers {
			m.kill()
		}
		stop()
		running.Wait()
	})
}

// In lockstep each kind of goroutine has its moments within a beat, so that none races another.
const (
	managersTurn = 100 * time.Nanosecond // and one more for each manager before it
	hostsTurn    = 500 * time.Nanosecond // likewise
	worldsTurn   = 750 * time.Nanosecond
)

// sleep also has to follow each call that waits for others.
func (w *world) sleep(span time.Duration) {
	time.Sleep(span)
	sim.AwaitTurn(worldsTurn)
}

func (w *world) nextDice() dice {
	w.streams++
	return newDice(w.seed, w.streams)
}

func (w *world) note(format string, args ...any) {
	w.diary.logger("***").Log(context.Background(), slog.LevelInfo, fmt.Sprintf(format, args...))
}

func (w *world) name(r fabric.PortRef) string {
	if r.Num == 0 {
		return w.cabling.Load().Name(r.Node)
	}
	return w.cabling.Load().PortName(r)
}

func (w *world) guid(r fabric.PortRef) iba.GUID { return w.cabling.Load().Port(r).GUID }

func (w *world) noteSet(set sim.Set) {
	w.lastSet.Store(&set)
	if set.Attribute == iba.AttrLFT {
		w.routeBlocks.Add(1)
	}
	w.cloud.checkSet(w, &set)
	if *trace {
		w.diary.logger("set").Debug(w.describe(&set))
	}
	for _, h := range w.hosts {
		if h.port == set.Port {
			h.noteSet(&set)
		}
	}
	if w.calm && set.Port.Num == 0 {
		if err := w.findLoop(&set); err != nil && w.loop.CompareAndSwap(nil, &err) {
			w.note("%v", err)
		}
	}
}

// round is a burst of events and the quiet point after it. Most gaps are shorter
// than a failover, and many are shorter than a repair on a slow wire.
func (w *world) round() {
	d := w.nextDice()
	if !w.calm && !d.oneIn(3) {
		w.net.Defects.SetUnreliability(w.loss, 0, 100*time.Microsecond)
	}
	for range 1 + d.IntN(7) {
		pick(d, w.events...)(w, w.nextDice())
		if w.calm {
			w.sleep(d.between(200*time.Millisecond, 3*time.Second))
			w.checkForJunk()
		} else {
			w.sleep(d.between(20*time.Microsecond, 5*time.Second))
		}
	}
	w.cure()
	if w.running() == 0 {
		w.revive(pick(d, w.managers...))
	}
	w.settle()
}

// cure ends the faults under which no fabric could be called quiet.
func (w *world) cure() {
	w.note("the passing faults end")
	for _, cure := range w.cures {
		cure()
	}
	w.net.Defects.SetUnreliability(w.loss, 0, 0)
	for _, help := range w.afterCures {
		help()
	}
	if w.needsAudit {
		w.sleep(auditTime)
	}
	w.cures, w.afterCures, w.needsAudit = nil, nil, false
}

func (w *world) mendEverything() {
	merge(w, dice{})
	w.savePolicy()
	for len(w.off) > 0 {
		w.powerOn(w.off[0])
	}
	for _, m := range w.managers {
		w.revive(m)
	}
}
