package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func TestTenants(t *testing.T) { playEach(t, *seeds, drawCloud) }

func drawCloud(d dice) site {
	s := site{shape: drawShape(d), managers: 1 + d.IntN(3), partitioned: true, pods: true, protection: pick(d, 0, 0, 1), options: "virt_enabled 2\n"}
	s.events = mix(cloudEvents, cloudEvents, cloudEvents, managerEvents, nodeEvents, []event{flapCable, changePolicy, grant, grant, drain, resweep, spoilWire})
	return s
}

var cloudEvents = []event{movePod, movePod, movePod, grantPod, grantPod, stealPod, rollingRestart, damageState, replaceAdapter}

// podAlias is the last pod's GUID.
const podAlias iba.GUID = 0x0200000000000a03

// A pod is a GUID with a partition of its own, as a virtual port or as an alias.
type pod struct {
	guid  iba.GUID
	key   iba.PKey
	index uint16 // of the virtual port, or the alias's slot
	alias bool
}

// A cloud is the pods of a site. They run on the carriers, and thief is a confined host that claims their GUIDs.
type cloud struct {
	pods     []*pod
	carriers []*host
	thief    fabric.PortRef
	ledger   ledger

	mu    sync.Mutex
	given map[place]bool // ever
}

// openCloud comes once the managers and the talking hosts have their ports.
func (w *world) openCloud(d dice) {
	c := &cloud{ledger: ledger{}, given: map[place]bool{}}
	for i := range uint16(4) {
		c.pods = append(c.pods, &pod{guid: podAlias - 3 + iba.GUID(i), key: 0x20 + iba.PKey(i), index: 1 + i, alias: i == 3})
	}
	for _, r := range w.ports {
		w.net.HostPort(r).Virtualize(sim.VirtualHabits{NeedsArmed: d.oneIn(4)})
		if !slices.ContainsFunc(w.hosts, func(h *host) bool { return h.port == r }) && !slices.ContainsFunc(w.managers, func(m *manager) bool { return m.port == r }) {
			c.thief = r
		}
	}
	c.carriers, w.cloud = w.hosts[:3], c
	w.savePolicy()
}

// confinement is what the default partition's line has to say. A host that is a full member is trusted with pods.
func (c *cloud) confinement(w *world) string {
	if c == nil || !c.thief.Valid() {
		return ""
	}
	return fmt.Sprintf(", %v=limited", w.guid(c.thief))
}

func (c *cloud) pod(guid iba.GUID) *pod {
	if c == nil {
		return nil
	}
	for _, p := range c.pods {
		if p.guid == guid {
			return p
		}
	}
	return nil
}

func (c *cloud) has(key iba.PKey) bool {
	return c != nil && slices.ContainsFunc(c.pods, func(p *pod) bool { return p.key == key })
}

func (c *cloud) expects(f fabric.Finding) bool {
	return c != nil && c.thief.Valid() && (f.Kind == fabric.UntrustedGuest || f.Kind == fabric.SecondClaim)
}

// give notes a right to a partition. A pod's is at no port.
func (c *cloud) give(at place, l level) {
	if c != nil && l != none {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.given[at] = true
	}
}

// checkSet wants no port, virtual port or switch port to hold a partition that it was never given.
func (c *cloud) checkSet(w *world, set *sim.Set) {
	if c == nil || set.Attribute != iba.AttrPKeyTable && set.Attribute != iba.AttrVPortPKeyTable {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range w.ports {
		for _, key := range slices.Concat(w.net.PortStatus(r).PKeys, w.net.PortStatus(w.cabling.Load().Port(r).Peer).PKeys) {
			if base := key.Base(); base != 0 && base != iba.DefaultPKey && !(c.given[place{r, base}] && (!c.has(base) || c.given[place{key: base}])) {
				w.t.Errorf("%s or its switch port holds %v, after %s", w.name(r), key, w.describe(set))
			}
		}
		for _, v := range w.net.HostPort(r).Functions() {
			for _, key := range v.PKeys {
				if p := c.pod(v.Info.PortGUID); p != nil && key != 0 && key.Base() != iba.DefaultPKey && (key.Base() != p.key || r == c.thief || !c.given[place{key: p.key}]) {
					w.t.Errorf("virtual port %d of %s holds %v", v.Index, w.name(r), key)
				}
			}
		}
	}
}

// where returns the carriers that have a pod, as their adapters show.
func (c *cloud) where(w *world, p *pod) (all []*host) {
	for _, h := range c.carriers {
		runs := slices.ContainsFunc(w.net.HostPort(h.port).Functions(), func(v sim.VirtualStatus) bool { return v.Info.PortGUID == p.guid })
		if runs || p.alias && slices.Contains(w.net.PortStatus(h.port).GUIDs, p.guid) {
			all = append(all, h)
		}
	}
	return all
}

func movePod(w *world, d dice) {
	p, to := pick(d, w.cloud.pods...), pick(d, w.cloud.carriers...)
	w.note("move %v to %v", p.guid, to)
	w.cloud.give(place{to.port, p.key}, full)
	if p.alias {
		for _, h := range w.cloud.carriers {
			h.update(func() { h.want(subject{alias: p.guid}, h == to) })
		}
		return
	}
	for _, h := range w.cloud.carriers {
		_ = w.net.HostPort(h.port).Stop(p.index) // the index is valid
	}
	w.sleep(d.between(time.Microsecond, 10*time.Millisecond))
	_ = w.net.HostPort(to.port).Start(p.index, p.guid, d.oneIn(2))
}

func stealPod(w *world, d dice) {
	if p := pick(d, w.cloud.pods[:3]...); w.cloud.thief.Valid() {
		w.note("%s claims %v", w.name(w.cloud.thief), p.guid)
		_ = w.net.HostPort(w.cloud.thief).Start(p.index, p.guid, d.oneIn(2))
	}
}

func grantPod(w *world, d dice) {
	p, l := pick(d, w.cloud.pods...), pick(d, none, full, full)
	w.call(d, func(ctx context.Context, m *manager) { w.callForPod(ctx, m, p, l) })
}

func (w *world) callForPod(ctx context.Context, m *manager, p *pod, l level) {
	w.cloud.give(place{key: p.key}, l)
	at, guids := place{w.ports[0], p.key}, []iba.GUID{p.guid}
	if l == none {
		w.recordIn(w.cloud.ledger, m, at, l, m.Revoke(ctx, p.key, guids))
	} else {
		w.recordIn(w.cloud.ledger, m, at, l, m.Grant(ctx, partition.Grant{PKey: p.key, Terms: partition.Terms{Full: true}}, guids))
	}
}

func rollingRestart(w *world, d dice) {
	w.fail("a rolling restart")
	for _, m := range w.managers {
		m.stop()
		w.sleep(d.between(time.Millisecond, time.Second))
		w.revive(m)
		w.sleep(d.between(time.Millisecond, time.Second))
		grantPod(w, d)
	}
}

func damageState(w *world, d dice) {
	m := pick(d, w.managers...)
	w.fail("damage the state of %v", m)
	m.kill()
	files, _ := filepath.Glob(filepath.Join(m.cache, "heddle-state-*.db"))
	for _, file := range files {
		if content, err := os.ReadFile(file); err != nil || os.Remove(file) != nil || d.oneIn(2) && os.WriteFile(file, content[1:], 0o600) != nil {
			w.t.Fatal(err)
		}
	}
	w.office.ledger.lose(m.bit)
	w.cloud.ledger.lose(m.bit)
	w.revive(m)
}

func replaceAdapter(w *world, d dice) {
	m, f := pick(d, w.managers...), w.cabling.Load().Clone()
	if slices.ContainsFunc(w.hosts, func(h *host) bool { return h.port == m.port }) {
		return
	}
	w.powerOff(m.port.Node)
	f.SetGUID(m.port, f.Port(m.port).GUID+1<<32)
	w.note("its new adapter has %v", f.Port(m.port).GUID)
	w.net.Setup.SetGUID(m.port, f.Port(m.port).GUID)
	w.cabling.Store(f.Clone())
	w.savePolicy()
	w.sleep(d.between(2*time.Second, 10*time.Second))
	w.revive(m)
}

// checkPods wants each acknowledged call to be true wherever its pod now is, and nowhere else.
func (p *part) checkPods() error {
	if c := p.cloud; c != nil && c.thief.Valid() && p.f.Has(c.thief) && p.net.PortStatus(c.thief).PendingTraps > 0 {
		return errors.New("a trap about a virtual port has not been heard")
	}
	for i := 0; p.cloud != nil && i < len(p.cloud.pods); i++ {
		pod := p.cloud.pods[i]
		allowed := p.cloud.ledger.allowed(place{p.ports[0], pod.key}, p.present)
		for _, h := range p.talkers {
			held, guarded := p.net.PortStatus(h.port).PKeys, levelIn(p.net.PortStatus(p.f.Port(h.port).Peer).PKeys, pod.key)
			r := h.standing(subject{alias: pod.guid})
			switch functions := p.net.HostPort(h.port).Functions(); {
			case r.due && len(p.talkers) == len(p.hosts):
				return fmt.Errorf("no alias: %v wants %v: %t", h, pod.guid, r.wanted)
			case !slices.Contains(p.cloud.where(p.world, pod), h):
				if guarded != none || levelIn(held, pod.key) != none || r.wanted && !r.due {
					return fmt.Errorf("a pod that is not there: %v has %v at its switch port, and wants the alias: %t", h, pod.key, r.wanted)
				}
				continue
			case !pod.alias:
				v := functions[slices.IndexFunc(functions, func(v sim.VirtualStatus) bool { return v.Index == pod.index })]
				if err := p.checkFunction(h, v, guarded); err != nil {
					return err
				}
				held = v.PKeys
			}
			if l := levelIn(held, pod.key); !slices.Contains(allowed, l) || guarded != l {
				return fmt.Errorf("a wrong pod: %v on %v is %v, and %v at its switch port; want %v", pod.guid, h, l, guarded, allowed)
			}
		}
	}
	return nil
}

func (p *part) checkFunction(h *host, v sim.VirtualStatus, guarded level) error {
	if p.cloud.thief.Valid() && guarded == none && slices.ContainsFunc(p.net.HostPort(p.cloud.thief).Functions(), func(other sim.VirtualStatus) bool {
		return other.Info.PortGUID == v.Info.PortGUID
	}) {
		return nil // with no grant, whoever claims it first has it
	}
	journey := p.net.Inject(sim.Datagram{From: p.master.port, DLID: v.LID, DGUID: v.Info.PortGUID, PKey: iba.DefaultPKey | iba.FullMember})
	if v.Info.State != iba.PortActive || !slices.Equal(journey.Guests, []iba.GUID{v.Info.PortGUID}) {
		return fmt.Errorf("a pod out of reach: %v on %v is %v with LID %d: %v", v.Info.PortGUID, h, v.Info.State, v.LID, journey.Drops)
	}
	return nil
}

// sendAlias is a host's request for its alias, or for its end.
func (h *host) sendAlias(guid iba.GUID, wanted bool) iba.Status {
	if !wanted {
		guid = 0
	}
	held, status := h.SetAlias(1, guid)
	if status == 0 && held != guid {
		return satest.Unanswered
	}
	return status
}
