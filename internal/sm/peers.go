package sm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// pokePause spaces the polls that hints can provoke.
const pokePause = 20 * time.Millisecond

// A peer is a port that announces a manager. A goroutine polls it for as long as
// the fabric lists it or the election believes in it.
type peer struct {
	guid  iba.GUID
	poked chan struct{} // capacity 1

	mu    sync.Mutex
	state peerState
}

type peerState struct {
	address
	listed  bool // by the latest reading of the fabric
	vouched bool // our own port is protected and names it as its master, so it has had our M_Key
	key     iba.Key
	claim   claim // zero while it does not answer
	current bool  // it has our copy
}

func (p *peer) known() peerState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

func (p *peer) update(change func(*peerState)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.state)
}

func (p *peer) poke() {
	select {
	case p.poked <- struct{}{}:
	default:
	}
}

func (m *Manager) peer(guid iba.GUID) *peer {
	m.elector.mu.Lock()
	defer m.elector.mu.Unlock()
	return m.elector.peers[guid]
}

func (m *Manager) allPeers() []*peer {
	m.elector.mu.Lock()
	defer m.elector.mu.Unlock()
	peers := make([]*peer, 0, len(m.elector.peers))
	for _, p := range m.elector.peers {
		peers = append(peers, p)
	}
	slices.SortFunc(peers, func(a, b *peer) int { return cmp.Compare(a.guid, b.guid) })
	return peers
}

func (t *term) hasManager(r fabric.PortRef) bool {
	return r.Valid() && r != t.f.Origin && t.f.IsEndPort(r) && t.f.Port(r).Info.CapabilityMask.Has(iba.CapIsSM)
}

// namesMaster reports whether our own port has the port at r as its master.
func (t *term) namesMaster(r fabric.PortRef) bool {
	own := t.f.Port(t.f.Origin).Info
	return own.PortState == iba.PortActive && own.MasterSMLID == t.f.Port(r).Info.LID
}

func (t *term) locate(p *peer) {
	r := t.f.ByPortGUID(p.guid)
	path, reachable := t.s.Paths.To(t.f, r)
	p.update(func(s *peerState) {
		if s.listed = reachable && t.hasManager(r); s.listed {
			own := t.f.Port(t.f.Origin).Info
			s.address, s.vouched = address{path, r.Num, t.f.Port(r).Info.LID}, t.namesMaster(r) && own.MKeyProtectBits > 0
		}
	})
}

// track has the managers on those nodes polled, and returns them.
func (t *term) track(nodes []fabric.NodeIndex) (found []*peer) {
	e := &t.elector
	for _, i := range nodes {
		for num := range t.f.Nodes[i].Ports {
			r := fabric.PortRef{Node: i, Num: uint8(num)}
			if !t.hasManager(r) {
				continue
			}
			e.mu.Lock()
			guid, base := t.f.Port(r).GUID, e.base
			p := e.peers[guid]
			if p == nil {
				p = &peer{guid: guid, poked: make(chan struct{}, 1)}
				e.peers[guid] = p
				t.besideElection(func() { t.poll(base, p) })
			}
			t.locate(p)
			e.mu.Unlock()
			p.poke()
			found = append(found, p)
		}
	}
	return found
}

// interview asks managers with full patience, under each key that may be theirs.
func (t *term) interview(peers []*peer) (trusted []election.Candidate, silent []*peer) {
	var group errgroup.Group
	var mu sync.Mutex
	group.SetLimit(64)
	for _, p := range peers {
		group.Go(func() error {
			keys := t.keys.Candidates(p.guid)
			c, err := t.question(t.ctx, p, keys, 0, mad.Request{To: directed})
			// From protection level 2, a wrong key is met with silence.
			for n := 1; n < len(keys) && t.Settings().MKeyProtectionLevel > 1 && errors.As(err, new(mad.NoResponse)); n++ {
				c, err = t.question(t.ctx, p, keys, n, mad.Request{To: directed})
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				trusted = append(trusted, c.candidate())
			} else if errors.As(err, new(mad.NoResponse)) {
				silent = append(silent, p)
			}
			return nil
		})
	}
	_ = group.Wait() // each has recorded its own outcome
	return trusted, silent
}

// meetAll returns the trusted managers of a surveyed subnet.
func (t *term) meetAll() []election.Candidate {
	managers, silent := t.interview(t.track(t.everyNode()))
	for _, p := range t.allPeers() {
		t.locate(p)
	}
	// A master that we have never heard may be busy routing. It gets a master's patience.
	for _, p := range silent {
		if t.Snapshot() == nil && t.namesMaster(t.f.ByPortGUID(p.guid)) && t.allows(p.guid) && !t.Settings().IgnoreOtherSM {
			managers = append(managers, election.Candidate{GUID: p.guid, State: iba.SMMaster})
		}
	}
	return managers
}

// meet polls the managers on the nodes that were read. One that has come with a
// running part of the fabric is heard before anything is written, as that may end the term.
func (t *term) meet(read, arrived []fabric.NodeIndex) error {
	running := slices.DeleteFunc(t.track(read), func(p *peer) bool {
		r := t.f.ByPortGUID(p.guid)
		return t.f.Port(r).Info.PortState != iba.PortActive || !slices.Contains(arrived, r.Node)
	})
	managers, _ := t.interview(running)
	for _, c := range managers {
		t.elect(election.Heard{Candidate: c})
	}
	return t.ctx.Err()
}

var errDistrusted = errors.New("not trusted")

// question asks a manager who it is, and keeps the answer. It starts with one of
// the M_Keys, and goes on to the others while the manager withholds its SM_Key.
func (m *Manager) question(ctx context.Context, p *peer, keys []iba.Key, first int, how mad.Request) (claim, error) {
	known, key := p.known(), keys[first]
	c, err := m.ask(ctx, p.guid, known.path, key, how)
	for n := 1; n < len(keys) && err == nil && c.SMKey == 0 && m.Settings().SMKey != 0; n++ {
		key = keys[(first+n)%len(keys)]
		c, err = m.ask(ctx, p.guid, known.path, key, how)
	}
	if err != nil {
		return c, err
	}
	doubt := m.distrust(c)
	if known.vouched && c.State == iba.SMMaster && m.allows(p.guid) && c.SMKey == 0 {
		doubt = nil // it has changed the M_Key, and we have yet to learn of it
	}
	c.SMKey = 0
	p.update(func(s *peerState) { s.claim, s.key = c, key })
	if known.claim.GUID == 0 || doubt == nil && (c.State != known.claim.State || c.Priority != known.claim.Priority) {
		m.log.Info(fmt.Sprintf("%s is %v, with priority %d", m.nameOfPeer(p.guid), c.State, c.Priority), "event", "manager")
		m.replan() // so that the snapshot shows it
	}
	if doubt != nil {
		doubt = fmt.Errorf("ignoring %s: %w", m.nameOfPeer(p.guid), doubt)
	}
	m.alarm(peerAlarm("manager", p.guid), doubt)
	if doubt != nil || m.Settings().IgnoreOtherSM {
		return c, errDistrusted
	}
	return c, nil
}

func peerAlarm(kind string, guid iba.GUID) string { return kind + ":" + guid.String() }

// poll tells the election how a manager is, and keeps a heddle supplied.
func (m *Manager) poll(ctx context.Context, p *peer) {
	e, supply := &m.elector, supplier{Manager: m, peer: p}
	defer supply.stop()
	for failures := 0; ctx.Err() == nil; {
		began := time.Now()
		if m.pollOnce(ctx, p, failures) {
			failures = 0
		} else {
			failures++
		}
		e.mu.Lock()
		_, alive := e.machine.Peer(p.guid)
		interval, patience := e.machine.Polling(p.guid)
		forget := !alive && !p.known().listed
		if forget {
			delete(e.peers, p.guid)
		}
		e.mu.Unlock()
		if forget {
			break
		}
		supply.tend(ctx)
		due := began.Add(interval)
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(due)):
		case <-p.poked:
			time.Sleep(time.Until(began.Add(pokePause)))
		}
		// After a stall of ours, it may have taken over and changed anything.
		if alive && time.Since(due) > patience*3/4 && m.Status().State == iba.SMMaster {
			m.log.Warn(fmt.Sprintf("this manager has stalled for %v, and reads the subnet again", time.Since(due).Round(time.Millisecond)), "event", "stall")
			m.elect(election.Doubt{})
		}
	}
	m.standby.policies.Delete(p.guid)
	for _, kind := range []string{"manager", "policy", "copy"} {
		m.alarm(peerAlarm(kind, p.guid), nil)
	}
	m.replan()
}

// pollOnce reports whether a trusted manager answered. Failures in a row take
// turns at the keys that it may have, and at the two ways to it: our directed
// route may be out of date, and so may the master's tables.
func (m *Manager) pollOnce(ctx context.Context, p *peer, failures int) bool {
	known, how := p.known(), mad.Request{To: directed}
	if known.claim.prompt {
		how.Urgent, how.Timeout, how.Tries = true, promptTimers.Interval/2, 2
	}
	if failures%2 == 1 && known.lid.IsUnicast() {
		how.To = mad.Address{LID: known.lid}
	}
	keys := m.keys.Candidates(p.guid)
	if failures == 0 && known.claim.GUID != 0 {
		keys = slices.Insert(keys, 0, known.key)
	}
	c, err := m.question(ctx, p, keys, failures/2%len(keys), how)
	switch {
	case err == nil:
		m.elect(election.Heard{Candidate: c.candidate()})
	case err != errDistrusted && m.hasStopped(ctx, &known):
		p.update(func(s *peerState) { s.claim, s.listed = claim{}, false })
		m.elect(election.Gone{GUID: p.guid})
	default:
		if m.elect(election.Silent{GUID: p.guid}); err != errDistrusted && !m.isTrusted(p.guid) {
			p.update(func(s *peerState) { s.claim = claim{} })
		}
	}
	return err == nil
}

// hasStopped reports whether a silent manager's port no longer announces one,
// as happens when its process dies.
func (m *Manager) hasStopped(ctx context.Context, known *peerState) bool {
	var request iba.SMP
	var info iba.PortInfo
	request.Address(iba.MethodGet, iba.AttrPortInfo, uint32(known.port), string(known.path))
	request.MKey = known.key
	data, err := m.exchange(ctx, &request, mad.Request{To: directed, Timeout: pokePause, Tries: 1})
	return err == nil && info.Decode(data[:]) == nil && info.LID == known.lid && !info.CapabilityMask.Has(iba.CapIsSM)
}

// listManagers lists ourselves, and then the others that have answered.
func (m *Manager) listManagers(f *fabric.Fabric) []subnet.Manager {
	managers := []subnet.Manager{{Port: f.Origin, Info: m.smInfo()}}
	for _, p := range m.allPeers() {
		if known, r := p.known(), f.ByPortGUID(p.guid); known.listed && known.claim.GUID != 0 && f.IsEndPort(r) {
			managers = append(managers, subnet.Manager{Port: r, Info: known.claim.SMInfo})
		}
	}
	return managers
}
