package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// Devices remembers the links and devices that have gone. It learns of them from
// a flap.Tracker, and of those that went while nobody looked from the last cabling that it saw.
type Devices struct {
	store *store
	file  string // of the cabling, or empty
	log   *slog.Logger

	mu      sync.Mutex
	version uint64 // of the latest snapshot
	last    *fabric.Fabric
	seen    time.Time
	unsaved bool // the cabling
	tracked flap.Losses
	cached  recollection
}

// A device is what it takes to show one that is not there.
type device struct {
	Type        iba.NodeType
	Ports       uint8
	Description string
}

type keptLoss struct {
	flap.Loss
	Devices [2]device
}

func lossKey(cable [2]flap.End) string {
	if cmp.Or(cmp.Compare(cable[0].Node, cable[1].Node), cmp.Compare(cable[0].Port, cable[1].Port)) > 0 {
		cable[0], cable[1] = cable[1], cable[0]
	}
	return fmt.Sprintf("%c%v:%d %v:%d", lossRecord, cable[0].Node, cable[0].Port, cable[1].Node, cable[1].Port)
}

// snapshotLag lets the record of whoever saw a loss stand against ours, though a snapshot still showed the link after it.
const snapshotLag = 5 * time.Second

// keep stores a loss. A new survey lacks the nodes that have gone, so those are taken from the last fabric.
func (d *Devices) keep(latest *fabric.Fabric, loss *flap.Loss) {
	kept := keptLoss{Loss: *loss}
	for i, end := range loss.Cable {
		f := latest
		if f.ByNodeGUID(end.Node) == 0 {
			f = d.last
		}
		if f == nil || f.ByNodeGUID(end.Node) == 0 {
			return
		}
		n := f.Nodes[f.ByNodeGUID(end.Node)]
		kept.Devices[i] = device{n.Info.NodeType, n.Info.NumPorts, n.Description}
	}
	at := loss.Last
	if loss.Unseen {
		at = at.Add(-snapshotLag)
	}
	d.store.put(lossKey(loss.Cable), at, encode(kept))
}

// Observe takes in a snapshot and the losses that were seen as they happened. It costs little unless they are new.
func (d *Devices) Observe(s *subnet.Snapshot, tracked flap.Losses) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.Version < d.version { // its caller was overtaken
		return
	}
	f := s.Fabric
	d.version = s.Version
	if reflect.ValueOf(tracked).Pointer() != reflect.ValueOf(d.tracked).Pointer() || f != d.last {
		for end, loss := range tracked {
			if end == loss.Cable[0] && (d.tracked[end] != loss || f != d.last && d.isNew(end.Node, loss.Cable[1].Node)) {
				d.keep(f, loss)
			}
		}
		d.tracked = tracked
	}
	// Without our own link, all would look lost.
	if f == d.last || f.Origin.Num != 0 && !f.Port(f.Origin).Peer.Valid() {
		return
	}
	if d.last == nil && d.file != "" {
		d.last, d.seen = readCabling(d.file)
	}
	d.unsaved = d.unsaved || d.last == nil
	if d.last != nil {
		d.compare(f)
	}
	d.recognise(s)
	d.last, d.seen = f, s.Taken
}

func (d *Devices) isNew(nodes ...iba.GUID) bool {
	return d.last == nil || slices.ContainsFunc(nodes, func(guid iba.GUID) bool { return d.last.ByNodeGUID(guid) == 0 })
}

// compare keeps the links that the last fabric had, and that have gone unseen.
func (d *Devices) compare(f *fabric.Fabric) {
	before := d.last
	for i := range before.ChangedSince(f) {
		for r, p := range before.PortsOf(i) {
			var peer fabric.PortRef
			if now := Counterpart(before, r, f); now.Valid() {
				peer = f.Port(now).Peer
			}
			cable := [2]flap.End{flap.EndOf(before, r), flap.EndOf(before, p.Peer)}
			if flap.EndOf(f, peer) == cable[1] {
				continue
			}
			d.unsaved = true
			if seen := d.tracked[cable[0]]; p.Peer.Valid() && (seen == nil || seen != d.tracked[cable[1]]) {
				d.keep(before, &flap.Loss{Cable: cable, Last: d.seen, Unseen: true})
			}
		}
	}
}

// saveCabling reports whether there was anything to save.
func (d *Devices) saveCabling() bool {
	_, err := os.Lstat(d.file)
	d.mu.Lock()
	f, seen, due := d.last, d.seen, d.file != "" && (d.unsaved || d.last != nil && os.IsNotExist(err))
	d.unsaved = false
	d.mu.Unlock()
	if due {
		_ = writeCabling(d.file, f, seen) // the records are in the same folder, and their failure is reported
	}
	return due
}

// A recollection is a snapshot with what is remembered, and for how long that holds.
type recollection struct {
	of, snapshot *subnet.Snapshot
	losses       flap.Losses
	version      uint64
	until        time.Time
}

// Recall returns the remembered losses, and the snapshot with their devices among its absent nodes.
func (d *Devices) Recall(s *subnet.Snapshot) (*subnet.Snapshot, flap.Losses) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.recall(s)
}

func (d *Devices) recall(s *subnet.Snapshot) (*subnet.Snapshot, flap.Losses) {
	now, version := time.Now(), d.store.version(lossRecord)
	if c := &d.cached; c.of == s && c.version == version && now.Before(c.until) {
		return c.snapshot, c.losses
	}
	c := recollection{of: s, snapshot: s, losses: flap.Losses{}, version: version, until: now.Add(expiryPause)}
	f := s.Fabric
	d.eachLoss(func(kept *keptLoss) {
		loss := kept.AsOf(now)
		if now.Sub(loss.Last) > day && !kept.leavesSwitchOut(s.Fabric) {
			return
		}
		for i, end := range loss.Cable {
			if f.ByNodeGUID(end.Node) == 0 && f == s.Fabric {
				f = f.Clone()
			}
			if f.ByNodeGUID(end.Node) == 0 {
				n := f.Edit(f.Add(iba.NodeInfo{NodeGUID: end.Node, NodeType: kept.Devices[i].Type, NumPorts: kept.Devices[i].Ports}))
				n.Description, n.Absent = kept.Devices[i].Description, true
			}
		}
		c.losses.Put(loss)
		if loss.IsFlapping() && loss.HeldUntil.Before(c.until) {
			c.until = loss.HeldUntil
		}
	})
	if f != s.Fabric {
		c.snapshot = new(*s)
		c.snapshot.Fabric = f.Clone()
	}
	d.cached = c
	return c.snapshot, c.losses
}

func (d *Devices) eachLoss(visit func(*keptLoss)) {
	d.store.each(lossRecord, func(_, value string, _ time.Time) {
		kept := new(keptLoss)
		if json.Unmarshal([]byte(value), kept) == nil && kept.isSound(0) && kept.isSound(1) && kept.Cable[0] != kept.Cable[1] {
			visit(kept)
		}
	})
}

func (k *keptLoss) isSound(i int) bool {
	return k.Cable[i].Node != 0 && k.Cable[i].Port != 0 && k.Cable[i].Port <= k.Devices[i].Ports && k.Devices[i].Ports < fabric.NoRoute
}

// leavesSwitchOut reports whether a switch is still gone, or still lacks this link to another. A host may be off for good.
func (k *keptLoss) leavesSwitchOut(f *fabric.Fabric) bool {
	isSwitch := func(i int) bool { return k.Devices[i].Type == iba.NodeSwitch }
	isGone := func(i int) bool { return isSwitch(i) && f.Nodes[f.ByNodeGUID(k.Cable[i].Node)].Absent }
	return isGone(0) || isGone(1) || isSwitch(0) && isSwitch(1) && k.IsDown(f)
}

// Flaps returns the losses that a tracker needs to go on from.
func (d *Devices) Flaps() flap.Losses {
	losses, now := flap.Losses{}, time.Now()
	d.eachLoss(func(kept *keptLoss) {
		if !kept.Unseen && now.Sub(kept.Last) < day {
			losses.Put(kept.AsOf(now))
		}
	})
	return losses
}

// Forget drops the links that are down at some ports, or with port number 0 at nodes, and returns how many. f is what Recall gave.
func (d *Devices) Forget(f *fabric.Fabric, places []fabric.PortRef) (links int) {
	named := map[flap.End]bool{}
	for _, r := range places {
		named[flap.EndOf(f, r)] = true
	}
	d.eachLoss(func(kept *keptLoss) {
		if slices.ContainsFunc(kept.Cable[:], func(end flap.End) bool {
			return (named[end] || named[flap.End{Node: end.Node}]) && (f.Nodes[f.ByNodeGUID(end.Node)].Absent || kept.IsDown(f))
		}) {
			d.store.override(lossKey(kept.Cable), "")
			links++
		}
	})
	return links
}

// A Replacement is a device that has the cables which another had.
type Replacement struct {
	Old     iba.GUID  `json:"old_guid"`
	OldName string    `json:"old_name"`
	New     iba.GUID  `json:"new_guid"`
	Time    time.Time `json:"time"`
}

// Replacements lists those of the last year, the oldest first.
func (d *Devices) Replacements() (all []Replacement) {
	d.store.each(replacementRecord, func(_, value string, _ time.Time) {
		if r := new(Replacement); json.Unmarshal([]byte(value), r) == nil {
			r.OldName = textfile.Printable(r.OldName)
			all = append(all, *r)
		}
	})
	return all
}

// recognise passes the losses of each device that has been replaced to its successor, as far as they are still open.
func (d *Devices) recognise(s *subnet.Snapshot) {
	s, losses := d.recall(s)
	f, known := s.Fabric, map[iba.GUID]bool{}
	var links []fabric.Link
	for _, loss := range losses.All() {
		if a, b := loss.Ends(f); a.Valid() && b.Valid() {
			links, known[loss.Cable[0].Node], known[loss.Cable[1].Node] = append(links, fabric.Link{A: a, B: b}), true, true
		}
	}
	successors := Successors(f, links, f, func(guid iba.GUID) bool { return !known[guid] && d.isNew(guid) })
	for _, old := range slices.Sorted(maps.Keys(successors)) {
		r := Replacement{old, f.Name(f.ByNodeGUID(old)), successors[old], time.Now()}
		d.store.override(fmt.Sprintf("%c%v", replacementRecord, old), encode(r))
		name := f.Name(f.ByNodeGUID(r.New))
		d.log.Info(fmt.Sprintf("%s, %v, has the cables of %s, %v", name, r.New, r.OldName, old), "event", "replaced", "node", name)
	}
	for _, loss := range losses.All() {
		passed := flap.Loss{Cable: loss.Cable, Last: loss.Last, Unseen: loss.Unseen}
		for i, end := range loss.Cable {
			passed.Cable[i].Node = cmp.Or(successors[end.Node], end.Node)
		}
		if passed.Cable == loss.Cable {
			continue
		}
		d.store.override(lossKey(loss.Cable), "")
		if passed.IsDown(f) {
			d.keep(f, &passed)
		}
	}
}
